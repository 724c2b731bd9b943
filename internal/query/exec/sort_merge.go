package exec

import (
	"bytes"
	"cmp"
	"container/heap"
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/values"
)

// mergeWidth is how many runs are merged at once.
const mergeWidth = 64

// pieceBytes is the size of a run's batches, of which a merge holds one for each run.
func (s *sorter) pieceBytes() int64 { return min(s.memory.limit/8/mergeWidth, batchBytes) }

func (s *sorter) addRun(ctx context.Context, sorted iter.Seq2[batch, error]) error {
	run := &store{disk: s.disk}
	s.runs = append(s.runs, run)
	return distribute(ctx, 1, sorted, func(_ int, b batch) error { return cmp.Or(ctx.Err(), run.add(b)) })
}

func (s *sorter) mergeRuns(ctx context.Context) iter.Seq2[batch, error] {
	for len(s.runs) > mergeWidth {
		first := s.runs[:mergeWidth]
		s.runs = s.runs[mergeWidth:]
		if err := s.addRun(ctx, merge(first, s.pieceBytes())); err != nil {
			return func(yield func(batch, error) bool) { yield(batch{}, err) }
		}
	}
	return merge(s.runs, batchBytes)
}

// cursor is the next row of a run.
type cursor struct {
	left  []piece
	batch batch
	keys  *array.Binary
	ref   values.Ref
	key   []byte
}

type cursors []*cursor

func (h cursors) Len() int           { return len(h) }
func (h cursors) Less(i, j int) bool { return bytes.Compare(h[i].key, h[j].key) < 0 }
func (h cursors) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)        { *h = append(*h, c.(*cursor)) }

func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// merger has the batches that its cursors, and the rows which it has chosen, lie in.
type merger struct {
	cursors cursors
	sources []batch
}

// load moves a cursor to the start of its next batch.
func (m *merger) load(c *cursor) (err error) {
	if c.batch, err = c.left[0].load(); err != nil {
		return err
	}
	c.left, c.keys, c.ref = c.left[1:], keyOf(c.batch), values.Ref{Array: int32(len(m.sources))}
	c.key, m.sources = c.keys.Value(0), append(m.sources, c.batch)
	return nil
}

func (m *merger) advance() (err error) {
	c := m.cursors[0]
	switch c.ref.Row++; {
	case int(c.ref.Row) < c.batch.rows:
		c.key = c.keys.Value(int(c.ref.Row))
	case len(c.left) > 0:
		err = m.load(c)
	default:
		heap.Pop(&m.cursors)
		return nil
	}
	heap.Fix(&m.cursors, 0)
	return err
}

// next takes up to some rows, and then lets go of the batches that are used up.
func (m *merger) next(rows int) (batch, error) {
	refs := make([]values.Ref, 0, rows)
	for len(refs) < rows && len(m.cursors) > 0 {
		refs = append(refs, m.cursors[0].ref)
		if err := m.advance(); err != nil {
			return batch{}, err
		}
	}
	b := gather(byColumn(m.sources), refs)
	m.sources = nil
	for i, c := range m.cursors {
		c.ref.Array, m.sources = int32(i), append(m.sources, c.batch)
	}
	return b, nil
}

// merge yields batches of some size.
func merge(runs []*store, size int64) iter.Seq2[batch, error] {
	return parallel.Generate(func(emit func(batch) bool) error {
		var m merger
		var rows, bytes int64
		for _, run := range runs {
			if len(run.pieces) == 0 {
				continue
			}
			c := &cursor{left: run.pieces}
			if err := m.load(c); err != nil {
				return err
			}
			heap.Push(&m.cursors, c)
			rows, bytes = rows+run.rows, bytes+run.bytes
		}
		for len(m.cursors) > 0 {
			if b, err := m.next(rowsFor(size, bytes/rows)); err != nil || !emit(b) {
				return err
			}
		}
		return nil
	})
}
