package values

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Overlay returns base with some rising rows replaced by those of another array of its type.
func Overlay(base arrow.Array, rows []int32, replacement arrow.Array) arrow.Array {
	if len(rows) == base.Len() {
		return replacement
	}
	var buffers []*memory.Buffer
	switch base.DataType().ID() {
	case arrow.INT32, arrow.FLOAT32, arrow.DATE32, arrow.INTERVAL_MONTHS:
		buffers = overlayFixed[int32](base, rows, replacement)
	case arrow.INT64, arrow.FLOAT64, arrow.TIMESTAMP, arrow.DURATION:
		buffers = overlayFixed[int64](base, rows, replacement)
	case arrow.DECIMAL128:
		buffers = overlayFixed[decimal128.Num](base, rows, replacement)
	case arrow.STRING, arrow.BINARY:
		buffers = overlayBytes(base, rows, replacement)
	default:
		sources, picked := make([]int32, base.Len()), make([]int32, base.Len())
		for row := range picked {
			picked[row] = int32(row)
		}
		for i, row := range rows {
			sources[row], picked[row] = 1, int32(i)
		}
		return array.MakeFromData(newPicks(sources, picked).from([]arrow.Array{base, replacement}))
	}
	validity, nulls := overlayValidity(base, rows, replacement)
	return array.MakeFromData(array.NewData(base.DataType(), base.Len(), slices.Insert(buffers, 0, validity), nil, nulls, 0))
}

func overlayValidity(base arrow.Array, rows []int32, replacement arrow.Array) (_ *memory.Buffer, nulls int) {
	if !MayHaveNulls(base) && !MayHaveNulls(replacement) {
		return nil, 0
	}
	out := make([]byte, (base.Len()+7)/8)
	if MayHaveNulls(base) {
		bitutil.CopyBitmap(base.NullBitmapBytes(), base.Data().Offset(), base.Len(), out, 0)
	} else {
		bitutil.SetBitsTo(out, 0, int64(base.Len()), true)
	}
	valid := validityOf(replacement)
	for i, row := range rows {
		out[row>>3] = out[row>>3]&^(1<<(row&7)) | valid.bit(i)<<(row&7)
	}
	return memory.NewBufferBytes(out), base.Len() - bitutil.CountSetBits(out, 0, base.Len())
}

func overlayFixed[T arrow.FixedWidthType](base arrow.Array, rows []int32, replacement arrow.Array) []*memory.Buffer {
	out := slices.Clone(Fixed[T](base))
	for i, v := range Fixed[T](replacement) {
		out[rows[i]] = v
	}
	return []*memory.Buffer{bufferOf(out)}
}

func overlayBytes(base arrow.Array, rows []int32, replacement arrow.Array) []*memory.Buffer {
	old, oldContent, given, givenContent := Offsets(base), Content(base), Offsets(replacement), Content(replacement)
	size := int64(old[base.Len()]-old[0]) + int64(given[len(rows)]-given[0])
	for _, row := range rows {
		size -= int64(old[row+1] - old[row])
	}
	if size > math.MaxInt32 {
		panic(errTooLarge)
	}
	offsets, content := make([]int32, len(old)), make([]byte, size+ShortCopy)
	var next, used int32
	keepUntil := func(row int32) {
		shiftOffsets(offsets[next:], old[next:row+1], used-old[next])
		CopyShort(content[used:], oldContent[old[next]:], int(old[row]-old[next]))
		next, used = row+1, offsets[row]
	}
	for i, row := range rows {
		keepUntil(row)
		CopyShort(content[used:], givenContent[given[i]:], int(given[i+1]-given[i]))
		used += given[i+1] - given[i]
	}
	keepUntil(int32(base.Len()))
	return []*memory.Buffer{bufferOf(offsets), memory.NewBufferBytes(content[:size])}
}
