package expr

import (
	"math"
	"slices"

	"github.com/delta/delta/internal/base/simd"
)

// bitmap is a set of rows, with a bit for each. Bits past the last row are clear. To
// the methods of a batch, nil is all its rows. They do not change their arguments.
type bitmap []uint64

func wordsFor(rows int) int { return (rows + 63) / 64 }

// bit compiles to no branch.
func bit(on bool) uint64 {
	if on {
		return 1
	}
	return 0
}

func (m bitmap) has(i int) bool { return m[i>>6]>>(i&63)&1 != 0 }

// put sets bit i if on is true.
func (m bitmap) put(i int, on bool) { m[i>>6] |= bit(on) << (i & 63) }

func (m bitmap) remove(i int) { m[i>>6] &^= 1 << (i & 63) }

func (m bitmap) count() int { return simd.CountMarks(m) }

// newBitmap returns words that the caller must all write.
func (b batch) newBitmap() bitmap { return borrow[uint64](b, wordsFor(b.rows)) }

func (b batch) trimmed(m bitmap) bitmap {
	if b.rows%64 != 0 {
		m[len(m)-1] &= 1<<(b.rows%64) - 1
	}
	return m
}

func (b batch) none() bitmap {
	m := b.newBitmap()
	clear(m)
	return m
}

// copyOf returns a bitmap that is not nil, and may be changed.
func (b batch) copyOf(m bitmap) bitmap {
	out := b.newBitmap()
	if m != nil {
		copy(out, m)
		return out
	}
	for i := range out {
		out[i] = math.MaxUint64
	}
	return b.trimmed(out)
}

func (b batch) isEmpty(m bitmap) bool {
	if m == nil {
		return b.rows == 0
	}
	return !slices.ContainsFunc(m, func(word uint64) bool { return word != 0 })
}

func (b batch) count(m bitmap) int {
	if m == nil {
		return b.rows
	}
	return m.count()
}

func (b batch) and(x, y bitmap) bitmap {
	switch {
	case x == nil:
		return y
	case y == nil:
		return x
	}
	out := b.newBitmap()
	for i := range out {
		out[i] = x[i] & y[i]
	}
	return out
}

func (b batch) or(x, y bitmap) bitmap {
	if x == nil || y == nil {
		return nil
	}
	out := b.newBitmap()
	for i := range out {
		out[i] = x[i] | y[i]
	}
	return out
}

func (b batch) not(m bitmap) bitmap {
	if m == nil {
		return b.none()
	}
	out := b.newBitmap()
	for i, word := range m {
		out[i] = ^word
	}
	return b.trimmed(out)
}

func (b batch) without(x, y bitmap) bitmap { return b.and(x, b.not(y)) }

// rowsOf returns a selection vector, which must not be changed.
func (b batch) rowsOf(m bitmap) []int32 {
	if count := b.count(m); count < b.rows {
		return simd.MarkedPositions(borrow[int32](b, count), m)
	}
	for len(b.counting) < b.rows {
		b.counting = append(b.counting, int32(len(b.counting)))
	}
	return b.counting[:b.rows]
}

// where returns those of some rows that pass a test.
func (b batch) where(rows bitmap, holds func(row int) bool) bitmap {
	out := b.none()
	for _, row := range b.rowsOf(rows) {
		out.put(int(row), holds(int(row)))
	}
	return out
}

// pack lets a loop store a byte for each row, which is quicker than a bit.
func (b batch) pack(flags []bool) bitmap { return markIntegers(b, view[int8](flags), 1, 1) }

// bitsAt copies an Arrow bitmap from an offset on.
func (b batch) bitsAt(source []byte, offset int) bitmap {
	out, shift := b.none(), offset%8
	source = source[offset/8 : (offset+b.rows+7)/8]
	copy(view[byte](out), source)
	for i := 0; shift != 0 && i < len(out); i++ {
		if out[i] >>= shift; 8*i+8 < len(source) {
			out[i] |= uint64(source[8*i+8]) << (64 - shift)
		}
	}
	return b.trimmed(out)
}
