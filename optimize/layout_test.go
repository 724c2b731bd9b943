package optimize_test

import (
	"fmt"
	"math/bits"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/internal/engine"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/optimize"
	"github.com/delta/delta/stats"
)

func TestOldFilesGetBloomFiltersOnceAndStayInTheirOrder(t *testing.T) {
	ctx, table := t.Context(), tt.Create(t, logstore.Memory(), "id INT, flag BOOLEAN")
	tt.Append(t, table, "1,true", "9,true")
	tt.Must(tt.Must(optimize.ZOrder(ctx, table, []string{"id"}, nil))(t).Run(ctx))(t)
	_, err := optimize.AddBloomFilters(ctx, table, nil)
	tt.Fails(t, err, "parquet.bloomFilter.columns")
	tt.Must(alter.Apply(ctx, table, []alter.Change{alter.SetProperties(map[string]string{"parquet.bloomFilter.columns": "id,flag"})}, nil))(t)
	tt.Must(tt.Must(optimize.AddBloomFilters(ctx, table, nil))(t).Run(ctx))(t)
	if tasks := tt.Must(optimize.ZOrder(ctx, table, []string{"id"}, nil))(t).Tasks; len(tasks) > 0 {
		t.Error("the file has lost its Z-order")
	}
	tt.Append(t, table, "2,true", "8,true")
	if tasks := tt.Must(optimize.AddBloomFilters(ctx, table, nil))(t).Tasks; len(tasks) > 0 {
		t.Errorf("%d files would be rewritten again", len(tasks))
	}
	scanner := tt.Must(tt.Latest(t, table).Scan(ctx, &deltalog.ScanOptions{Where: deltalog.SQL("id = 8")}))(t)
	tt.Same(t, tt.Must(tt.Drain(scanner))(t), "8,true")
	if report := scanner.Explain(); report.RowGroupsAfterStats != 2 || report.RowGroupsAfterBloom != 1 {
		t.Errorf("%+v", report)
	}
}

func TestATrickleKeepsFilesFewAndRewritesEachRowALogarithmicNumberOfTimes(t *testing.T) {
	const commits, interval = 500, 25
	for _, clusterBy := range [][]string{nil, {"id"}} {
		ctx, store := t.Context(), logstore.Memory()
		definition := deltalog.Definition{Schema: tt.Schema(t, "id INT"), ClusterBy: clusterBy, Properties: map[string]string{"delta.autoOptimize.autoCompact": "true"}}
		table := tt.Must(deltalog.Create(ctx, "", definition, &deltalog.Options{Store: store, Background: deltalog.Background{NoCheckpoints: true}}))(t)
		for i := range commits {
			tt.Append(t, table, fmt.Sprint(i))
			(*engine.Table)(table).Committer().AwaitHooks(ctx)
		}
		tt.OK(t, table.Close())
		var rewritten int64
		for version := range tt.Latest(t, table).Version() + 1 {
			for _, action := range tt.Actions(t, store, version) {
				if action.Add != nil && !action.Add.DataChange {
					rewritten += stats.NumRecords(action.Add.Stats)
				}
			}
		}
		doublings := bits.Len(commits / interval)
		if files := len(tt.Files(t, store)); files > interval+doublings || rewritten > int64(commits*doublings) {
			t.Errorf("clustered by %q, there are %d files, and %d rows were rewritten", clusterBy, files, rewritten)
		}
	}
}
