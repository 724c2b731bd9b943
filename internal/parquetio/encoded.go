package parquetio

import (
	"context"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/simd"
	"github.com/delta/delta/internal/values"
)

// Encoded is some rows of a column, maybe still as the indexes that the file has for
// them. A test of the values then need only be made once on each distinct one.
type Encoded struct {
	// Values has the rows themselves, unless Indexes is set. Then it is the dictionary, the
	// same array for each batch of a chunk, with a null as its first entry.
	Values  arrow.Array
	Indexes []int32
}

// Take returns the rows at some positions, or all if that is nil.
func (e Encoded) Take(positions []int32, lease *Lease) (arrow.Array, error) {
	if e.Indexes == nil {
		if positions == nil {
			return e.Values, nil
		}
		return values.Take(e.Values, positions), nil
	}
	indexes := e.Indexes
	if positions != nil {
		var scratch Lease
		defer scratch.End()
		indexes = Lend[int32](&scratch, len(positions))[:len(positions)]
		if err := gather(indexes, e.Indexes, positions); err != nil {
			return nil, err
		}
	}
	t, isFixed := e.Values.DataType().(arrow.FixedWidthDataType)
	if !isFixed {
		return values.Take(e.Values, indexes), nil
	}
	data := lease.take(len(indexes) * t.Bytes())[:len(indexes)*t.Bytes()]
	err := gatherFixed(data, e.Values.Data().Buffers()[1].Bytes(), t.Bytes(), indexes)
	return array.MakeFromData(whereNotZero(indexes, lease).data(t, nil, data)), err
}

func whereNotZero(indexes []int32, lease *Lease) validity {
	marks := Lend[uint64](lease, (len(indexes)+63)/64)[:(len(indexes)+63)/64]
	simd.MarkIntegerRange(marks, indexes, 1, math.MaxInt32)
	return validity{n: len(indexes), nulls: len(indexes) - simd.CountMarks(marks), bitmap: arrow.GetBytes(marks)[:(len(indexes)+7)/8]}
}

// ReadEncoded is ReadRows for a Reader of one column.
func (r *Reader) ReadEncoded(ctx context.Context, set RowSet, lease *Lease) (e Encoded, _ error) {
	if f := r.fields[0]; f.column == nil || !f.typ.Kind.IsScalar() || f.typ.Kind == schema.Boolean {
		arrays, err := r.ReadRows(ctx, set, lease)
		if err != nil {
			return e, err
		}
		return Encoded{Values: arrays[0]}, nil
	}
	if err := r.moveOver(ctx, set); err != nil {
		return e, err
	}
	if e, r.err = r.readEncoded(ctx, set, lease); r.err == nil {
		r.observe([]arrow.Array{e.Values}, e.Values.Len())
	}
	return e, r.err
}

func (r *Reader) readEncoded(ctx context.Context, set RowSet, lease *Lease) (e Encoded, err error) {
	defer recoverCorrupt(&err)
	f, c := r.fields[0], r.columns[0]
	c.keepsIndexes = true
	err = c.read(ctx, set, lease)
	indexed := c.keepsIndexes && len(c.keptIndexes) > 0
	if c.keepsIndexes = false; err != nil {
		return e, r.failed(c, err)
	}
	defer c.endBatch()
	if !indexed {
		data, err := f.build(set.Len())
		if err != nil {
			return e, err
		}
		return Encoded{Values: array.MakeFromData(data)}, nil
	}
	if c.dictionary.array == nil {
		if c.dictionary.array, err = f.dictionaryArray(); err != nil {
			return e, r.failed(c, err)
		}
	}
	// The null comes first, as spreading gives a gap the index 0.
	indexes := Lend[uint32](lease, set.Len())[:set.Len()]
	if !shiftIndexes(indexes, c.keptIndexes, c.dictionary.count) {
		return e, r.failed(c, errBadIndex)
	}
	if len(c.keptIndexes) < len(indexes) {
		simd.Spread(indexes, len(c.keptIndexes), arrow.GetBytes(c.marked(0, c.def, c.leaf.def, c.leaf.def)))
	}
	return Encoded{Values: c.dictionary.array, Indexes: view[int32](arrow.GetBytes(indexes))}, nil
}

// shiftIndexes adds one to each index, and reports whether all were below count.
func shiftIndexes(out, indexes []uint32, count int) bool {
	out = out[:len(indexes)]
	for i, index := range indexes {
		if uint(index) >= uint(count) {
			return false
		}
		out[i] = index + 1
	}
	return true
}

func (f *field) dictionaryArray() (arrow.Array, error) {
	c := f.column
	entries, all := vector{width: c.values.width, expected: c.dictionary.count + 1}, make([]uint32, c.dictionary.count)
	for i := range all {
		all[i] = uint32(i)
	}
	if err := c.appendEntries(&entries, all); err != nil {
		return nil, err
	}
	valid := validity{n: len(all) + 1, nulls: 1, bitmap: slices.Repeat([]byte{0xff}, len(all)/8+1)}
	valid.bitmap[0] &^= 1
	data, err := f.buildLeaf(&entries, valid)
	if err != nil {
		return nil, err
	}
	return array.MakeFromData(data), nil
}
