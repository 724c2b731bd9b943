package commit

import (
	"context"
	"errors"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/log/coordinator"
	"github.com/delta/delta/internal/log/state"
)

// Gate judges the version that a commit would make of a parent, which may be the empty
// snapshot. Its error fails the commit.
type Gate func(ctx context.Context, proposed, parent *state.Snapshot) error

// isGated is false for a commit that changes neither the rows nor the definition.
func (t *Txn) isGated() bool {
	return t.committer.gate != nil && (!t.Read.Exists() || !t.Table.SameMetadata(t.Read.Table) ||
		slices.ContainsFunc(t.Adds, func(add *actions.Add) bool { return add.DataChange }) ||
		slices.ContainsFunc(t.Removes, func(remove *actions.Remove) bool { return remove.DataChange }))
}

func (t *Txn) checkDryRun() error {
	if t.isGated() {
		return errors.New("a dry run stores no rows, so it cannot go with rules or another gate")
	}
	return nil
}

// passGate returns a head of the same version. If the table has moved on while the gate
// took its time, the error is a *coordinator.LostError.
func (t *Txn) passGate(ctx context.Context, head state.Head, txnID string) (state.Head, error) {
	if !t.isGated() {
		return head, nil
	}
	if t.passedGate {
		t.pause.send(ctx, t.committer) // a steady writer would otherwise always be quicker
	}
	data, err := t.prepare(ctx, head.Snapshot, txnID)
	if err != nil {
		return head, err
	}
	proposed, err := head.Proposed(data)
	if err != nil {
		return head, err
	}
	if err := t.committer.gate(ctx, proposed, head.Snapshot); err != nil {
		return head, err
	}
	if t.passedGate = true; head.Fresh() {
		return head, nil
	}
	latest, err := t.committer.Log.Refresh(ctx)
	if err == nil && (latest.Version != head.Version || head.Exists() && !latest.Continues(head.Snapshot)) {
		err = &coordinator.LostError{}
	}
	return latest, err
}
