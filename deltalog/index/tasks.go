package index

import (
	"cmp"
	"context"
	"errors"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/data/keyindex"
	"github.com/delta/delta/internal/engine/task"
)

const operation = "index"

// Task indexes some data files.
type Task struct {
	deltalog.TaskID
	// Column has its name in the planned version.
	Column string         `json:"column"`
	Files  []*actions.Add `json:"files"`
}

// TaskResult says that a task has been run.
type TaskResult struct {
	deltalog.TaskID
	Column string `json:"column"`
}

// Plan gives a column an index if it has none, and returns tasks for the files that it does not cover.
func Plan(ctx context.Context, table *deltalog.Table, column string, opts *Options) (_ []Task, err error) {
	defer errs.Recover(&err)
	taskBytes := cmp.Or(orDefault(opts).TaskBytes, 1<<30)
	if taskBytes < 0 {
		return nil, errors.New("a task's size cannot be negative")
	}
	x, err := declare(ctx, table, column, true)
	if err != nil {
		return nil, err
	}
	s, c, err := survey(ctx, table, x)
	if err != nil {
		return nil, err
	}
	groups := c.Groups(taskBytes)
	tasks := make([]Task, len(groups))
	for i, id := range task.Plan(operation, s.Snapshot, len(groups)) {
		if err := task.CheckNoSecret(groups[i]...); err != nil {
			return nil, err
		}
		tasks[i] = Task{deltalog.TaskID(id), c.Column, groups[i]}
	}
	return tasks, nil
}

// RunTask writes one part of the index, which lookups use at once.
func RunTask(ctx context.Context, table *deltalog.Table, work Task) (_ TaskResult, err error) {
	defer errs.Recover(&err)
	planned, err := task.ID(work.TaskID).Snapshot(ctx, operation, logOf(table))
	if err != nil {
		return TaskResult{}, err
	}
	x, err := possible(planned, work.Column)
	if err != nil {
		return TaskResult{}, err
	}
	files, err := task.Files(work.Files)
	if err == nil {
		err = x.Build(ctx, planned, files)
	}
	if err != nil {
		return TaskResult{}, err
	}
	return TaskResult{work.TaskID, work.Column}, nil
}

// CommitTasks takes the results of all of a plan's tasks. It merges their parts, and indexes
// the files that have come since. It adds no version to the table.
func CommitTasks(ctx context.Context, table *deltalog.Table, results []TaskResult, opts *Options) (_ Status, err error) {
	defer errs.Recover(&err)
	if results, err = task.Collect(results, func(r TaskResult) task.ID { return task.ID(r.TaskID) }); err != nil {
		return Status{}, err
	}
	planned, err := task.ID(results[0].TaskID).Snapshot(ctx, operation, logOf(table))
	var x *keyindex.Index
	if err == nil {
		x, err = declared(planned, results[0].Column)
	}
	if err != nil {
		return Status{}, err
	}
	return complete(ctx, table, x, orDefault(opts))
}
