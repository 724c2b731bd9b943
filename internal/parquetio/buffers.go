package parquetio

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/base/hugepage"
	"github.com/delta/delta/internal/base/poison"
)

// Values are viewed in place, so like Arrow's Go library this package takes
// the machine to be little-endian.
var le = binary.LittleEndian

// buffer is pooled memory with arbitrary contents.
type buffer struct {
	guard poison.Guard
	bytes []byte
}

const (
	smallestBuffer = 1 << 9
	largestPooled  = 1 << 24
)

// There are four sizes to each power of two, so at most a fifth is wasted.
var bufferPools [4 * 25]sync.Pool

func sizeClass(size int) (class, capacity int) {
	last := max(size, smallestBuffer) - 1
	shift := bits.Len(uint(last)) - 3
	return 4*shift + last>>shift&3, (last>>shift + 1) << shift
}

func newBuffer(size int) *buffer {
	if size > largestPooled {
		return allocateBuffer(size, size)
	}
	class, capacity := sizeClass(size)
	if b, ok := bufferPools[class].Get().(*buffer); ok {
		b.guard.Acquire()
		b.bytes = b.bytes[:size]
		return b
	}
	return allocateBuffer(size, capacity)
}

func allocateBuffer(size, capacity int) *buffer {
	b := &buffer{bytes: make([]byte, size, capacity)}
	hugepage.Advise(b.bytes)
	poison.Fill(b.bytes) // nothing may count on zeros
	return b
}

func (b *buffer) release() {
	if b == nil {
		return
	}
	b.guard.Release()
	poison.Fill(b.bytes)
	if cap(b.bytes) > largestPooled {
		return
	}
	if class, capacity := sizeClass(cap(b.bytes)); capacity == cap(b.bytes) {
		bufferPools[class].Put(b)
	}
}

// grow lengthens s by n elements of arbitrary value, and returns those too.
func grow[T any](s []T, n int) (all, added []T) {
	if cap(s)-len(s) < n {
		s = slices.Grow(s, max(n, len(s)/2))
	}
	return s[:len(s)+n], s[len(s) : len(s)+n]
}

// resize returns n elements of arbitrary value, in the memory of s if they fit.
func resize[T any](s []T, n int) []T {
	s, _ = grow(s[:0], n)
	return s
}

func fill[T any](s []T, v T) {
	const seed = 32
	for i := range s[:min(len(s), seed)] {
		s[i] = v
	}
	for done := seed; done < len(s); done *= 2 {
		copy(s[done:], s[:done])
	}
}

func view[T arrow.FixedWidthType](b []byte) []T {
	if len(b) == 0 {
		return nil
	}
	return arrow.GetData[T](b[:len(b):len(b)])
}
