package parquetio

import "unsafe"

// pile is a growing slice in pooled memory. The zero value is empty.
type pile[T uint8 | uint32 | uint64] struct {
	items []T
	held  *buffer
}

// reserve makes room for n more items.
func (p *pile[T]) reserve(n int) {
	if cap(p.items)-len(p.items) >= n {
		return
	}
	larger := newBuffer(max(len(p.items)+n, len(p.items)/2*3) * int(unsafe.Sizeof(T(0))))
	items := append(view[T](larger.bytes[:cap(larger.bytes)])[:0], p.items...)
	p.held.release()
	p.items, p.held = items, larger
}

// extend adds n items of arbitrary value, and returns them.
func (p *pile[T]) extend(n int) []T {
	p.reserve(n)
	p.items = p.items[:len(p.items)+n]
	return p.items[len(p.items)-n:]
}

func (p *pile[T]) memory() int { return cap(p.items) * int(unsafe.Sizeof(T(0))) }

func (p *pile[T]) release() {
	p.held.release()
	*p = pile[T]{}
}
