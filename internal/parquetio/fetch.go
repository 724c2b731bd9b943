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
	// A column holds about two parts, so all parts of a Reader together take
	// about twice partBudget, unless it has very many columns.
	partBudget                = 32 << 20
	smallestPart, largestPart = 512 << 10, 8 << 20
	maxGap                    = 32 << 10
	concurrentReads           = 16
	// On a disk, a read costs about as much as copying so many bytes.
	localGap, localPart, manyColumns = 8 << 10, 256 << 10, 8
)

// part is one ranged read, which may serve several small chunks.
type part struct {
	block
	start, end int64
	starting   sync.Once
	done       chan struct{}
	err        error
}

// fetcher reads parts in the background until it is stopped.
type fetcher struct {
	ctx      context.Context
	cancel   context.CancelFunc
	source   Source
	partSize int64
	turns    chan struct{}
	running  sync.WaitGroup
}

// need is bytes that a stream will be asked for.
type need struct {
	stream     *chunkStream
	start, end int64
}

func partSizeFor(columns int) int64 {
	return int64(min(max(partBudget/max(columns, 1), smallestPart), largestPart))
}

func bytesOfNeeds(needs []need) (bytes int64) {
	for _, n := range needs {
		bytes += n.end - n.start
	}
	return bytes
}

// startFetching divides the needs of some columns into parts, and asks for the first ones.
func startFetching(ctx context.Context, source Source, needs []need, columns int) *fetcher {
	f := &fetcher{source: source, partSize: partSizeFor(columns), turns: make(chan struct{}, concurrentReads)}
	gap := int64(maxGap)
	if !source.Remote {
		gap, f.partSize = localGap, localPart
	} else if bytesOfNeeds(needs) <= partBudget {
		f.partSize = largestPart
	}
	// A read ahead outlives the call that starts it.
	f.ctx, f.cancel = context.WithCancel(context.WithoutCancel(ctx))
	slices.SortStableFunc(needs, func(a, b need) int { return cmp.Compare(a.start, b.start) })
	var last *part
	for _, n := range needs {
		n.stream.fetcher = f
		start := n.start
		// On a disk, a chunk is not worth cutting to fill a part.
		if last != nil && start >= last.start && start-last.end <= gap && start < last.start+f.partSize && (source.Remote || n.end-last.start <= f.partSize) {
			start = min(n.end, last.start+f.partSize)
			last.end = max(last.end, start)
			n.stream.addPart(last)
		}
		for ; start < n.end; start += f.partSize {
			last = &part{start: start, end: min(start+f.partSize, n.end), done: make(chan struct{})}
			n.stream.addPart(last)
		}
	}
	for _, n := range needs {
		if s := n.stream; len(s.parts) > 0 && n.start < s.parts[0].end {
			s.prefetch()
		}
	}
	return f
}

func (f *fetcher) start(p *part) {
	p.share()
	f.running.Go(func() {
		defer p.release()
		defer close(p.done)
		defer func() {
			if cause := recover(); cause != nil {
				p.err = fmt.Errorf("reading %d bytes at %d: %w", p.end-p.start, p.start, errs.Internal(cause))
			}
		}()
		f.turns <- struct{}{}
		defer func() { <-f.turns }()
		if p.err = f.ctx.Err(); p.err == nil {
			p.memory = newBuffer(int(p.end - p.start))
			p.err = f.source.ReadAt(f.ctx, p.memory.bytes, p.start)
		}
	})
}

func (f *fetcher) stop() {
	f.cancel()
	f.running.Wait()
}

func (s *chunkStream) addPart(p *part) {
	if len(s.parts) == 0 || s.parts[len(s.parts)-1] != p {
		p.share()
		s.parts = append(s.parts, p)
	}
}

func (s *chunkStream) dropPartsBefore(offset int64) {
	for len(s.parts) > 0 && (s.parts[0].end <= offset || offset >= s.end) {
		s.parts[0].release()
		s.parts[0], s.parts = nil, s.parts[1:]
	}
}

func (s *chunkStream) prefetch() {
	var ahead int64
	for _, p := range s.parts {
		if ahead > s.fetcher.partSize {
			return
		}
		p.starting.Do(func() { s.fetcher.start(p) })
		ahead += p.end - p.start
	}
}

// partAt waits for the part that holds an offset, and returns nil if none does.
func (s *chunkStream) partAt(ctx context.Context, offset int64) (*part, error) {
	if s.dropPartsBefore(offset); len(s.parts) == 0 || s.parts[0].start > offset {
		return nil, nil
	}
	s.prefetch()
	select {
	case <-s.parts[0].done:
		return s.parts[0], s.parts[0].err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
