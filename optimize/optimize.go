// Package optimize rewrites a table's files so that it reads faster. It never
// changes the rows, and never makes a concurrent append fail.
//
// Planning only reads, so a dry run stops there. Once a plan has run, planning
// again finds nothing to do. To spread a plan over machines, give each of its
// tasks to [RunTask], and their results to [CommitTasks].
package optimize

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/compact"
	"github.com/delta/delta/internal/engine/task"
	"github.com/delta/delta/internal/log/state"
)

// Options adjusts a plan and its run. Nil means the defaults.
type Options struct {
	// Where selects partitions.
	Where deltalog.Expr
	// TargetSize is that of the new files in bytes. The default is the table's delta.targetFileSize.
	TargetSize int64
	// TaskBytes bounds a task's input, give or take two files. The default, and the
	// most, is 8 target sizes, or 1024 for a sort. Each task orders only its own
	// rows, so smaller ones spread over more machines, and skip less well.
	TaskBytes int64
	// Purge rewrites every file that has a deletion vector, not only those with 5% of their rows deleted.
	Purge bool
	// MemoryBytes is about what a sort may use; the default is 2 GiB. The rest goes to disk.
	MemoryBytes int64
	// TempDir is where. Empty is the system's temporary directory.
	TempDir string
	// Progress is told how many of the input's bytes have been dealt with. Calls do not overlap.
	Progress func(done, total int64)
	// UserMetadata is kept in the history entry of each commit.
	UserMetadata string
}

// Plan is the work for one version of a table.
type Plan struct {
	Tasks []Task `json:"tasks"`

	table   *deltalog.Table
	planned *state.Snapshot
	options Options
}

// Task rewrites some files of one partition. It depends on no other task, and
// survives encoding as JSON.
type Task struct {
	deltalog.TaskID
	Files []*actions.Add `json:"files"`
	// Order is "arrival", "zorder" or "hilbert".
	Order string `json:"order"`
	// Columns holds the physical paths of the columns to order by.
	Columns    [][]string `json:"columns,omitempty"`
	TargetSize int64      `json:"targetSize"`
}

func (t Task) internal() compact.Task {
	return compact.Task{Files: t.Files, Order: compact.Order(t.Order), Columns: t.Columns, TargetSize: t.TargetSize}
}

// Result says what a run did. With an error, it tells of the stages that stand.
type Result struct {
	// Version is the last one that it made, or else the one that was planned on.
	Version int64 `json:"version"`
	Commits int   `json:"numCommits"`
	// Abandoned counts the tasks that kept losing files to other writers.
	Abandoned    int   `json:"numAbandonedTasks"`
	FilesRemoved int64 `json:"numRemovedFiles"`
	FilesAdded   int64 `json:"numAddedFiles"`
	BytesRemoved int64 `json:"numRemovedBytes"`
	BytesAdded   int64 `json:"numAddedBytes"`
	// Skipped says that CommitTasks found the results committed already, as Version.
	Skipped bool `json:"skipped"`
}

func resultOf(t compact.Totals) Result {
	return Result{
		Version: t.Version, Commits: t.Commits, Abandoned: t.Abandoned,
		FilesRemoved: t.FilesRemoved, FilesAdded: t.FilesAdded, BytesRemoved: t.BytesRemoved, BytesAdded: t.BytesAdded,
	}
}

// Compact plans to join small files within each partition, keeping their rows in
// the order that they arrived in. On a clustered table, it plans to order the rows
// that are not yet clustered along a Hilbert curve.
func Compact(ctx context.Context, table *deltalog.Table, opts *Options) (*Plan, error) {
	return newPlan(ctx, table, compact.Request{}, opts)
}

// ZOrder plans to order each partition's rows by several columns at once, so that
// a filter on any of them skips most files.
func ZOrder(ctx context.Context, table *deltalog.Table, columns []string, opts *Options) (*Plan, error) {
	if len(columns) == 0 {
		return nil, errors.New("a Z-order needs at least one column")
	}
	return newPlan(ctx, table, compact.Request{ZOrderBy: columns}, opts)
}

// AddBloomFilters plans to write anew each file that lacks a Bloom filter for one of the
// columns in the table property parquet.bloomFilter.columns. Its rows keep their order.
func AddBloomFilters(ctx context.Context, table *deltalog.Table, opts *Options) (*Plan, error) {
	if opts != nil && (opts.Purge || opts.TargetSize != 0 || opts.TaskBytes != 0) {
		return nil, errors.New("each file gets its Bloom filters on its own, so Purge, TargetSize and TaskBytes do not apply")
	}
	return newPlan(ctx, table, compact.Request{Bloom: true}, opts)
}

func newPlan(ctx context.Context, table *deltalog.Table, request compact.Request, opts *Options) (_ *Plan, err error) {
	defer errs.Recover(&err)
	p := &Plan{Tasks: []Task{}, table: table}
	if opts != nil {
		p.options = *opts
	}
	request.TargetSize, request.TaskBytes, request.Purge = p.options.TargetSize, p.options.TaskBytes, p.options.Purge
	if request.Where, err = engine.Expr(p.options.Where).At(time.Now()); err != nil {
		return nil, err
	}
	if p.planned, err = (*engine.Table)(table).Log().Latest(ctx); err != nil {
		return nil, err
	}
	tasks, err := compact.Plan(ctx, p.planned, request)
	for i := 0; err == nil && i < len(tasks); i++ {
		err = task.CheckNoSecret(tasks[i].Files...)
	}
	if err != nil {
		return nil, err
	}
	for i, id := range task.Plan(operation, p.planned, len(tasks)) {
		t := tasks[i]
		p.Tasks = append(p.Tasks, Task{
			TaskID: deltalog.TaskID(id), Files: t.Files, Order: string(t.Order), Columns: t.Columns, TargetSize: t.TargetSize,
		})
	}
	return p, nil
}

// Run does the tasks, and commits about once a minute. A task that loses a file
// to a delete or an update is done again on its own.
func (p *Plan) Run(ctx context.Context) (_ Result, err error) {
	defer errs.Recover(&err)
	if p.table == nil {
		return Result{}, errors.New("only a plan from Compact, ZOrder or AddBloomFilters can be run")
	}
	tasks := make([]compact.Task, len(p.Tasks))
	var inputs []*actions.Add
	var total int64
	for i, t := range p.Tasks {
		if t.TableID != p.planned.Metadata.ID || t.Version != p.planned.Version {
			return Result{}, fmt.Errorf("task %d belongs to another plan", i)
		}
		if err := task.ID(t.TaskID).Check(operation, p.planned.Log); err != nil {
			return Result{}, err
		}
		tasks[i] = t.internal()
		inputs = append(inputs, t.Files...)
		total += tasks[i].Bytes()
	}
	if err := task.CheckDistinct(inputs); err != nil {
		return Result{}, err
	}
	run := &compact.Run{
		Committer: (*engine.Table)(p.table).Committer(), Planned: p.planned,
		Resources: p.options.resources(total), UserMetadata: p.options.UserMetadata,
	}
	totals, err := run.Do(ctx, tasks)
	return resultOf(totals), err
}

func (o Options) resources(total int64) compact.Resources {
	resources := compact.Resources{MemoryBytes: o.MemoryBytes, TempDir: o.TempDir}
	if o.Progress == nil {
		return resources
	}
	var mu sync.Mutex
	var done float64
	resources.Advance = func(bytes float64) {
		mu.Lock()
		defer mu.Unlock()
		done += bytes
		o.Progress(min(int64(done+0.5), total), total)
	}
	return resources
}
