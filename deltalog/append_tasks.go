package deltalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/conflict"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/task"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/property"
)

const appendOperation = "append"

// AppendTask writes the rows of one input.
type AppendTask struct {
	TaskID
	// Input tells the task's runner which rows to write. This package does not read it.
	Input string `json:"input"`
}

// AppendTaskResult lists the files that one run of an AppendTask wrote.
type AppendTaskResult struct {
	TaskID
	// Input is the task's.
	Input string         `json:"input"`
	Added []*actions.Add `json:"added"`
}

// PlanAppend returns a task for each input. The table must exist, and have no identity
// column. An input must not be a URL with credentials or a signature.
func (t *Table) PlanAppend(ctx context.Context, inputs []string, _ *TaskOptions) (_ []AppendTask, err error) {
	defer errs.Recover(&err)
	latest, err := t.engine().Log().Latest(ctx)
	if err == nil {
		err = checkAppendInTasks(latest)
	}
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(inputs, redact.HoldsSecret); i >= 0 {
		return nil, fmt.Errorf("the input %s has credentials or a signature, which a task must not carry: "+
			"give them to the workers through their environment", redact.URL(inputs[i]))
	}
	tasks := make([]AppendTask, len(inputs))
	for i, id := range task.Plan(appendOperation, latest, len(inputs)) {
		tasks[i] = AppendTask{TaskID: TaskID(id), Input: inputs[i]}
	}
	return tasks, nil
}

func checkAppendInTasks(snapshot *state.Snapshot) error {
	if snapshot.HasIdentity() {
		return errors.New("a table with an identity column cannot be appended to in tasks, as they would generate the same values")
	}
	return snapshot.CheckWritable()
}

// RunAppendTask writes rows into files, matching and checking them as Append
// does, against the planned version. It commits nothing.
func (t *Table) RunAppendTask(ctx context.Context, work AppendTask, rows array.RecordReader, _ *TaskOptions) (_ AppendTaskResult, err error) {
	defer errs.Recover(&err)
	planned, err := task.ID(work.TaskID).Snapshot(ctx, appendOperation, t.engine().Log())
	if err == nil {
		err = checkAppendInTasks(planned)
	}
	if err != nil {
		return AppendTaskResult{}, err
	}
	rows, input, err := write.Input(rows, engine.FitterFor(planned.Schema))
	if err != nil {
		return AppendTaskResult{}, err
	}
	tx, err := t.engine().Committer().Begin(planned)
	if err != nil {
		return AppendTaskResult{}, err
	}
	defer tx.Discard(ctx)
	if err := engine.WriteFiles(ctx, tx, rows, input); err != nil {
		return AppendTaskResult{}, err
	}
	tx.Export()
	return AppendTaskResult{TaskID: work.TaskID, Input: work.Input, Added: append([]*actions.Add{}, tx.Adds...)}, nil
}

// CommitAppendTasks commits one result of each task of a plan, as one version,
// or is skipped if the plan has been committed. It fails with a *conflict.Error
// if the schema, properties or protocol have changed since the plan. It deletes
// no file: those of results that are not committed are left to vacuum.
func (t *Table) CommitAppendTasks(ctx context.Context, results []AppendTaskResult, opts *TaskOptions) (_ Commit, err error) {
	defer errs.Recover(&err)
	if err := checkSameInputs(results); err != nil {
		return Commit{}, err
	}
	results, err = task.Collect(results, func(r AppendTaskResult) task.ID { return task.ID(r.TaskID) })
	if err != nil {
		return Commit{}, err
	}
	id := task.ID(results[0].TaskID)
	if err := id.Check(appendOperation, t.engine().Log()); err != nil {
		return Commit{}, err
	}
	latest, err := t.engine().Log().Latest(ctx)
	if err != nil {
		return Commit{}, err
	}
	if id.Batch().LandedIn(latest) {
		return Commit{Version: latest.Version, Skipped: true}, nil
	}
	if err := checkStillPlanned(ctx, id, latest); err != nil {
		return Commit{}, err
	}
	tx, err := t.engine().Committer().Begin(latest)
	if err != nil {
		return Commit{}, err
	}
	for _, result := range results {
		if result.Added == nil {
			return Commit{}, fmt.Errorf("task %d has not been run: its result has no list of files", result.Index)
		}
		added, err := task.Files(result.Added)
		if err != nil {
			return Commit{}, err
		}
		tx.Adds = append(tx.Adds, added...)
	}
	if err := task.CheckDistinct(tx.Adds); err != nil {
		return Commit{}, err
	}
	if err := checkCommitsSince(ctx, id, latest, tx.Adds); err != nil {
		return Commit{}, err
	}
	if err := task.CheckWritten(ctx, t.engine().Log(), tx.Adds); err != nil {
		return Commit{}, err
	}
	tx.WrittenAfter = id.Version
	tx.Operation, tx.Once, tx.UserMetadata = "WRITE", id.Batch(), orDefault(opts).UserMetadata
	tx.Parameters["mode"], tx.Parameters["partitionBy"] = "Append", engine.NameList(latest.Metadata.PartitionColumns)
	done, err := engine.Finish(ctx, tx)
	return Commit(done), err
}

// checkSameInputs refuses results that pass for runs of one task and are not, as only one would count.
func checkSameInputs(results []AppendTaskResult) error {
	inputs := map[TaskID]string{}
	for _, result := range results {
		if input, seen := inputs[result.TaskID]; seen && input != result.Input {
			return fmt.Errorf("the results of task %d are of different inputs: plan a task for each input", result.Index)
		}
		inputs[result.TaskID] = result.Input
	}
	return nil
}

// checkCommitsSince looks at each commit since the plan, as a retention that was
// set and taken back may have made the table forget that the plan is committed.
func checkCommitsSince(ctx context.Context, id task.ID, latest *state.Snapshot, files []*actions.Add) error {
	addsOne := task.Adding(files)
	for commit, err := range latest.Commits(ctx, id.Version+1) {
		switch {
		case err != nil:
			return err
		case slices.ContainsFunc(commit.Actions, addsOne):
			return fmt.Errorf("version %d has already added files of these results", commit.Version)
		case slices.ContainsFunc(commit.Actions, func(a actions.Action) bool { return a.Metadata != nil }):
			return &conflict.Error{Kind: conflict.MetadataChanged, Winner: commit.Version}
		}
	}
	return nil
}

// checkStillPlanned refuses files that were written for another definition, or may be in the table already.
func checkStillPlanned(ctx context.Context, id task.ID, latest *state.Snapshot) error {
	if err := id.CheckTable(latest); err != nil {
		return err
	}
	planned, err := id.Snapshot(ctx, appendOperation, latest.Log)
	switch {
	case err != nil:
		return err
	case !latest.SameMetadata(planned.Table):
		return &conflict.Error{Kind: conflict.MetadataChanged, Winner: latest.Version}
	case !latest.SameProtocol(planned.Table):
		return &conflict.Error{Kind: conflict.ProtocolChanged, Winner: latest.Version}
	}
	age := latest.Log.Env.Now().Sub(time.UnixMilli(id.PlannedAt))
	if retention, limited := latest.Properties.Duration(property.TransactionRetention); limited && age >= retention {
		return fmt.Errorf("the plan is older than %s, so the table cannot tell whether it has been committed", property.TransactionRetention)
	}
	return nil
}
