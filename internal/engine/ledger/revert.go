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
	defer current.Close()
	var walks [3]*walk
	for i, version := range []*state.Snapshot{before, after, tx.Read} {
		l, err := Open(ctx, version)
		if err != nil {
			return err
		}
		// Hashes with another salt are of a ledger that has since been forgotten.
		if !bytes.Equal(l.Salt, current.Salt) {
			l.Files = nil
		}
		if walks[i], err = l.walk(ctx, l.Files, nil); err != nil {
			return err
		}
		defer walks[i].close()
	}
	if err := current.takeBack(walks); err != nil {
		return err
	}
	refuses := tx.CheckWinner
	tx.CheckWinner = func(winner state.Commit) error { return cmp.Or(refuses(winner), current.CheckWinner(winner)) }
	return current.Stage(ctx, tx, false)
}

// takeBack gives each key the notes that it has in the first ledger, if those in the third are still those in the second.
func (l *Ledger) takeBack(walks [3]*walk) error {
	taken := l.newRun()
	for {
		var key digest
		found := false
		for _, w := range walks {
			if !w.isDone && (!found || w.current.key.compare(key) < 0) {
				key, found = w.current.key, true
			}
		}
		if !found {
			break
		}
		from, to, now := walks[0].notesOf(key), walks[1].notesOf(key), walks[2].notesOf(key)
		if bytes.Equal(now, to) && !bytes.Equal(from, to) {
			if err := taken.add(entry{key, l.now, from}); err != nil {
				return err
			}
		}
		for _, w := range walks {
			if !w.isDone && w.current.key == key {
				if err := w.advance(); err != nil {
					return err
				}
			}
		}
	}
	if taken.Size > 0 {
		l.amended = append(l.amended, taken)
	}
	return nil
}
