// Package sweep deletes files of a table, in order with its commits and pins. It
// commits the start of a vacuum, then reads the commits before that and the pins, and
// only then deletes. See retention.Needed for the other side.
package sweep

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/log/retention"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/logstore"
)

// Run deletes files that were found to be of no use at one version.
type Run struct {
	Committer *commit.Committer
	Planned   *state.Snapshot
	// Policy must allow for every file to delete, as others go by it.
	Policy retention.Policy
	// Parameters are recorded with the start.
	Parameters map[string]string
	// Progress, if set, is told how many files have been deleted. Calls do not overlap.
	Progress func(done, total int64)
}

// Result says how far a run got.
type Result struct{ Files, Bytes int64 }

// Delete spares the files that a commit or a pin has named since the plan, and removes
// the folders that it empties. With nothing to delete, it commits nothing.
func (r Run) Delete(ctx context.Context, files []logstore.Object) (result Result, err error) {
	if len(files) == 0 {
		return result, nil
	}
	started, err := r.Start(ctx, files)
	if err != nil {
		return result, err
	}
	result, err = r.deleteUnnamed(ctx, started, files)
	if endErr := r.end(ctx, started, result, err); endErr != nil && err == nil {
		err = fmt.Errorf("the files were deleted, but the end of the vacuum is not recorded: %w", endErr)
	}
	return result, err
}

// Start keeps later commits and pins from naming what the policy allows to be deleted.
func (r Run) Start(ctx context.Context, files []logstore.Object) (*state.Snapshot, error) {
	configured, _ := r.Planned.Properties.Duration(property.TombstoneRetention)
	parameters := map[string]string{
		state.VacuumDefaultRetention: strconv.FormatInt(configured.Milliseconds(), 10),
		state.VacuumCutoff:           strconv.FormatInt(r.Policy.Cutoff.UnixMilli(), 10),
		state.VacuumUnloggedCutoff:   strconv.FormatInt(r.Policy.UnloggedCutoff.UnixMilli(), 10),
	}
	maps.Copy(parameters, r.Parameters)
	return r.record(ctx, state.VacuumStart, parameters, map[string]int64{"numFilesToDelete": int64(len(files)), "sizeOfDataToDelete": bytesOf(files)})
}

func bytesOf(files []logstore.Object) (bytes int64) {
	for _, file := range files {
		bytes += file.Size
	}
	return bytes
}

// end is recorded even if the context has ended, as others wait for it. Only then does it have a time limit.
func (r Run) end(caller context.Context, started *state.Snapshot, result Result, failure error) error {
	const patience = time.Minute
	ctx, cancel := context.WithCancel(context.WithoutCancel(caller))
	defer cancel()
	defer context.AfterFunc(caller, func() {
		_ = env.Sleep(ctx, patience) // it ends early once the record is made
		cancel()
	})()
	parameters := map[string]string{state.VacuumStatus: state.VacuumCompleted, state.VacuumStartVersion: strconv.FormatInt(started.Version, 10)}
	if failure != nil {
		parameters[state.VacuumStatus] = state.VacuumFailed
	}
	_, err := r.record(ctx, state.VacuumEnd, parameters, map[string]int64{"numDeletedFiles": result.Files})
	return err
}

func (r Run) record(ctx context.Context, operation string, parameters map[string]string, metrics map[string]int64) (*state.Snapshot, error) {
	return commit.Operation[*state.Snapshot]{
		MaxAttempts: 20, Begin: r.Committer.OnLatest, Validate: commit.SameTableAs(r.Planned),
		Attempt: func(ctx context.Context, tx *commit.Txn) (*state.Snapshot, error) {
			tx.Description = commit.Description{Operation: operation, Parameters: parameters, Metrics: metrics}
			done, err := tx.Commit(ctx)
			return done.Snapshot, err
		},
	}.Run(ctx)
}

// namedSince returns what the pins, and the commits between the plan and the start, keep.
func (r Run) namedSince(ctx context.Context, started *state.Snapshot) (*retention.Files, error) {
	since := retention.NewFiles(started, r.Policy)
	if _, err := since.KeepPinned(ctx, nil); err != nil {
		return nil, err
	}
	for later, err := range started.Commits(ctx, r.Planned.Version+1) {
		if err == nil {
			err = since.KeepAll(later.Actions)
		}
		if err != nil {
			return nil, err
		}
	}
	gained, err := ledger.Gained(ctx, r.Planned, started)
	for _, name := range gained {
		since.Keep(name)
	}
	return since, err
}

func (r Run) deleteUnnamed(ctx context.Context, started *state.Snapshot, files []logstore.Object) (result Result, _ error) {
	// Others take an older start for that of a vacuum that has died.
	const batchFiles, workers, longestRun = 1000, 8, state.VacuumLifetime - time.Hour
	ctx, cancel := context.WithTimeout(ctx, longestRun)
	defer cancel()
	if started.Properties[property.TombstoneRetention] != r.Planned.Properties[property.TombstoneRetention] {
		return result, fmt.Errorf("%s has changed since the plan was made", property.TombstoneRetention)
	}
	since, err := r.namedSince(ctx, started)
	if err != nil {
		return result, err
	}
	files = slices.DeleteFunc(slices.Clone(files), func(file logstore.Object) bool { return since.StandingOf(file.Name) == retention.Retained })
	batches := slices.Collect(slices.Chunk(files, batchFiles))
	var mu sync.Mutex
	err = parallel.Each(ctx, workers, len(batches), func(ctx context.Context, i int) error {
		var names []string
		for _, file := range batches[i] {
			names = append(names, file.Name)
		}
		if err := started.Log.Store.Delete(ctx, names...); err != nil {
			return err
		}
		started.Log.Paths.RemoveEmptiedDirs(names)
		mu.Lock()
		defer mu.Unlock()
		if result.Files, result.Bytes = result.Files+int64(len(names)), result.Bytes+bytesOf(batches[i]); r.Progress != nil {
			r.Progress(result.Files, int64(len(files)))
		}
		return nil
	})
	return result, err
}
