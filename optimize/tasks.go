package optimize

import (
	"context"
	"fmt"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/compact"
	"github.com/delta/delta/internal/engine/task"
	"github.com/delta/delta/internal/log/state"
)

const operation = "optimize"

// TaskResult is a task with the files that one run of it wrote.
type TaskResult struct {
	Task
	Added []*actions.Add `json:"added"`
}

// checked is internal for a task that has come from another process.
func (t Task) checked() (work compact.Task, err error) {
	work = t.internal()
	if len(t.Files) == 0 || t.TargetSize <= 0 || !slices.Contains([]compact.Order{compact.Arrival, compact.ZOrder, compact.Hilbert}, work.Order) {
		return work, fmt.Errorf("task %d lacks files, a target size or a known order", t.Index)
	}
	work.Files, err = task.Files(t.Files)
	return work, err
}

// RunTask writes the new files of one task of a plan. It commits nothing. Of the
// options, it uses MemoryBytes, TempDir and Progress.
func RunTask(ctx context.Context, table *deltalog.Table, t Task, opts *Options) (_ TaskResult, err error) {
	defer errs.Recover(&err)
	if opts == nil {
		opts = &Options{}
	}
	committer := (*engine.Table)(table).Committer()
	planned, err := task.ID(t.TaskID).Snapshot(ctx, operation, committer.Log)
	if err != nil {
		return TaskResult{}, err
	}
	work, err := t.checked()
	if err != nil {
		return TaskResult{}, err
	}
	tx, err := committer.Begin(planned)
	if err != nil {
		return TaskResult{}, err
	}
	defer tx.Discard(ctx)
	added, err := compact.Execute(ctx, tx.Stage, work, opts.resources(work.Bytes()))
	if err != nil {
		return TaskResult{}, err
	}
	tx.Export()
	return TaskResult{Task: t, Added: append([]*actions.Add{}, added...)}, nil
}

// CommitTasks commits one result of each task of a plan, as one version. A task
// whose files, or whose table's definition, have changed since the plan is left
// out and counted as abandoned. Results that have been committed are skipped.
// It deletes no file: those that are not committed are left to vacuum. Of the
// options, it uses UserMetadata.
func CommitTasks(ctx context.Context, table *deltalog.Table, results []TaskResult, opts *Options) (_ Result, err error) {
	defer errs.Recover(&err)
	if opts == nil {
		opts = &Options{}
	}
	results, err = task.Collect(results, func(r TaskResult) task.ID { return task.ID(r.TaskID) })
	if err != nil {
		return Result{}, err
	}
	committer, id := (*engine.Table)(table).Committer(), task.ID(results[0].TaskID)
	planned, err := id.Snapshot(ctx, operation, committer.Log)
	if err != nil {
		return Result{}, err
	}
	tx, err := committer.Begin(planned)
	if err != nil {
		return Result{}, err
	}
	work := make([]*compact.Finished, len(results))
	var inputs, added []*actions.Add
	for i, result := range results {
		// Committing a task as its own result would remove its rows.
		if result.Added == nil {
			return Result{}, fmt.Errorf("task %d has not been run: its result has no list of files", result.Index)
		}
		// The stage stays empty, as another commit of these results may name the files.
		work[i] = &compact.Finished{Stage: tx.NewStage()}
		if work[i].Task, err = result.checked(); err != nil {
			return Result{}, err
		}
		if work[i].Adds, err = task.Files(result.Added); err != nil {
			return Result{}, err
		}
		if err := work[i].CheckRows(work[i].Adds); err != nil {
			return Result{}, fmt.Errorf("the result of task %d: %w", result.Index, err)
		}
		inputs, added = append(inputs, work[i].Files...), append(added, work[i].Adds...)
	}
	if err := task.CheckDistinct(slices.Concat(inputs, added)); err != nil {
		return Result{}, err
	}
	if version, err := versionAdding(ctx, planned, added); err != nil || version > 0 {
		return Result{Version: version, Skipped: version > 0}, err
	}
	if err := task.CheckWritten(ctx, committer.Log, added); err != nil {
		return Result{}, err
	}
	totals, err := (&compact.Run{Committer: committer, Planned: planned, UserMetadata: opts.UserMetadata}).Commit(ctx, work)
	return resultOf(totals), err
}

// versionAdding returns the first version since the plan that added any of the files, or 0.
func versionAdding(ctx context.Context, planned *state.Snapshot, files []*actions.Add) (int64, error) {
	latest, err := planned.Log.Latest(ctx)
	if err != nil {
		return 0, err
	}
	addsOne := task.Adding(files)
	for commit, err := range latest.Commits(ctx, planned.Version+1) {
		if err != nil {
			return 0, err
		}
		if slices.ContainsFunc(commit.Actions, addsOne) {
			return commit.Version, nil
		}
	}
	return 0, nil
}
