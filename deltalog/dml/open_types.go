package dml

import (
	"cmp"
	"context"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/rewrite"
	"github.com/delta/delta/internal/table/meta"
)

// evolve gives the transaction the definition that some input leads to. If that has
// a type for a stand-in, it first commits just that, as the operation reads the table's
// files by it. Ready is called before such a commit, and may refuse it.
func evolve(ctx context.Context, tx *commit.Txn, input schema.Schema, mergeSchema bool, ready func() error) (err error) {
	if tx.Table, err = tx.Table.Evolved(input, false, tx.Read.Log.Env); err != nil {
		return err
	}
	if tx.DryRun {
		// Columns of only nulls read as any type, so it can go on without that commit.
		if err := rewrite.CheckSettles(ctx, tx); err != nil {
			return err
		}
	} else if !meta.SameTypes(tx.Table.Schema, tx.Read.Schema) {
		tx.Once, tx.Operation = nil, "CHANGE COLUMN"
		if err = ready(); err == nil {
			err = rewrite.Settle(ctx, tx)
		}
		if err == nil {
			_, err = tx.Commit(ctx)
		}
		return cmp.Or(err, commit.ErrRedo)
	}
	tx.Table, err = tx.Table.Evolved(input, mergeSchema, tx.Read.Log.Env)
	return err
}

// closeOpenTypes makes a stand-in the real type at a path that SQL is about to store text in.
func closeOpenTypes(tx *commit.Txn, path []schema.Field) (err error) {
	if meta.AnyField(path[len(path)-1:], meta.IsOpen) {
		draft := tx.Table.Draft()
		draft.Close(schema.Schema(path).Names())
		tx.Table, err = draft.Finish(tx.Read.Log.Env)
	}
	return err
}
