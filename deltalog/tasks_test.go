package deltalog_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/base/parallel"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// runAppendTasks takes each task's input for its one row, and runs it on a handle of its own.
func runAppendTasks(t *testing.T, store logstore.Store, tasks []deltalog.AppendTask) (results []deltalog.AppendTaskResult) {
	for _, task := range tt.ViaJSON(t, tasks) {
		results = append(results, tt.Must(tt.Open(t, store).RunAppendTask(t.Context(), task, tt.Rows(t, "id BIGINT", task.Input), nil))(t))
	}
	return tt.ViaJSON(t, results)
}

func TestAppendTasksAreCommittedOnce(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id BIGINT", "delta.enableRowTracking=true", "delta.columnMapping.mode=name")
	tasks := tt.Must(table.PlanAppend(t.Context(), []string{"1", "2"}, nil))(t)
	first, second := runAppendTasks(t, store, tasks), runAppendTasks(t, store, tasks)
	tt.Append(t, table, "3")
	done := tt.Must(table.CommitAppendTasks(t.Context(), slices.Concat(second[1:], first), nil))(t)
	again := tt.Must(tt.Open(t, store).CommitAppendTasks(t.Context(), second, nil))(t)
	if done.Version != 2 || done.Rows != 2 || again != (deltalog.Commit{Version: 2, Skipped: true}) {
		t.Errorf("got %+v, then %+v", done, again)
	}
	tt.Holds(t, table, "1", "2", "3")
}

func TestAppendResultsThatDoNotFitAreRefused(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id BIGINT")
	run := func() []deltalog.AppendTaskResult {
		return runAppendTasks(t, store, tt.Must(table.PlanAppend(t.Context(), []string{"1", "2"}, nil))(t))
	}
	commit := func(results ...deltalog.AppendTaskResult) error {
		_, err := table.CommitAppendTasks(t.Context(), results, nil)
		return err
	}
	ours, others := run(), run()
	tt.Fails(t, commit(), "no results")
	tt.Fails(t, commit(ours[0], ours[0]), "missing", "task 1")
	tt.Fails(t, commit(ours[0], others[1]), "another plan")
	tt.OK(t, store.Delete(t.Context(), others[1].Added[0].Path))
	tt.Fails(t, commit(others...), "is gone", "replace its result")
	edited := ours[1]
	edited.Input = "3"
	tt.Fails(t, commit(ours[0], ours[1], edited), "task 1", "different inputs")
	edited.Added = ours[0].Added
	tt.Fails(t, commit(ours[0], edited), "twice")
	for i := range others {
		others[i].TableID = "an earlier table"
	}
	tt.Fails(t, commit(others...), "replaced")
	tt.Must(alter.Apply(t.Context(), table, []alter.Change{alter.AddConstraint("big", "id > 5")}, nil))(t)
	if err := commit(ours...); !errors.As(err, new(*conflict.Error)) {
		t.Errorf("after a new constraint, got %v", err)
	}
	tt.Holds(t, table)
}

func TestAppendPlanThatTheTableMayHaveForgottenIsRefused(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id BIGINT", "delta.setTransactionRetentionDuration=interval 1 hour")
	results := runAppendTasks(t, store, tt.Must(table.PlanAppend(t.Context(), []string{"1"}, nil))(t))
	results[0].PlannedAt -= 3_600_000
	_, err := table.CommitAppendTasks(t.Context(), results, nil)
	tt.Fails(t, err, "delta.setTransactionRetentionDuration")
}

func TestAppendPlanIsRefusedAfterAChangeThatWasTakenBack(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id BIGINT", "delta.setTransactionRetentionDuration=interval 1 hour")
	results := runAppendTasks(t, store, tt.Must(table.PlanAppend(t.Context(), []string{"1"}, nil))(t))
	for _, retention := range []string{"interval 1 second", "interval 1 hour"} {
		change := alter.SetProperties(map[string]string{"delta.setTransactionRetentionDuration": retention})
		tt.Must(alter.Apply(t.Context(), table, []alter.Change{change}, nil))(t)
	}
	if _, err := table.CommitAppendTasks(t.Context(), results, nil); !errors.As(err, new(*conflict.Error)) {
		t.Errorf("got %v", err)
	}
}

func TestAppendResultsWhoseFilesWereAddedAreRefused(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id BIGINT")
	results := runAppendTasks(t, store, tt.Must(table.PlanAppend(t.Context(), []string{"1"}, nil))(t))
	tt.Must(table.CommitAppendTasks(t.Context(), results, nil))(t)
	results[0].PlanID = "one that the table does not remember"
	_, err := table.CommitAppendTasks(t.Context(), results, nil)
	tt.Fails(t, err, "version 1 has already added")
}

func TestTasksAndResultsOfAnotherFormatAreRefused(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id BIGINT")
	tasks := tt.Must(table.PlanAppend(t.Context(), []string{"1"}, nil))(t)
	results := runAppendTasks(t, store, tasks)
	tt.Same(t, []string{results[0].Input}, "1")
	tasks[0].Format, results[0].Format = 0, 2
	_, err := table.RunAppendTask(t.Context(), tasks[0], tt.Rows(t, "id BIGINT", "1"), nil)
	tt.Fails(t, err, "format 0, not 1")
	_, err = table.CommitAppendTasks(t.Context(), results, nil)
	tt.Fails(t, err, "format 2, not 1")
}

func TestAppendTasksRefuseIdentityColumns(t *testing.T) {
	_, err := tt.Create(t, logstore.Memory(), "id BIGINT GENERATED ALWAYS AS IDENTITY, x INT").PlanAppend(t.Context(), []string{"a"}, nil)
	tt.Fails(t, err, "identity column")
}

func TestAppendTasksKeepUserMetadata(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id BIGINT")
	results := runAppendTasks(t, store, tt.Must(table.PlanAppend(t.Context(), []string{"1"}, nil))(t))
	tt.Must(table.CommitAppendTasks(t.Context(), results, &deltalog.TaskOptions{UserMetadata: "nightly"}))(t)
	tt.Same(t, []string{userMetadata(t, table)}, `"nightly"`)
}

func TestScanTasksGiveTheRowsOfTheScan(t *testing.T) {
	store := logstore.Memory()
	table := tt.Must(deltalog.Create(t.Context(), "", deltalog.Definition{
		Schema: tt.Schema(t, "id BIGINT, p STRING"), PartitionBy: []string{"p"},
		Properties: map[string]string{"delta.enableRowTracking": "true", "delta.enableDeletionVectors": "true", "delta.columnMapping.mode": "name"},
	}, &deltalog.Options{Store: store}))(t)
	tt.Append(t, table, `1,"a"`, `2,"a"`, `3,"b'"`, `4,null`)
	tt.Append(t, table, `5,"a"`, `6,"a"`, `7,"a"`, `8,"a"`)
	tt.Must(dml.Delete(t.Context(), table, deltalog.SQL("id = 6"), nil))(t)
	snapshot := tt.Latest(t, table)
	tt.Append(t, table, `9,"a"`)
	for _, c := range []struct {
		options *deltalog.ScanOptions
		tasks   int
	}{
		{nil, 1},
		{&deltalog.ScanOptions{TaskBytes: 1}, 4},
		{&deltalog.ScanOptions{Columns: []string{"id"}, Where: deltalog.SQL("p = 'a' AND id > ?", 1), RowTracking: true, TaskBytes: 1}, 2},
		{&deltalog.ScanOptions{Where: deltalog.SQL("p = ? OR id = 4", "b'"), TaskBytes: 1}, 2},
	} {
		tasks := tt.ViaJSON(t, tt.Must(snapshot.PlanScan(t.Context(), c.options))(t))
		var got []string
		for _, task := range tasks {
			options := &deltalog.TaskOptions{ReuseMemory: task.Index%2 == 1}
			got = append(got, tt.Must(tt.Drain(tt.Must(tt.Open(t, store).RunScanTask(t.Context(), task, options))(t)))(t)...)
		}
		if want := tt.Must(tt.Drain(tt.Must(snapshot.Scan(t.Context(), c.options))(t)))(t); !slices.Equal(got, want) || len(tasks) != c.tasks {
			t.Errorf("%+v: %d tasks gave %v, want %v", c, len(tasks), got, want)
		}
	}
	_, err := snapshot.PlanScan(t.Context(), &deltalog.ScanOptions{Columns: []string{"absent"}})
	tt.Fails(t, err, "absent")
	_, err = snapshot.PlanScan(t.Context(), &deltalog.ScanOptions{TaskBytes: -1})
	tt.Fails(t, err, "negative")
}

func userMetadata(t *testing.T, table *deltalog.Table) string {
	return string(tt.Must(parallel.Collect(table.History(t.Context())))(t)[0].Info["userMetadata"])
}
