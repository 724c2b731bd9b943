package dml

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/log/state"
)

// RevertOptions adjusts Revert. Nil means the defaults.
type RevertOptions struct {
	// Rewind also puts the applications that wrote the commits back to where they were
	// before, so that they can send those batches again. It is refused for one that has written since.
	Rewind bool
	// DryRun counts the rows and makes the checks, and writes nothing.
	DryRun bool
	// UserMetadata is kept in the commit's history entry.
	UserMetadata string
}

// RevertResult says what Revert did. An update that is taken back counts as a delete and an insert.
type RevertResult struct {
	Result
	// Batches holds the last batch of each application in the commits. Without Rewind, it stays recorded.
	Batches []deltalog.Position `json:"batches,omitempty"`
}

// LaterCommitError says that a revert was refused because of a commit after those to take back.
type LaterCommitError struct {
	Version int64
	// Reverted says that it has taken back some or all of them already. Otherwise it changed the same rows.
	Reverted bool
}

func (e *LaterCommitError) Error() string {
	if e.Reverted {
		return fmt.Sprintf("version %d has already taken that back, in whole or in part", e.Version)
	}
	return fmt.Sprintf("version %d has since changed the same rows: revert that version first, or restore an earlier one", e.Version)
}

// Revert takes back what the commits from first to last did to the rows, as a new
// commit, and keeps everything later. It deletes as many equal rows as they added,
// wherever those are now, and inserts the rows that they removed. Columns and
// properties stay as they are.
//
// It fails with a *LaterCommitError if a later commit stands in the way, with
// fs.ErrNotExist if a file that it must read has been vacuumed, and with
// deltalog.ErrConstraint if a row that would come back breaks a rule of today.
func Revert(ctx context.Context, table *deltalog.Table, first, last int64, opts *RevertOptions) (_ RevertResult, err error) {
	defer errs.Recover(&err)
	r := &revert{span: span{first, last}, options: orDefault(opts)}
	r.job = &job{handle: (*engine.Table)(table), options: Options{UserMetadata: r.options.UserMetadata}, now: time.Now(), plan: r.plan}
	defer r.job.discard(ctx)
	result, err := commit.Operation[Result]{MaxAttempts: maxAttempts, Begin: r.job.begin, Validate: r.job.validate, Attempt: r.attempt, Redo: r.redo}.Run(ctx)
	if err != nil {
		return RevertResult{}, fmt.Errorf("revert %s: %w", r.span, err)
	}
	return RevertResult{Result: result, Batches: r.undone.positions()}, nil
}

// revert runs a reversal as a job, and decides which winning commits its plan outlasts.
type revert struct {
	span
	options RevertOptions
	job     *job
	// undone and reversal are nil until the first attempt has made them.
	undone   *undone
	reversal *reversal
}

func (r *revert) attempt(ctx context.Context, tx *commit.Txn) (_ Result, err error) {
	if r.undone == nil {
		if r.undone, err = readUndone(ctx, tx.Read, r.span); err != nil {
			return Result{}, err
		}
	}
	holds := r.reversal != nil && r.job.holdsFor(tx.Read)
	if holds {
		if holds, err = r.reversal.outlasts(ctx, r.job.read.Version, tx.Read); err != nil {
			return Result{}, err
		}
	}
	if !holds {
		tx.ReleaseTurn() // planning may take long
		r.job.redos++
		r.job.discard(ctx)
		if r.reversal, err = planReversal(ctx, tx, r.undone); err != nil {
			return Result{}, err
		}
	}
	if r.options.Rewind {
		if err := r.undone.rewind(tx, r.reversal.laterWriters); err != nil {
			return Result{}, err
		}
	}
	if r.options.DryRun {
		return r.reversal.count(ctx)
	}
	if tx.CheckWinner = r.reversal.checkWinner; r.reversal.returningWithin != nil {
		tx.Observe(r.reversal.returningWithin)
	}
	if err := ledger.Revert(ctx, r.undone.before, r.undone.after, tx); err != nil {
		return Result{}, err
	}
	return r.job.attempt(ctx, tx)
}

// plan hands the job its files, as no predicate can name them.
func (r *revert) plan(*commit.Txn) (operation, error) {
	for _, file := range r.reversal.files {
		r.job.targets = append(r.job.targets, newTarget(file))
	}
	return r.reversal, nil
}

func (r *revert) redo(past commit.Attempts) bool {
	return !errors.Is(past.Err, errNotReplayable) && r.job.redos <= maxRedos
}

// checkWinner stops at another revert, which may have taken the same commit back by way of other
// files, and at a commit that may have written one of the keys with other values.
func (r *reversal) checkWinner(winner state.Commit) error {
	if _, undoes := undoneBy(winner); undoes {
		return &conflict.Error{Kind: conflict.ConcurrentTransaction, Winner: winner.Version, Subject: "a revert or restore"}
	}
	if len(r.keyed) > 0 && (isMerge(winner) || r.capturedKey != nil && winner.ChangesRows()) {
		return &conflict.Error{Kind: conflict.ConcurrentAppend, Winner: winner.Version, Subject: "the keys of the rows to take back"}
	}
	return nil
}
