package commit

import (
	"context"
	"fmt"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/conflict"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/features"
)

// rebase checks that a transaction that could follow one snapshot can follow a later one.
func (t *Txn) rebase(ctx context.Context, checked, head *state.Snapshot) error {
	switch {
	case !checked.Exists() && !head.Exists():
		return nil
	case !checked.Exists():
		return t.adopt(head)
	case !head.Exists():
		return fmt.Errorf("%w at %s: it was deleted during the write", errs.ErrNoTable, head.Log.Store.URL())
	case !head.Continues(checked):
		return Replaced(head)
	case head.Version == checked.Version:
		return nil
	}
	if err := head.CheckWritable(); err != nil {
		return err
	}
	// A new protocol may wake a property that had no effect without it.
	if head.SameMetadata(checked.Table) && (head.Mapping != checked.Mapping || head.IcebergCompat() != checked.IcebergCompat()) {
		return &conflict.Error{Kind: conflict.ProtocolChanged, Winner: head.Version}
	}
	// A protocol can rise to the version that lists its features, and lose one on the way.
	if features.Loses(checked.Protocol, head.Protocol) {
		return &conflict.Error{Kind: conflict.ProtocolChanged, Winner: head.Version}
	}
	ours := t.reads()
	// What read no file need not read the winners either, which may be many or gone.
	if t.isBlind() && t.CheckWinner == nil {
		return conflict.Check(ours, t.withoutMarks(conflict.Commit{Version: head.Version, Actions: head.ChangesSince(checked)}))
	}
	for winner, err := range head.Commits(ctx, checked.Version+1) {
		if err != nil {
			return fmt.Errorf("check for conflicts: %w", err)
		}
		if t.PassOver(winner); t.CheckWinner != nil {
			if err := t.CheckWinner(winner); err != nil {
				return err
			}
		}
		if t.ReadsRows && slices.ContainsFunc(winner.Actions, isFileAction) && t.followRows(winner) {
			winner.Actions = slices.DeleteFunc(winner.Actions, isFileAction)
			ours = t.reads()
		}
		if err := conflict.Check(ours, t.withoutMarks(conflict.Commit(winner))); err != nil {
			return err
		}
	}
	return nil
}

// Replaced is the conflict with a table that has taken the place of the one that was read.
func Replaced(head *state.Snapshot) error {
	return errs.Mark(errs.ErrReplaced, &conflict.Error{Kind: conflict.MetadataChanged, Winner: head.Version})
}

func isFileAction(a actions.Action) bool { return a.Add != nil || a.Remove != nil }

// followRows reports whether a winner only moved rows between files, as optimize
// does, and then makes the transaction remove the files that hold its rows now.
func (t *Txn) followRows(winner state.Commit) bool {
	if winner.ChangesRows() {
		return false
	}
	log, ours := t.Read.Log, make(map[state.FileID]bool, len(t.Removes))
	for _, remove := range t.Removes {
		ours[log.FileID(remove.Path, remove.DeletionVector)] = true
	}
	var adds []*actions.Add
	moved, movedOthers := map[state.FileID]bool{}, false
	for _, action := range winner.Actions {
		if remove := action.Remove; remove != nil {
			id := log.FileID(remove.Path, remove.DeletionVector)
			if ours[id] {
				moved[id] = true
			} else {
				movedOthers = true
			}
		} else if add := action.Add; add != nil && !ours[log.FileID(add.Path, add.DeletionVector)] {
			adds = append(adds, add)
		}
	}
	if len(moved) == 0 || movedOthers {
		// Rows of an append that is to outlive this commit may now share a file with ours.
		return len(moved) == 0
	}
	t.Removes = slices.DeleteFunc(t.Removes, func(r *actions.Remove) bool { return moved[log.FileID(r.Path, r.DeletionVector)] })
	for _, add := range adds {
		t.Remove(add, true)
	}
	t.Metrics["numRemovedFiles"] = int64(len(t.Removes))
	return true
}

func (t *Txn) reads() conflict.Txn {
	ours := conflict.Txn{
		Actions: t.writes(), Protocol: t.Read.Protocol, WriteSerializable: t.isolationLevel() == "WriteSerializable",
		ReadPaths: t.readPaths, ReadAppIDs: t.readApps, Identity: t.Read.Log.Paths.Identity,
		ReadAll: slices.ContainsFunc(t.filters, func(f *prune.Filter) bool { return f.Where == nil }),
	}
	if len(t.filters) > 0 {
		ours.Matches = func(add *actions.Add) bool {
			return slices.ContainsFunc(t.filters, func(f *prune.Filter) bool { return f.MayMatch(add) })
		}
	}
	return ours
}

// adopt turns a write that meant to create the table into one that appends to
// the table that another writer created, if its files fit that.
func (t *Txn) adopt(head *state.Snapshot) error {
	if !t.Adopts {
		return fmt.Errorf("%w at %s", errs.ErrTableExists, head.Log.Store.URL())
	}
	sameDomains := !slices.ContainsFunc(t.Domains, func(ours *actions.DomainMetadata) bool {
		theirs, _ := head.Domain(ours.Domain)
		return theirs != ours.Configuration
	})
	if !t.isBlind() || !head.SameButForMarks(t.Table) || !head.SameProtocol(t.Table) || !sameDomains {
		return &conflict.Error{Kind: conflict.MetadataChanged, Winner: head.Version}
	}
	for _, app := range t.readApps {
		if _, written := head.AppVersion(app); written {
			return &conflict.Error{Kind: conflict.ConcurrentTransaction, Winner: head.Version, Subject: fmt.Sprintf("application %q", app)}
		}
	}
	t.Read, t.Table, t.Domains = head, head.Table, nil
	return nil
}
