package catalog

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/query/source"
	"github.com/delta/delta/internal/sql/expr"
)

// AddressColumn is the name of the column that Addressed adds.
const AddressColumn = "address of the row"

// Addressed returns the table's rows with their addresses, for a query that finds the rows to change.
func (t *Table) Addressed(addresses *engine.Addresses) source.Source {
	t.IsRead = true
	return &addressedRows{latestRows{source.Table{Label: t.label, Snapshot: t.Snapshot}, t}, addresses}
}

type addressedRows struct {
	latestRows
	addresses *engine.Addresses
}

// Schema implements source.Source.
func (r *addressedRows) Schema() schema.Schema {
	return append(slices.Clip(r.Snapshot.Schema), schema.Field{Name: AddressColumn, Type: schema.Type{Kind: schema.Long}})
}

// Estimate implements source.Source.
func (r *addressedRows) Estimate(ctx context.Context, where *expr.Expr, columns []string) (source.Estimate, error) {
	return r.Table.Estimate(ctx, where, slices.DeleteFunc(slices.Clone(columns), func(name string) bool { return name == AddressColumn }))
}

// Read implements source.Source.
func (r *addressedRows) Read(ctx context.Context, request source.Request) iter.Seq2[engine.Rows, error] {
	files := r.Snapshot.Files(ctx, r.note(request).Query(nil))
	return parallel.Generate(func(emit func(engine.Rows) bool) error {
		where, err := prune.New(r.Snapshot.Table, request.Where)
		if err != nil {
			return err
		}
		options := scan.Options{Columns: request.Columns, Where: where.Residual, Positions: true, Leased: true, AheadBytes: request.AheadBytes}
		place := request.Columns.Index(AddressColumn)
		if place >= 0 {
			options.Columns = slices.Delete(slices.Clone(request.Columns), place, place+1)
		}
		reading, err := scan.New(r.Snapshot, options)
		if err != nil {
			return err
		}
		for batch, err := range reading.Read(ctx, scan.Files(files)) {
			if err == nil && place >= 0 {
				batch.Columns = slices.Insert(slices.Clip(batch.Columns), place, r.addressesOf(batch))
			}
			if err != nil || !emit(engine.Rows{Columns: batch.Columns, Len: batch.Rows, Lease: batch.Lease}) {
				return err
			}
		}
		return nil
	})
}

func (r *addressedRows) addressesOf(batch scan.Batch) arrow.Array {
	first, all := r.addresses.First(batch.File.Path), make([]int64, batch.Rows)
	for i, position := range batch.Positions {
		all[i] = first + position
	}
	return source.Longs(all)
}

// NumberColumn is the name of the column that Numbered adds.
const NumberColumn = "number of the row"

// Numbered adds their positions to rows that always come in the same order.
func Numbered(rows *source.Stream) *source.Stream {
	numbered := *rows
	numbered.Columns = append(slices.Clip(rows.Columns), schema.Field{Name: NumberColumn, Type: schema.Type{Kind: schema.Long}})
	numbered.Open = func(ctx context.Context) iter.Seq2[engine.Rows, error] {
		return parallel.Generate(func(emit func(engine.Rows) bool) error {
			var next int64
			for batch, err := range rows.Open(ctx) {
				numbers := make([]int64, batch.Len)
				for i := range numbers {
					numbers[i], next = next, next+1
				}
				if batch.Columns = append(slices.Clip(batch.Columns), source.Longs(numbers)); err != nil || !emit(batch) {
					return err
				}
			}
			return nil
		})
	}
	return &numbered
}
