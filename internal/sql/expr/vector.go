package expr

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// bitmap has a bit for each row. Bits past the last row are clear.
type bitmap []byte

func noRows(rows int) bitmap { return make(bitmap, (rows+7)/8) }

func allRows(rows int) bitmap {
	m := bitmap(bytes.Repeat([]byte{0xFF}, (rows+7)/8))
	if rows%8 != 0 {
		m[len(m)-1] = 1<<(rows%8) - 1
	}
	return m
}

func (m bitmap) has(i int) bool { return m[i>>3]&(1<<(i&7)) != 0 }

// put sets bit i if on is true, without a branch.
func (m bitmap) put(i int, on bool) {
	var bit byte
	if on {
		bit = 1
	}
	m[i>>3] |= bit << (i & 7)
}

func (m bitmap) isEmpty() bool { return !slices.ContainsFunc(m, func(b byte) bool { return b != 0 }) }

func (m bitmap) and(other bitmap) bitmap {
	out := make(bitmap, len(m))
	for i := range out {
		out[i] = m[i] & other[i]
	}
	return out
}

func (m bitmap) or(other bitmap) bitmap {
	out := make(bitmap, len(m))
	for i := range out {
		out[i] = m[i] | other[i]
	}
	return out
}

func (m bitmap) without(other bitmap) bitmap {
	out := make(bitmap, len(m))
	for i := range out {
		out[i] = m[i] &^ other[i]
	}
	return out
}

// truth is a boolean column: the rows that are true, and those that are false.
type truth struct{ yes, no bitmap }

func truthOf(holds, valid bitmap) truth { return truth{valid.and(holds), valid.without(holds)} }

func (t truth) negated() truth { return truth{t.no, t.yes} }

// batch is the input of an evaluation. Kernels may compute every row, but only
// an active row can fail, and results for the others mean nothing.
type batch struct {
	columns []arrow.Array
	rows    int
	active  bitmap
	// failure is the first error. Evaluation runs on after it, to no effect.
	failure *error
}

func newBatch(columns []arrow.Array, rows int) batch {
	return batch{columns, rows, allRows(rows), new(error)}
}

func (b batch) only(active bitmap) batch {
	b.active = active
	return b
}

func (b batch) wants(row int) bool { return b.active.has(row) && *b.failure == nil }

func (b batch) fail(err error) {
	if *b.failure == nil {
		*b.failure = err
	}
}

// vector is a column or a constant. Row i is at i&mask, so that one loop
// serves both.
type vector struct {
	arrow.Array
	mask int
}

func columnVector(a arrow.Array) vector { return vector{a, -1} }

func (v vector) isConstant() bool { return v.mask == 0 }

func (v vector) at(row int) any { return values.At(v.Array, row&v.mask) }

// expand returns an array with an element for each row.
func (v vector) expand(t schema.Type, rows int) arrow.Array {
	if v.isConstant() {
		return values.Repeat(t, v.at(0), rows)
	}
	return v.Array
}

// valid returns the rows that are not null.
func (v vector) valid(rows int) bitmap {
	if !values.MayHaveNulls(v.Array) && v.DataType().ID() != arrow.NULL {
		return allRows(rows)
	}
	m := noRows(rows)
	if !v.isConstant() && v.DataType().ID() != arrow.NULL && rows > 0 {
		bitutil.CopyBitmap(v.NullBitmapBytes(), v.Data().Offset(), rows, m, 0)
	}
	return m
}

func (v vector) truth(rows int) truth {
	holds := noRows(rows)
	switch {
	case v.isConstant() && v.at(0) == true:
		holds = allRows(rows)
	case !v.isConstant() && rows > 0:
		bitutil.CopyBitmap(v.Data().Buffers()[1].Bytes(), v.Data().Offset(), rows, holds, 0)
	}
	return truthOf(holds, v.valid(rows))
}

// texts views a string or binary array as strings, without copying.
func texts(a arrow.Array) *array.String {
	if s, ok := a.(*array.String); ok {
		return s
	}
	return relabel(a, stringType).(*array.String)
}

// relabel gives a flat array another type of the same layout.
func relabel(a arrow.Array, t schema.Type) arrow.Array {
	data := a.Data()
	return array.MakeFromData(array.NewData(t.Arrow(), data.Len(), data.Buffers(), nil, data.NullN(), data.Offset()))
}

func assemble(t schema.Type, rows int, valid bitmap, children []arrow.ArrayData, buffers ...[]byte) arrow.Array {
	return assembleArrow(t.Arrow(), rows, valid, children, buffers...)
}

func assembleArrow(t arrow.DataType, rows int, valid bitmap, children []arrow.ArrayData, buffers ...[]byte) arrow.Array {
	all := []*memory.Buffer{nil}
	nulls := rows - bitutil.CountSetBits(valid, 0, rows)
	if nulls > 0 {
		all[0] = memory.NewBufferBytes(valid)
	}
	for _, buffer := range buffers {
		all = append(all, memory.NewBufferBytes(buffer))
	}
	return array.MakeFromData(array.NewData(t, rows, all, children, nulls, 0))
}

func fixedArray[T arrow.FixedWidthType](t schema.Type, data []T, valid bitmap) arrow.Array {
	return assemble(t, len(data), valid, nil, arrow.GetBytes(data))
}

// rowByRow builds an array from boxed values. It is the path of every
// operation that has no typed loop.
func rowByRow(b batch, t schema.Type, compute func(row int) (any, error)) arrow.Array {
	builder := array.NewBuilder(memory.DefaultAllocator, t.Arrow())
	builder.Reserve(b.rows)
	for i := range b.rows {
		var v any
		if b.wants(i) {
			var err error
			if v, err = compute(i); err != nil {
				b.fail(err)
				v = nil
			}
		}
		values.Append(builder, v)
	}
	return builder.NewArray()
}
