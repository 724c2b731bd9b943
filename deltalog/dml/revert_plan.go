package dml

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/rowdiff"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/sql/expr"
)

// planReversal finds the rows to delete in the transaction's version, and refuses what a later commit stands against.
func planReversal(ctx context.Context, tx *commit.Txn, u *undone) (*reversal, error) {
	since, err := readLater(ctx, u, tx.Read)
	if err != nil {
		return nil, err
	}
	r := &reversal{
		span: u.span, going: map[*actions.Add]*roaring64.Bitmap{}, capturedKey: u.capturedKey, laterWriters: since.writers(),
		reader: rowdiff.Reader{Snapshot: tx.Read, Columns: tx.Table.Schema, RowIDs: !since.losesRowIDs}, storedUnder: u.before.Table,
	}
	nothing, err := expr.Parse("false")
	if err == nil {
		r.filtered, err = newFiltered(tx, revertOperation, nothing, Clause{action: deletes})
	}
	if err != nil {
		return nil, err
	}
	net, err := r.reader.Net(ctx, u.files)
	if err != nil {
		return nil, err
	}
	live, err := parallel.Collect(tx.Read.Files(ctx, state.Query{Passing: true}))
	if err != nil {
		return nil, err
	}
	// In a history, a row that came may be where one that was written later ends.
	if r.returning, r.keyed = net.Before, net.Before; u.capturedKey != nil && tx.Table.Schema.Index(validTo) >= 0 {
		r.keyed = slices.Concat(net.Before, net.After)
	}
	moved, err := r.takeInPlace(ctx, net.After, live)
	if err == nil && len(moved)+len(r.keyed) > 0 {
		err = since.learnFiles(ctx, u.after)
	}
	if err == nil && len(moved) > 0 {
		err = r.takeMoved(ctx, moved, live, since)
	}
	if err == nil && len(r.returning) > 0 {
		if r.returningWithin, err = boundsOf(ctx, r.reader, r.returning); err == nil {
			err = r.refuseDeletedAgain(ctx, u.after, since)
		}
	}
	if err == nil {
		err = r.refuseReturned(ctx, since)
	}
	r.files = slices.DeleteFunc(live, func(file *actions.Add) bool { return r.going[file] == nil })
	return r, err
}

func (r *reversal) take(file *actions.Add, positions *roaring64.Bitmap) {
	if earlier := r.going[file]; earlier != nil {
		earlier.Or(positions)
	} else if !positions.IsEmpty() {
		r.going[file] = positions
	}
}

// takeInPlace takes the added rows that are still where they were written, and returns the others.
func (r *reversal) takeInPlace(ctx context.Context, added []scan.File, live []*actions.Add) (moved []scan.File, _ error) {
	latest := r.reader.Snapshot
	byIdentity := make(map[string]*actions.Add, len(live))
	for _, file := range live {
		byIdentity[latest.Log.Paths.Identity(file.Path)] = file
	}
	for _, file := range added {
		now := byIdentity[latest.Log.Paths.Identity(file.Path)]
		if now == nil {
			moved = append(moved, file)
			continue
		}
		positions, err := rowdiff.Positions(ctx, latest, file)
		if err != nil {
			return nil, err
		}
		masked, err := scan.ReadVector(ctx, latest.Log, now.DeletionVector)
		if err != nil {
			return nil, err
		}
		if file.Only = roaring64.And(positions, masked); !file.Only.IsEmpty() {
			moved = append(moved, file)
		}
		positions.AndNot(masked)
		r.take(now, positions)
	}
	return moved, nil
}

// takeMoved takes one equal row for each.
func (r *reversal) takeMoved(ctx context.Context, moved []scan.File, live []*actions.Add, since *later) error {
	within, err := boundsOf(ctx, r.reader, moved)
	if err != nil {
		return err
	}
	reader := r.reader
	reader.Where = within.Where
	if err := since.refuse(ctx, removing, reader, moved); err != nil {
		return err
	}
	candidates := make([]scan.File, len(live))
	for i, file := range live {
		if candidates[i].Add = file; r.going[file] != nil {
			free, err := rowdiff.Positions(ctx, reader.Snapshot, candidates[i])
			if err != nil {
				return err
			}
			free.AndNot(r.going[file])
			candidates[i].Only = free
		}
	}
	found, missing, err := reader.Find(ctx, moved, candidates)
	if err == nil && missing > 0 {
		return fmt.Errorf("%d of the rows that it added are no longer in the table as they were written: delete the others by a predicate, or restore an earlier version", missing)
	}
	for _, file := range found {
		r.take(file.Add, file.Only)
	}
	return err
}

// refuseReturned fails if a row to bring back, or its key, has been written again. That goes by its values, as it has another id then.
func (r *reversal) refuseReturned(ctx context.Context, since *later) error {
	if len(r.returning) > 0 {
		reader := r.reader
		reader.Where, reader.RowIDs = r.returningWithin.Where, false
		if err := since.refuse(ctx, adding, reader, r.returning); err != nil {
			return err
		}
	}
	if len(r.keyed) == 0 {
		return nil
	}
	return r.refuseSameKeys(ctx, since)
}

// outlasts reports whether the plan still holds after some commits that only appended rows, or moved those of other files.
func (r *reversal) outlasts(ctx context.Context, planned int64, latest *state.Snapshot) (bool, error) {
	log := latest.Log
	ours := make(map[string]bool, len(r.files))
	for _, file := range r.files {
		ours[log.Paths.Identity(file.Path)] = true
	}
	winners := &later{log: log, files: map[string]*actions.Add{}}
	for winner, err := range latest.Commits(ctx, planned+1) {
		if _, undoes := undoneBy(winner); err != nil || undoes || removesRows(winner) || len(r.keyed) > 0 && isMerge(winner) {
			return false, err
		}
		for _, action := range winner.Actions {
			if action.Remove != nil && ours[log.Paths.Identity(action.Remove.Path)] || action.Add != nil && ours[log.Paths.Identity(action.Add.Path)] {
				return false, nil
			}
			if action.Add != nil {
				winners.files[log.Paths.Identity(action.Add.Path)] = action.Add
			}
		}
		winners.standing = append(winners.standing, winner)
	}
	maps.Copy(r.laterWriters, winners.writers())
	return true, r.refuseReturned(ctx, winners)
}
