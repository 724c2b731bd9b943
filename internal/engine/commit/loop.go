package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/coordinator"
	"github.com/delta/delta/internal/log/state"
)

// Result is the outcome of a commit that did not fail.
type Result struct {
	// Snapshot is the new version, or if Skipped, one that holds the batch. After a dry run, it is the one that was read.
	Snapshot *state.Snapshot
	Skipped  bool
}

// Commit makes the transaction the table's next version. Unless its error is a
// *conflict.UnknownOutcomeError, nothing has been committed.
//
// It tries for the version after the head. If another writer wins that, it checks the
// winning commits for conflicts and tries for the next, until the context ends.
// These hold throughout:
//
//   - Version N is tried only after every commit from the read version to N-1 has been checked.
//   - Version N is tried only after the gate, if there is one, has passed it as it follows N-1.
//   - The loop moves on from N only once N is known to be another writer's. So at most
//     one request can ever land, and rows are never added twice.
//   - From the moment that a request is sent until it is known not to land, no
//     staged file can be deleted.
//   - A win counts only if the head was fresh when the reply came, or is then found
//     to be still in the log. Otherwise N may have been free because log clean-up,
//     or the table's deletion, had freed it, and no reader would ever see the commit.
func (t *Txn) Commit(ctx context.Context) (result Result, err error) {
	if t.DryRun {
		return Result{Snapshot: t.Read}, cmp.Or(t.validate(), t.Once.overlapIn(t.Read), t.checkDryRun())
	}
	ctx, observed := t.observe(ctx)
	defer func() { observed.end(ctx, result, err) }()
	c := t.committer
	if err := cmp.Or(t.validate(), t.checkPartitioning(ctx), t.observeConsulted(ctx)); err != nil {
		return Result{}, err
	}
	if !t.holdsTurn {
		if err := c.turn.Acquire(ctx); err != nil {
			return Result{}, err
		}
		defer c.turn.Release()
	}
	if c.closed.Load() && !t.inHook {
		return Result{}, errs.ErrClosed
	}
	if err := c.Pace(ctx); err != nil {
		return Result{}, err
	}
	return t.contend(ctx, observed)
}

func (t *Txn) contend(ctx context.Context, observed *observer) (Result, error) {
	c := t.committer
	txnID, checked := c.Log.Env.UUID().String(), t.Read
	defer t.pause.withdraw(ctx)
	head, err := t.firstHead(ctx)
	if err == nil {
		err = c.pacing.giveWay(ctx, c.Log)
	}
	for losses := 0; err == nil; losses++ {
		if t.Once.LandedIn(head.Snapshot) {
			return Result{Snapshot: head.Snapshot, Skipped: true}, nil
		}
		if err := t.follow(ctx, checked, head.Snapshot); err != nil {
			return Result{}, err
		}
		checked = head.Snapshot
		sent := c.Log.Env.Now()
		next, attemptErr := t.attempt(ctx, head, txnID)
		lost, isLost := errors.AsType[*coordinator.LostError](attemptErr)
		if !isLost {
			return Result{Snapshot: next}, attemptErr
		}
		observed.lost(ctx, head.Version+1)
		if wait := c.pacing.backOff(c.Log, losses); wait == 0 {
			head, err = c.Log.ChaseWith(ctx, lost.Winners, sent)
		} else if err = env.Sleep(ctx, wait); err == nil {
			head, err = c.Log.Chase(ctx)
		}
	}
	return Result{}, err
}

// firstHead is the cached one if that is likely to be right, so that a lone writer reads nothing.
func (t *Txn) firstHead(ctx context.Context) (state.Head, error) {
	log := t.committer.Log
	find := log.Recent
	if t.committer.pacing.isContended(log.Env.Now()) || t.isGated() {
		find = log.Chase
	}
	head, err := find(ctx)
	// No batch is skipped on the word of a cache.
	if err == nil && (head.Version < t.Read.Version || t.Once.LandedIn(head.Snapshot)) {
		return log.Refresh(ctx)
	}
	return head, err
}

// follow makes a transaction that could follow one version fit to follow a later one, or fails.
func (t *Txn) follow(ctx context.Context, checked, head *state.Snapshot) error {
	if err := t.Once.overlapIn(head); err != nil {
		return err
	}
	if err := t.rebase(ctx, checked, head); err != nil {
		return err
	}
	if err := t.renumber(ctx, head); err != nil {
		return err
	}
	return t.checkNotVacuumed(ctx, head)
}

// attempt tries for the version after head. If it loses, its error is a *coordinator.LostError.
func (t *Txn) attempt(ctx context.Context, head state.Head, txnID string) (_ *state.Snapshot, err error) {
	log, version := t.committer.Log, head.Version+1
	var data []byte
	if head, err = t.passGate(ctx, head, txnID); err == nil {
		data, err = t.prepare(ctx, head.Snapshot, txnID)
	}
	if err == nil {
		err = t.announce(ctx, head.Snapshot, data)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}

	files, sent := t.sendFiles(), log.Env.Now()
	unknown := func(cause error) error {
		files.keepClaims()
		return &conflict.UnknownOutcomeError{Version: version, TxnID: txnID, Err: cause}
	}
	// Any other error would tell the caller that nothing was committed.
	defer func() {
		if cause := recover(); cause != nil {
			err = unknown(errs.Internal(cause))
		}
	}()
	outcome, err := publish(ctx, log, version, data)
	t.committer.pacing.note(log, sent, outcome != coordinator.Lost)
	switch outcome {
	case coordinator.Unknown:
		return nil, unknown(err)
	case coordinator.Lost:
		if mayHaveBeenErased(log, err, sent) {
			return nil, unknown(fmt.Errorf("version %d has been erased since it was sent", version))
		}
		files.giveBack()
		return nil, err
	case coordinator.Refused:
		files.giveBack()
		return nil, fmt.Errorf("commit version %d: %w", version, err)
	}
	next, err := t.acknowledge(ctx, head, data, sent)
	if err != nil {
		log.Forget()
		return nil, unknown(err)
	}
	return next, nil
}

// acknowledge makes a commit that has won the head, and starts the hooks.
func (t *Txn) acknowledge(ctx context.Context, parent state.Head, data []byte, sent time.Time) (*state.Snapshot, error) {
	log := t.committer.Log
	if !parent.Fresh() {
		if err := confirm(ctx, parent.Snapshot); err != nil {
			return nil, err
		}
	}
	next, err := log.Committed(parent.Snapshot, data, sent, t.change())
	if err == nil {
		t.reportShutOut(ctx)
		t.committer.hooks.schedule(next)
	}
	return next, err
}
