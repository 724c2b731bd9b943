package engine_test

import (
	"errors"
	"io/fs"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/deltalog"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestAllYieldsTheBatchesAndThenTheError(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id BIGINT")
	tt.Append(t, table, "1", "2")
	first := tt.Names(t, store, ".parquet")
	tt.Append(t, table, "3")
	read := func(limit int) (rows []string, _ error) {
		scanner := tt.Must(tt.Latest(t, table).Scan(t.Context(), nil))(t)
		for batch, err := range scanner.All() {
			if err != nil {
				return rows, err
			}
			if rows = append(rows, tt.Spell(scanner.Columns(), batch)...); len(rows) >= limit {
				break
			}
		}
		if scanner.Next() {
			t.Error("the scanner goes on after the loop")
		}
		return rows, nil
	}
	tt.Same(t, tt.Must(read(9))(t), "1", "2", "3")
	tt.Same(t, tt.Must(read(1))(t), "1", "2")
	tt.OK(t, store.Delete(t.Context(), first...))
	if _, err := read(9); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestAReleasedScannerIsNoEmptyInput(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id BIGINT")
	tt.Append(t, table, "1")
	scanner := tt.Must(tt.Latest(t, table).Scan(t.Context(), nil))(t)
	for range scanner.All() {
		break
	}
	tt.OK(t, scanner.Err())
	_, err := table.Overwrite(t.Context(), scanner, nil)
	tt.Fails(t, err, "has been released")
	tt.Holds(t, table, "1")
}

func TestARetainedBatchIsNotReused(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id BIGINT")
	for file := range 12 {
		tt.Append(t, table, tt.Numbers(file*2000, (file+1)*2000)...)
	}
	scanner := tt.Must(tt.Latest(t, table).Scan(t.Context(), &deltalog.ScanOptions{ReuseMemory: true}))(t)
	var kept []arrow.RecordBatch
	for batch, err := range scanner.All() {
		tt.OK(t, err)
		slice := batch.NewSlice(0, batch.NumRows())
		slice.Retain()
		kept = append(kept, slice)
	}
	var rows []string
	for _, batch := range kept {
		rows = append(rows, tt.Spell(scanner.Columns(), batch)...)
	}
	if !slices.Equal(rows, tt.Numbers(0, 24_000)) {
		t.Error("later batches have overwritten earlier ones")
	}
}
