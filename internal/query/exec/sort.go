package exec

import (
	"bytes"
	"context"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/query/keys"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/values"
)

// sorter holds rows with their keys as a last column. What does not fit in memory goes to disk in sorted runs.
type sorter struct {
	*run
	limit int64
	disk  *disk
	// cutoff, once enough rows are known to come before a key, is that key.
	cutoff atomic.Pointer[[]byte]

	mu          sync.Mutex
	held        []batch
	rows, bytes int64
	room        *reservation
	runs        []*store
}

func ordersOf(sortKeys []plan.SortKey) []keys.Order {
	orders := make([]keys.Order, len(sortKeys))
	for i, key := range sortKeys {
		orders[i] = keys.Order{Type: key.Column.Type, Descending: key.Descending, NullsLast: key.NullsLast}
	}
	return orders
}

func keyOf(b batch) *array.Binary { return b.columns[len(b.columns)-1].(*array.Binary) }

// sort counts what it spills for some step.
func (r *run) sort(ctx context.Context, n *plan.Sort, step plan.Node, sieves []sieve, emit sink) error {
	s := &sorter{run: r, limit: n.Limit, disk: r.newDisk(step), room: r.memory.reserve(workingPercent)}
	defer s.disk.close()
	defer s.room.release()
	if n.Limit > 0 {
		sieves = nil
	}
	orders, positions := ordersOf(n.Keys), positionsOf(plan.ColumnsOf(n.Keys), n.Input.Output())
	err := r.produce(ctx, n.Input, demand{r.workers, sieves}, func(_ int, b batch) error {
		key, err := keys.Ordered(orders, pick(b.columns, positions), b.rows)
		if err != nil {
			return err
		}
		b.columns = append(slices.Clip(b.columns), key)
		return s.add(ctx, s.beforeCutoff(b))
	})
	if err != nil {
		return err
	}
	var sorted iter.Seq2[batch, error]
	if len(s.runs) == 0 {
		sorted = s.sortHeld(ctx, batchBytes, false)
	} else {
		if err := s.spill(ctx); err != nil {
			return err
		}
		sorted = s.mergeRuns(ctx)
	}
	return distribute(ctx, 1, sorted, func(_ int, b batch) error {
		b.columns = b.columns[:len(n.Input.Output())]
		return emit(0, b)
	})
}

func (s *sorter) beforeCutoff(b batch) batch {
	cutoff := s.cutoff.Load()
	if cutoff == nil {
		return b.owned()
	}
	var rows []int32
	for row, key := 0, keyOf(b); row < b.rows; row++ {
		if bytes.Compare(key.Value(row), *cutoff) < 0 {
			rows = append(rows, int32(row))
		}
	}
	return b.keep(rows).owned()
}

// entryBytes is what sorting costs for each row.
const entryBytes = 32

func (s *sorter) hold(b batch) {
	s.held, s.rows, s.bytes = append(s.held, b), s.rows+int64(b.rows), s.bytes+b.bytes()
}

func (s *sorter) add(ctx context.Context, b batch) error {
	if b.rows == 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hold(b); s.limit > 0 && s.rows/2 > s.limit {
		if err := s.truncate(ctx); err != nil {
			return err
		}
	}
	if s.room.resize(s.bytes + s.rows*entryBytes) {
		return nil
	}
	return s.spill(ctx)
}

func (s *sorter) spill(ctx context.Context) error {
	defer s.room.release()
	return s.addRun(ctx, s.sortHeld(ctx, s.pieceBytes(), true))
}

// truncate keeps only as many rows as are needed.
func (s *sorter) truncate(ctx context.Context) error {
	first, err := parallel.Collect(s.sortHeld(ctx, batchBytes, true))
	if err != nil {
		return err
	}
	for _, b := range first {
		s.hold(b)
	}
	last := first[len(first)-1]
	s.cutoff.Store(new(keyOf(last).Value(last.rows - 1)))
	return nil
}

// sortHeld takes the rows that are held, and yields those within the limit in batches of some size.
func (s *sorter) sortHeld(ctx context.Context, size int64, withKeys bool) iter.Seq2[batch, error] {
	held, rows, rowBytes := s.held, s.rows, s.bytes/max(s.rows, 1)
	s.held, s.rows, s.bytes = nil, 0, 0
	return parallel.Generate(func(emit func(batch) bool) error {
		if rows == 0 {
			return nil
		}
		columns := byColumn(held)
		order, err := keys.Sort(ctx, columns[len(columns)-1])
		if err != nil {
			return err
		}
		if s.limit > 0 {
			order = order[:min(rows, s.limit)]
		}
		if !withKeys {
			columns = columns[:len(columns)-1]
		}
		chunks := parallel.Slice(slices.Collect(slices.Chunk(order, rowsFor(size, rowBytes))))
		for b, err := range parallel.Map(ctx, s.workers+1, chunks, func(_ context.Context, refs []values.Ref) (batch, error) { return gather(columns, refs), nil }) {
			if err != nil || !emit(b) {
				return err
			}
		}
		return nil
	})
}

func gather(columns [][]arrow.Array, refs []values.Ref) batch {
	return batch{columns: values.GatherAll(columns, refs), rows: len(refs)}
}
