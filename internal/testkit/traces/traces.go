// Package traces searches every stored byte for a text, to test that it has been erased.
package traces

import (
	"bytes"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/file"

	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// Decompressor gives the content of files of another format than Parquet, and nothing for the rest.
type Decompressor func(t *testing.T, name string, stored []byte) string

// Of returns the files that have a text in their name, or in their bytes once those are decompressed.
func Of(t *testing.T, store logstore.Store, wanted string, others ...Decompressor) (names []string) {
	t.Helper()
	for _, name := range tt.Names(t, store, "") {
		stored := tt.Must(logstore.ReadAll(t.Context(), store, name))(t)
		text := name + string(stored)
		if bytes.HasPrefix(stored, []byte("PAR1")) && bytes.HasSuffix(stored, []byte("PAR1")) {
			text += parquetPages(t, stored)
		}
		for _, decompress := range others {
			text += decompress(t, name, stored)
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
