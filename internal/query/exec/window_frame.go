package exec

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/internal/query/keys"
	"github.com/delta/delta/internal/query/plan"
)

// frame is the rows from start up to end. It is empty if end is not greater.
type frame struct{ start, end int64 }

// framer finds the frames of the rows that a windower keeps, in their order.
type framer struct{ start, end edge }

func (w *windower) newFramer(f plan.Frame) *framer {
	return &framer{edge{windower: w, Bound: f.Start, byRange: f.ByRange}, edge{windower: w, Bound: f.End, byRange: f.ByRange, isEnd: true}}
}

func (f *framer) of(b batch, places []place) ([]frame, error) {
	frames := make([]frame, len(places))
	if err := f.start.find(b, places, func(i int, row int64) { frames[i].start = row }); err != nil {
		return nil, err
	}
	return frames, f.end.find(b, places, func(i int, row int64) { frames[i].end = row })
}

// edge is one end of the frames.
type edge struct {
	*windower
	plan.Bound
	byRange, isEnd bool
	// row is where a range's edge has got to, as it never moves back. Keys are those of the page that starts at first.
	row, first int64
	keys       *array.Binary
}

func (e *edge) find(b batch, places []place, set func(i int, row int64)) error {
	if e.Value != nil {
		return e.findByValue(b, places, set)
	}
	for i, p := range places {
		start, end := p.row+e.Rows, p.row+e.Rows+1
		if e.Unbounded {
			start, end = p.partitionStart, p.partitionEnd
		} else if e.byRange {
			start, end = p.peersStart, p.peersEnd
		}
		if e.isEnd {
			start = end
		}
		set(i, min(max(start, p.partitionStart), p.partitionEnd))
	}
	return nil
}

func (e *edge) findByValue(b batch, places []place, set func(i int, row int64)) error {
	bounds, err := keys.Ordered(e.orderKey.orders, pick(b.columns, positionsOf([]plan.Column{e.Value}, e.input)), b.rows)
	if err != nil {
		return err
	}
	for i, p := range places {
		for e.row = max(e.row, p.partitionStart); e.row < p.partitionEnd; e.row++ {
			key, err := e.key()
			if err != nil {
				return err
			}
			if order := bytes.Compare(key, bounds.Value(i)); order > 0 || order == 0 && !e.isEnd {
				break
			}
		}
		set(i, e.row)
	}
	return nil
}

// key returns that of the row that the edge has got to.
func (e *edge) key() ([]byte, error) {
	if e.keys == nil || e.row >= e.first+int64(e.keys.Len()) {
		page, first := e.rows.pageOf(e.row)
		column, err := e.rows.column(page, e.orderKey.positions[0])
		if err != nil {
			return nil, err
		}
		if e.keys, err = keys.Ordered(e.orderKey.orders, []arrow.Array{column}, column.Len()); err != nil {
			return nil, err
		}
		e.first = first
	}
	return e.keys.Value(int(e.row - e.first)), nil
}
