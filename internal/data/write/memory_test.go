package write_test

import (
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/testkit/budgettest"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/logstore"
)

// overfill writes a quarter more than a writer's minimum, to a table of a BINARY and
// an INT that takes five values.
func overfill(t *testing.T, table *meta.Table) (files, rowGroups int) {
	const batches, rows, rowBytes = 10, 100, 1250
	random, noise, numbers := rand.NewChaCha8([32]byte{}), make([]any, rows), make([]any, rows)
	store := logstore.Memory()
	writer := write.NewWriter(t.Context(), store, env.Seeded(1), table, write.Options{Codec: "uncompressed"})
	writer.SetLeastBytes(1 << 20)
	for range batches {
		for i := range noise {
			cell := make([]byte, rowBytes)
			tt.Must(random.Read(cell))(t)
			noise[i], numbers[i] = string(cell), int64(i%5)
		}
		columns := []arrow.Array{values.Array(table.Schema[0].Type, noise...), values.Array(table.Schema[1].Type, numbers...)}
		tt.OK(t, writer.Write(columns, rows))
	}
	var total int64
	for _, add := range tt.Must(writer.Close())(t) {
		file := tt.Must(storeio.OpenParquet(t.Context(), store, add.Path, add.Size, parquetio.NoMapping, nil))(t)
		files, rowGroups, total = files+1, rowGroups+file.NumRowGroups(), total+file.NumRows()
	}
	if total != batches*rows {
		t.Errorf("the files have %d rows", total)
	}
	return files, rowGroups
}

func TestAWriterThatIsShortOfMemoryEndsItsRowGroupEarly(t *testing.T) {
	table := define(t, "noise BINARY, p INT")
	if files, rowGroups := overfill(t, table); files != 1 || rowGroups != 1 {
		t.Errorf("alone it writes %d row groups in %d files", rowGroups, files)
	}
	budgettest.CheckUnused(t)
	budgettest.Exhaust(t)
	if files, rowGroups := overfill(t, table); files != 1 || rowGroups != 2 {
		t.Errorf("without a budget it writes %d row groups in %d files", rowGroups, files)
	}
}

func TestAWriterThatIsShortOfMemoryWritesWaitingPartitionsEarly(t *testing.T) {
	table := define(t, "noise BINARY, p INT", "p")
	if files, _ := overfill(t, table); files != 5 {
		t.Errorf("alone it writes %d files", files)
	}
	budgettest.Exhaust(t)
	if files, _ := overfill(t, table); files != 8 {
		t.Errorf("without a budget it writes %d files", files)
	}
}
