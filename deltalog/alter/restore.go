package alter

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/dv"
	"github.com/delta/delta/internal/bridge"
	"github.com/delta/delta/internal/commit"
	"github.com/delta/delta/internal/fault"
	"github.com/delta/delta/internal/flow"
	"github.com/delta/delta/internal/redact"
	"github.com/delta/delta/internal/state"
	"github.com/delta/delta/internal/storeio"
)

// RestoreOptions adjusts Restore. Nil means the defaults.
type RestoreOptions struct {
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
}

// Restore commits a version that has the rows, columns and properties of an
// earlier snapshot of the table. The protocol, transaction ids, the counters of
// identity columns that the table still has, and the settings of in-commit
// timestamps and row tracking do not go back.
//
// It fails with fs.ErrNotExist if a file that it needs is gone, with
// deltalog.ErrConstraint on an append-only table, and with a *conflict.Error if
// another writer changes any file meanwhile. It also refuses files that an
// unfinished vacuum may delete, and a version that needs a table feature that
// has been dropped.
func Restore(ctx context.Context, table *deltalog.Table, to *deltalog.Snapshot, opts *RestoreOptions) (_ RestoreResult, err error) {
	defer fault.Recover(&err)
	if opts == nil {
		opts = &RestoreOptions{}
	}
	tx, err := bridge.Committer(table).BeginLatest(ctx, false)
	if err != nil {
		return RestoreResult{}, err
	}
	target := bridge.Snapshot(to)
	r := &restoration{read: tx.Read, target: target, tx: tx}
	if err = r.plan(ctx); err == nil {
		err = r.findFiles(ctx, opts.Progress)
	}
	if err == nil {
		err = r.checkRunningVacuums(ctx)
	}
	var version int64
	if err == nil {
		version, err = r.commit(ctx)
	}
	if err != nil {
		return RestoreResult{}, fmt.Errorf("restore version %d: %w", target.Version, err)
	}
	return RestoreResult{Version: version, Restored: target.Version, FilesRestored: int64(len(tx.Adds)), FilesRemoved: int64(len(tx.Removes))}, nil
}

// restoration is the difference between the latest version and an earlier one.
type restoration struct {
	read, target *state.Snapshot
	tx           *commit.Txn
	// needed holds the data and vector files that only the target refers to.
	needed []neededFile
}

type neededFile struct {
	path     string
	modified time.Time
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
	current, err := flow.Collect(r.read.Files(ctx, state.Query{}))
	if err != nil {
		return err
	}
	wanted, err := flow.Collect(r.target.Files(ctx, state.Query{Passing: true}))
	if err != nil {
		return err
	}
	if err := r.checkFeatures(wanted); err != nil {
		return err
	}
	for _, add := range r.without(current, wanted) {
		r.tx.Remove(add, true)
	}
	for _, add := range r.without(wanted, current) {
		restored := *add
		restored.DataChange = true
		r.tx.Adds = append(r.tx.Adds, &restored)
	}
	r.describe(wanted)
	if err := r.keepRowIDs(ctx, current); err != nil {
		return err
	}
	return r.listNeeded(current)
}

// without returns the files that others lacks. A file with another vector is another file.
func (r *restoration) without(files, others []*actions.Add) []*actions.Add {
	keyOf := func(add *actions.Add) state.FileID { return r.read.Log.FileID(add.Path, add.DeletionVector) }
	shared := make(map[state.FileID]bool, len(others))
	for _, add := range others {
		shared[keyOf(add)] = true
	}
	return slices.DeleteFunc(slices.Clone(files), func(add *actions.Add) bool { return shared[keyOf(add)] })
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

// storedFiles returns the path of a data file, and that of its vector's file if it has one.
func storedFiles(path string, vector *actions.DeletionVector) ([]string, error) {
	if vector == nil {
		return []string{path}, nil
	}
	vectorPath, err := dv.Path(vector)
	if err != nil {
		return nil, fault.New(fault.ErrCorrupt, "the deletion vector of %s: %w", redact.URL(path), err)
	}
	if vectorPath == "" {
		return []string{path}, nil
	}
	return []string{path, vectorPath}, nil
}

func (r *restoration) listNeeded(current []*actions.Add) error {
	seen := map[string]bool{}
	for i, add := range slices.Concat(current, r.tx.Adds) {
		paths, err := storedFiles(add.Path, add.DeletionVector)
		if err != nil {
			return err
		}
		for _, path := range paths {
			identity := r.read.Log.Paths.Identity(path)
			if i >= len(current) && !seen[identity] {
				r.needed = append(r.needed, neededFile{path: path})
			}
			seen[identity] = true
		}
	}
	return nil
}

// findFiles looks after the latest version was read, so it sees the work of
// every vacuum that had ended by then.
func (r *restoration) findFiles(ctx context.Context, progress func(done, total int64)) error {
	log, advance := r.read.Log, fileProgress(progress, len(r.needed))
	return flow.Each(ctx, storeio.Workers(log.Store), len(r.needed), func(ctx context.Context, i int) error {
		file := &r.needed[i]
		store, name, err := log.Paths.Resolve(ctx, file.path)
		if err != nil {
			return err
		}
		object, err := store.Stat(ctx, name)
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("it needs %s, which may have been vacuumed: %w", redact.URL(file.path), fs.ErrNotExist)
		} else if err != nil {
			return err
		}
		file.modified = object.ModTime
		advance(1)
		return nil
	})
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
