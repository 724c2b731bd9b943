package commit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/logstore"
)

const (
	// settleAttempts bounds the tries at learning the outcome of one request.
	settleAttempts = 10
	firstPause     = 20 * time.Millisecond
	longestPause   = 2 * time.Second
)

// Result is the outcome of a commit that did not fail.
type Result struct {
	// Snapshot is the new version, or if Skipped, one that holds the batch.
	Snapshot *state.Snapshot
	Skipped  bool
}

// Commit makes the transaction the table's next version. It retries for as long
// as it loses without conflict and the context lasts. Unless its error is a
// *conflict.UnknownOutcomeError, nothing has been committed.
func (t *Txn) Commit(ctx context.Context) (result Result, err error) {
	ctx, observed := t.observe(ctx)
	defer func() { observed.end(ctx, result, err) }()
	return t.commit(ctx, observed)
}

func (t *Txn) commit(ctx context.Context, observed *observer) (Result, error) {
	c := t.committer
	if err := t.validate(); err != nil {
		return Result{}, err
	}
	if !t.holdsTurn {
		if err := c.turn.Acquire(ctx); err != nil {
			return Result{}, err
		}
		defer c.turn.Release()
	}
	if c.isClosed() && !t.behind {
		return Result{}, errs.ErrClosed
	}

	if err := c.Pace(ctx); err != nil {
		return Result{}, err
	}
	txnID, checked, findHead := c.Log.Env.UUID().String(), t.Read, c.Log.Recent
	if c.pacing.hasRivals(c.Log.Env.Now()) {
		findHead = c.Log.Chase
	}
	head, err := findHead(ctx)
	if err == nil && (head.Version < checked.Version || t.Once.LandedIn(head.Snapshot)) {
		head, err = c.Log.Refresh(ctx)
	}
	for losses := 0; err == nil; losses++ {
		if t.Once.LandedIn(head.Snapshot) {
			return Result{Snapshot: head.Snapshot, Skipped: true}, nil
		}
		if err := t.Once.overlapIn(head.Snapshot); err != nil {
			return Result{}, err
		}
		if err := t.rebase(ctx, checked, head.Snapshot); err != nil {
			return Result{}, err
		}
		if err := t.renumber(ctx, head.Snapshot); err != nil {
			return Result{}, err
		}
		if err := t.checkNotVacuumed(ctx, head.Snapshot); err != nil {
			return Result{}, err
		}
		checked = head.Snapshot
		next, attemptErr := t.attempt(ctx, head, txnID)
		if !errors.Is(attemptErr, errLost) {
			return Result{Snapshot: next}, attemptErr
		}
		observed.lost(ctx, head.Version+1)
		if err = env.Sleep(ctx, c.pacing.backOff(c.Log.Env, losses)); err == nil {
			head, err = c.Log.Chase(ctx)
		}
	}
	return Result{}, err
}

var errLost = errors.New("another writer has the version")

// attempt tries for the version after head.
func (t *Txn) attempt(ctx context.Context, head state.Head, txnID string) (_ *state.Snapshot, err error) {
	log, version := t.committer.Log, head.Version+1
	data, err := t.prepare(ctx, head.Snapshot, txnID)
	if err == nil {
		err = ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	unknown := func(cause error) error {
		t.claim.leave()
		return &conflict.UnknownOutcomeError{Version: version, TxnID: txnID, Err: cause}
	}

	defer func() {
		if cause := recover(); cause != nil {
			err = unknown(fmt.Errorf("internal error: %v", cause))
		}
	}()

	// From here on the log may name the staged files, so they are kept unless it
	// is certain that it does not.
	staged, sent := t.takeStaged(), log.Env.Now()
	settled, err := publish(ctx, log, logfile.CommitName(version), data)
	t.committer.pacing.note(log, sent, !errors.Is(err, errLost))
	if !settled {
		return nil, unknown(err)
	} else if err != nil {
		t.staged = staged
		return nil, fmt.Errorf("commit version %d: %w", version, err)
	}
	if t.isolationLevel() != "WriteSerializable" {
		t.committer.pacing.yieldToEdits(t.committer.Log)
	}
	// On an old proof, the number may have been free only because log clean-up or
	// the table's deletion freed it. No reader would ever see the commit then.
	if !head.Fresh() {
		if err := confirm(ctx, head.Snapshot); err != nil {
			log.Forget()
			return nil, unknown(err)
		}
	}
	next, err := log.Committed(head.Snapshot, data, sent, t.change())
	if err != nil {
		return nil, unknown(err)
	}
	t.reportShutOut(ctx)
	t.committer.follow(next)
	return next, nil
}

// publish creates a commit file. If settled, a nil error means that it won, and
// any other that it never will.
func publish(ctx context.Context, log *state.Log, name string, data []byte) (settled bool, err error) {
	mayHaveLanded := false
	for attempt := range settleAttempts {
		if attempt > 0 {
			if stopped := pause(ctx, log.Env, attempt); stopped != nil {
				return false, errors.Join(stopped, err)
			}
		}
		err = log.Store.Create(ctx, name, data)
		if err == nil || errors.Is(err, logstore.ErrRejected) && !mayHaveLanded {
			return true, err
		}
		// Even "exists" may be the answer to a repeat of our own request. The bytes
		// hold our txnId, so nobody else's equal them.
		mayHaveLanded = true
		stored, readErr := logstore.ReadAll(ctx, log.Store, name)
		switch {
		case readErr == nil && bytes.Equal(stored, data):
			// A disk that failed after making the file may have failed to sync it.
			if !storeio.IsRemote(log.Store) && !errors.Is(err, fs.ErrExist) {
				return false, err
			}
			return true, nil
		case readErr == nil:
			return true, errLost
		case !errors.Is(readErr, fs.ErrNotExist):
			err = readErr
		}
		// Absent is not lost, as the request may still land: send the same again.
	}
	return false, err
}

func pause(ctx context.Context, surroundings *env.Env, attempt int) error {
	limit := min(firstPause<<attempt, longestPause)
	return env.Sleep(ctx, limit/2+surroundings.Jitter(limit/2))
}

func confirm(ctx context.Context, parent *state.Snapshot) (err error) {
	for attempt := range settleAttempts {
		var intact bool
		if intact, err = parent.StillPrecedes(ctx); err == nil && !intact {
			return fmt.Errorf("the log may have been cleaned up or replaced while version %d was being written", parent.Version+1)
		}
		if err == nil || pause(ctx, parent.Log.Env, attempt) != nil {
			break
		}
	}
	return err
}
