package rewrite

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values/absent"
)

// Renumber writes a transaction's new files again, with identity values that
// follow those of a later definition. It replaces every value within the range of
// those that were generated, and keeps the others, which the rows gave.
func Renumber(ctx context.Context, tx *commit.Txn, later *meta.Table) error {
	source, err := scan.New(tx.Read, scan.Options{Table: tx.Table, Columns: tx.Table.Schema})
	if err != nil {
		return err
	}
	checker, err := write.NewChecker(tx.Table)
	if err != nil {
		return err
	}
	defer tx.Restage().Discard(ctx)
	writer, stale, fresh := tx.NewWriter(ctx, write.Options{}), tx.Identities.Runs(), &write.Identities{}
	defer writer.Abort()
	for batch, err := range source.Read(ctx, scan.Files(parallel.Slice(tx.Adds))) {
		for i := 0; i < len(stale) && err == nil; i++ {
			position := later.Schema.Index(stale[i].Column)
			column, _ := meta.IdentityOf(later.Schema[position])
			batch.Columns[position], err = renumbered(batch.Columns[position], stale[i], column, fresh)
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

func renumbered(column arrow.Array, stale write.IdentityRun, identity meta.Identity, fresh *write.Identities) (arrow.Array, error) {
	var generated []int32
	for row, id := range column.(*array.Int64).Int64Values() {
		if column.IsValid(row) && id >= min(stale.First, stale.Last) && id <= max(stale.First, stale.Last) {
			generated = append(generated, int32(row))
		}
	}
	ids, err := fresh.Next(identity, len(generated))
	if err != nil {
		return nil, err
	}
	return absent.Fill(column, generated, ids), nil
}
