package alter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/log/retention"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

// CloneOptions adjusts Clone. Nil means a shallow clone.
type CloneOptions struct {
	// Deep copies the files. Otherwise the clone names those of the source, and
	// leaves a pin there, which keeps them from package vacuum until it is released.
	Deep bool
	// Unpinned makes a shallow clone that writes nothing to its source. It breaks
	// once the source vacuums its files.
	Unpinned bool
	// Table says how to open the new table. For a shallow clone outside the source's
	// bucket or disk, its AllowedLocations must cover the source.
	Table *deltalog.Options
	// Progress is told how many files have been copied. Calls do not overlap.
	Progress func(done, total int64)
}

// CloneResult says what a clone holds.
type CloneResult struct {
	SourceVersion int64 `json:"sourceVersion"`
	// Files and Bytes count the data files, whether or not they were copied.
	Files int64 `json:"numFiles"`
	Bytes int64 `json:"sizeInBytes"`
	// Pin is the name of the pin that a shallow clone has left in its source.
	Pin string `json:"pin,omitempty"`
}

// Clone makes a new table whose version 0 has the rows and definition of a
// snapshot, but not its id, name, history or transaction ids. It fails with
// deltalog.ErrTableExists if there is a table at the location, and refuses one that
// holds other files.
func Clone(ctx context.Context, source *deltalog.Snapshot, location string, opts *CloneOptions) (_ CloneResult, err error) {
	defer errs.Recover(&err)
	if opts == nil {
		opts = &CloneOptions{}
	}
	if opts.Deep && opts.Unpinned {
		return CloneResult{}, errors.New("a deep clone needs no pin: ask for Deep or for Unpinned")
	}
	from := (*engine.Snapshot)(source).State()
	result := CloneResult{SourceVersion: from.Version}
	var pins *retention.Pins
	err = createAt(ctx, location, opts.Table, func(tx *commit.Txn) error {
		if err := planClone(ctx, from, tx); err != nil {
			return err
		}
		result.Files, result.Bytes = int64(len(tx.Adds)), bytesOfFiles(tx.Adds)
		describeClone(tx, from, result, opts.Deep)
		// The clone's log repeats the source's, with the values in its statistics.
		tx.Read.Log.KeepWithin(from.Log.Limit().And(from.Log.Paths.RootLimit()).Elsewhere())
		if err := ledger.Carry(ctx, from, tx); err != nil {
			return err
		}
		if opts.Deep {
			return copyFiles(ctx, from.Log, tx, opts.Progress)
		}
		if !opts.Unpinned && len(tx.Adds) > 0 {
			result.Pin = pin.CloneName(from.Log.Env.UUID())
			var err error
			if pins, err = pinFiles(ctx, from, tx, result.Pin); err != nil {
				return err
			}
		}
		return referToFiles(ctx, from.Log, tx)
	})
	if err != nil && pins != nil && !errors.As(err, new(*deltalog.UnknownOutcomeError)) {
		pins.Release(ctx)
	}
	if err != nil {
		return CloneResult{}, err
	}
	return result, nil
}

// openDirectory returns the latest version at a location, which is the empty one if that is no table.
func openDirectory(ctx context.Context, location string, opts *deltalog.Options) (*commit.Committer, *state.Snapshot, error) {
	var options deltalog.Options
	if opts != nil {
		options = *opts
	}
	options.CreateOnWrite = &deltalog.Definition{}
	table, err := deltalog.Open(ctx, location, &options)
	if err != nil {
		return nil, nil, err
	}
	committer := (*engine.Table)(table).Committer()
	head, err := committer.Log.Refresh(ctx)
	return committer, head.Snapshot, err
}

// createAt commits version 0 of a table as fill leaves it, or else deletes what fill staged.
func createAt(ctx context.Context, location string, opts *deltalog.Options, fill func(*commit.Txn) error) error {
	committer, head, err := openDirectory(ctx, location, opts)
	if err != nil {
		return err
	}
	defer committer.Close()
	if head.Exists() {
		return fmt.Errorf("%w at %s", errs.ErrTableExists, committer.Log.Store.URL())
	}
	tx, err := committer.Begin(head)
	if err != nil {
		return err
	}
	defer tx.Discard(ctx)
	if err := fill(tx); err != nil {
		return err
	}
	_, err = tx.Commit(ctx)
	return err
}

// planClone gives the transaction the source's definition, domains and files.
func planClone(ctx context.Context, from *state.Snapshot, tx *commit.Txn) (err error) {
	log := tx.Read.Log
	if storeio.Nested(from.Log.Store.URL(), log.Store.URL()) {
		return fmt.Errorf("cannot clone %s to %s: one lies inside the other, so a vacuum would delete its files", from.Log.Store.URL(), log.Store.URL())
	}
	if err := tx.RequireVacant(ctx); err != nil {
		return err
	}
	metadata := from.Metadata
	metadata.ID, metadata.Name, metadata.CreatedTime = log.Env.UUID().String(), "", new(log.Env.Now().UnixMilli())
	metadata.Configuration = maps.Clone(metadata.Configuration)
	for _, aboutSourceLog := range []string{property.InCommitTimestampVersion, property.InCommitTimestampStart, property.ProtectedBefore} {
		delete(metadata.Configuration, aboutSourceLog)
	}
	// The commit versions that files hold are the source's, so the clone must not find them.
	if metadata.Configuration[property.RowVersionColumn] != "" {
		metadata.Configuration[property.RowVersionColumn] = "_row-commit-version-col-" + log.Env.UUID().String()
	}
	if tx.Table, err = meta.New(from.Protocol, metadata); err != nil {
		return err
	}
	tx.Table = tx.Table.Respelt()
	if err := tx.CheckDefinition(); err != nil {
		return err
	}
	if tx.Adds, err = parallel.Collect(from.Files(ctx, state.Query{Passing: true})); err != nil {
		return err
	}
	for i, add := range tx.Adds {
		cloned := *add
		cloned.DataChange, cloned.DefaultRowCommitVersion = true, nil
		if cloned.BaseRowID != nil {
			cloned.DefaultRowCommitVersion = new(int64(0))
		}
		tx.Adds[i] = &cloned
	}
	for _, action := range from.Summary() {
		if action.DomainMetadata != nil {
			tx.Domains = append(tx.Domains, action.DomainMetadata)
		}
	}
	return assignMissingRowIDs(ctx, from, tx)
}

func describeClone(tx *commit.Txn, from *state.Snapshot, result CloneResult, deep bool) {
	tx.Operation = "CLONE"
	tx.Parameters = map[string]string{
		"source": from.Log.Store.URL(), "sourceVersion": strconv.FormatInt(from.Version, 10), "isShallow": strconv.FormatBool(!deep),
	}
	tx.Metrics = map[string]int64{
		"sourceNumOfFiles": result.Files, "sourceTableSize": result.Bytes,
		"numCopiedFiles": 0, "copiedFilesSize": 0, "numRemovedFiles": 0, "removedFilesSize": 0,
	}
	if deep {
		tx.Metrics["numCopiedFiles"], tx.Metrics["copiedFilesSize"] = result.Files, result.Bytes
	}
}
