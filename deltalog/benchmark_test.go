package deltalog_test

import (
	"fmt"
	"testing"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/parallel"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func BenchmarkWarmAppend(b *testing.B) {
	table := tt.Create(b, logstore.Memory(), ids, "delta.checkpointInterval=1000")
	for b.Loop() {
		tt.Must(table.Append(b.Context(), tt.Rows(b, ids, "1", "2", "3"), nil))(b)
	}
}

func BenchmarkColdPlanOf50000Files(b *testing.B) {
	store := logstore.Memory()
	table := tt.Create(b, store, ids)
	tx := tt.Must(table.Begin(b.Context()))(b)
	for i := range 50_000 {
		stats := fmt.Sprintf(`{"numRecords":1,"minValues":{"id":%d},"maxValues":{"id":%[1]d},"nullCount":{"id":0}}`, i)
		tx.Add(&actions.Add{Path: fmt.Sprint("part-", i), Size: 1, Stats: stats})
	}
	tt.Must(tx.Commit(b.Context(), nil))(b)
	plan := func(b *testing.B) {
		for b.Loop() {
			tt.Must(parallel.Collect(tt.Latest(b, tt.Open(b, store)).Files(b.Context(), deltalog.SQL("id = 7"))))(b)
		}
	}
	b.Run("commit", plan)
	tt.Must(table.Checkpoint(b.Context()))(b)
	b.Run("checkpoint", plan)
}

func BenchmarkScan(b *testing.B) {
	table := tt.Create(b, logstore.Memory(), wide)
	tt.Append(b, table, wideRows(200_000)...)
	for name, options := range map[string]deltalog.ScanOptions{
		"all": {}, "reusing memory": {ReuseMemory: true}, "lookup": {Where: deltalog.SQL("d = 4242.5")},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				scanner := tt.Must(tt.Latest(b, table).Scan(b.Context(), &options))(b)
				for scanner.Next() {
				}
				tt.OK(b, scanner.Err())
			}
		})
	}
}
