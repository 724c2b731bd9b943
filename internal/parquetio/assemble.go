package parquetio

import (
	"errors"
	"math"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/simd"
)

// validity says which of an array's n entries are not null. Without nulls it
// has no bitmap.
type validity struct {
	n, nulls int
	bitmap   []byte
}

func (v validity) data(t arrow.DataType, children []arrow.ArrayData, contents ...[]byte) arrow.ArrayData {
	buffers := make([]*memory.Buffer, 1, 1+len(contents))
	if v.nulls > 0 {
		buffers[0] = memory.NewBufferBytes(v.bitmap)
	}
	for _, content := range contents {
		buffers = append(buffers, memory.NewBufferBytes(content[:len(content):len(content)]))
	}
	return array.NewData(t, v.n, buffers, children, v.nulls, 0)
}

// build makes the array, of n entries, from the columns' latest batch.
func (f *field) build(n int) (arrow.ArrayData, error) {
	switch {
	case f.column == nil:
		return f.absent.Data(n), nil
	case f.shredded != nil:
		return f.buildShredded(n)
	}
	valid, err := f.validity(n)
	if err != nil {
		return nil, inColumn(f.path, err)
	}
	switch f.typ.Kind {
	case schema.Array, schema.Map:
		return f.buildList(valid)
	case schema.Struct, schema.Variant:
		children := make([]arrow.ArrayData, len(f.children))
		for i, child := range f.children {
			if children[i], err = child.build(n); err != nil {
				return nil, err
			}
		}
		return valid.data(f.arrow, children), nil
	}
	data, err := f.buildLeaf(&f.column.values, valid)
	if err != nil {
		return nil, inColumn(f.path, err)
	}
	return data, nil
}

// markedSlots returns which slots of a list's column have levels of at least def and at most rep.
// It uses one of the scratch's bitmaps, and the last.
func (c *columnReader) markedSlots(bitmap int, def, rep uint8) []uint64 {
	marks := c.marked(bitmap, c.def, def, math.MaxUint8)
	if rep < c.leaf.rep {
		for i, word := range c.marked(len(c.marks)-1, c.rep, 0, rep) {
			marks[i] &= word
		}
	}
	return marks
}

func (f *field) validity(n int) (validity, error) {
	c := f.column
	var entries []uint64
	found := c.slots
	if c.leaf.rep > 0 {
		entries = c.markedSlots(0, f.slotDef, f.rep)
		found = simd.CountMarks(entries)
	}
	if found != n {
		return validity{}, corrupt("its lists differ in length from those of the column beside it")
	}
	if f.def == f.slotDef || c.values.count == c.slots {
		return validity{n: n}, nil
	}
	valid := c.markedSlots(1, f.def, f.rep)
	nulls := n - simd.CountMarks(valid)
	if nulls == 0 {
		return validity{n: n}, nil
	}
	if found < c.slots {
		simd.KeepMarks(valid, entries)
	}
	return validity{n: n, nulls: nulls, bitmap: append(c.values.lease.take((n+7)/8), arrow.GetBytes(valid)[:(n+7)/8]...)}, nil
}

func (f *field) buildList(valid validity) (arrow.ArrayData, error) {
	c, element := f.column, f.children[0]
	if c.slots > math.MaxInt32 {
		return nil, inColumn(f.path, errBatchTooLarge)
	}
	offsets := Lend[int32](c.values.lease, valid.n+1)[:valid.n+1]
	listOffsets(offsets, c.markedSlots(0, f.slotDef, f.rep), c.markedSlots(1, element.slotDef, f.rep+1))
	elements, err := element.build(int(offsets[valid.n]))
	if err != nil {
		return nil, err
	}
	if f.typ.Kind == schema.Map && elements.Children()[0].NullN() > 0 {
		return nil, inColumn(f.path, errs.Mark(errs.ErrUndecodable, errors.New("the file holds a map with a null key")))
	}
	return valid.data(f.arrow, []arrow.ArrayData{elements}, arrow.GetBytes(offsets)), nil
}

// listOffsets counts the elements before each slot that starts a list, and then all of them.
func listOffsets(offsets []int32, lists, elements []uint64) {
	list, before := 0, 0
	for i, starts := range lists {
		for word := elements[i]; starts != 0; starts &= starts - 1 {
			offsets[list] = int32(before + bits.OnesCount64(word&(starts-1)&^starts))
			list++
		}
		before += bits.OnesCount64(elements[i])
	}
	offsets[list] = int32(before)
}

// buildLeaf takes over the memory of v.
func (f *field) buildLeaf(v *vector, valid validity) (arrow.ArrayData, error) {
	if v.count != valid.n-valid.nulls {
		return nil, corrupt("its levels disagree with each other")
	}
	if isBytesKind(f.typ.Kind) {
		return f.buildStrings(v, valid)
	}
	data := v.spread(valid)
	if f.typ.Kind == schema.Boolean {
		marks := Lend[uint64](v.lease, (valid.n+63)/64)[:(valid.n+63)/64]
		simd.MarkBytes(marks, data, 1, math.MaxUint8)
		data = arrow.GetBytes(marks)[:(valid.n+7)/8]
	}
	return valid.data(f.arrow, nil, data), nil
}

func (f *field) buildStrings(v *vector, valid validity) (arrow.ArrayData, error) {
	if len(v.data) > math.MaxInt32 {
		return nil, errBatchTooLarge
	}
	v.extendOffsets(valid.n + 1 - max(len(v.offsets), 1))
	for i := 0; v.width > 0 && i <= v.count; i++ {
		v.offsets[i] = int32(i * v.width)
	}
	offsets := arrow.GetBytes(v.offsets)
	if valid.nulls > 0 {
		simd.SpreadEnds(view[uint32](offsets)[1:], v.count, valid.bitmap)
	}
	return valid.data(f.arrow, nil, offsets, v.data), nil
}

// spread moves the values to the valid entries, and zeroes the others.
func (v *vector) spread(valid validity) []byte {
	count := v.count
	switch v.extend(valid.nulls); {
	case valid.nulls == 0:
	case count == 0:
		clear(v.data)
	case v.width == 1:
		simd.Spread(v.data, count, valid.bitmap)
	case v.width == 2:
		simd.Spread(view[uint16](v.data), count, valid.bitmap)
	case v.width == 4:
		simd.Spread(view[uint32](v.data), count, valid.bitmap)
	case v.width == 8:
		simd.Spread(view[uint64](v.data), count, valid.bitmap)
	default:
		simd.Spread(pairs(v.data), count, valid.bitmap)
	}
	v.count = count
	return v.data
}
