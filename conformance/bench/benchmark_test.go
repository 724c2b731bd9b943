package main

import (
	"fmt"
	"testing"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/optimize"
)

const columns = "id BIGINT, user BIGINT, token STRING"

func eventRows(from, to, step int) (rows []string) {
	for id := from; id < to; id += step {
		rows = append(rows, fmt.Sprintf(`%d,%d,"%x"`, id, id*7919%10_007, id*2654435761))
	}
	return rows
}

// onFreshTables times an operation on 100,000 rows in 20 files.
func onFreshTables(b *testing.B, operation func(*deltalog.Table)) {
	for b.Loop() {
		b.StopTimer()
		table := tt.Create(b, logstore.Memory(), columns, "delta.enableDeletionVectors=true", "delta.checkpointInterval=1000")
		for from := 0; from < 100_000; from += 5000 {
			tt.Append(b, table, eventRows(from, from+5000, 1)...)
		}
		b.StartTimer()
		operation(table)
	}
}

func BenchmarkDelete(b *testing.B) {
	onFreshTables(b, func(table *deltalog.Table) {
		tt.Must(dml.Delete(b.Context(), table, deltalog.SQL("id % 100 = 0"), nil))(b)
	})
}

func BenchmarkUpsert(b *testing.B) {
	source := eventRows(50_000, 150_000, 100)
	onFreshTables(b, func(table *deltalog.Table) {
		tt.Must(dml.Upsert(b.Context(), table, tt.Rows(b, columns, source...), []string{"id"}, nil))(b)
	})
}

func BenchmarkCompact(b *testing.B) {
	onFreshTables(b, func(table *deltalog.Table) {
		tt.Must(tt.Must(optimize.Compact(b.Context(), table, nil))(b).Run(b.Context()))(b)
	})
}

func BenchmarkZOrder(b *testing.B) {
	onFreshTables(b, func(table *deltalog.Table) {
		tt.Must(tt.Must(optimize.ZOrder(b.Context(), table, []string{"user", "token"}, nil))(b).Run(b.Context()))(b)
	})
}

func BenchmarkCheckpointOf50000Files(b *testing.B) {
	table := tt.Create(b, logstore.Memory(), columns, "delta.checkpointInterval=1000000")
	tx := tt.Must(table.Begin(b.Context()))(b)
	for i := range 50_000 {
		tx.Add(&actions.Add{Path: fmt.Sprint("part-", i), Size: 1, Stats: fmt.Sprintf(`{"numRecords":1,"minValues":{"id":%d}}`, i)})
	}
	tt.Must(tx.Commit(b.Context(), nil))(b)
	for b.Loop() {
		tt.Append(b, table, `1,1,"a"`)
		tt.Must(table.Checkpoint(b.Context()))(b)
	}
}
