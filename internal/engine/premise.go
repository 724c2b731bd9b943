package engine

import (
	"context"

	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/state"
)

// Premise is what a caller has read of a table, to work out what to write to it.
type Premise struct {
	Read *state.Snapshot
	// Filters describes the rows. It is called at the commit, as they may be read while the new ones are written.
	Filters func() []*prune.Filter
}

// Given returns a handle for one write, which starts from the premise's version, and loses to any
// commit that changes those rows. The write is never redone: that is for the caller, who must read again.
func (t *Table) Given(premise Premise) *Table {
	return &Table{log: t.log, committer: t.committer, onWrite: t.onWrite, premise: &premise}
}

// HasPremise reports whether the handle is one of Given.
func (t *Table) HasPremise() bool { return t.premise != nil }

// BeginEdit is the committer's BeginLatest, unless the handle has a premise.
func (t *Table) BeginEdit(ctx context.Context, exclusive bool) (*commit.Txn, error) {
	if t.premise == nil {
		return t.committer.BeginLatest(ctx, exclusive)
	}
	return t.begin(t.premise.Read)
}

func (t *Table) begin(read *state.Snapshot) (*commit.Txn, error) {
	tx, err := t.committer.Begin(read)
	if err == nil && t.premise != nil {
		tx.Consulted = t.premise.Filters
	}
	return tx, err
}

// writeBase returns the version for a write to start from. A recent one will do if it suits the write.
func (t *Table) writeBase(ctx context.Context, suits func(*state.Snapshot) bool) (*state.Snapshot, error) {
	if t.premise != nil {
		return t.premise.Read, nil
	}
	head, err := t.log.Recent(ctx)
	if err == nil && (!head.Exists() || !suits(head.Snapshot)) {
		// Another writer may just have made the table, or added the column.
		head, err = t.log.Refresh(ctx)
	}
	return head.Snapshot, err
}
