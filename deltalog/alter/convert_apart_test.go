package alter_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestConvertTasksMakeTheTableOnceAndOnlyOfThePlannedFiles(t *testing.T) {
	store := logstore.Memory()
	var want []string
	for i := range 20 {
		putParquet(t, store, fmt.Sprintf("n=0%d/a b%%.parquet", i), "id INT", fmt.Sprint(i))
		want = append(want, fmt.Sprintf("%d,%d", i, i))
	}
	options := &alter.ConvertOptions{Table: &deltalog.Options{Store: store}}
	tasks := tt.Must(alter.PlanConvert(t.Context(), "", &alter.ConvertOptions{Table: options.Table, PartitionBy: tt.Schema(t, "n INT")}))(t)
	var results []alter.ConvertTaskResult
	for _, task := range tt.ViaJSON(t, slices.Concat(tasks, tasks)) {
		results = append(results, tt.ViaJSON(t, tt.Must(alter.RunConvertTask(t.Context(), "", task, options))(t)))
	}
	_, err := alter.CommitConvertTasks(t.Context(), "", results[:1], options)
	tt.Fails(t, err, "missing")

	putParquet(t, store, "n=9/late.parquet", "id INT", "99")
	_, err = alter.CommitConvertTasks(t.Context(), "", results, options)
	tt.Fails(t, err, "changed since the plan")
	tt.OK(t, store.Delete(t.Context(), "n=9/late.parquet"))

	done := tt.Must(alter.CommitConvertTasks(t.Context(), "", results, options))(t)
	again := tt.Must(alter.CommitConvertTasks(t.Context(), "", results, options))(t)
	if done.Rows != 20 || again != (alter.ConvertResult{Skipped: true}) {
		t.Errorf("got %+v, then %+v", done, again)
	}
	tt.Holds(t, tt.Open(t, store), want...)
}
