package exec

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/values"
)

func (r *run) explode(ctx context.Context, n *plan.Explode, d demand, emit sink) error {
	input := n.Input.Output()
	passed, value := positionsOf(n.Passed, input), positionsOf([]plan.Column{n.Value}, input)[0]
	d.sieves = sievesOn(d.sieves, n.Passed)
	return r.produce(ctx, n.Input, d, func(worker int, b batch) error {
		e := explosion{Explode: n, parents: b.pick(passed), lists: b.columns[value].(array.ListLike)}
		most, offsets := rowsFor(batchBytes, e.parents.bytes()/int64(b.rows)), values.Offsets(e.lists)
		for row := range b.rows {
			from, to := offsets[row], offsets[row+1]
			if e.lists.IsNull(row) || from == to {
				if from, to = -1, 0; !n.Outer {
					continue
				}
			}
			for element := from; element < to; element++ {
				if e.rows, e.elements = append(e.rows, int32(row)), append(e.elements, element); len(e.rows) < most {
					continue
				}
				if err := emit(worker, e.flush()); err != nil {
					return err
				}
			}
		}
		return emit(worker, e.flush())
	})
}

// explosion is the part of a batch's elements that has not been put out. Element -1 stands for none.
type explosion struct {
	*plan.Explode
	parents        batch
	lists          array.ListLike
	rows, elements []int32
}

func (e *explosion) flush() batch {
	b, elements := e.parents.take(e.rows), e.lists.ListValues()
	if e.Position != nil {
		offsets, positions := values.Offsets(e.lists), make([]int64, b.rows)
		for i, element := range e.elements {
			if positions[i] = -1; element >= 0 {
				positions[i] = int64(element - offsets[e.rows[i]])
			}
		}
		b.columns = append(b.columns, integersOrNull(positions))
	}
	parts := []arrow.Array{elements}
	if e.Inline || e.Value.Type.Kind == schema.Map {
		parts = parts[:0]
		for i := range e.Parts {
			parts = append(parts, elements.(*array.Struct).Field(i))
		}
		for i, element := range e.elements {
			if element >= 0 && elements.IsNull(int(element)) {
				e.elements[i] = -1
			}
		}
	}
	b.columns = append(b.columns, values.TakeAll(parts, e.elements)...)
	e.rows, e.elements = e.rows[:0], e.elements[:0]
	return b
}
