// Package alter changes a table's columns, properties, constraints and
// clustering without rewriting its data files. [Restore] brings back an earlier
// version, [Clone] makes a new table from one, and [Convert] makes a table of a
// directory of Parquet files. [Repartition] moves the rows to other partitions, or
// to clustering. [Rewind] moves an application's batch id back, and
// [DropFeature] hands a table back to engines that lack one of its features.
//
// A column is named as in SQL: address.city, or with backticks around a name that
// is no plain word. The steps into arrays and maps are element, key and value.
package alter

import (
	"context"
	"errors"
	"maps"

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

// Change is one change to a table's definition.
type Change struct {
	// operation and parameters describe it in the history.
	operation  string
	parameters map[string]string
	edit       func(*alteration, *meta.Draft) error
}

// Result describes an alteration that succeeded.
type Result struct {
	// Version is the one that it made, or else the one that it found.
	Version int64 `json:"version"`
	// Committed is false if the table was already as asked.
	Committed bool `json:"committed"`
}

// alteration is a list of changes on its way to a commit.
type alteration struct {
	tx *commit.Txn
	// newConstraints and newNotNull name what the existing rows must be checked
	// for. The second holds physical names of top-level columns, which outlast renames.
	newConstraints, newNotNull []string
	// rewrites is Options.Rewrite.
	rewrites bool
}

// Options adjusts Apply. Nil means the defaults.
type Options struct {
	// UserMetadata is kept in the commit's history entry.
	UserMetadata string
	// Rewrite replaces, in the same commit, the data files that the table's Iceberg
	// compatibility does not allow. It is refused for a table that is left without that.
	Rewrite bool
}

const (
	maxAttempts = 10
	// After sharedAttempts, the handle's other commits wait for the alteration.
	sharedAttempts = 3
)

// Apply makes the changes, in order, in one commit. If one is refused, nothing is
// committed. It fails with a *conflict.Error if another writer changes the
// definition meanwhile, or changes the rows while they are being checked. If only
// an identity column's counter moved, it starts again, a limited number of times.
func Apply(ctx context.Context, table *deltalog.Table, changes []Change, opts *Options) (_ Result, err error) {
	defer errs.Recover(&err)
	if opts == nil {
		opts = &Options{}
	}
	var read *meta.Table
	return commit.Operation[Result]{
		MaxAttempts: maxAttempts,
		Begin:       beginInTurn((*engine.Table)(table).Committer()),
		Validate: func(_ context.Context, latest *state.Snapshot, past commit.Attempts) error {
			if past.Conflict != nil && !latest.SameRules(read) {
				return past.Err
			}
			return nil
		},
		Attempt: func(ctx context.Context, tx *commit.Txn) (Result, error) {
			read, tx.UserMetadata = tx.Read.Table, opts.UserMetadata
			return commitChanges(ctx, tx, changes, opts.Rewrite)
		},
		Redo: func(past commit.Attempts) bool { return past.Conflict.Kind == conflict.MetadataChanged },
	}.Run(ctx)
}

func beginInTurn(committer *commit.Committer) func(context.Context, commit.Attempts) (*commit.Txn, error) {
	return func(ctx context.Context, past commit.Attempts) (*commit.Txn, error) {
		return committer.BeginLatest(ctx, past.Count >= sharedAttempts)
	}
}

func commitChanges(ctx context.Context, tx *commit.Txn, changes []Change, rewrites bool) (Result, error) {
	a := &alteration{tx: tx, rewrites: rewrites}
	for _, change := range changes {
		if err := a.apply(change); err != nil {
			return Result{}, err
		}
	}
	if err := a.forgetTimestampStart(); err != nil {
		return Result{}, err
	}
	unchanged := tx.Table.SameMetadata(tx.Read.Table) && tx.Table.SameProtocol(tx.Read.Table) && len(tx.Domains) == 0
	if len(changes) == 0 || unchanged && !rewrites {
		return Result{Version: tx.Read.Version}, nil
	}
	if err := tx.CheckClustering(); err != nil {
		return Result{}, err
	}
	for _, step := range []func(context.Context) error{a.checkRows, a.settleFiles, a.fitFilesToIceberg, a.backfillRowIDs} {
		if err := step(ctx); err != nil {
			return Result{}, err
		}
	}
	if unchanged && len(tx.Removes) == 0 {
		return Result{Version: tx.Read.Version}, nil
	}
	describe(tx, changes)
	done, err := tx.Commit(ctx)
	if err != nil {
		return Result{}, err
	}
	return Result{Version: done.Snapshot.Version, Committed: true}, nil
}

// apply finishes a definition for each change, so that the next finds physical
// names and the protocol settled.
func (a *alteration) apply(change Change) (err error) {
	if change.edit == nil {
		return errors.New("a change is empty; make it with one of this package's functions")
	}
	draft := a.tx.Table.Draft()
	if err := change.edit(a, draft); err != nil {
		return err
	}
	a.tx.Table, err = draft.Finish(a.tx.Read.Log.Env)
	return err
}

// forgetTimestampStart removes the record of where in-commit timestamps began, once they are off.
func (a *alteration) forgetTimestampStart() error {
	if !a.tx.Read.HasInCommitTimestamps() || a.tx.Table.HasInCommitTimestamps() {
		return nil
	}
	return a.apply(Change{edit: func(_ *alteration, d *meta.Draft) error {
		delete(d.Properties, property.InCommitTimestampStart)
		delete(d.Properties, property.InCommitTimestampVersion)
		return nil
	}})
}

// describe names the commit after its first change, and lists the others.
func describe(tx *commit.Txn, changes []Change) {
	tx.Operation = changes[0].operation
	maps.Copy(tx.Parameters, changes[0].parameters)
	var others []map[string]any
	for _, change := range changes[1:] {
		others = append(others, map[string]any{"operation": change.operation, "parameters": change.parameters})
	}
	if len(others) > 0 {
		tx.Parameters["furtherChanges"] = commit.Parameter(others)
	}
}
