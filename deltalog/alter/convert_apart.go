package alter

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine/task"
	"github.com/delta/delta/internal/storeio"
)

const convertOperation = "convert"

// ConvertTask reads some files of a directory.
type ConvertTask struct {
	deltalog.TaskID
	PartitionBy schema.Schema  `json:"partitionBy,omitempty"`
	Files       []*actions.Add `json:"files"`
	FootersOnly bool           `json:"footersOnly,omitempty"`
}

// ConvertTaskResult is what a ConvertTask found in its files.
type ConvertTaskResult struct {
	deltalog.TaskID
	PartitionBy schema.Schema  `json:"partitionBy,omitempty"`
	Columns     schema.Schema  `json:"columns,omitempty"`
	Rows        int64          `json:"numRows"`
	Added       []*actions.Add `json:"added"`
}

// PlanConvert lists a directory, and returns the tasks of converting it.
func PlanConvert(ctx context.Context, location string, opts *ConvertOptions) (_ []ConvertTask, err error) {
	defer errs.Recover(&err)
	if opts == nil {
		opts = &ConvertOptions{}
	}
	if opts.TruncateTimes {
		return nil, errors.New("tasks write no files, so they cannot truncate times: convert without a plan")
	}
	committer, head, err := openDirectory(ctx, location, opts.table())
	if err != nil {
		return nil, err
	}
	if head.Exists() {
		return nil, fmt.Errorf("%w at %s", errs.ErrTableExists, committer.Log.Store.URL())
	}
	plan, err := planConversion(ctx, committer.Log.Store, opts.PartitionBy)
	if err != nil {
		return nil, err
	}
	tasks := make([]ConvertTask, len(plan.Tasks))
	for i, id := range task.Plan(convertOperation, head, len(tasks)) {
		tasks[i] = ConvertTask{TaskID: deltalog.TaskID(id), PartitionBy: plan.Partitions, FootersOnly: opts.FootersOnly}
		for _, file := range plan.Tasks[i].Files {
			tasks[i].Files = append(tasks[i].Files, &actions.Add{
				Path: storeio.EncodePath(file.Name), PartitionValues: file.Partitions, Size: file.Size, ModificationTime: file.Modified,
			})
		}
	}
	return tasks, nil
}

// RunConvertTask reads one task's files. It writes nothing. Of the options, it uses Table.
func RunConvertTask(ctx context.Context, location string, t ConvertTask, opts *ConvertOptions) (_ ConvertTaskResult, err error) {
	defer errs.Recover(&err)
	committer, _, err := openDirectory(ctx, location, opts.table())
	if err == nil {
		err = task.ID(t.TaskID).Check(convertOperation, committer.Log)
	}
	if err != nil {
		return ConvertTaskResult{}, err
	}
	files, err := task.Files(t.Files)
	if err != nil {
		return ConvertTaskResult{}, err
	}
	var work conversionTask
	for _, file := range files {
		work.Files = append(work.Files, plannedFile{
			Name: storeio.DecodePath(file.Path), Size: file.Size, Modified: file.ModificationTime, Partitions: file.PartitionValues,
		})
	}
	done, err := work.run(ctx, committer.Log.Store, &ConvertOptions{FootersOnly: t.FootersOnly})
	if err != nil {
		return ConvertTaskResult{}, err
	}
	return ConvertTaskResult{TaskID: t.TaskID, PartitionBy: t.PartitionBy, Columns: done.Columns, Rows: done.Rows, Added: done.Adds}, nil
}

// CommitConvertTasks makes the table from one result of each task of a plan. It
// fails if the directory's files have changed since the plan. If that plan has
// made the table already, it is skipped. Of the options,
// it uses Table.
func CommitConvertTasks(ctx context.Context, location string, results []ConvertTaskResult, opts *ConvertOptions) (_ ConvertResult, err error) {
	defer errs.Recover(&err)
	results, err = task.Collect(results, func(r ConvertTaskResult) task.ID { return task.ID(r.TaskID) })
	if err != nil {
		return ConvertResult{}, err
	}
	committer, head, err := openDirectory(ctx, location, opts.table())
	if err != nil {
		return ConvertResult{}, err
	}
	defer committer.Close()
	id := task.ID(results[0].TaskID)
	if err := id.Check(convertOperation, committer.Log); err != nil {
		return ConvertResult{}, err
	}
	if head.Exists() && id.Batch().LandedIn(head) {
		return ConvertResult{Skipped: true}, nil
	} else if head.Exists() {
		return ConvertResult{}, fmt.Errorf("%w at %s", errs.ErrTableExists, id.Location)
	}
	plan, err := planConversion(ctx, committer.Log.Store, results[0].PartitionBy)
	if err != nil {
		return ConvertResult{}, err
	}
	done, err := plan.match(results)
	if err != nil {
		return ConvertResult{}, err
	}
	tx, err := committer.Begin(head)
	if err != nil {
		return ConvertResult{}, err
	}
	converted, err := plan.fill(tx, done)
	if err != nil {
		return ConvertResult{}, err
	}
	tx.Once = id.Batch()
	if outcome, err := tx.Commit(ctx); err != nil || outcome.Skipped {
		return ConvertResult{Skipped: err == nil}, err
	}
	return converted, nil
}

// match checks that results tell of the very files of a fresh plan.
func (p *conversionPlan) match(results []ConvertTaskResult) (done []convertedTask, _ error) {
	same := func(file plannedFile, add *actions.Add) bool {
		return add.Path == storeio.EncodePath(file.Name) && add.Size == file.Size && add.ModificationTime == file.Modified
	}
	for i, result := range results {
		if result.Added == nil {
			return nil, fmt.Errorf("task %d has not been run: its result has no list of files", result.Index)
		}
		added, err := task.Files(result.Added)
		if err != nil {
			return nil, err
		}
		if len(p.Tasks) != len(results) || !slices.EqualFunc(p.Tasks[i].Files, added, same) {
			return nil, errors.New("the directory's files have changed since the plan was made: plan again")
		}
		done = append(done, convertedTask{Columns: result.Columns, Rows: result.Rows, Adds: added})
	}
	return done, nil
}

func (o *ConvertOptions) table() *deltalog.Options {
	if o == nil {
		return nil
	}
	return o.Table
}
