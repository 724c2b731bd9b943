package commit

import (
	"context"
	"errors"
	"fmt"

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/state"
)

// ErrRedo, from an attempt, asks for another although nothing has conflicted.
var ErrRedo = errors.New("the operation has to start again")

// Operation is work that reads the table, and so has to be done again if another
// writer changes what it read. What it salvages from one attempt for the next is
// its own affair.
//
// Losing a version without a conflict never comes this far: Txn.Commit retries that.
type Operation[Result any] struct {
	MaxAttempts int
	// Begin starts the transaction of an attempt.
	Begin func(ctx context.Context, past Attempts) (*Txn, error)
	// Validate, if set, says whether an attempt may commit on a snapshot. Its error ends the operation.
	Validate func(ctx context.Context, read *state.Snapshot, past Attempts) error
	// Attempt does the work, and commits it.
	Attempt func(ctx context.Context, tx *Txn) (Result, error)
	// Redo, if set, picks the conflicts that are worth another attempt. Otherwise all are.
	Redo func(past Attempts) bool
}

// Attempts tells of those that have failed so far.
type Attempts struct {
	Count int
	// Err ended the last one, and Conflict is the one in it, unless it is ErrRedo.
	Err      error
	Conflict *conflict.Error
}

// Run returns what the last attempt returned. No other error than a conflict or
// ErrRedo is retried, least of all that of a commit whose outcome is unknown.
func (o Operation[Result]) Run(ctx context.Context) (result Result, err error) {
	var past Attempts
	var request pauseRequest
	defer request.withdraw(ctx)
	for {
		tx, err := o.begin(ctx, past)
		if err != nil {
			return result, err
		}
		if result, err = o.attempt(ctx, tx); err == nil {
			return result, nil
		}
		past.Count, past.Err = past.Count+1, err
		past.Conflict, _ = errors.AsType[*conflict.Error](err)
		again := errors.Is(err, ErrRedo) || past.Conflict != nil && (o.Redo == nil || o.Redo(past))
		if !again || past.Count >= o.MaxAttempts {
			return result, err
		}
		if past.Conflict != nil && past.Conflict.Kind == conflict.ConcurrentAppend {
			request.send(ctx, tx.committer)
		}
	}
}

func (o Operation[Result]) begin(ctx context.Context, past Attempts) (*Txn, error) {
	tx, err := o.Begin(ctx, past)
	if err != nil || o.Validate == nil {
		return tx, err
	}
	if err := o.Validate(ctx, tx.Read, past); err != nil {
		tx.ReleaseTurn()
		return nil, err
	}
	return tx, nil
}

func (o Operation[Result]) attempt(ctx context.Context, tx *Txn) (Result, error) {
	defer tx.ReleaseTurn()
	defer tx.Discard(ctx)
	return o.Attempt(ctx, tx)
}

// OnLatest is the Begin of an operation that holds up no other commit.
func (c *Committer) OnLatest(ctx context.Context, _ Attempts) (*Txn, error) {
	return c.BeginLatest(ctx, false)
}

// SameTableAs returns a Validate that refuses a table that has taken the place of the planned one.
func SameTableAs(planned *state.Snapshot) func(context.Context, *state.Snapshot, Attempts) error {
	return func(_ context.Context, read *state.Snapshot, _ Attempts) error {
		if !read.Continues(planned) {
			return errs.Mark(errs.ErrReplaced, fmt.Errorf("the table at %s has been replaced since the plan was made", read.Log.Store.URL()))
		}
		return nil
	}
}
