package erase_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/hamba/avro/v2/ocf"

	tt "github.com/delta/delta/internal/testkit/tabletest"
)

func avroRecords(t *testing.T, name string, stored []byte) string {
	if !strings.HasSuffix(name, ".avro") {
		return ""
	}
	var text strings.Builder
	for decoder := tt.Must(ocf.NewDecoder(bytes.NewReader(stored)))(t); decoder.HasNext(); {
		var record any
		tt.OK(t, decoder.Decode(&record))
		fmt.Fprintf(&text, "%s", record)
	}
	return text.String()
}
