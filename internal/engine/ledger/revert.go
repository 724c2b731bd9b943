package ledger

import (
	"bytes"
	"cmp"
	"context"

	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/state"
)

// Revert takes back what the commits between two versions noted, so that their changes
// can be applied again, or others in their place. A key that has been noted since keeps its notes.
// It adds to the transaction's CheckWinner, which must be set.
func Revert(ctx context.Context, before, after *state.Snapshot, tx *commit.Txn) error {
	if headOf(before) == headOf(after) || keepsNothing(tx.Read) {
		return nil
	}
	current, err := Open(ctx, tx.Read)
	if err != nil {
		return err
	}
	// Hashes with another salt are of a ledger that has since been forgotten.
	eachEntryOf := func(version *state.Snapshot, visit func(entry)) error {
		l, err := Open(ctx, version)
		if err != nil || !bytes.Equal(l.Salt, current.Salt) {
			return err
		}
		return l.eachEntry(ctx, l.Files, nil, func(e entry) error {
			visit(e)
			return nil
		})
	}
	type step struct{ from, to []byte }
	steps := map[digest]step{}
	if err := eachEntryOf(after, func(e entry) { steps[e.key] = step{to: bytes.Clone(e.notes)} }); err != nil {
		return err
	}
	if err := eachEntryOf(before, func(e entry) { steps[e.key] = step{bytes.Clone(e.notes), steps[e.key].to} }); err != nil {
		return err
	}
	err = eachEntryOf(tx.Read, func(e entry) {
		if s := steps[e.key]; !bytes.Equal(e.notes, s.to) {
			delete(steps, e.key)
		} else if len(s.to) > 0 && !bytes.Equal(s.from, s.to) {
			current.pending = append(current.pending, entry{e.key, current.now, s.from})
		}
	})
	if err != nil {
		return err
	}
	// Notes that those commits cleared may have no entry now.
	for key, s := range steps {
		if len(s.to) == 0 && len(s.from) > 0 {
			current.pending = append(current.pending, entry{key, current.now, s.from})
		}
	}
	refuses := tx.CheckWinner
	tx.CheckWinner = func(winner state.Commit) error { return cmp.Or(refuses(winner), current.CheckWinner(winner)) }
	return current.Stage(ctx, tx, false)
}
