package parquetio

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/base/parallel"
)

const (
	// Batches are sized anew after roundBatches.
	roundBatches = 32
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

var errStreamAbandoned = errors.New("the Parquet reader was left in the middle of a stream")

// Stream yields the rows of some sets, in batches that each lie within one set. It decodes
// the columns side by side: rows come out in order, so that takes far less memory than
// working on several row groups does.
func (r *Reader) Stream(ctx context.Context, sets []RowSet, leased bool) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		for left := slices.Clone(sets); len(left) > 0; {
			var round []RowSet
			round, left = r.nextRound(left)
			for _, set := range round {
				if err := r.moveOver(ctx, set); err != nil {
					yield(Batch{}, err)
					return
				}
			}
			done := 0
			for batch, err := range r.readRound(ctx, round, leased) {
				if done++; err == nil && done == len(round) {
					r.observe(batch.Columns, batch.Rows.Len())
				}
				if !yield(batch, err) || err != nil {
					r.err = cmp.Or(err, errStreamAbandoned)
					return
				}
			}
		}
	}
}

func (r *Reader) nextRound(sets []RowSet) (round, left []RowSet) {
	for rows := r.BatchRows(); len(sets) > 0 && len(round) < roundBatches && (len(round) == 0 || !r.unsure); {
		if n := sets[0].Len(); n <= rows {
			round, sets = append(round, sets[0]), sets[1:]
		} else {
			round, sets[0] = append(round, sets[0].Slice(0, rows)), sets[0].Slice(rows, n)
		}
	}
	return round, sets
}

func (r *Reader) readRound(ctx context.Context, round []RowSet, leased bool) iter.Seq2[Batch, error] {
	newBatch := func(set RowSet, columns int) Batch {
		batch := Batch{Rows: set, Columns: make([]arrow.Array, columns)}
		if leased {
			batch.Lease = new(Lease)
		}
		return batch
	}
	lanes := r.lanes()
	readLane := func(ctx context.Context, lane int, emit func(Batch) error) (err error) {
		for _, set := range round {
			batch := newBatch(set, len(lanes[lane]))
			for i, field := range lanes[lane] {
				if batch.Columns[i], err = r.readField(ctx, field, set, batch.Lease); err != nil {
					return err
				}
			}
			if err := cmp.Or(context.Cause(ctx), emit(batch)); err != nil {
				return err
			}
		}
		return nil
	}
	return parallel.Generate(func(emit func(Batch) bool) error {
		if len(lanes) == 1 {
			return readLane(ctx, 0, func(batch Batch) error {
				if !emit(batch) {
					return errStreamAbandoned
				}
				return nil
			})
		}
		for parts, err := range parallel.Zip(ctx, len(lanes), 1, readLane) {
			if err != nil {
				return err
			}
			batch := newBatch(parts[0].Rows, len(r.fields))
			for lane, part := range parts {
				for i, field := range lanes[lane] {
					batch.Columns[field] = part.Columns[i]
				}
				batch.Lease.Adopt(part.Lease)
			}
			if !emit(batch) {
				break
			}
		}
		return nil
	})
}

// lanes shares the fields out among goroutines, so that each has about as much to do.
func (r *Reader) lanes() [][]int {
	order, work, total := make([]int, len(r.fields)), make([]float64, len(r.fields)), 0.0
	for i, leaves := range r.leaves {
		for _, c := range leaves {
			work[i] += c.work()
		}
		order[i], total = i, total+work[i]
	}
	count := min(2*runtime.GOMAXPROCS(0), len(order))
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
