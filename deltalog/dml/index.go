package dml

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/values"
)

// index finds the rows of a source block by key. It is safe for concurrent use.
type index struct {
	keys *values.RowIndex
	// first has, for the first row with each key, the first that can match. It and next,
	// which chains the rows that share a key, hold positions plus one.
	first, next []int32
}

func newIndex(keys keyRows, rows int) *index {
	byKey, firsts := values.NewRowIndex(keys.hashable(), rows)
	x := &index{keys: byKey, first: make([]int32, rows), next: make([]int32, rows)}
	allMatch := keys.allCanMatch()
	for row, first := range slices.Backward(firsts) {
		if allMatch || keys.canMatch(row) {
			x.next[row], x.first[first] = x.first[first], int32(row+1)
		}
	}
	return x
}

// hashable returns columns whose rows are identical where the keys are equal.
func (k keyRows) hashable() []arrow.Array {
	columns := make([]arrow.Array, len(k.columns))
	for i, key := range k.keys {
		if key.collated {
			columns[i] = values.Hashable(k.collated[i])
		} else {
			columns[i] = values.Hashable(k.withEmptyText(i))
		}
	}
	return columns
}

// probe returns the rows whose keys are in the index, and for each the first source row plus one.
func (x *index) probe(keys keyRows, rows int) (found, firsts []int32) {
	found, firsts = x.keys.Find(keys.hashable(), rows)
	kept := 0
	for i, first := range firsts {
		if found[kept], firsts[kept] = found[i], x.first[first]; firsts[kept] != 0 {
			kept++
		}
	}
	return found[:kept], firsts[:kept]
}

// sieve selects the rows of the table whose keys are in the index, and a few more.
func (x *index) sieve(join *joinCondition) *scan.Probe {
	return &scan.Probe{Columns: join.targetColumns(), Select: func(columns []arrow.Array, rows int) (found []int32, err error) {
		keys, err := join.evaluate(false, columns, rows)
		if err == nil {
			found = x.keys.Candidates(keys.hashable(), rows)
		}
		return found, err
	}}
}
