package exec

import (
	"context"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/query/keys"
)

// mostHeldBytes keeps each column of a table within Arrow's 32-bit offsets.
const mostHeldBytes = 1 << 30

// tableBytes is what a table takes besides its rows.
func (j *joiner) tableBytes(rows int64) int64 { return rows * int64(40+8*len(j.keyTypes)) }

// joinTable is some of the held side, by key. It is safe for concurrent use.
type joinTable struct {
	*joiner
	rows batch
	keys *keys.Table
	// The rows of key k are byKey[starts[k]:starts[k+1]]. Both are nil if row k is the only one.
	starts, byKey []int32
	// firsts has a row with each key.
	firsts []int32
	// matched is nil unless the fate of a row depends on it.
	matched  []atomic.Bool
	rowBytes int64
}

func (j *joiner) newTable(ctx context.Context, pieces []piece) (_ *joinTable, err error) {
	batches := []batch{nulls(j.held.columns, 0)}
	for _, p := range pieces {
		b, err := p.load()
		if err != nil {
			return nil, err
		}
		batches = append(batches, b)
	}
	t := &joinTable{joiner: j, rows: concat(batches[min(len(pieces), 1):])}
	t.keys, t.rowBytes = keys.NewTable(j.keyTypes, t.rows.rows), t.rows.bytes()/int64(max(t.rows.rows, 1))
	numbers, key, scratch := make([]int32, t.rows.rows), t.rows.pick(j.held.keyAt), new(keys.Scratch)
	for from, to := range spans(key.rows, 8*batchRows) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		known := len(t.firsts)
		t.firsts = t.keys.Insert(key.slice(from, to).columns, numbers[from:to], t.firsts, scratch)
		for i := known; i < len(t.firsts); i++ {
			t.firsts[i] += int32(from)
		}
	}
	if t.keys.Len() < t.rows.rows {
		t.listByKey(numbers)
	}
	if j.held.fate != dropped {
		t.matched = make([]atomic.Bool, t.rows.rows)
	}
	return t, nil
}

func (t *joinTable) listByKey(numbers []int32) {
	// Each count goes two places on. Filling then moves each start to where it belongs.
	starts := make([]int32, t.keys.Len()+2)
	for _, number := range numbers {
		starts[number+2]++
	}
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	t.byKey = make([]int32, len(numbers))
	for row, number := range numbers {
		t.byKey[starts[number+1]] = int32(row)
		starts[number+1]++
	}
	t.starts = starts
}

// sieves returns those that would spare the streamed side some of its rows.
func (t *joinTable) sieves() (all []sieve) {
	const worthwhile = 0.75
	if t.streamed.fate != dropped && t.streamed.fate != keptIfMatched {
		return nil
	}
	for i, key := range t.node.Keys {
		if !key.NullSafe && (len(t.node.Keys) > 1 || float64(t.keys.Len()) < worthwhile*key.StreamedValues) {
			distinct := t.rows.pick(t.held.keyAt[i : i+1]).keep(t.firsts)
			all = append(all, sieve{t.streamed.key[i], newKeySet(t.keyTypes[i], distinct.columns[0])})
		}
	}
	return all
}

// finish gives the held rows that are kept by themselves.
func (t *joinTable) finish() error {
	matched := make([]bool, batchRows)
	for from, to := range spans(len(t.matched), rowsFor(batchBytes, t.rowBytes)) {
		for i := range to - from {
			matched[i] = t.matched[from+i].Load()
		}
		if err := t.emit(0, t.alone(t.held, 0, t.rows.slice(from, to), matched[:to-from])); err != nil {
			return err
		}
	}
	return nil
}

// alone returns the rows of a side that its fate keeps. That side's columns start at some position among those of both.
func (j *joiner) alone(s side, first int, b batch, matched []bool) batch {
	var kept []int32
	for row, is := range matched {
		if s.fate == marked || is == (s.fate == keptIfMatched) {
			kept = append(kept, int32(row))
		}
	}
	if len(kept) == 0 {
		return batch{}
	}
	out, columns := batch{rows: len(kept), borrowed: b.borrowed && len(kept) == b.rows}, j.node.Output()
	for i, position := range j.output {
		var column arrow.Array
		switch {
		case position >= first && position < first+len(s.columns):
			column = b.pick([]int{position - first}).keep(kept).columns[0]
		case s.fate == marked:
			column = booleans(matched)
		default:
			column = nulls(columns[i:i+1], len(kept)).columns[0]
		}
		out.columns = append(out.columns, column)
	}
	return out
}

func indexes(count int) iter.Seq2[int, error] {
	return func(yield func(int, error) bool) {
		for i := 0; i < count && yield(i, nil); i++ {
		}
	}
}

func resized[T any](s []T, length int) []T { return slices.Grow(s[:0], length)[:length] }
