package parquetio

import (
	"errors"
	"math"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/values"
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

// sharingBuffers copies all but the bytes. Arrow writes to the description of a
// void whenever it makes an array of it, so batches cannot share that.
func sharingBuffers(data arrow.ArrayData) arrow.ArrayData {
	var children []arrow.ArrayData
	for _, child := range data.Children() {
		children = append(children, sharingBuffers(child))
	}
	return array.NewData(data.DataType(), data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}

// build makes the array, of n entries, from the columns' latest batch.
func (f *field) build(n int) (arrow.ArrayData, error) {
	switch {
	case f.column == nil:
		if f.absent == nil || f.absent.Len() != n {
			f.absent = values.Repeat(f.typ, nil, n).Data()
		}
		return sharingBuffers(f.absent), nil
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

func (f *field) validity(n int) (validity, error) {
	c := f.column
	levels, found := c.def, c.slots
	if c.leaf.rep > 0 {
		own, rep := resize(c.ownLevels, c.slots), c.rep[:len(levels)]
		found = 0
		for i, def := range levels {
			own[found] = def
			if def >= f.slotDef && rep[i] <= f.rep {
				found++
			}
		}
		c.ownLevels, levels = own, own[:found]
	}
	if found != n {
		return validity{}, corrupt("its lists differ in length from those of the column beside it")
	}
	if f.def == f.slotDef || c.leaf.rep == 0 && c.values.count == n {
		return validity{n: n}, nil
	}
	bitmap, set := atLeast(levels, f.def)
	return validity{n: n, nulls: n - set, bitmap: bitmap}, nil
}

// atLeast marks the levels that reach a threshold, and counts them.
func atLeast(levels []uint8, threshold uint8) (bitmap []byte, set int) {
	const ones, tops, gatherTops = 0x0101010101010101, 0x8080808080808080, 0x0102040810204080
	bitmap = make([]byte, (len(levels)+7)/8)
	done := 0
	if threshold < 0x80 {
		for ; done+8 <= len(levels); done += 8 {
			eight := le.Uint64(levels[done:])
			reached := (((eight | tops) - ones*uint64(threshold)) | eight) & tops
			bitmap[done/8] = byte(reached >> 7 * gatherTops >> 56)
			set += bits.OnesCount64(reached)
		}
	}
	for ; done < len(levels); done++ {
		if levels[done] >= threshold {
			bitutil.SetBit(bitmap, done)
			set++
		}
	}
	return bitmap, set
}

func (f *field) buildList(valid validity) (arrow.ArrayData, error) {
	c, element := f.column, f.children[0]
	if c.slots > math.MaxInt32 {
		return nil, inColumn(f.path, errBatchTooLarge)
	}
	offsets := make([]int32, 0, valid.n+1)
	count := 0
	for i, def := range c.def {
		if def >= f.slotDef && c.rep[i] <= f.rep {
			offsets = append(offsets, int32(count))
		}
		if def >= element.slotDef && c.rep[i] <= f.rep+1 {
			count++
		}
	}
	elements, err := element.build(count)
	if err != nil {
		return nil, err
	}
	if f.typ.Kind == schema.Map && elements.Children()[0].NullN() > 0 {
		return nil, inColumn(f.path, errs.Mark(errs.ErrUndecodable, errors.New("the file holds a map with a null key")))
	}
	return valid.data(f.arrow, []arrow.ArrayData{elements}, arrow.GetBytes(append(offsets, int32(count)))), nil
}

// buildLeaf takes over the memory of v where it can.
func (f *field) buildLeaf(v *vector, valid validity) (_ arrow.ArrayData, err error) {
	if isBytesKind(f.typ.Kind) {
		return f.buildStrings(v, valid)
	}
	data := v.data
	switch {
	case f.typ.Kind == schema.Boolean:
		v.data = spread(data, 1, v.count, valid)
		bitmap, _ := atLeast(v.data, 1)
		return valid.data(f.arrow, nil, bitmap), nil
	case f.convert == nil:
		v.data = nil
	default:
		if data, err = f.convert(v, valid.n); err != nil {
			return nil, err
		}
	}
	return valid.data(f.arrow, nil, spread(data, f.arrow.(arrow.FixedWidthDataType).Bytes(), v.count, valid)), nil
}

func (f *field) buildStrings(v *vector, valid validity) (arrow.ArrayData, error) {
	if len(v.data) > math.MaxInt32 {
		return nil, errBatchTooLarge
	}
	offsets, _ := grow(v.offsets, valid.n+1-len(v.offsets))
	for i := 0; v.width > 0 && i <= v.count; i++ {
		offsets[i] = int32(i * v.width)
	}
	for at, source := valid.n, v.count; at > source; at-- {
		offsets[at] = offsets[source]
		source -= int(valid.bitmap[(at-1)>>3] >> ((at - 1) & 7) & 1)
	}
	data := valid.data(f.arrow, nil, arrow.GetBytes(offsets), v.data)
	v.data, v.offsets = nil, nil
	return data, nil
}

// spread moves count values to the valid entries, and zeroes the others.
func spread(data []byte, width, count int, valid validity) []byte {
	if count == 0 {
		return make([]byte, valid.n*width)
	}
	data, _ = grow(data, (valid.n-count)*width)
	switch width {
	case 1:
		spreadValues(data, count, valid.bitmap)
	case 2:
		spreadValues(view[uint16](data), count, valid.bitmap)
	case 4:
		spreadValues(view[uint32](data), count, valid.bitmap)
	case 8:
		spreadValues(view[uint64](data), count, valid.bitmap)
	default:
		spreadValues(view[decimal128.Num](data), count, valid.bitmap)
	}
	return data
}

func spreadValues[T any](s []T, count int, bitmap []byte) {
	// Nulls come unforeseeably, so a choice by index is quicker than a branch.
	var nullOrValue [2]T
	at := len(s) - 1
	for ; at >= count && count > 0; at-- {
		valid := int(bitmap[at>>3] >> (at & 7) & 1)
		nullOrValue[1] = s[count-1]
		s[at] = nullOrValue[valid]
		count -= valid
	}
	clear(s[count : at+1])
}
