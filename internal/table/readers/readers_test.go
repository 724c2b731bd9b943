package readers_test

import (
	"strings"
	"testing"

	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/readers"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

const (
	pyarrow, pandas, queryBuilder = "delta-rs to_pyarrow_table", "delta-rs to_pandas", "delta-rs QueryBuilder"
	polars, duckDB                = "Polars scan_delta", "DuckDB delta_scan"
	mapping, vectors              = "delta.columnMapping.mode=name", "delta.enableDeletionVectors=true"
)

func define(t *testing.T, ddl string, settings ...string) *meta.Table {
	return tt.State(t, tt.Create(t, logstore.Memory(), ddl, settings...)).Table
}

func TestEachReaderIsRefusedWhatItCannotRead(t *testing.T) {
	for _, c := range []struct {
		ddl, settings string
		refused       []string
	}{
		{"id INT, p INT", "p", nil},
		{"id INT", vectors, []string{pyarrow, pandas}},
		{"id INT", "delta.enableTypeWidening=true", []string{pyarrow, pandas, queryBuilder, polars}},
		{"id INT", "delta.checkpointPolicy=v2", []string{polars}},
		{"id INT, p INT", mapping + " p", []string{pyarrow, pandas, polars}},
	} {
		t.Run(c.ddl+" "+c.settings, func(t *testing.T) {
			var refused []string
			for _, verdict := range readers.Judge(define(t, c.ddl, strings.Fields(c.settings)...)) {
				if !verdict.Reads {
					refused = append(refused, verdict.Reader)
				}
			}
			tt.Same(t, refused, c.refused...)
		})
	}
}

func TestShutOutNamesOnlyTheReadersThatAChangeLoses(t *testing.T) {
	before, after := define(t, "id INT", vectors), define(t, "id INT", vectors, mapping)
	if lost := readers.ShutOut(before, after); len(lost) != 1 || lost[0].String() != polars+": refuses the feature columnMapping" {
		t.Errorf("got %v", lost)
	}
	if lost := readers.ShutOut(after, before); len(lost) != 0 {
		t.Errorf("dropping a feature loses %v", lost)
	}
}

func TestARenameShutsOutDuckDBOnlyRightBeforeAPartitionColumn(t *testing.T) {
	before := define(t, "a INT, b INT, p INT, c INT", mapping, "p")
	for position, want := range []bool{false, true, false, false} {
		after := *before
		after.Schema = before.Schema.Clone()
		after.Schema[position].Name = "renamed"
		if lost := readers.ShutOut(before, &after); (len(lost) == 1 && lost[0].Reader == duckDB) != want {
			t.Errorf("renaming column %d loses %v", position, lost)
		}
	}
}

func TestVoidShutsOutDuckDBAndWithinAnArrayPolars(t *testing.T) {
	plain := define(t, "id INT")
	for ddl, want := range map[string][]string{"v VOID": {duckDB}, "v ARRAY<VOID>": {polars, duckDB}} {
		withVoid := *plain
		withVoid.Schema = tt.Schema(t, ddl)
		var lost []string
		for _, verdict := range readers.ShutOut(plain, &withVoid) {
			lost = append(lost, verdict.Reader)
		}
		tt.Same(t, lost, want...)
	}
}
