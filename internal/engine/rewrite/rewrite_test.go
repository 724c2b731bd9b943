package rewrite_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/rewrite"
	"github.com/delta/delta/internal/log/logfile"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/optimize"
)

const tracking = "delta.enableRowTracking=true"

func TestOnlyATableThatTracksRowsHasHiddenColumns(t *testing.T) {
	if hidden := rewrite.Hidden(tt.State(t, tt.Create(t, logstore.Memory(), "n INT")).Table); hidden != nil {
		t.Errorf("got %v", hidden)
	}
	table := tt.State(t, tt.Create(t, logstore.Memory(), "n INT", tracking)).Table
	tt.Same(t, rewrite.Hidden(table).Names(),
		table.Properties["delta.rowTracking.materializedRowIdColumnName"], table.Properties["delta.rowTracking.materializedRowCommitVersionColumnName"])
}

func TestAStoredRowIDWinsOverTheFilesDefault(t *testing.T) {
	table := tt.State(t, tt.Create(t, logstore.Memory(), "n INT", tracking)).Table
	hidden := rewrite.Hidden(table)
	columns := rewrite.Stable(table, scan.Batch{
		File: scan.File{Add: &actions.Add{BaseRowID: new(int64(100)), DefaultRowCommitVersion: new(int64(9))}},
		Rows: 3, Positions: []int64{0, 4, 5},
		Columns: []arrow.Array{values.Array(hidden[0].Type, int64(7), nil, int64(8)), values.Array(hidden[1].Type, int64(2), nil, nil)},
	})
	tt.Same(t, tt.Spell(hidden, array.NewRecordBatch(hidden.Arrow(), columns, 3)), "7,2", "104,9", "8,9")
}

func TestRowsKeepTheirIDsAndVersionsThroughRewrites(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "n INT", tracking)
	tt.Append(t, table, "10", "11")
	for _, row := range []string{"12", "13"} {
		tt.Append(t, table, row)
		if result := tt.Must(tt.Must(optimize.Compact(t.Context(), table, nil))(t).Run(t.Context()))(t); result.FilesRemoved != 2 {
			t.Fatalf("got %+v", result)
		}
	}
	scanner := tt.Must(tt.Latest(t, table).Scan(t.Context(), &deltalog.ScanOptions{RowTracking: true}))(t)
	// The first rewrite used up the ids 3 to 5.
	tt.Same(t, tt.Must(tt.Drain(scanner))(t), "10,0,1", "11,1,1", "12,2,2", "13,6,4")
}

func TestAnAppendThatLosesItsIdentityValuesIsRenumbered(t *testing.T) {
	inner := logstore.Memory()
	winner := tt.Create(t, inner, "id BIGINT GENERATED ALWAYS AS IDENTITY, name STRING")
	var overtaken atomic.Bool
	loser := tt.Open(t, &tt.Hooked{Store: inner, OnCreate: func(ctx context.Context, name string, data []byte) error {
		if name == logfile.CommitName(1) && !overtaken.Swap(true) {
			if _, err := winner.Append(ctx, tt.Rows(t, "name STRING", `"won"`), nil); err != nil {
				return err
			}
		}
		return inner.Create(ctx, name, data)
	}})
	tt.Must(loser.Append(t.Context(), tt.Rows(t, "name STRING", `"a"`, `"b"`), nil))(t)
	tt.Holds(t, winner, `1,"won"`, `2,"a"`, `3,"b"`)
	if stored := tt.Names(t, inner, "part-"); len(stored) != 2 {
		t.Errorf("the store holds %v", stored)
	}
}

func TestFilesThatHoldAStandInAreWrittenAnewOnceTheTypeIsKnown(t *testing.T) {
	store := logstore.Memory()
	table := tt.Must(deltalog.Open(t.Context(), "", &deltalog.Options{Store: store, CreateOnWrite: &deltalog.Definition{}}))(t)
	defer func() { tt.OK(t, table.Close()) }()
	// A file cannot leave out its only column.
	tt.Must(table.Append(t.Context(), tt.Rows(t, "n VOID", "null"), nil))(t)
	old := tt.Files(t, store)[0].Path
	tt.Must(table.Append(t.Context(), tt.Rows(t, "n BIGINT", "5"), nil))(t)
	tt.Holds(t, table, "null", "5")
	for _, file := range tt.Files(t, store) {
		if file.Path == old {
			t.Errorf("%s is still in the table", old)
		}
	}
}
