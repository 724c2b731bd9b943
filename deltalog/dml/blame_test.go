package dml_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/rows"
	"github.com/delta/delta/internal/base/errs"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestABrokenConstraintInAMergeNamesItsRecord(t *testing.T) {
	const ddl, count = "id INT, n INT", 200
	table := tt.Create(t, logstore.Memory(), ddl, "delta.constraints.positive=n > 0")
	var stored []string
	for id := 0; id < count; id += 2 {
		stored = append(stored, fmt.Sprintf("%d,1", count-id))
	}
	tt.Append(t, table, stored...)
	clauses := []dml.Clause{dml.MatchedDelete().If(sql("s.id % 3 = 0")), dml.MatchedUpdateAll(), dml.NotMatchedInsertAll().If(sql("s.id % 5 <> 0"))}
	for _, memory := range []int64{0, 2000} {
		for _, broken := range []int64{2, 7, 151, 154} {
			source := make([]string, count)
			for id := range source {
				source[id] = fmt.Sprintf("%d,2", id)
			}
			source[broken] = fmt.Sprintf("%d,-1", broken)
			_, err := dml.Merge(t.Context(), table, tt.Rows(t, ddl, source...), sql("t.id = s.id"), clauses, &dml.MergeOptions{MemoryBytes: memory, TempDir: t.TempDir()})
			tt.Fails(t, err, "CHECK constraint positive")
			if at, isPlaced := errors.AsType[*errs.RecordError](err); !isPlaced || at.Record != broken {
				t.Errorf("%v is not placed at %d", err, broken)
			}
		}
	}
}

func TestABrokenConstraintInAMergeNamesItsStruct(t *testing.T) {
	type item struct{ ID, N int64 }
	table := tt.Create(t, logstore.Memory(), "id BIGINT, n BIGINT", "delta.constraints.positive=n > 0")
	items := []item{{1, 1}, {2, 1}, {3, -1}}
	_, err := dml.Upsert(t.Context(), table, tt.Must(rows.Reader(items))(t), []string{"id"}, nil)
	tt.Fails(t, err, "row 3 (index 2)", "CHECK constraint positive")
	_, err = dml.ApplyChanges(t.Context(), table, tt.Must(rows.Reader(items))(t), []string{"id"}, []string{"n"}, nil)
	tt.Fails(t, err, "row 3 (index 2)", "CHECK constraint positive")
}
