package state

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/logstore"
)

func TestOtherOriginsAreRefusedWithoutShowingSecrets(t *testing.T) {
	log := NewLog(logstore.Memory(), Access{Allowed: []string{"", "s3://other/allowed"}}, env.Real(), slog.Default())
	for _, path := range []string{
		"s3://other/t/f", "s3://other/allowed/../f", "s3://other/allowed2/f", "gs://lake/t/f", "file:///t/f", "file:/t/f",
		"s3://key:SECRET@other/f", "s3://key:SECRET/SECRET@other/f", "s3://key:SECRET?SECRET@other/f", "x1://SECRET@host/f",
		"x1://host/f?sig=SECRET", "x1://host?sig=SECRET", "x1://host/f?a=/../SECRET", "x1://u:p@host/f?a=@SECRET",
	} {
		_, _, err := log.Locate(t.Context(), path)
		if err == nil || !strings.Contains(err.Error(), "not been allowed") || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: %v", path, err)
		}
	}
}
