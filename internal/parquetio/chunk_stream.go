package parquetio

import (
	"context"
	"sync/atomic"
)

// A read takes in the next page's header too, and several pages if they are small.
const smallestWindow, headerRoom = 32 << 10, 1 << 10

// A chunk of up to smallChunk that is all wanted is read at once.
const smallChunk = 256 << 10

// block is bytes of a file that streams and pages share. The last to let go gives the memory back.
type block struct {
	memory *buffer
	users  atomic.Int32
}

func newBlock(size int) *block { return (&block{memory: newBuffer(size)}).share() }

func (b *block) share() *block {
	if b != nil {
		b.users.Add(1)
	}
	return b
}

func (b *block) release() {
	if b != nil && b.users.Add(-1) == 0 {
		b.memory.release()
	}
}

// chunkStream gives the bytes of a column chunk in order.
type chunkStream struct {
	// window starts at offset. It lies in held, or else in the file's tail.
	window      []byte
	offset, end int64
	held        *block
	source      Source
	// allWanted says that no page will be skipped.
	allWanted bool
	// A remote chunk comes from parts, which are dropped once they are passed.
	// What they leave out is read when it is wanted.
	fetcher *fetcher
	parts   []*part
}

func (f *File) stream(start, end int64) chunkStream {
	s := chunkStream{offset: start, end: end, source: f.source}
	if s.offset >= f.tailStart {
		s.window = f.tail[s.offset-f.tailStart : s.end-f.tailStart]
	}
	return s
}

func (s *chunkStream) left() int64 { return s.end - s.offset }

func (s *chunkStream) isInHand() bool { return int64(len(s.window)) == s.left() }

func (s *chunkStream) advance(n int64) {
	s.window, s.offset = s.window[min(n, int64(len(s.window))):], s.offset+n
}

func (s *chunkStream) hold(b *block, window []byte) {
	s.held.release()
	s.held, s.window = b, window
}

func (s *chunkStream) close() {
	s.hold(nil, nil)
	s.dropPartsBefore(s.end)
}

var errPageOverrun = corrupt("a page runs past the end of its column")

// peek returns at least the next n bytes, which stay valid until the next peek.
func (s *chunkStream) peek(ctx context.Context, n int) ([]byte, error) {
	if n <= len(s.window) {
		return s.window, nil
	}
	if int64(n) > s.left() {
		return nil, errPageOverrun
	}
	size, missing := n, s.offset+int64(len(s.window))
	switch p, err := s.partAt(ctx, missing); {
	case err != nil:
		return nil, err
	case p != nil && p.start <= s.offset && p.end >= s.offset+int64(n):
		s.hold(p.share(), p.memory.bytes[s.offset-p.start:min(p.end, s.end)-p.start])
		return s.window, nil
	case p != nil:
	case s.allWanted && s.left() <= smallChunk:
		size = smallChunk
	// With nothing in hand, a header is wanted, and its page may well be skipped.
	case len(s.window) == 0 && s.left() > smallestWindow:
		size += headerRoom
	default:
		size = max(size+headerRoom, smallestWindow)
	}
	next := newBlock(int(min(s.left(), int64(size))))
	kept := copy(next.memory.bytes, s.window)
	s.hold(next, next.memory.bytes)
	return s.window, s.fill(ctx, s.window[kept:], missing)
}

func (s *chunkStream) fill(ctx context.Context, out []byte, offset int64) error {
	for len(out) > 0 {
		p, err := s.partAt(ctx, offset)
		if err != nil {
			return err
		}
		if p == nil {
			return s.source.ReadAt(ctx, out, offset)
		}
		n := copy(out, p.memory.bytes[offset-p.start:])
		out, offset = out[n:], offset+int64(n)
	}
	return nil
}

// take passes over n bytes and returns them. They are valid until the block is released.
func (s *chunkStream) take(ctx context.Context, n int) ([]byte, *block, error) {
	window, err := s.peek(ctx, n)
	if err != nil {
		return nil, nil, err
	}
	held := s.held.share()
	s.advance(int64(n))
	// Thousands of columns may be open, and none should keep a page for the sake of a header.
	if held != nil && len(s.window) == 0 {
		s.hold(nil, nil)
	} else if held != nil && len(s.window) <= headerRoom && n > 4*headerRoom {
		small := newBlock(len(s.window))
		copy(small.memory.bytes, s.window)
		s.hold(small, small.memory.bytes)
	}
	return window[:n], held, nil
}

// setAside passes over n bytes, and returns a stream of them. It takes them along
// if they are in hand or on their way.
func (s *chunkStream) setAside(ctx context.Context, n int64) (aside *chunkStream, err error) {
	if n > s.left() {
		return nil, errPageOverrun
	}
	aside = &chunkStream{offset: s.offset, end: s.offset + n, source: s.source}
	if n <= int64(len(s.window)) || len(s.parts) > 0 && s.parts[0].start <= s.offset+int64(len(s.window)) {
		aside.window, aside.held, err = s.take(ctx, int(n))
		return aside, err
	}
	s.advance(n)
	return aside, nil
}
