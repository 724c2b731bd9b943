package dml

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/internal/data/keyindex"
	"github.com/delta/delta/internal/values"
)

// listedKeys is how many distinct keys prune one by one, and not by their range.
const listedKeys = 64

// extent is what is known of the values of one key in the source.
type extent struct {
	least, greatest any
	// listed holds them all, while they are few.
	listed        []any
	many, hasNull bool
	// indexed is nil unless the key is a column with a record index.
	indexed *keyindex.Keys
}

func (e *extent) include(column arrow.Array) {
	const stretch = 4096
	e.indexed.Add(column)
	for start := 0; start < column.Len(); start += stretch {
		part := array.NewSlice(column, int64(start), int64(min(start+stretch, column.Len())))
		for _, row := range e.tellingRows(part) {
			e.add(values.At(part, int(row)))
		}
	}
}

// tellingRows returns rows that say all about a column that the extent keeps.
func (e *extent) tellingRows(column arrow.Array) []int32 {
	if e.many {
		if rows, known := values.ExtremeRows(column); known {
			e.hasNull = e.hasNull || column.NullN() > 0
			return rows
		}
	}
	_, firsts := values.NewRowIndex([]arrow.Array{values.Hashable(column)}, column.Len())
	return slices.DeleteFunc(others(nil, column.Len()), func(row int32) bool { return firsts[row] != row })
}

func (e *extent) add(value any) {
	if value == nil {
		e.hasNull = true
		return
	}
	if e.least == nil || values.Compare(value, e.least) < 0 {
		e.least = value
	}
	if values.Compare(value, e.greatest) > 0 {
		e.greatest = value
	}
	if !e.many && !slices.ContainsFunc(e.listed, func(known any) bool { return values.Compare(known, value) == 0 }) {
		e.listed, e.many = append(e.listed, value), len(e.listed) == listedKeys
	}
}
