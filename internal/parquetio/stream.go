package parquetio

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/base/parallel"
)

const (
	// Batches are sized anew after each round.
	usualRoundBatches = 32
	// Less than parallelWork is not worth goroutines.
	parallelWork = 3 << 20
)

// Batch is some rows of a Stream.
type Batch struct {
	Rows    RowSet
	Columns []arrow.Array
	// Lease holds the memory of the columns, if the stream is leased.
	Lease *Lease
}

func newBatch(set RowSet, columns int, leased bool) Batch {
	batch := Batch{Rows: set, Columns: make([]arrow.Array, columns)}
	if leased {
		batch.Lease = new(Lease)
	}
	return batch
}

// Next returns the next batch of the rows that are left, and io.EOF after the last.
func (r *Reader) Next(ctx context.Context, leased bool) (batch Batch, err error) {
	if len(r.made) == 0 {
		if r.err == nil && r.position == r.rows {
			return batch, io.EOF
		}
		rows := r.BatchRows()
		if r.columnMajor {
			// The caller is usually a writer, which holds much for so many columns too.
			rows *= max(r.roundBatches()/2, 1)
		}
		set := RowSet{Start: r.position, Span: int(min(int64(rows), r.rows-r.position))}
		if !r.columnMajor {
			batch = newBatch(set, 0, leased)
			batch.Columns, err = r.ReadRows(ctx, set, batch.Lease)
			return batch, err
		}
		if r.made, err = parallel.Collect(r.Stream(ctx, []RowSet{set}, leased)); err != nil {
			return batch, err
		}
	}
	batch, r.made[0], r.made = r.made[0], Batch{}, r.made[1:]
	return batch, nil
}

var errStreamAbandoned = errors.New("the Parquet reader was left in the middle of a stream")

// Stream yields the rows of some sets, in batches that each lie within one set. It decodes
// the columns side by side: rows come out in order, so that takes far less memory than
// working on several row groups does.
func (r *Reader) Stream(ctx context.Context, sets []RowSet, leased bool) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		for left := slices.Clone(sets); len(left) > 0; {
			var round []RowSet
			round, left = r.nextRound(left)
			done := 0
			err := r.readRound(ctx, round, leased, func(batch Batch) error {
				if done++; done == len(round) {
					r.observe(batch.Columns, batch.Rows.Len())
				}
				if !yield(batch, nil) {
					return errStreamAbandoned
				}
				return nil
			})
			if r.err = err; err != nil {
				if !errors.Is(err, errStreamAbandoned) {
					yield(Batch{}, err)
				}
				return
			}
		}
	}
}

func (r *Reader) roundBatches() int {
	switch {
	case r.unsure:
		return 1
	case r.columnMajor:
		return int(roundBytes / r.BatchBytes())
	}
	return usualRoundBatches
}

func (r *Reader) nextRound(sets []RowSet) (round, left []RowSet) {
	for rows, batches := r.BatchRows(), max(r.roundBatches(), 1); len(sets) > 0 && len(round) < batches; {
		if n := sets[0].Len(); n <= rows {
			round, sets = append(round, sets[0]), sets[1:]
		} else {
			round, sets[0] = append(round, sets[0].Slice(0, rows)), sets[0].Slice(rows, n)
		}
	}
	return round, sets
}

func (r *Reader) readRound(ctx context.Context, round []RowSet, leased bool, emit func(Batch) error) error {
	for _, set := range round {
		if err := r.moveOver(ctx, set); err != nil {
			return err
		}
	}
	if !r.columnMajor {
		return r.readByBatch(ctx, round, leased, emit)
	}
	batches, err := r.readByColumn(ctx, round, leased)
	for i := 0; i < len(batches) && err == nil; i++ {
		batches[i], err = Batch{}, emit(batches[i])
	}
	return err
}

func (r *Reader) readByBatch(ctx context.Context, round []RowSet, leased bool, emit func(Batch) error) error {
	lanes := r.lanes(runtime.GOMAXPROCS(0) * 2)
	readLane := func(ctx context.Context, lane int, emit func(Batch) error) (err error) {
		for _, set := range round {
			batch := newBatch(set, len(lanes[lane]), leased)
			for i, field := range lanes[lane] {
				if batch.Columns[i], err = r.readField(ctx, field, set, batch.Lease); err != nil {
					return err
				}
			}
			if err := emit(batch); err != nil {
				return err
			}
		}
		return nil
	}
	if len(lanes) == 1 {
		return readLane(ctx, 0, emit)
	}
	for parts, err := range parallel.Zip(ctx, len(lanes), 1, readLane) {
		if err == nil {
			err = emit(r.joinLanes(lanes, parts, leased))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) joinLanes(lanes [][]int, parts []Batch, leased bool) Batch {
	batch := newBatch(parts[0].Rows, len(r.fields), leased)
	for lane, part := range parts {
		for i, field := range lanes[lane] {
			batch.Columns[field] = part.Columns[i]
		}
		batch.Lease.Adopt(part.Lease)
	}
	return batch
}

// lanes shares the fields out among goroutines, so that each has about as much to do.
func (r *Reader) lanes(most int) [][]int {
	order, work, total := make([]int, len(r.fields)), make([]float64, len(r.fields)), 0.0
	for i, leaves := range r.leaves {
		for _, c := range leaves {
			work[i] += c.work()
		}
		order[i], total = i, total+work[i]
	}
	count := min(most, len(order))
	if count < 2 || runtime.GOMAXPROCS(0) == 1 || total < parallelWork {
		return [][]int{order}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(work[b], work[a]) })
	lanes, loads := make([][]int, count), make([]float64, count)
	for _, field := range order {
		lightest := slices.Index(loads, slices.Min(loads))
		lanes[lightest], loads[lightest] = append(lanes[lightest], field), loads[lightest]+work[field]+1
	}
	return lanes
}
