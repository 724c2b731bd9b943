package dml

import (
	"context"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/rowdiff"
	"github.com/delta/delta/internal/log/state"
)

// later is the commits after those to take back.
type later struct {
	lineage
	log *state.Log
	// standing change rows or the ledger, oldest first. A commit that has been taken back is left out, and so is what took it back.
	standing []state.Commit
	// files holds each one that they may remove, by its identity, as a remove lacks the statistics.
	files map[string]*actions.Add
	// keys holds that of each merge, by its version.
	keys map[int64]mergeKey
}

func readLater(ctx context.Context, u *undone, latest *state.Snapshot) (*later, error) {
	l := &later{lineage: u.lineage, log: latest.Log, files: map[string]*actions.Add{}, keys: map[int64]mergeKey{}}
	var commits []state.Commit
	replacer := int64(-1)
	for c, err := range latest.Commits(ctx, u.last+1) {
		var replaces bool
		if err == nil {
			replaces, err = l.pass(c)
		}
		if err != nil {
			return nil, err
		}
		if replaces && replacer < 0 {
			replacer = c.Version
		}
		for _, action := range c.Actions {
			if action.Add != nil {
				l.files[l.log.Paths.Identity(action.Add.Path)] = action.Add
			}
		}
		if _, undoes := undoneBy(c); undoes || c.ChangesRows() || isCapture(c) {
			commits, l.keys[c.Version] = append(commits, c), keyOf(c, l.table)
		}
	}
	if err := l.keepStanding(u, commits); err != nil {
		return nil, err
	}
	if replacer >= 0 {
		return nil, &LaterCommitError{Version: replacer}
	}
	return l, nil
}

// keepStanding goes from the newest commit back, as a revert counts only if it has not been taken back itself.
func (l *later) keepStanding(u *undone, commits []state.Commit) error {
	var takenBack []span
	for _, c := range slices.Backward(commits) {
		if slices.ContainsFunc(takenBack, func(s span) bool { return s.first <= c.Version && c.Version <= s.last }) {
			continue
		}
		switch target, undoes := undoneBy(c); {
		case undoes && target.first > u.last:
			takenBack = append(takenBack, target)
		case undoes && target.last >= u.first:
			return &LaterCommitError{Version: c.Version, Reverted: true}
		case undoes && !u.undoes:
			// It took back the copies of an earlier commit, which are not ours even if they are equal.
		default:
			l.standing = append(l.standing, c)
		}
	}
	slices.Reverse(l.standing)
	return nil
}

// writers returns the last standing version of each application.
func (l *later) writers() map[string]int64 {
	versions := map[string]int64{}
	for _, c := range l.standing {
		for _, action := range c.Actions {
			if action.Txn != nil {
				versions[action.Txn.AppID] = c.Version
			}
		}
	}
	return versions
}

// learnFiles adds the files that were there before the commits.
func (l *later) learnFiles(ctx context.Context, before *state.Snapshot) error {
	if !slices.ContainsFunc(l.standing, removesRows) {
		return nil
	}
	for file, err := range before.Files(ctx, state.Query{Passing: true}) {
		if err != nil {
			return err
		}
		if identity := l.log.Paths.Identity(file.Path); l.files[identity] == nil {
			l.files[identity] = file
		}
	}
	return nil
}

func removesRows(c state.Commit) bool {
	return slices.ContainsFunc(c.Actions, func(a actions.Action) bool { return a.Remove != nil && a.Remove.DataChange })
}

// direction is what a later commit must not have done to some rows.
type direction bool

const (
	removing direction = false
	adding   direction = true
)

// refuse fails if a standing commit left fewer, or else more, copies of one of some rows than it found.
func (l *later) refuse(ctx context.Context, did direction, reader rowdiff.Reader, rows []scan.File) error {
	mayMatch, err := reader.MayMatch()
	if err != nil {
		return err
	}
	changes := make([]rowdiff.Change, len(l.standing))
	for i, c := range l.standing {
		if changes[i], err = l.changeOf(ctx, c, mayMatch); err != nil {
			return err
		}
		if did == adding {
			changes[i].Before, changes[i].After = changes[i].After, changes[i].Before
		}
		if overwrites(c) {
			changes[i].After = nil
		}
	}
	first, err := reader.FirstToLose(ctx, rows, changes)
	if err == nil && first >= 0 {
		return &LaterCommitError{Version: l.standing[first].Version}
	}
	return err
}

// overwrites reports whether none of a commit's new rows is a copy, even if it equals an old one.
func overwrites(c state.Commit) bool {
	return c.Parameter("mode") == "Overwrite" && slices.Contains([]string{"", "null", "[]"}, c.Parameter("predicate"))
}

// changeOf leaves out what cannot match. A file that only gets another vector is kept or left out as a whole.
func (l *later) changeOf(ctx context.Context, c state.Commit, mayMatch func(*actions.Add) bool) (rowdiff.Change, error) {
	var removed, added []*actions.Add
	for _, action := range c.Actions {
		if add := action.Add; add != nil && add.DataChange && mayMatch(l.files[l.log.Paths.Identity(add.Path)]) {
			added = append(added, add)
		} else if remove := action.Remove; remove != nil && remove.DataChange {
			// A remove of a file that was never there takes no row.
			if known := l.files[l.log.Paths.Identity(remove.Path)]; known != nil && mayMatch(known) {
				file := *known
				file.DeletionVector = remove.DeletionVector
				removed = append(removed, &file)
			}
		}
	}
	change, err := rowdiff.OfFiles(ctx, l.log, removed, added)
	return change.Of(c.Version-1, c.Version), err
}
