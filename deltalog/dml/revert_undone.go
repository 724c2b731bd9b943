package dml

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/rewrite"
	"github.com/delta/delta/internal/engine/rowdiff"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/meta"
)

// How a revert is recorded, by which later ones know what it took back.
const (
	revertOperation = "REVERT"
	firstParameter  = "fromVersion"
	lastParameter   = "toVersion"
)

// span is a run of versions, both ends included.
type span struct{ first, last int64 }

func (s span) String() string {
	if s.first == s.last {
		return fmt.Sprintf("version %d", s.first)
	}
	return fmt.Sprintf("versions %d to %d", s.first, s.last)
}

// undoneBy returns the versions that a revert or a restore took back.
func undoneBy(c state.Commit) (span, bool) {
	switch c.Operation() {
	case revertOperation:
		first, hasFirst := c.NumberParameter(firstParameter)
		last, hasLast := c.NumberParameter(lastParameter)
		return span{first, last}, hasFirst && hasLast
	case "RESTORE":
		restored, named := c.NumberParameter("version")
		return span{restored + 1, c.Version - 1}, named && restored+1 < c.Version
	}
	return span{}, false
}

// lineage follows a table's definition from commit to commit.
type lineage struct {
	// table is nil before version 0.
	table *meta.Table
	// losesRowIDs says that a row may not have had one id all along.
	losesRowIDs bool
}

// pass reports whether the commit replaced the columns or the partitioning.
func (l *lineage) pass(c state.Commit) (replaces bool, _ error) {
	next, err := rowdiff.Redefined(l.table, c)
	if err != nil {
		return false, err
	}
	var tags map[string]string
	c.Info().Lookup("tags", &tags)
	keeps := rewrite.Hidden(next) != nil && (l.table == nil || slices.Equal(rewrite.Hidden(l.table).Names(), rewrite.Hidden(next).Names()))
	if !keeps || tags["delta.rowTracking.preserved"] == "false" && slices.ContainsFunc(c.Actions, func(a actions.Action) bool { return a.Remove != nil }) {
		l.losesRowIDs = true
	}
	replaces, l.table = rowdiff.Replaces(c, l.table, next), next
	return replaces, nil
}

// undone is the commits to take back.
type undone struct {
	span
	lineage
	before, after *state.Snapshot
	// files has the rows that they added and removed, and those that they only moved.
	files rowdiff.Change
	// batches holds each application's last.
	batches map[string]*actions.Txn
	// undoes says that one of them is a revert or a restore itself.
	undoes bool
	// capturedKey is that of the last one that applied changes, or nil.
	capturedKey mergeKey
}

func readUndone(ctx context.Context, latest *state.Snapshot, versions span) (_ *undone, err error) {
	switch {
	case versions.first > versions.last:
		return nil, errors.New("the range starts after its end")
	case versions.first < 0 || versions.last > latest.Version:
		return nil, errs.New(errs.ErrNoVersion, "the table has the versions 0 to %d", latest.Version)
	}
	u := &undone{span: versions, before: latest.Log.Empty(), batches: map[string]*actions.Txn{}}
	if versions.first > 0 {
		if u.before, err = latest.Log.AtVersion(ctx, versions.first-1); err != nil {
			return nil, fmt.Errorf("it needs the table as it was before: %w", err)
		}
	}
	if u.after, err = latest.Log.AtVersion(ctx, versions.last); err != nil {
		return nil, err
	}
	if !latest.Continues(u.after) {
		return nil, commit.Replaced(u.after)
	}
	u.table = u.before.Table
	changesRows := false
	for c, err := range u.after.Commits(ctx, versions.first) {
		if err == nil {
			err = u.note(c)
		}
		if changesRows = changesRows || c.ChangesRows(); err != nil {
			return nil, err
		}
	}
	if changesRows {
		u.files, err = rowdiff.Between(ctx, u.before, u.after)
	} else if u.table != u.before.Table {
		err = errors.New("that changed the table's definition and no row, and a revert takes back only rows: alter the table, or restore an earlier version")
	}
	return u, err
}

func (u *undone) note(c state.Commit) error {
	if replaces, err := u.pass(c); err != nil {
		return err
	} else if replaces {
		return fmt.Errorf("version %d replaced the table's columns or partitioning, which only a restore brings back", c.Version)
	}
	if _, undoes := undoneBy(c); undoes {
		u.undoes = true
	} else if isCapture(c) {
		u.capturedKey = keyOf(c, u.table)
	}
	for _, action := range c.Actions {
		if action.Txn != nil && engine.IsUsersApp(action.Txn.AppID) {
			u.batches[action.Txn.AppID] = action.Txn
		}
	}
	return nil
}

func (u *undone) positions() (positions []deltalog.Position) {
	for _, app := range slices.Sorted(maps.Keys(u.batches)) {
		if batch := u.batches[app].Version; batch != state.NoBatch {
			positions = append(positions, deltalog.Position{AppID: app, Batch: batch})
		}
	}
	return positions
}

// rewind gives each application the position that it had before the commits.
func (u *undone) rewind(tx *commit.Txn, laterWriters map[string]int64) error {
	if len(u.batches) == 0 {
		return errors.New("that recorded no batch id, so there is nothing to rewind")
	}
	for _, app := range slices.Sorted(maps.Keys(u.batches)) {
		earlier, hadWritten := u.before.AppVersion(app)
		if !hadWritten {
			earlier = state.NoBatch
		}
		undone := u.batches[app]
		position, hasWritten := tx.AppVersion(app)
		if hasWritten && position != undone.Version && position != earlier {
			return fmt.Errorf("the application %q has gone on from batch %d to %d, and a rewind would let it write those rows twice: "+
				"revert its later commits too, or revert without a rewind", app, undone.Version, position)
		}
		if version, wrote := laterWriters[app]; wrote && hasWritten && position != earlier {
			return fmt.Errorf("the application %q has written again in version %d, and a rewind would let it write those rows twice: "+
				"revert that version too, or revert without a rewind", app, version)
		}
		tx.Txns = append(tx.Txns, &actions.Txn{AppID: app, Version: earlier})
		tx.TxnsNeverExpire = tx.TxnsNeverExpire || undone.LastUpdated == nil
	}
	return nil
}
