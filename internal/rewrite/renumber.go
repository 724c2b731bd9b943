package rewrite

import (
	"context"

	"github.com/delta/delta/internal/commit"
	"github.com/delta/delta/internal/flow"
	"github.com/delta/delta/internal/meta"
	"github.com/delta/delta/internal/scan"
	"github.com/delta/delta/internal/write"
)

// Renumber writes a transaction's new files again, with identity values that
// follow those of a later definition. All their rows must have generated values.
func Renumber(ctx context.Context, tx *commit.Txn, later *meta.Table) error {
	source, err := scan.New(tx.Read, scan.Options{Table: tx.Table, Columns: tx.Table.Schema})
	if err != nil {
		return err
	}
	checker, err := write.NewChecker(tx.Table)
	if err != nil {
		return err
	}
	defer tx.Disown().Discard(ctx)
	writer, stale, fresh := tx.NewWriter(ctx, write.Options{}), tx.Identities.Runs(), &write.Identities{}
	defer writer.Abort()
	for batch, err := range source.Read(ctx, scan.Files(flow.Slice(tx.Adds))) {
		for i := 0; i < len(stale) && err == nil; i++ {
			position := later.Schema.Index(stale[i].Column)
			column, _ := meta.IdentityOf(later.Schema[position])
			batch.Columns[position], err = fresh.Next(column, batch.Rows)
		}
		if err == nil {
			err = checker.Check(batch.Columns, batch.Rows)
		}
		if err == nil {
			err = writer.Write(batch.Columns, batch.Rows)
		}
		if err != nil {
			return err
		}
	}
	tx.Identities = fresh
	tx.Adds, err = writer.Close()
	return err
}
