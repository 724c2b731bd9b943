package curve

import (
	"context"
	"iter"
	"math"
	"runtime"
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/budget"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/base/spill"
	"github.com/delta/delta/internal/values"
)

const (
	// mergeWidth is how many runs are merged at once.
	mergeWidth = 48
	// entryBytes is what sorting costs for each row.
	entryBytes = 24
	// leastBytes is what a sort holds however short the process is of memory. Shorter
	// runs would each be merged several times.
	leastBytes = 32 << 20
)

var keyColumn = schema.Field{Name: "key", Type: schema.Type{Kind: schema.Integer}}

// Sorter sorts rows by key. What does not fit in memory goes to disk in sorted runs.
type Sorter struct {
	columns schema.Schema
	limit   int64
	dir     string

	// The last column of every batch holds its keys.
	held      []spill.Rows
	heldBytes int64
	// memory stands for the most that has been held, as the next run and the merge need as much.
	memory                *budget.Share
	leastBytes, mostBytes int64
	// chunkRows is how many rows a sorted batch has, so that one of each run fits in the limit.
	chunkRows int
	// runs holds, at each level, those that are mergeWidth times as long as at the one before.
	runs [][]*spill.File
}

// NewSorter holds about limit bytes of rows, or less if the process's budget is
// short. Close must follow.
func NewSorter(columns schema.Schema, limit int64, dir string) *Sorter {
	return &Sorter{
		columns: slices.Concat(columns, schema.Schema{keyColumn}), limit: limit, dir: dir, chunkRows: 1 << 15,
		memory: budget.Memory.NewShare(), leastBytes: leastBytes,
	}
}

// Presort orders one batch, while it is in the processor's cache. Sorting many
// such batches then reads each from start to end, instead of all at random.
func Presort(columns []arrow.Array, keys []uint32) ([]arrow.Array, []uint32) {
	entries, rows, sorted := make([]entry, len(keys)), make([]int32, len(keys)), make([]uint32, len(keys))
	for row, key := range keys {
		entries[row] = entry{key, values.Ref{Row: int32(row)}}
	}
	for i, e := range radixSort(entries) {
		sorted[i], rows[i] = e.key, e.ref.Row
	}
	return values.TakeAll(columns, rows), sorted
}

// Add takes rows, and keeps a reference to them.
func (s *Sorter) Add(ctx context.Context, columns []arrow.Array, keys []uint32) error {
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.Uint32Traits.CastToBytes(keys))}
	columns = append(slices.Clip(columns), array.MakeFromData(array.NewData(arrow.PrimitiveTypes.Int32, len(keys), buffers, nil, 0, 0)))
	bytes := int64(len(keys)) * entryBytes
	for _, column := range columns {
		bytes += values.Bytes(column)
	}
	s.held, s.heldBytes = append(s.held, spill.Rows{Columns: columns, Len: len(keys)}), s.heldBytes+bytes
	s.mostBytes = max(s.mostBytes, s.heldBytes)
	limit := s.limit
	if granted := s.memory.Resize(s.leastBytes, s.mostBytes); granted < s.heldBytes {
		limit = min(limit, granted)
	}
	s.chunkRows = int(max(min(int64(s.chunkRows), limit/mergeWidth*int64(len(keys))/(bytes+1)), 16))
	if s.heldBytes < limit {
		return nil
	}
	return s.addRun(ctx, 0, s.sortHeld(ctx))
}

func keysOf(rows spill.Rows) []uint32 {
	return arrow.Uint32Traits.CastFromBytes(arrow.Int32Traits.CastToBytes(values.Fixed[int32](rows.Columns[len(rows.Columns)-1])))
}

type entry struct {
	key uint32
	ref values.Ref
}

func (s *Sorter) sortHeld(ctx context.Context) iter.Seq2[spill.Rows, error] {
	held, total := s.held, 0
	s.held, s.heldBytes = nil, 0
	for _, batch := range held {
		total += batch.Len
	}
	entries := make([]entry, 0, total)
	for i, batch := range held {
		for row, key := range keysOf(batch) {
			entries = append(entries, entry{key, values.Ref{Array: int32(i), Row: int32(row)}})
		}
	}
	return s.gather(ctx, held, entries)
}

// radixSort is stable, so rows with equal keys keep their order.
func radixSort(entries []entry) []entry {
	const digitBits = 12
	spare := make([]entry, len(entries))
	var used uint32
	for _, e := range entries {
		used |= e.key
	}
	for shift := 0; shift < keyBits && used>>shift != 0; shift += digitBits {
		var starts [1<<digitBits + 1]int
		digit := func(e entry) uint32 { return e.key >> shift & (1<<digitBits - 1) }
		for _, e := range entries {
			starts[digit(e)+1]++
		}
		for i := 1; i < len(starts); i++ {
			starts[i] += starts[i-1]
		}
		for _, e := range entries {
			spare[starts[digit(e)]] = e
			starts[digit(e)]++
		}
		entries, spare = spare, entries
	}
	return entries
}

// gather yields the rows that some entries name, in the order of their keys.
func (s *Sorter) gather(ctx context.Context, batches []spill.Rows, entries []entry) iter.Seq2[spill.Rows, error] {
	sources := make([][]arrow.Array, len(s.columns))
	for _, batch := range batches {
		for i, column := range batch.Columns {
			sources[i] = append(sources[i], column)
		}
	}
	chunks := parallel.Slice(slices.Collect(slices.Chunk(radixSort(entries), s.chunkRows)))
	limits := parallel.Limits{Workers: runtime.GOMAXPROCS(0) + 1, Ahead: 1}
	cost := func([]entry) parallel.Cost { return parallel.Cost{Workers: 1} }
	return parallel.Budgeted(ctx, limits, chunks, cost, func(_ context.Context, chunk []entry, emit func(spill.Rows) error) error {
		refs := make([]values.Ref, len(chunk))
		for i, e := range chunk {
			refs[i] = e.ref
		}
		return emit(spill.Rows{Len: len(chunk), Columns: values.GatherAll(sources, refs)})
	})
}

func (s *Sorter) addRun(ctx context.Context, level int, sorted iter.Seq2[spill.Rows, error]) error {
	run, err := spill.Create(s.dir, s.columns)
	if err != nil {
		return err
	}
	if level == len(s.runs) {
		s.runs = append(s.runs, nil)
	}
	s.runs[level] = append(s.runs[level], run)
	for rows, err := range sorted {
		if err == nil {
			err = run.Write(rows)
		}
		if err != nil {
			return err
		}
	}
	full := s.runs[level]
	if len(full) < mergeWidth {
		return nil
	}
	s.runs[level] = nil
	defer closeAll(full)
	return s.addRun(ctx, level+1, s.merge(ctx, full))
}

// cursor is the part of a run's current batch that has not been merged.
type cursor struct {
	next  func() (spill.Rows, error, bool)
	batch spill.Rows
	keys  []uint32
}

// merge takes, step by step, all rows up to the least key that ends a run's batch.
func (s *Sorter) merge(ctx context.Context, runs []*spill.File) iter.Seq2[spill.Rows, error] {
	return parallel.Generate(func(emit func(spill.Rows) bool) error {
		cursors := make([]cursor, len(runs))
		for i, run := range runs {
			next, stop := iter.Pull2(run.Read())
			defer stop()
			cursors[i].next = next
		}
		for {
			var batches []spill.Rows
			bound := uint32(math.MaxUint32)
			for i := range cursors {
				c := &cursors[i]
				if len(c.keys) == 0 {
					batch, err, more := c.next()
					if err != nil {
						return err
					} else if !more {
						continue
					}
					c.batch, c.keys = batch, keysOf(batch)
				}
				bound = min(bound, c.keys[len(c.keys)-1])
			}
			var entries []entry
			for i := range cursors {
				c := &cursors[i]
				if len(c.keys) == 0 || c.keys[0] > bound {
					continue
				}
				for ; len(c.keys) > 0 && c.keys[0] <= bound; c.keys = c.keys[1:] {
					entries = append(entries, entry{c.keys[0], values.Ref{Array: int32(len(batches)), Row: int32(c.batch.Len - len(c.keys))}})
				}
				batches = append(batches, c.batch)
			}
			if len(entries) == 0 {
				return nil
			}
			for rows, err := range s.gather(ctx, batches, entries) {
				if err != nil || !emit(rows) {
					return err
				}
			}
		}
	})
}

// Cell is some sorted rows whose keys agree in their high bits.
type Cell struct {
	spill.Rows
	// Number is those bits.
	Number uint64
}

// Sorted yields all the rows, cut wherever their keys differ above the lowest cellBits.
func (s *Sorter) Sorted(ctx context.Context, cellBits int) iter.Seq2[Cell, error] {
	return parallel.Generate(func(emit func(Cell) bool) error {
		sorted := s.sortHeld(ctx)
		if len(s.runs) > 0 {
			if err := s.addRun(ctx, 0, sorted); err != nil {
				return err
			}
			sorted = s.merge(ctx, slices.Concat(s.runs...))
		}
		for rows, err := range sorted {
			if err != nil {
				return err
			}
			for keys, start := keysOf(rows), 0; start < rows.Len; {
				cell := Cell{Number: uint64(keys[start]) >> cellBits}
				cell.Len = sort.Search(rows.Len-start, func(i int) bool { return uint64(keys[start+i])>>cellBits > cell.Number })
				for _, column := range rows.Columns[:len(rows.Columns)-1] {
					cell.Columns = append(cell.Columns, array.NewSlice(column, int64(start), int64(start+cell.Len)))
				}
				if start += cell.Len; !emit(cell) {
					return nil
				}
			}
		}
		return nil
	})
}

// Close deletes what went to disk, and gives the memory back to the budget.
func (s *Sorter) Close() {
	closeAll(slices.Concat(s.runs...))
	s.memory.Release()
}

func closeAll(runs []*spill.File) {
	for _, run := range runs {
		run.Close()
	}
}
