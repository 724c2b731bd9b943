package redact

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"
	"testing"
)

var withSecrets = map[string]string{
	"https://user:SECRET@host/x.csv":                     "https://host/x.csv",
	"https:/user:SECRET@host/x.csv":                      "https:/host/x.csv",
	"https://SECRET@host/x.csv":                          "https://host/x.csv",
	"https://user:12/SECRET@host/x.csv":                  "https://host/x.csv",
	"s3://KEY:SEC/RET+x@lake/t":                          "s3://lake/t",
	"s3a://KEY:12/SECRET@lake/t":                         "s3a://lake/t",
	"s3://KEY:SECRET?x@lake/t":                           "s3://[redacted]",
	"file://user:SECRET@host/t":                          "file://host/t",
	"abfss://box:SECRET@account.dfs.core.windows.net/t":  "abfss://account.dfs.core.windows.net/t",
	"https://host/x.csv?X-Amz-Signature=SECRET&a=b":      "https://host/x.csv?[redacted]",
	"s3://lake/t?a=1&X-Amz-Credential=SECRET/x":          "s3://lake/t?[redacted]",
	"https://host/x#access_token=SECRET":                 "https://host/x?[redacted]",
	"file:///t/x.parquet?sig=SECRET":                     "file:///t/x.parquet?[redacted]",
	"abfss://box@account.dfs.core.windows.net/t?sig=SEC": "abfss://box@account.dfs.core.windows.net/t?[redacted]",
}

func TestSecretsLeaveAURL(t *testing.T) {
	for location, want := range withSecrets {
		if got := URL(location); got != want || URL(got) != got || !HoldsSecret(location) {
			t.Errorf("%s shows as %s, and holds a secret: %t", location, got, HoldsSecret(location))
		}
		const sentence = `open %s: gone (see "%[1]s"), or '%[1]s'.`
		if got := Text(fmt.Sprintf(sentence, location)); got != fmt.Sprintf(sentence, want) {
			t.Errorf("%s in a sentence: %s", location, got)
		}
	}
}

func TestOtherTextStays(t *testing.T) {
	for _, text := range []string{
		"abfss://box@account.dfs.core.windows.net/f", "abfss://box@account/f", "hdfs://host:8020/a@b", "file:///a:b/f?x@y", "file:/a@b",
		"http://127.0.0.1:9000/lake", "http://[::1]:9000/lake", "s3://lake/mail=a@b.c/f", "k=a/f", `C:\data`, "id = ? AND sig=1",
	} {
		if URL(text) != text || Text(text) != text || HoldsSecret(text) {
			t.Errorf("%s shows as %s", text, Text(text))
		}
	}
}

func TestErrorsAndLogRecordsKeepAllButTheSecret(t *testing.T) {
	err := Error(fmt.Errorf("open https://u:SECRET@host/x: %w", fs.ErrNotExist))
	if err.Error() != "open https://host/x: file does not exist" || !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
	var out strings.Builder
	logger := Logger(slog.New(slog.NewTextHandler(&out, nil))).With("table", "s3://k:SECRET@lake/t")
	logger.Warn("see https://host/x?sig=SECRET", "error", errors.New("gs://k:SECRET@b/x failed"), "version", 3)
	if want := `msg="see https://host/x?[redacted]" table=s3://lake/t error="gs://b/x failed" version=3`; !strings.Contains(out.String(), want) {
		t.Error(out.String())
	}
}
