package deltalog

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/task"
)

const scanOperation = "scan"

// ScanTask reads some of the files of a scan.
type ScanTask struct {
	TaskID
	// Files have been chosen by Where, whose partition filters are not applied again.
	Files       []*actions.Add `json:"files"`
	Columns     []string       `json:"columns,omitempty"`
	Exclude     []string       `json:"exclude,omitempty"`
	Sample      float64        `json:"sample,omitempty"`
	Seed        int64          `json:"seed,omitempty"`
	Where       string         `json:"where,omitempty"`
	Limit       int64          `json:"limit,omitempty"`
	RowTracking bool           `json:"rowTracking,omitempty"`
}

// PlanScan splits a scan into tasks, whose rows, in order, are those of Scan,
// except that a limit applies to each task. Whether to reuse memory is left to
// whoever runs a task.
func (s *Snapshot) PlanScan(ctx context.Context, opts *ScanOptions) (_ []ScanTask, err error) {
	defer errs.Recover(&err)
	options := orDefault(opts)
	if options.TaskBytes < 0 {
		return nil, errors.New("a task's size cannot be negative")
	}
	taskBytes := cmp.Or(options.TaskBytes, 128<<20)
	// Bad options fail here, rather than in every task.
	unread, err := s.Scan(ctx, opts)
	if err != nil {
		return nil, err
	}
	unread.Release()
	fixed, err := engine.Expr(options.Where).Fixed(s.state().Schema)
	if err != nil {
		return nil, err
	}
	options.Where = Expr(fixed)

	var groups [][]*actions.Add
	var bytes int64
	for file, err := range s.Files(ctx, options.Where) {
		if err == nil {
			err = task.CheckNoSecret(file)
		}
		if err != nil {
			return nil, err
		}
		if bytes += file.Size; len(groups) == 0 || bytes > taskBytes {
			groups, bytes = append(groups, nil), file.Size
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], file)
	}
	tasks := make([]ScanTask, len(groups))
	for i, id := range task.Plan(scanOperation, s.state(), len(groups)) {
		tasks[i] = ScanTask{
			TaskID: TaskID(id), Files: groups[i], Columns: slices.Clone(options.Columns),
			Exclude: slices.Clone(options.Exclude), Sample: options.Sample, Seed: options.Seed,
			Where: options.Where.String(), Limit: options.Limit, RowTracking: options.RowTracking,
		}
	}
	return tasks, nil
}

// RunScanTask returns the rows of a task, as of the planned version. It reads
// that version's definition from the log, but not its list of files.
func (t *Table) RunScanTask(ctx context.Context, work ScanTask, opts *TaskOptions) (_ *Scanner, err error) {
	defer errs.Recover(&err)
	planned, err := wrap(task.ID(work.TaskID).Snapshot(ctx, scanOperation, t.engine().Log()))
	if err != nil {
		return nil, err
	}
	files, err := task.Files(work.Files)
	if err != nil {
		return nil, err
	}
	scanner, err := planned.engine().ScanFiles(ctx, files, engine.ScanOptions{
		Columns: work.Columns, Where: engine.ParseExpr(work.Where), Limit: work.Limit, RowTracking: work.RowTracking,
		Exclude: work.Exclude, Sample: scan.Sample{Fraction: work.Sample, Seed: work.Seed}, ReuseMemory: orDefault(opts).ReuseMemory,
	})
	return (*Scanner)(scanner), err
}
