package optimize_test

import (
	"slices"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/base/parallel"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/optimize"
)

// planInTwo plans a Z-order of the numbers 0 to 7 as two tasks of two files.
func planInTwo(t *testing.T) (logstore.Store, *deltalog.Table, []optimize.Task) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id BIGINT", "delta.enableRowTracking=true")
	var bytes int64
	for i := 0; i < 8; i += 2 {
		bytes += tt.Append(t, table, tt.Numbers(i, i+2)...).Bytes
	}
	plan := tt.Must(optimize.ZOrder(t.Context(), table, []string{"id"}, &optimize.Options{TaskBytes: bytes * 3 / 8}))(t)
	if len(plan.Tasks) != 2 {
		t.Fatalf("got %d tasks", len(plan.Tasks))
	}
	return store, table, tt.ViaJSON(t, plan.Tasks)
}

func runApart(t *testing.T, store logstore.Store, tasks []optimize.Task) (results []optimize.TaskResult) {
	for _, task := range tasks {
		results = append(results, tt.Must(optimize.RunTask(t.Context(), tt.Open(t, store), task, nil))(t))
	}
	return tt.ViaJSON(t, results)
}

func TestTasksThatRunTwiceAreCommittedOnce(t *testing.T) {
	store, table, tasks := planInTwo(t)
	first, second := runApart(t, store, tasks), runApart(t, store, tasks)
	done := tt.Must(optimize.CommitTasks(t.Context(), table, slices.Concat(first, second), nil))(t)
	same := tt.Must(optimize.CommitTasks(t.Context(), table, first, nil))(t)
	late := tt.Must(optimize.CommitTasks(t.Context(), table, second, nil))(t)
	if done.Skipped || done.Version != 5 || done.FilesRemoved != 4 || done.FilesAdded != 2 || same != (optimize.Result{Version: 5, Skipped: true}) || late.Commits != 0 {
		t.Errorf("got %+v, %+v and %+v", done, same, late)
	}
	tt.Holds(t, table, tt.Numbers(0, 8)...)
}

func TestCommitsKeepUserMetadata(t *testing.T) {
	store, table, tasks := planInTwo(t)
	tt.Must(optimize.CommitTasks(t.Context(), table, runApart(t, store, tasks), &optimize.Options{UserMetadata: "apart"}))(t)
	tt.Same(t, []string{userMetadata(t, table)}, `"apart"`)
	tt.Append(t, table, "8")
	tt.Append(t, table, "9")
	plan := tt.Must(optimize.Compact(t.Context(), table, &optimize.Options{UserMetadata: "here"}))(t)
	tt.Must(plan.Run(t.Context()))(t)
	tt.Same(t, []string{userMetadata(t, table)}, `"here"`)
}

func TestResultWhoseFilesChangedIsLeftOut(t *testing.T) {
	store, table, tasks := planInTwo(t)
	results := runApart(t, store, tasks)
	tt.Must(dml.Delete(t.Context(), table, deltalog.SQL("id = 0"), nil))(t)
	if done := tt.Must(optimize.CommitTasks(t.Context(), table, results, nil))(t); done.Abandoned != 1 || done.FilesRemoved != 2 {
		t.Errorf("got %+v", done)
	}
	tt.Holds(t, table, tt.Numbers(1, 8)...)
}

func TestResultsThatWouldLoseRowsAreRefused(t *testing.T) {
	store, table, tasks := planInTwo(t)
	results := runApart(t, store, tasks)
	tt.OK(t, store.Delete(t.Context(), results[1].Added[0].Path))
	for says, given := range map[string][]optimize.TaskResult{
		"missing":          results[:1],
		"has not been run": {results[0], {Task: tasks[1]}},
		"rewritten into 0": {results[0], {Task: tasks[1], Added: results[1].Added[:0]}},
		"is gone":          results,
	} {
		_, err := optimize.CommitTasks(t.Context(), table, given, nil)
		tt.Fails(t, err, says)
	}
	_, other, _ := planInTwo(t)
	_, err := optimize.CommitTasks(t.Context(), other, results, nil)
	tt.Fails(t, err, "table")
	tt.Holds(t, table, tt.Numbers(0, 8)...)
}

func TestFileThatTwoTasksNameIsRefused(t *testing.T) {
	store, table, tasks := planInTwo(t)
	results := runApart(t, store, tasks)
	results[1].Added = results[0].Added
	_, err := optimize.CommitTasks(t.Context(), table, results, nil)
	tt.Fails(t, err, "twice")

	tasks[1].Files = tasks[0].Files
	_, err = optimize.CommitTasks(t.Context(), table, runApart(t, store, tasks), nil)
	tt.Fails(t, err, "twice")

	plan := tt.Must(optimize.Compact(t.Context(), table, nil))(t)
	plan.Tasks = append(plan.Tasks, plan.Tasks[0])
	_, err = plan.Run(t.Context())
	tt.Fails(t, err, "twice")
	tt.Holds(t, table, tt.Numbers(0, 8)...)
}

func userMetadata(t *testing.T, table *deltalog.Table) string {
	return string(tt.Must(parallel.Collect(table.History(t.Context())))(t)[0].Info["userMetadata"])
}
