// Package traces searches every stored byte for a text, to test that it has been erased.
package traces

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/hamba/avro/v2/ocf"

	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// Of returns the files that have a text in their name, or in their bytes once those are decompressed.
func Of(t *testing.T, store logstore.Store, wanted string) (names []string) {
	t.Helper()
	for _, name := range tt.Names(t, store, "") {
		stored := tt.Must(logstore.ReadAll(t.Context(), store, name))(t)
		text := name + string(stored)
		if bytes.HasPrefix(stored, []byte("PAR1")) && bytes.HasSuffix(stored, []byte("PAR1")) {
			text += parquetPages(t, stored)
		} else if strings.HasSuffix(name, ".avro") {
			text += avroRecords(t, stored)
		}
		if strings.Contains(text, wanted) {
			names = append(names, name)
		}
	}
	return names
}

// parquetPages uses another reader than ours, and includes the dictionaries.
func parquetPages(t *testing.T, stored []byte) string {
	var text strings.Builder
	reader := tt.Must(file.NewParquetReader(bytes.NewReader(stored)))(t)
	for number := range reader.NumRowGroups() {
		group := reader.RowGroup(number)
		for column := range group.NumColumns() {
			pages := tt.Must(group.GetColumnPageReader(column))(t)
			for pages.Next() {
				text.Write(pages.Page().Data())
			}
			tt.OK(t, pages.Err())
		}
	}
	return text.String()
}

func avroRecords(t *testing.T, stored []byte) string {
	var text strings.Builder
	for decoder := tt.Must(ocf.NewDecoder(bytes.NewReader(stored)))(t); decoder.HasNext(); {
		var record any
		tt.OK(t, decoder.Decode(&record))
		fmt.Fprintf(&text, "%s", record)
	}
	return text.String()
}
