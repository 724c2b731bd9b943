package alter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/log/retention"
	"github.com/delta/delta/internal/log/state"
)

// RestoreOptions adjusts Restore. Nil means the defaults.
type RestoreOptions struct {
	// UserMetadata is kept in the commit's history entry.
	UserMetadata string
	// DryRun makes all checks and gives the counts, but commits nothing. The result has the version that was read.
	DryRun bool
	// Progress is told how many of the files to bring back have been found. Calls do not overlap.
	Progress func(done, total int64)
}

// RestoreResult says what a restore did.
type RestoreResult struct {
	// Version is the new version, and Restored the one that it equals.
	Version       int64 `json:"version"`
	Restored      int64 `json:"restoredVersion"`
	FilesRestored int64 `json:"numRestoredFiles"`
	FilesRemoved  int64 `json:"numRemovedFiles"`
	// Changed lists the properties that the restore changed, by key. A CHECK
	// constraint is the property delta.constraints.NAME.
	Changed []PropertyChange `json:"changedProperties"`
}

// PropertyChange is a property's value before and after. Nil is not set.
type PropertyChange struct {
	Key  string  `json:"key"`
	From *string `json:"from"`
	To   *string `json:"to"`
}

// Restore commits a version that has the rows, columns and properties of an
// earlier snapshot of the table. The protocol, transaction ids, the counters of
// identity columns that the table still has, and the settings of in-commit
// timestamps and row tracking do not go back, and no retention gets shorter.
//
// It fails with fs.ErrNotExist if a file that it needs is gone, with
// deltalog.ErrConstraint on an append-only table, and with a *conflict.Error if
// another writer changes any row meanwhile. It also refuses files that an
// unfinished vacuum may delete, and a version that needs a table feature that
// has been dropped.
func Restore(ctx context.Context, table *deltalog.Table, to *deltalog.Snapshot, opts *RestoreOptions) (_ RestoreResult, err error) {
	defer errs.Recover(&err)
	if opts == nil {
		opts = &RestoreOptions{}
	}
	target := (*engine.Snapshot)(to).State()
	var read *state.Snapshot
	result, err := commit.Operation[RestoreResult]{
		MaxAttempts: maxAttempts,
		Begin:       (*engine.Table)(table).Committer().OnLatest,
		Validate: func(ctx context.Context, latest *state.Snapshot, past commit.Attempts) error {
			if past.Conflict != nil && !hasSameRows(ctx, read, latest) {
				return past.Err
			}
			return nil
		},
		Attempt: func(ctx context.Context, tx *commit.Txn) (RestoreResult, error) {
			read, tx.UserMetadata, tx.DryRun = tx.Read, opts.UserMetadata, opts.DryRun
			return (&restoration{read: read, target: target, tx: tx}).run(ctx, opts.Progress)
		},
	}.Run(ctx)
	if err != nil {
		return RestoreResult{}, fmt.Errorf("restore version %d: %w", target.Version, err)
	}
	return result, nil
}

// hasSameRows reports whether all that has happened between two snapshots is that
// rows moved between files, as optimize moves them.
func hasSameRows(ctx context.Context, earlier, latest *state.Snapshot) bool {
	if latest.Version <= earlier.Version || !latest.SameMetadata(earlier.Table) {
		return false
	}
	for winner, err := range latest.Commits(ctx, earlier.Version+1) {
		if err != nil || winner.ChangesRows() {
			return false
		}
	}
	return true
}

// restoration is the difference between the latest version and an earlier one.
type restoration struct {
	read, target *state.Snapshot
	tx           *commit.Txn
	// needed holds the data and vector files that only the target refers to.
	needed []string
}

func (r *restoration) run(ctx context.Context, progress func(done, total int64)) (RestoreResult, error) {
	if err := r.plan(ctx); err != nil {
		return RestoreResult{}, err
	}
	advance := fileProgress(progress, len(r.needed))
	needed := retention.Needed{Paths: r.needed, After: -1, Origin: retention.Logged, LiveAt: r.target.Version, Found: func() { advance(1) }}
	if err := retention.CheckNotVacuumed(ctx, r.read, needed); err != nil {
		return RestoreResult{}, err
	}
	if err := ledger.Carry(ctx, r.target, r.tx); err != nil {
		return RestoreResult{}, err
	}
	r.tx.Origin, r.tx.CheckWinner = retention.Logged, refuseNewFiles
	r.tx.Observe(&prune.Filter{Table: r.read.Table})
	done, err := r.tx.Commit(ctx)
	if err != nil {
		return RestoreResult{}, err
	}
	return RestoreResult{
		Version: done.Snapshot.Version, Restored: r.target.Version, FilesRestored: int64(len(r.tx.Adds)), FilesRemoved: int64(len(r.tx.Removes)),
		Changed: changedProperties(r.read.Properties, r.tx.Table.Properties),
	}, nil
}

// refuseNewFiles lets not even a blind append pass, as its rows would outlive the restore.
func refuseNewFiles(winner state.Commit) error {
	for _, action := range winner.Actions {
		if action.Add != nil {
			return &conflict.Error{Kind: conflict.ConcurrentAppend, Winner: winner.Version, Subject: action.Add.Path}
		}
	}
	return nil
}

func (r *restoration) plan(ctx context.Context) (err error) {
	if r.target.Metadata.ID != r.read.Metadata.ID || r.target.Version > r.read.Version || r.target.Log.Store.URL() != r.read.Log.Store.URL() {
		return errors.New("the snapshot belongs to another table")
	}
	if err := r.tx.CheckMayRemove(); err != nil {
		return err
	}
	if r.tx.Table, err = restoredDefinition(r.read.Table, r.target.Table); err != nil {
		return err
	}
	r.tx.Domains = restoredClustering(r.read, r.target)
	current, err := parallel.Collect(r.read.Files(ctx, state.Query{}))
	if err != nil {
		return err
	}
	wanted, err := parallel.Collect(r.target.Files(ctx, state.Query{Passing: true}))
	if err != nil {
		return err
	}
	if err := r.checkFeatures(wanted); err != nil {
		return err
	}
	removed := without(r.read.Log, current, wanted)
	for _, add := range removed {
		r.tx.Remove(add, true)
	}
	for _, add := range without(r.read.Log, wanted, current) {
		restored := *add
		restored.DataChange = true
		r.tx.Adds = append(r.tx.Adds, &restored)
	}
	r.describe(wanted)
	if err := r.keepRowIDs(ctx, current); err != nil {
		return err
	}
	if err := r.discardStaleRowIDs(without(r.read.Log, current, removed)); err != nil {
		return err
	}
	r.needed, err = r.read.Log.StoredFilesOf(r.tx.Adds, current)
	if !r.read.SamePartitionKeys(r.target.Table) {
		r.tx.Adds, r.tx.Unverified = append(r.tx.Adds, repartitioned(r.read.Log, current, wanted)...), true
	}
	return err
}

// without returns the files that others lacks. A file with another vector is another file.
func without(log *state.Log, files, others []*actions.Add) []*actions.Add {
	shared := make(map[state.FileID]bool, len(others))
	for _, add := range others {
		shared[idOf(log, add)] = true
	}
	return slices.DeleteFunc(slices.Clone(files), func(add *actions.Add) bool { return shared[idOf(log, add)] })
}

// keepRowIDs gives a file from before row tracking the ids that it got later.
func (r *restoration) keepRowIDs(ctx context.Context, current []*actions.Add) error {
	paths, lacking := r.read.Log.Paths, map[string]*actions.Add{}
	for _, add := range r.tx.Adds {
		if add.BaseRowID == nil {
			lacking[paths.Identity(add.Path)] = add
		}
	}
	if len(lacking) == 0 || !r.read.AssignsRowIDs() {
		return nil
	}
	inherit := func(path string, base, version *int64) {
		if add := lacking[paths.Identity(path)]; add != nil && base != nil {
			add.BaseRowID, add.DefaultRowCommitVersion = base, version
		}
	}
	for remove, err := range r.read.Tombstones(ctx) {
		if err != nil {
			return err
		}
		inherit(remove.Path, remove.BaseRowID, remove.DefaultRowCommitVersion)
	}
	for _, add := range current {
		inherit(add.Path, add.BaseRowID, add.DefaultRowCommitVersion)
	}
	return nil
}

func (r *restoration) describe(wanted []*actions.Add) {
	var removedBytes int64
	for _, remove := range r.tx.Removes {
		removedBytes += *remove.Size
	}
	r.tx.Operation = "RESTORE"
	r.tx.Parameters = map[string]string{"version": strconv.FormatInt(r.target.Version, 10)}
	r.tx.Metrics = map[string]int64{
		"numOfFilesAfterRestore": int64(len(wanted)), "tableSizeAfterRestore": bytesOfFiles(wanted),
		"numRestoredFiles": int64(len(r.tx.Adds)), "restoredFilesSize": bytesOfFiles(r.tx.Adds),
		"numRemovedFiles": int64(len(r.tx.Removes)), "removedFilesSize": removedBytes,
	}
}

func bytesOfFiles(files []*actions.Add) (total int64) {
	for _, add := range files {
		total += add.Size
	}
	return total
}
