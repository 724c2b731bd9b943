// Package index gives a column a record index, which finds the rows of a key where statistics
// cannot, as with UUIDs. Scans, deletes, updates, merges and SQL use it by themselves, and a
// table's handle keeps it up behind its commits.
//
// A data file that an index does not cover is read. So one that is stale, damaged or
// deleted costs time, and never changes a result.
package index

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/data/keyindex"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/meta"
)

// ErrNoIndex means that a column has no index.
var ErrNoIndex = errors.New("no record index")

// Options adjusts the functions of this package. Nil means the defaults.
type Options struct {
	// Verify reads the whole index to find damage, which Create then mends.
	Verify bool
	// TaskBytes is about how much of the data files one task of Plan takes. The default is 1 GiB.
	TaskBytes int64
	// Progress, if set, is told how many of the files to index are done.
	Progress func(done, total int64)
}

func orDefault(opts *Options) Options {
	if opts == nil {
		return Options{}
	}
	return *opts
}

// Status says how much of a version an index covers.
type Status struct {
	Column  string `json:"column"`
	Version int64  `json:"version"`
	// Files counts the live files, and IndexedFiles those that the index covers. IndexedRows
	// counts their rows, with any that deletion vectors hide.
	Files        int64 `json:"numFiles"`
	IndexedFiles int64 `json:"numIndexedFiles"`
	IndexedRows  int64 `json:"numIndexedRows"`
	// Parts and Bytes measure the index's own sound files.
	Parts        int64 `json:"numParts"`
	Bytes        int64 `json:"numBytes"`
	DamagedParts int64 `json:"numDamagedParts"`
	// Unusable is empty unless the column has been dropped, or can no longer have an index. It then says why.
	Unusable string `json:"unusable,omitempty"`
}

func statusOf(s *keyindex.Survey, c *keyindex.Coverage) Status {
	status := Status{
		Column: c.Column, Version: s.Snapshot.Version, Files: c.Files,
		IndexedFiles: c.Files - int64(len(c.Uncovered)), DamagedParts: int64(len(c.Damaged)),
	}
	if status.Parts, status.Bytes, status.IndexedRows = c.Parts(); c.Unusable != nil {
		status.Unusable = c.Unusable.Error()
	}
	return status
}

func logOf(table *deltalog.Table) *state.Log { return (*engine.Table)(table).Log() }

// Create gives a column an index if it has none, and indexes every file that is not covered yet.
// Other writers go on meanwhile. After a failure, calling it again keeps the work so far.
func Create(ctx context.Context, table *deltalog.Table, column string, opts *Options) (_ Status, err error) {
	defer errs.Recover(&err)
	x, err := declare(ctx, table, column, true)
	if err != nil {
		return Status{}, err
	}
	return complete(ctx, table, x, orDefault(opts))
}

func complete(ctx context.Context, table *deltalog.Table, x *keyindex.Index, options Options) (Status, error) {
	if err := x.Complete(ctx, logOf(table), options.Verify, options.Progress); err != nil {
		return Status{}, err
	}
	s, c, err := survey(ctx, table, x)
	if err != nil {
		return Status{}, err
	}
	return statusOf(s, c), nil
}

func survey(ctx context.Context, table *deltalog.Table, x *keyindex.Index) (*keyindex.Survey, *keyindex.Coverage, error) {
	s, err := keyindex.TakeSurvey(ctx, logOf(table), false)
	if err != nil {
		return nil, nil, err
	}
	if c := s.Of(x); c != nil {
		return s, c, nil
	}
	return nil, nil, fmt.Errorf("%w on %s: it has been dropped meanwhile", ErrNoIndex, x.Column)
}

// List returns the status of each of a table's indexes.
func List(ctx context.Context, table *deltalog.Table, opts *Options) (_ []Status, err error) {
	defer errs.Recover(&err)
	s, err := keyindex.TakeSurvey(ctx, logOf(table), orDefault(opts).Verify)
	if err != nil {
		return nil, err
	}
	statuses := []Status{}
	for _, c := range s.Indexes {
		statuses = append(statuses, statusOf(s, c))
	}
	return statuses, nil
}

// Inspect returns the status of a column's index, or fails with ErrNoIndex.
func Inspect(ctx context.Context, table *deltalog.Table, column string, opts *Options) (_ Status, err error) {
	defer errs.Recover(&err)
	s, err := keyindex.TakeSurvey(ctx, logOf(table), orDefault(opts).Verify)
	if err != nil {
		return Status{}, err
	}
	x, err := declared(s.Snapshot, column)
	if err != nil {
		return Status{}, err
	}
	return statusOf(s, s.Of(x)), nil
}

// Drop ends a column's index and deletes its files, or fails with ErrNoIndex. The index of a
// column that is gone has the name that List gives.
func Drop(ctx context.Context, table *deltalog.Table, column string) (err error) {
	defer errs.Recover(&err)
	// Without an index it still sweeps, and so finishes a drop that was killed.
	if _, err = declare(ctx, table, column, false); err != nil && !errors.Is(err, ErrNoIndex) {
		return err
	}
	return errors.Join(err, keyindex.Sweep(ctx, logOf(table)))
}

// declared returns the index that a version has on a column.
func declared(s *state.Snapshot, column string) (*keyindex.Index, error) {
	all := keyindex.Declared(s)
	path, err := meta.ResolveText(s.Schema, column)
	i := slices.IndexFunc(all, func(x *keyindex.Index) bool {
		return err == nil && x.App == keyindex.On(s.Table, path).App || x.Unusable != nil && x.Column == column
	})
	if i >= 0 {
		return all[i], nil
	} else if err != nil {
		return nil, fmt.Errorf("%w on %s: %w", ErrNoIndex, column, err)
	}
	return nil, fmt.Errorf("%w on %s", ErrNoIndex, column)
}

// possible returns the index that a column has or can have.
func possible(s *state.Snapshot, column string) (*keyindex.Index, error) {
	path, err := meta.ResolveText(s.Schema, column)
	if err != nil {
		return nil, err
	}
	x := keyindex.On(s.Table, path)
	if x.Unusable != nil {
		return nil, fmt.Errorf("%s cannot have a record index: %w", x.Column, x.Unusable)
	}
	return x, nil
}

// declare commits that an index is wanted or is not, unless the table says so already.
func declare(ctx context.Context, table *deltalog.Table, column string, wanted bool) (*keyindex.Index, error) {
	const maxAttempts = 20
	find, operation := possible, keyindex.CreateOperation
	if !wanted {
		find, operation = declared, keyindex.DropOperation
	}
	return commit.Operation[*keyindex.Index]{
		MaxAttempts: maxAttempts,
		Begin:       (*engine.Table)(table).Committer().OnLatest,
		Attempt: func(ctx context.Context, tx *commit.Txn) (*keyindex.Index, error) {
			if !tx.Read.Exists() {
				return nil, fmt.Errorf("%w at %s", errs.ErrNoTable, tx.Read.Log.Store.URL())
			}
			x, err := find(tx.Read, column)
			if err != nil {
				return nil, err
			}
			if _, hasAny := tx.AppVersion(state.IndexApp); wanted && hasAny && x.IsDeclared(tx.Read) {
				return x, nil
			}
			tx.Txns, tx.TxnsNeverExpire = x.Declaration(tx.Read, wanted), true
			tx.Operation, tx.Parameters["column"] = operation, x.Column
			_, err = tx.Commit(ctx)
			return x, err
		},
	}.Run(ctx)
}
