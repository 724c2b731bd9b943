// Package dml deletes, updates, merges and replaces rows, each in one commit.
//
// With delta.enableDeletionVectors, old rows are masked and their files stay.
// Without it, the files that hold such a row are rewritten. An operation that
// loses to another writer is redone on what that writer changed, a bounded number
// of times, and then fails with a *conflict.Error. One that fails has committed
// nothing, and deletes the files that it wrote, unless the error is a
// deltalog.UnknownOutcomeError.
package dml

import (
	"context"
	"errors"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/sql/expr"
)

// Options adjusts an operation. Nil means the defaults.
type Options struct {
	// Once makes the operation safe to repeat.
	Once deltalog.BatchID
	// UserMetadata is kept in the commit's history entry.
	UserMetadata string
	// DryRun does all of the work and gives its counts, but stores nothing.
	DryRun bool
	// RememberKeys has a Delete of every row remember their keys too, as one of some rows does.
	RememberKeys bool
}

// Result says what an operation did.
type Result struct {
	// Version is the one that it made, or else the one that it read.
	Version int64 `json:"version"`
	// Committed is false if it changed nothing and had no batch id, was skipped, or was a dry run.
	Committed bool `json:"committed"`
	// Skipped says that its batch had been committed before.
	Skipped bool `json:"skipped"`

	RowsInserted int64 `json:"numInsertedRows"`
	RowsUpdated  int64 `json:"numUpdatedRows"`
	RowsDeleted  int64 `json:"numDeletedRows"`
	// RowsCopied were unchanged, and shared a rewritten file with rows that were not.
	RowsCopied int64 `json:"numCopiedRows"`

	FilesAdded   int64 `json:"numAddedFiles"`
	FilesRemoved int64 `json:"numRemovedFiles"`
	// FilesMasked stay in the table with a new deletion vector.
	FilesMasked int64 `json:"numMaskedFiles"`
}

// Assignments gives columns, which may be nested as in "address.city", new values.
type Assignments map[string]deltalog.Expr

// Delete removes the rows for which a predicate is true. To remove all, say
// SQL("true"): the zero Expr is refused. On a table that ApplyChanges writes, the keys are
// remembered, so that no change up to a row's sequence makes it again. A predicate that
// names no column remembers none, so that the table can be loaded again.
func Delete(ctx context.Context, table *deltalog.Table, where deltalog.Expr, opts *Options) (_ Result, err error) {
	defer errs.Recover(&err)
	now := time.Now()
	predicate, err := engine.Expr(where).At(now)
	if err != nil {
		return Result{}, err
	}
	if predicate == nil {
		return Result{}, errors.New("a delete needs a predicate; to delete every row, give the predicate true")
	}
	return run(ctx, table, orDefault(opts), now, func(tx *commit.Txn) (operation, error) {
		f, err := newFiltered(tx, "DELETE", predicate, Clause{action: deletes})
		if err == nil {
			f.notesKeys = orDefault(opts).RememberKeys || !isTruncation(tx.Table, predicate)
		}
		return f, err
	})
}

// Update sets columns in the rows for which a predicate is true. To reach all, say
// SQL("true"): the zero Expr is refused. Each expression sees the row as it was.
// Generated columns follow.
func Update(ctx context.Context, table *deltalog.Table, set Assignments, where deltalog.Expr, opts *Options) (_ Result, err error) {
	defer errs.Recover(&err)
	now := time.Now()
	predicate, err := engine.Expr(where).At(now)
	if err != nil {
		return Result{}, err
	}
	if predicate == nil {
		return Result{}, errors.New("an update needs a predicate; to update every row, give the predicate true")
	}
	return run(ctx, table, orDefault(opts), now, func(tx *commit.Txn) (operation, error) {
		return newFiltered(tx, "UPDATE", predicate, Clause{action: updates, set: set})
	})
}

func orDefault[T any](opts *T) (options T) {
	if opts != nil {
		options = *opts
	}
	return options
}

func predicateList(predicate *expr.Expr) string {
	if predicate == nil {
		return "[]"
	}
	return commit.Parameter([]string{predicate.String()})
}
