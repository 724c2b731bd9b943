package engine_test

import (
	"errors"
	"io/fs"
	"testing"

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
