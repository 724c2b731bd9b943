package source

import (
	"cmp"
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/values"
)

// Stream is a Source that can only be read whole, such as an input file.
type Stream struct {
	Label   string
	Columns schema.Schema
	// RowsGuess is about how many rows it has.
	RowsGuess float64
	// Open yields canonical columns that stay valid, unless they have a lease.
	Open func(ctx context.Context) iter.Seq2[engine.Rows, error]
}

// Name implements Source.
func (s *Stream) Name() string { return s.Label }

// Schema implements Source.
func (s *Stream) Schema() schema.Schema { return s.Columns }

// Estimate implements Source.
func (s *Stream) Estimate(context.Context, *expr.Expr, []string) (Estimate, error) {
	return Estimate{Rows: s.RowsGuess, AllRows: s.RowsGuess}, nil
}

// Read implements Source.
func (s *Stream) Read(ctx context.Context, request Request) iter.Seq2[engine.Rows, error] {
	return parallel.Generate(func(emit func(engine.Rows) bool) (err error) {
		var where *expr.Bound
		if request.Where != nil {
			if where, err = expr.BindPredicate(request.Where, expr.Relation{Schema: s.Columns}); err != nil {
				return err
			}
		}
		positions := make([]int, len(request.Columns))
		for i, field := range request.Columns {
			positions[i] = s.Columns.Index(field.Name)
		}
		for all, err := range s.Open(ctx) {
			// A filter that nothing passes would otherwise keep the reader from seeing the context end.
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			rows := engine.Rows{Len: all.Len, Lease: all.Lease, Columns: make([]arrow.Array, len(positions))}
			for i, position := range positions {
				rows.Columns[i] = cutDown(all.Columns[position], s.Columns[position].Type, request.Columns[i].Type)
			}
			if where != nil {
				selected, err := where.Select(all.Columns, all.Len)
				if err != nil {
					return err
				}
				rows.Columns, rows.Len = values.TakeAll(rows.Columns, selected), len(selected)
			}
			if rows.Len > 0 && !emit(rows) {
				break
			}
		}
		return nil
	})
}

// cutDown leaves out the fields of structs that a type does not have.
func cutDown(a arrow.Array, from, to schema.Type) arrow.Array {
	if from.Equal(to) {
		return a
	}
	data, members := a.Data(), make([]arrow.ArrayData, len(to.Fields))
	for i, field := range to.Fields {
		position := from.Fields.Index(field.Name)
		members[i] = cutDown(array.MakeFromData(data.Children()[position]), from.Fields[position].Type, field.Type).Data()
	}
	return array.MakeFromData(array.NewData(to.Arrow(), a.Len(), data.Buffers(), members, data.NullN(), data.Offset()))
}

// Longs returns a BIGINT column that has the memory of some numbers.
func Longs(numbers []int64) arrow.Array {
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(numbers))}
	return array.MakeFromData(array.NewData(arrow.PrimitiveTypes.Int64, len(numbers), buffers, nil, 0, 0))
}
