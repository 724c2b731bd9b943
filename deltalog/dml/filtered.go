package dml

import (
	"context"

	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/sql/expr"
)

// filtered deletes or updates the rows that match a predicate.
type filtered struct {
	name  string
	where *prune.Filter
	rule  *rule
	// notesKeys says that change capture is to remember the keys of the deleted rows.
	notesKeys bool
}

func newFiltered(tx *commit.Txn, name string, predicate *expr.Expr, clause Clause) (f *filtered, err error) {
	f = &filtered{name: name}
	if f.where, err = prune.New(tx.Table, predicate); err != nil {
		return nil, err
	}
	if err := expr.CheckSelective(predicate, expr.Relation{Schema: tx.Table.Schema}); err != nil {
		return nil, err
	}
	if f.rule, err = newRule(tx, clause, scope{relations: []expr.Relation{{Schema: tx.Table.Schema}}}); err != nil {
		return nil, err
	}
	return f, tx.CheckMayRemove()
}

func (f *filtered) filter() *prune.Filter { return f.where }

// needsChanges is false where only whole files go, as their removes tell the feed all.
func (f *filtered) needsChanges() bool { return f.rule.action != deletes || f.where.Residual != nil }

func (f *filtered) search(ctx context.Context, tx *commit.Txn, files []*target, out *output) error {
	var unsettled []scan.File
	for _, file := range files {
		rows, counted := scan.LiveRows(file.Add)
		if f.rule.action == deletes && out.changes == nil && counted && f.where.MatchesWhole(file.Add) {
			file.whole, file.deleted = true, rows
		} else {
			unsettled = append(unsettled, file.toScan())
		}
	}
	rules := []*rule{f.rule}
	e := newEditor(tx, out, rules, nil)
	return e.scan(ctx, scan.Options{Where: f.where.Residual}, unsettled, func(file *target, rows rowSet) error {
		return e.edit(file, rules, rows)
	})
}

func (f *filtered) inserts(ctx context.Context, tx *commit.Txn, files []*target) (*output, error) {
	if !f.notesKeys {
		return nil, nil
	}
	return nil, noteDeletedKeys(ctx, tx, files, "")
}

func (f *filtered) discard(context.Context) {}

func (f *filtered) describe(tx *commit.Txn, result Result, vectors vectorCounts) {
	tx.Operation, tx.Parameters["predicate"] = f.name, predicateList(f.where.Where)
	if f.rule.action == deletes {
		tx.Metrics["numDeletedRows"] = result.RowsDeleted
	} else {
		tx.Metrics["numUpdatedRows"] = result.RowsUpdated
	}
	tx.Metrics["numCopiedRows"], tx.Metrics["numAddedChangeFiles"] = result.RowsCopied, int64(len(tx.CDC))
	tx.Metrics["numAddedFiles"], tx.Metrics["numRemovedFiles"] = result.FilesAdded, result.FilesRemoved
	vectors.record(tx, "numDeletionVectors")
}
