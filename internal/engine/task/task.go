// Package task holds what all plans share whose tasks run in other processes:
// naming a task, and checking the results that come back.
package task

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/ref"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
)

// format must rise with any change to a task's or result's JSON that another build would misread.
const format = 1

// ID converts to and from deltalog.TaskID, which explains the fields.
type ID struct {
	Format    int
	Operation string
	Location  string
	TableID   string
	Version   int64
	PlanID    string
	PlannedAt int64
	Index     int
	Count     int
}

// Plan returns the ids for the tasks of a new plan.
func Plan(operation string, planned *state.Snapshot, count int) []ID {
	log := planned.Log
	id := ID{
		Format: format, Operation: operation, Location: log.Store.URL(), Version: planned.Version,
		PlanID: log.Env.UUID().String(), PlannedAt: log.Env.Now().UnixMilli(), Count: count,
	}
	if planned.Exists() {
		id.TableID = planned.Metadata.ID
	}
	ids := make([]ID, count)
	for id.Index = 0; id.Index < count; id.Index++ {
		ids[id.Index] = id
	}
	return ids
}

// Check refuses a task of another format, operation or location.
func (id ID) Check(operation string, log *state.Log) error {
	switch {
	case id.Format != format:
		return fmt.Errorf("task %d is in format %d, not %d: use one build to plan, run and commit", id.Index, id.Format, format)
	case id.PlanID == "" || id.Index < 0 || id.Index >= id.Count:
		return errors.New("the task is not one of a plan: it lacks a plan id or a valid index")
	case id.Operation != operation:
		return fmt.Errorf("task %d is one of %q, not of %q", id.Index, id.Operation, operation)
	case id.Location != log.Store.URL():
		return fmt.Errorf("task %d belongs to another table: %s, not %s", id.Index, id.Location, log.Store.URL())
	}
	return nil
}

// CheckTable refuses a table that has taken the place of the planned one.
func (id ID) CheckTable(snapshot *state.Snapshot) error {
	if snapshot.Metadata.ID != id.TableID {
		return errs.Mark(errs.ErrReplaced, fmt.Errorf("the table at %s has been replaced since the plan was made", id.Location))
	}
	return nil
}

// Snapshot returns the version that the task was planned on.
func (id ID) Snapshot(ctx context.Context, operation string, log *state.Log) (*state.Snapshot, error) {
	if err := id.Check(operation, log); err != nil {
		return nil, err
	}
	planned, err := ref.AtVersion(ctx, log, id.Version)
	if err != nil {
		return nil, fmt.Errorf("the version that the plan was made on: %w", err)
	}
	return planned, id.CheckTable(planned)
}

// Batch is how the log remembers that the plan has been committed.
func (id ID) Batch() *commit.Batch { return &commit.Batch{AppID: "plan-" + id.PlanID} }

// Collect returns the first result of each task, in the plan's order. It fails
// unless the results are of one plan, and of all its tasks.
func Collect[R any](results []R, idOf func(R) ID) ([]R, error) {
	if len(results) == 0 {
		return nil, errors.New("there are no results to commit")
	}
	plan, byIndex := idOf(results[0]), map[int]R{}
	for _, result := range slices.Backward(results) {
		id := idOf(result)
		if plan.Index = id.Index; id != plan {
			return nil, fmt.Errorf("a result of task %d belongs to another plan than the first result's, %s", id.Index, plan.PlanID)
		}
		if id.Index < 0 || id.Index >= id.Count {
			return nil, fmt.Errorf("a plan of %d tasks has no task %d", id.Count, id.Index)
		}
		byIndex[id.Index] = result
	}
	var chosen []R
	for index := range plan.Count {
		result, found := byIndex[index]
		if !found {
			return nil, fmt.Errorf("results are missing for %d of %d tasks, first for task %d", plan.Count-len(byIndex), plan.Count, index)
		}
		chosen = append(chosen, result)
	}
	return chosen, nil
}

// Files returns copies of the files that a task or a result lists, as a commit fills in row ids.
func Files(listed []*actions.Add) ([]*actions.Add, error) {
	files := make([]*actions.Add, len(listed))
	for i, file := range listed {
		if file == nil || file.Path == "" {
			return nil, errors.New("a task or result lists a file without a path")
		}
		files[i] = new(*file)
	}
	return files, nil
}

// CheckNoSecret refuses files whose paths would carry credentials or a signature into a plan.
func CheckNoSecret(files ...*actions.Add) error {
	for _, file := range files {
		if redact.HoldsSecret(file.Path) {
			return fmt.Errorf("the log names %s with credentials or a signature, which a task must not carry", redact.URL(file.Path))
		}
	}
	return nil
}

// CheckDistinct refuses a file that is listed twice, as its rows would be doubled or lost.
func CheckDistinct(files []*actions.Add) error {
	seen := make(map[string]bool, len(files))
	for _, file := range files {
		name := storeio.DecodePath(file.Path)
		if seen[name] {
			return fmt.Errorf("the tasks name the file %s twice", redact.URL(file.Path))
		}
		seen[name] = true
	}
	return nil
}

// Adding returns a test of whether an action adds one of the files.
func Adding(files []*actions.Add) func(actions.Action) bool {
	paths := make(map[string]bool, len(files))
	for _, file := range files {
		paths[file.Path] = true
	}
	return func(a actions.Action) bool { return a.Add != nil && paths[a.Add.Path] }
}

// CheckWritten refuses new files that are gone: vacuum cannot tell those that
// wait for their commit from those of a writer that died.
func CheckWritten(ctx context.Context, log *state.Log, files []*actions.Add) error {
	return parallel.Each(ctx, storeio.Workers(log.Store), len(files), func(ctx context.Context, i int) error {
		name := storeio.DecodePath(files[i].Path)
		object, err := log.Store.Stat(ctx, name)
		if errors.Is(err, fs.ErrNotExist) || err == nil && object.Size != files[i].Size {
			return fmt.Errorf("the file %s that a task wrote is gone or changed: run the task again, and replace its result with the new one", name)
		}
		return err
	})
}
