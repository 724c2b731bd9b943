package optimize_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/dml"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/optimize"
)

const measuredColumns = "id BIGINT, at STRUCT<x: DOUBLE, tags: ARRAY<INT>>, name STRING, ok BOOLEAN"

var measuredRows = []string{`1,{"x":"NaN","tags":[1]},"b",true`, `2,null,"a",null`, `3,{"x":2.5,"tags":null},null,false`}

func withoutStatistics(t *testing.T, store logstore.Store, settings ...string) *deltalog.Table {
	table := tt.Create(t, store, measuredColumns, append(settings, "delta.dataSkippingNumIndexedCols=0")...)
	tt.Append(t, table, measuredRows...)
	tt.Must(alter.Apply(t.Context(), table, []alter.Change{alter.UnsetProperties("delta.dataSkippingNumIndexedCols")}, nil))(t)
	return table
}

func TestComputedStatisticsAreThoseOfANewFile(t *testing.T) {
	ctx, store, fresh := t.Context(), logstore.Memory(), logstore.Memory()
	tt.Append(t, tt.Create(t, fresh, measuredColumns), measuredRows...)
	table := withoutStatistics(t, store, "delta.enableDeletionVectors=true", "delta.enableRowTracking=true")
	tt.Must(dml.Delete(ctx, table, deltalog.SQL("id = 1"), nil))(t)
	before := tt.Files(t, store)[0]
	for i, want := range []optimize.StatisticsResult{{Version: 3, Files: 1}, {Version: 4, Committed: true, Files: 1}, {Version: 4}} {
		if got := tt.Must(optimize.ComputeStatistics(ctx, table, &optimize.StatisticsOptions{DryRun: i == 0}))(t); got != want {
			t.Fatalf("run %d: got %+v", i, got)
		}
	}
	after := tt.Files(t, store)
	want := strings.TrimSuffix(tt.Files(t, fresh)[0].Stats, "}") + `,"tightBounds":false}`
	if len(after) != 1 || after[0].Stats != want || after[0].Path != before.Path || *after[0].BaseRowID != *before.BaseRowID {
		t.Errorf("got %+v, want the statistics %s", after[0], want)
	}
	tt.Holds(t, table, measuredRows[1:]...)
}

func TestComputingStatisticsBringsNoDeletedFileBack(t *testing.T) {
	ctx, store := t.Context(), logstore.Memory()
	other := withoutStatistics(t, store)
	deleteOnce := sync.OnceFunc(func() { tt.Must(dml.Delete(ctx, other, deltalog.SQL("true"), nil))(t) })
	table := tt.Open(t, &tt.Hooked{Store: store, OnCreate: func(ctx context.Context, name string, data []byte) error {
		deleteOnce()
		return store.Create(ctx, name, data)
	}})
	tt.Must(optimize.ComputeStatistics(ctx, table, nil))(t)
	tt.Holds(t, table)
}
