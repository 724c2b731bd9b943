package alter_test

import (
	"testing"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog/alter"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestSidecarsAreKeptOnlyWhileTheirColumnsFit(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "n INT, d DECIMAL(5,2), at TIMESTAMP, p SMALLINT NOT NULL", "p", "delta.checkpointPolicy=v2", "delta.enableTypeWidening=true")
	tt.Append(t, table, "1,null,null,1")
	tt.Must(table.Checkpoint(t.Context()))(t)
	for i, step := range []struct {
		change   alter.Change
		sidecars int
	}{
		{alter.SetComment("a"), 1},
		{set("delta.checkpoint.writeStatsAsStruct", "true"), 2},
		{alter.SetComment("b"), 2},
		{alter.SetType("n", schema.Type{Kind: schema.Long}), 3},
		{alter.SetType("d", schema.Type{Kind: schema.Decimal, Precision: 7, Scale: 2}), 4},
		{set("delta.checkpoint.writeStatsAsStruct", "false"), 5},
	} {
		apply(t, table, step.change)
		tt.Must(table.Checkpoint(t.Context()))(t)
		if written := tt.Names(t, store, "_sidecars"); len(written) != step.sidecars {
			t.Fatalf("after step %d: %v", i, written)
		}
	}
	tt.Holds(t, tt.Open(t, store), "1,null,null,1")
}
