package parquetio

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/delta/delta/internal/base/errs"
)

const (
	// A column holds two parts at most, so all parts of a Reader together take
	// about twice partBudget, unless it has very many columns.
	partBudget                 = 32 << 20
	smallestPart, largestPart  = 512 << 10, 8 << 20
	maxGap                     = 32 << 10
	concurrentReads            = 16
	smallestWindow, headerRoom = 32 << 10, 1 << 10
)

// chunkStream gives the bytes of a column chunk in order.
type chunkStream struct {
	// window starts at offset.
	window      []byte
	offset, end int64
	held        *buffer
	source      Source
	// A remote chunk comes from parts, which are dropped once they are passed.
	fetcher *fetcher
	parts   []*part
}

func (f *File) stream(c *chunk) chunkStream {
	s := chunkStream{offset: c.start(), end: c.start() + c.size, source: f.source}
	if s.offset >= f.tailStart {
		s.window = f.tail[s.offset-f.tailStart : s.end-f.tailStart]
	}
	return s
}

func (s *chunkStream) left() int64 { return s.end - s.offset }

// peek returns at least the next n bytes, which stay valid until the next peek.
func (s *chunkStream) peek(ctx context.Context, n int) ([]byte, error) {
	if n <= len(s.window) {
		return s.window, nil
	}
	if int64(n) > s.left() {
		return nil, errPageOverrun
	}
	size := n + headerRoom
	// With nothing in hand, a header is wanted, and its page may well be skipped.
	if len(s.window) > 0 {
		size = max(size, smallestWindow)
	}
	next := newBuffer(int(min(s.left(), int64(size))))
	kept := copy(next.bytes, s.window)
	s.held.release()
	s.held, s.window = next, next.bytes
	if s.fetcher != nil {
		return s.window, s.readParts(ctx, next.bytes[kept:], s.offset+int64(kept))
	}
	return s.window, s.source.ReadAt(ctx, next.bytes[kept:], s.offset+int64(kept))
}

var errPageOverrun = corrupt("a page runs past the end of its column")

// setAside passes over n bytes, and returns a stream of them. It reads them now
// only if going back would cost a request.
func (s *chunkStream) setAside(ctx context.Context, n int) (*chunkStream, error) {
	if int64(n) > s.left() {
		return nil, errPageOverrun
	}
	aside := &chunkStream{offset: s.offset, end: s.offset + int64(n), source: s.source}
	if s.source.Remote || n <= len(s.window) {
		window, err := s.peek(ctx, n)
		if err != nil {
			return nil, err
		}
		aside.window = slices.Clone(window[:n])
	}
	s.advance(n)
	return aside, nil
}

func (s *chunkStream) advance(n int) {
	s.window, s.offset = s.window[min(n, len(s.window)):], s.offset+int64(n)
}

func (s *chunkStream) readParts(ctx context.Context, p []byte, offset int64) error {
	for len(p) > 0 {
		current := s.parts[0]
		if offset >= current.end {
			s.parts[0], s.parts = nil, s.parts[1:]
			continue
		}
		s.prefetch()
		select {
		case <-current.done:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if current.err != nil {
			return current.err
		}
		n := copy(p, current.data[offset-current.start:])
		p, offset = p[n:], offset+int64(n)
	}
	return nil
}

func (s *chunkStream) prefetch() {
	for _, p := range s.parts[:min(2, len(s.parts))] {
		s.fetcher.start(p)
	}
}

// part is one ranged read, which may serve several small chunks.
type part struct {
	start, end int64
	done       chan struct{} // nil until the read starts
	data       []byte
	err        error
}

// fetcher reads parts in the background until it is stopped.
type fetcher struct {
	ctx     context.Context
	cancel  context.CancelFunc
	source  Source
	turns   chan struct{}
	running sync.WaitGroup
}

// startFetching divides the streams into parts, and asks for the first ones.
func startFetching(ctx context.Context, source Source, streams []*chunkStream) *fetcher {
	f := &fetcher{source: source, turns: make(chan struct{}, concurrentReads)}
	// A read ahead outlives the call that starts it.
	f.ctx, f.cancel = context.WithCancel(context.WithoutCancel(ctx))
	slices.SortFunc(streams, func(a, b *chunkStream) int { return cmp.Compare(a.offset, b.offset) })
	size := int64(min(max(partBudget/len(streams), smallestPart), largestPart))
	var last *part
	for _, s := range streams {
		s.fetcher = f
		if last != nil && s.offset >= last.start && s.offset-last.end <= maxGap && s.end-last.start <= size {
			last.end, s.parts = max(last.end, s.end), []*part{last}
			continue
		}
		for start := s.offset; start < s.end; start += size {
			last = &part{start: start, end: min(start+size, s.end)}
			s.parts = append(s.parts, last)
		}
	}
	for _, s := range streams {
		s.prefetch()
	}
	return f
}

func (f *fetcher) start(p *part) {
	if p.done != nil {
		return
	}
	p.done = make(chan struct{})
	f.running.Go(func() {
		defer close(p.done)
		defer func() {
			if cause := recover(); cause != nil {
				p.err = fmt.Errorf("reading %d bytes at %d: %w", p.end-p.start, p.start, errs.Internal(cause))
			}
		}()
		f.turns <- struct{}{}
		defer func() { <-f.turns }()
		if p.err = f.ctx.Err(); p.err == nil {
			p.data = make([]byte, p.end-p.start)
			p.err = f.source.ReadAt(f.ctx, p.data, p.start)
		}
	})
}

func (f *fetcher) stop() {
	f.cancel()
	f.running.Wait()
}
