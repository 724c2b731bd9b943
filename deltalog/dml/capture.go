package dml

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"golang.org/x/sync/errgroup"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/spill"
	"github.com/delta/delta/internal/data/keyindex"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/sql/expr"
)

// ChangeOptions adjusts ApplyChanges. Nil means the defaults.
type ChangeOptions struct {
	// UniqueKeys has no effect here.
	MergeOptions
	// DeleteWhen is true of the changes that delete their key. It sees the source's columns.
	DeleteWhen deltalog.Expr
	// SnapshotWhen is true of the rows that come from a snapshot of the source. They
	// give way to a change with the same sequence, which came just after the snapshot.
	SnapshotWhen deltalog.Expr
	// KeepHistory makes each change a row of its own. That is valid from the change's sequence,
	// in the column _valid_from, until the key's next change, in _valid_to. The columns are added.
	KeepHistory bool
	// SourceTable names the table that the changes are of. The first is kept in the
	// property delta-go.captureSourceTable, and another is refused. Empty is not checked.
	SourceTable string
}

// ApplyChanges applies a log of changes, which is ordered by some columns. In any order,
// in any batches and however often they come, they leave the table as they would one
// by one. A change sets the fields that it gives, and inserts the row if there is none.
//
// The table must have the sequence's columns, unless it keeps history. What its rows cannot say,
// such as that a key was deleted, is remembered for delta-go.captureRetentionDuration.
// Two different changes with the same key and sequence are an ErrAmbiguous.
func ApplyChanges(ctx context.Context, table *deltalog.Table, source array.RecordReader, keys, sequenceBy []string, opts *ChangeOptions) (_ Result, err error) {
	defer errs.Recover(&err)
	if len(keys) == 0 || len(sequenceBy) == 0 {
		return Result{}, errors.New("changes need at least one key column, and one column that orders them")
	}
	r := &captureRequest{ChangeOptions: orDefault(opts), keyNames: keys, sequenceNames: sequenceBy}
	now := time.Now()
	if r.deleteWhen, err = engine.Expr(r.DeleteWhen).At(now); err != nil {
		return Result{}, err
	}
	if r.snapshotWhen, err = engine.Expr(r.SnapshotWhen).At(now); err != nil {
		return Result{}, err
	}
	if r.input, r.source.columns, err = write.Input(source, (*engine.Table)(table).Fitter(ctx, r.sourceNames()...)); err != nil {
		return Result{}, err
	}
	defer r.source.close()
	result, err := run(ctx, table, r.Options, now, func(tx *commit.Txn) (operation, error) { return r.plan(ctx, tx) })
	return result, write.BlameRecord(r.input, err)
}

type captureRequest struct {
	ChangeOptions
	keyNames, sequenceNames  []string
	deleteWhen, snapshotWhen *expr.Expr
	input                    array.RecordReader
	source                   source
}

// capture is a request, bound to one version of the table. What it does to a file
// depends on the others and on the ledger, so none of its work outlasts a lost commit.
type capture struct {
	*captureRequest
	*captureLayout
	ledger *ledger.Ledger
	// storedSnapshot is the sequence of the latest snapshot before this batch.
	storedSnapshot string
	where          *prune.Filter
	// indexed has the changes' keys, for the columns with a record index.
	indexed []*keyindex.Keys
	// parts holds the changes, with all those of a key in one part.
	parts []changePart
	shelf *spill.Shelf

	// inserted is nil until the changes have been applied.
	inserted  *output
	editsRows bool
	// barred counts the keys whose changes do nothing, as a delete or an erasure has taken a row that was as new.
	barred int
	// closing ends the inserted files, while the job ends the others.
	closing errgroup.Group
}

func (r *captureRequest) plan(ctx context.Context, tx *commit.Txn) (_ *capture, err error) {
	if !r.source.loaded {
		if err := r.source.load(ctx, r.input, r.memoryBytes(), r.TempDir); err != nil {
			return nil, err
		}
	}
	c := &capture{captureRequest: r}
	if err := cmp.Or(tx.CheckMayRemove(), r.checkKeysAndHistory(tx.Table.Schema), write.CheckWithheld(r.input.Schema(), tx.Table.Schema)); err != nil {
		return nil, err
	}
	if c.ledger, err = ledger.Open(ctx, tx.Read); err != nil {
		return nil, err
	}
	c.ledger.SpillTo(r.TempDir)
	// No rows say nothing about columns either.
	reach, err := expr.Parse("false")
	if r.source.rows > 0 {
		reach, err = c.prepare(ctx, tx)
	}
	if err == nil {
		c.where, err = prune.New(tx.Table, reach, targetAliases...)
	}
	if err != nil {
		c.discard(ctx)
		return nil, err
	}
	tx.CheckWinner = c.ledger.CheckWinner
	return c, nil
}

// prepare gives the transaction its definition, and returns a predicate that holds for every row that matters.
func (c *capture) prepare(ctx context.Context, tx *commit.Txn) (_ *expr.Expr, err error) {
	if c.captureLayout, err = c.layOut(ctx, tx, c.ledger); err != nil {
		return nil, err
	}
	c.storedSnapshot = c.ledger.LatestSnapshot()
	extents := c.join.newExtents(tx.Read)
	if err := c.split(ctx, extents); err != nil {
		return nil, err
	}
	c.indexed = c.join.indexedKeys(extents)
	return c.join.reach(extents)
}

func (c *capture) filter() *prune.Filter { return c.where }

func (c *capture) needsChanges() bool { return true }

func (c *capture) isIndivisible() {}

func (c *capture) search(ctx context.Context, tx *commit.Txn, files []*target, out *output) error {
	c.inserted = newOutput(ctx, tx, nil, true)
	if out != nil && out.patches != nil {
		out.patches.singlePass, out.patches.tempDir = len(c.parts) == 1 && !c.KeepHistory, c.TempDir
	}
	for _, part := range c.parts {
		if part.held.Len+len(part.shelved) == 0 {
			continue
		}
		changes, err := c.open(part)
		if err == nil {
			err = (&application{capture: c, changeSet: changes, tx: tx, out: out}).run(ctx, files)
		}
		if err != nil {
			return err
		}
	}
	c.closing.Go(func() (err error) {
		defer errs.Recover(&err)
		return c.inserted.close()
	})
	return nil
}

func (c *capture) inserts(ctx context.Context, tx *commit.Txn, _ []*target) (*output, error) {
	if c.inserted == nil {
		if err := c.search(ctx, tx, nil, nil); err != nil {
			return nil, err
		}
	}
	if err := c.closing.Wait(); err != nil {
		return nil, err
	}
	if c.barred > 0 {
		tx.Read.Log.Logger.WarnContext(ctx, "changes were passed over, as a delete or an erasure has removed their rows; "+
			"to load deleted rows again, revert the delete or use overwrite", "table", tx.Store().URL(), "keys", c.barred)
	}
	if c.captureLayout != nil {
		c.ledger.SetTextWidths(c.sequence.widths)
		if err := c.noteChangesAtSnapshot(ctx, tx); err != nil {
			return nil, err
		}
	}
	return c.inserted, c.ledger.Stage(ctx, tx, c.editsRows)
}

func (c *capture) discard(ctx context.Context) {
	_ = c.closing.Wait() // the files go either way
	c.inserted.discard(ctx)
	c.shelf.Close()
	c.ledger.Close()
}

// describe names only columns. A predicate could hold a value that has to be erased one day.
func (c *capture) describe(tx *commit.Txn, result Result, vectors vectorCounts) {
	on, _ := equalKeys(tx.Table.Schema, c.keyNames) // they have been checked
	clauses := []Clause{MatchedUpdateAll(), NotMatchedInsertAll()}
	if c.deleteWhen != nil && !c.KeepHistory {
		clauses = append([]Clause{MatchedDelete()}, clauses...)
	}
	describeMerge(tx, on, clauses, c.source.rows, result, vectors)
	tx.Parameters["sequenceBy"] = commit.Parameter(c.sequenceNames)
}
