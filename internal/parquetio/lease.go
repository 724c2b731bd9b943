package parquetio

import (
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
)

// Lease lends memory to the arrays of a batch, so that a later batch can have it
// while it is still in the processor's cache. The zero value is ready, and a nil
// one lends nothing. It is for one goroutine at a time.
type Lease struct{ buffers []*buffer }

// take returns an empty slice with room for size bytes.
func (l *Lease) take(size int) []byte {
	if l == nil {
		return make([]byte, 0, size)
	}
	b := newBuffer(size)
	l.buffers = append(l.buffers, b)
	return b.bytes[:0]
}

// Lend returns an empty slice with room for so many values, which may hold anything.
func Lend[T arrow.FixedWidthType](l *Lease, count int) []T {
	if l == nil {
		return make([]T, 0, count)
	}
	size := count * int(reflect.TypeFor[T]().Size())
	return arrow.GetData[T](l.take(size)[:size:size])[:0]
}

// Adopt takes over another lease's memory.
func (l *Lease) Adopt(other *Lease) {
	if l != nil && other != nil {
		l.buffers, other.buffers = append(l.buffers, other.buffers...), nil
	}
}

// End gives the memory back. The arrays that were read under the lease, and any
// that share their memory, must not be used again. Calling it is optional.
func (l *Lease) End() {
	if l == nil {
		return
	}
	for _, b := range l.buffers {
		b.release()
	}
	l.buffers = nil
}
