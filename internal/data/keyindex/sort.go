package keyindex

import (
	"cmp"
	"errors"
	"io"
	"math/bits"
	"slices"

	"github.com/delta/delta/internal/base/spill"
)

// stream returns the next entries in the order of their hashes, which may be none, and at the
// end errEnd. They are valid until the next call.
type stream func() ([]entry, error)

// errEnd is not io.EOF, which a connection that has closed gives too.
var errEnd = errors.New("there are no more entries")

// sorterEntryBytes is the memory that a sorter takes for each entry of a run.
const sorterEntryBytes = 32

// sorter puts entries in order. All runs but the last wait in a temporary file.
type sorter struct {
	runEntries int

	held, sorted []entry
	spools       spill.Spools
	runs         []*spill.Spool
}

// spoolEntries are written and read at a time.
const spoolEntries = 2048

// spillIfFull must be called now and then, between additions to held.
func (s *sorter) spillIfFull() error {
	if len(s.held) < s.runEntries {
		return nil
	}
	run := s.spools.New(1)
	var stored []byte
	for entries := range slices.Chunk(s.sort(), spoolEntries) {
		stored = appendEntries(stored[:0], entries)
		if err := run.Append(stored); err != nil {
			return err
		}
	}
	s.held, s.runs = s.held[:0], append(s.runs, run)
	return nil
}

// sort deals the entries out by their first bits, which leaves a few to compare in each bucket.
func (s *sorter) sort() []entry {
	width := min(bits.Len(uint(len(s.held)/8)), 18)
	ends := make([]int32, 1<<width+1)
	for _, e := range s.held {
		ends[e.hash>>(64-width)+1]++
	}
	for i := 1; i < len(ends); i++ {
		ends[i] += ends[i-1]
	}
	s.sorted = slices.Grow(s.sorted[:0], len(s.held))[:len(s.held)]
	for _, e := range s.held {
		end := &ends[e.hash>>(64-width)]
		s.sorted[*end] = e
		*end++
	}
	start := int32(0)
	for _, end := range ends[:len(ends)-1] {
		slices.SortFunc(s.sorted[start:end], func(a, b entry) int { return cmp.Compare(a.hash, b.hash) })
		start = end
	}
	return s.sorted
}

// streams ends the additions.
func (s *sorter) streams() []stream {
	last := s.sort()
	streams := []stream{func() (entries []entry, _ error) {
		if entries, last = last, nil; entries == nil {
			return nil, errEnd
		}
		return entries, nil
	}}
	for _, run := range s.runs {
		streams = append(streams, runStream(run))
	}
	return streams
}

func runStream(run *spill.Spool) stream {
	var entries []entry
	reader, left, stored := run.Reader(), run.Size(), make([]byte, spoolEntries*entryBytes)
	return func() ([]entry, error) {
		if left == 0 {
			return nil, errEnd
		}
		stored = stored[:min(int64(len(stored)), left)]
		if _, err := io.ReadFull(reader, stored); err != nil {
			return nil, err
		}
		entries, left = decodeEntries(entries[:0], stored), left-int64(len(stored))
		return entries, nil
	}
}

// cursor is a stream, and what is left of its last entries.
type cursor struct {
	next    stream
	entries []entry
}

// fill leaves entries empty only at the end.
func (c *cursor) fill() (err error) {
	for len(c.entries) == 0 && err == nil {
		c.entries, err = c.next()
	}
	if errors.Is(err, errEnd) {
		return nil
	}
	return err
}

// cursorHeap has the least hash first.
type cursorHeap []heapItem

type heapItem struct {
	hash uint64
	*cursor
}

func (h cursorHeap) sinkFirst() {
	for at, child := 0, 1; child < len(h); at, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1].hash < h[child].hash {
			child++
		}
		if h[at].hash <= h[child].hash {
			return
		}
		h[at], h[child] = h[child], h[at]
	}
}

// merge passes on the entries of all streams in order, in blocks of which only the last may be short.
func merge(streams []stream, blockEntries int, emit func([]entry) error) error {
	var heap cursorHeap
	for _, next := range streams {
		c := &cursor{next: next}
		if err := c.fill(); err != nil {
			return err
		}
		if len(c.entries) > 0 {
			heap = append(heap, heapItem{c.entries[0].hash, c})
		}
	}
	slices.SortStableFunc(heap, func(a, b heapItem) int { return cmp.Compare(a.hash, b.hash) })
	block := make([]entry, 0, blockEntries)
	for len(heap) > 0 {
		least := heap[0].cursor
		if block, least.entries = append(block, least.entries[0]), least.entries[1:]; len(least.entries) == 0 {
			if err := least.fill(); err != nil {
				return err
			}
		}
		if len(least.entries) > 0 {
			heap[0].hash = least.entries[0].hash
		} else {
			heap[0], heap = heap[len(heap)-1], heap[:len(heap)-1]
		}
		if heap.sinkFirst(); len(block) == blockEntries || len(heap) == 0 {
			if err := emit(block); err != nil {
				return err
			}
			block = block[:0]
		}
	}
	return nil
}
