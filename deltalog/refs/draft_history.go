package refs

import (
	"context"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/engine/rowdiff"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/table/meta"
)

// history is what only a branch's commits can tell, and its latest version cannot.
type history struct {
	// reads is what the commits depended on, as filters on the fork's definition.
	reads []*prune.Filter
	// changesRows is false if they only moved rows between files, and removesRows if they otherwise only added rows.
	changesRows, removesRows bool
	// refitsFiles says that one rewrote files to suit a new definition, which the old ones may not do.
	refitsFiles bool
	// usesLedger says that they depended on what change capture remembers, and movesLedger that they changed it.
	usesLedger, movesLedger bool
	// inserted holds the paths of the files that were added as a change of the rows, and appended those of blind appends.
	inserted, appended map[string]bool
	// changeFiles is their change data.
	changeFiles []*actions.Add
}

var everything = []*prune.Filter{{}}

// readHistory assumes the most of commits that have left the log.
func (d *draft) readHistory(ctx context.Context) error {
	d.inserted, d.appended = map[string]bool{}, map[string]bool{}
	table, sameColumns := d.fork.Table, true
	for c, err := range d.head.Commits(ctx, 1) {
		if state.IsGap(err) {
			_, hasLedger := d.head.AppVersion(ledger.AppID)
			d.history = history{reads: everything, changesRows: true, removesRows: true, usesLedger: hasLedger, movesLedger: hasLedger}
			return nil
		}
		if err == nil {
			table, err = rowdiff.Redefined(table, c)
		}
		if err != nil {
			return err
		}
		sameColumns = sameColumns && keepsColumns(d.fork.Table, table)
		d.noteActions(c)
		if reads := readsOf(c, d.fork.Table); len(reads) > 0 && !sameColumns {
			d.reads = everything // its predicates may mean other columns
		} else {
			d.reads = append(d.reads, reads...)
		}
	}
	if slices.ContainsFunc(d.reads, readsAll) || !rowdiff.Keeps(d.fork.Table, d.head.Table) {
		d.reads = everything
	}
	return nil
}

func readsAll(filter *prune.Filter) bool { return filter.Where == nil }

// keepsColumns reports whether each name of an earlier definition still means the same column.
func keepsColumns(earlier, later *meta.Table) bool {
	// Only column mapping lets a name pass from one column to another while the files stay.
	return rowdiff.Keeps(earlier, later) && (later.Mapping == parquetio.NoMapping || later.SameButForMarks(earlier))
}

func (d *draft) noteActions(c state.Commit) {
	isAppend := isBlindAppend(c)
	d.changesRows = d.changesRows || c.ChangesRows()
	d.refitsFiles = d.refitsFiles || slices.ContainsFunc(c.Actions, isMetadata) && slices.ContainsFunc(c.Actions, isRemove)
	d.usesLedger = d.usesLedger || c.Parameter("sequenceBy") != ""
	for _, action := range c.Actions {
		switch {
		case action.Add != nil:
			path := d.spell(d.head.Log, action.Add.Path)
			if _, isKnown := d.appended[path]; !isKnown {
				d.appended[path] = isAppend
			}
			if action.Add.DataChange {
				d.inserted[path] = true
			}
		case action.Remove != nil:
			d.removesRows = d.removesRows || action.Remove.DataChange
		case action.CDC != nil:
			d.changeFiles = append(d.changeFiles, &actions.Add{Path: action.CDC.Path, PartitionValues: action.CDC.PartitionValues, Size: action.CDC.Size})
		case action.Txn != nil && action.Txn.AppID == ledger.AppID:
			d.usesLedger, d.movesLedger = true, true
		}
	}
}

func isRemove(action actions.Action) bool { return action.Remove != nil }

func isMetadata(action actions.Action) bool { return action.Metadata != nil }

// isBlindAppend allows for delta-rs, which leaves the flag out.
func isBlindAppend(c state.Commit) (isBlind bool) {
	if !c.Info().Lookup("isBlindAppend", &isBlind) {
		return c.Operation() == "WRITE" && c.Parameter("mode") == "Append"
	}
	return isBlind
}

// readsOf returns what a commit depended on. Other engines say only whether that was anything.
func readsOf(c state.Commit, table *meta.Table) []*prune.Filter {
	onlyMovesRows := !c.ChangesRows() && !slices.ContainsFunc(c.Actions, isMetadata) && slices.ContainsFunc(c.Actions, isRemove)
	if isBlindAppend(c) || onlyMovesRows {
		return nil
	}
	if filters, isKnown := commit.RecordedReads(c.Info(), table); isKnown {
		return filters
	}
	if c.Operation() == state.VacuumStart || c.Operation() == state.VacuumEnd {
		return nil
	}
	return everything
}

// changedAfter reports whether there is more to publish than a version of the branch had.
func (d *draft) changedAfter(ctx context.Context, version int64) (bool, error) {
	for c, err := range d.head.Commits(ctx, version+1) {
		if state.IsGap(err) {
			return true, nil
		} else if err != nil {
			return false, err
		}
		if c.ChangesRows() || slices.ContainsFunc(c.Actions, isPublished) {
			return true, nil
		}
	}
	return false, nil
}

// isPublished picks the actions, other than those of files, that the main line would get.
func isPublished(a actions.Action) bool {
	return a.Metadata != nil || a.Protocol != nil || a.Txn != nil && !state.IsEngineApp(a.Txn.AppID)
}
