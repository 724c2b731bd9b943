package dml

import (
	"errors"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/values"
)

// rowSet is some rows of a wider input. Columns that nothing reads are nil.
type rowSet struct {
	columns []arrow.Array
	// origins holds each row's position in its file, or in the source.
	origins []int64
	// records holds the position in the source of the row that each has a part of, or is nil.
	records []int64
}

func (s rowSet) len() int { return len(s.origins) }

func (s rowSet) take(rows []int32) rowSet {
	if len(rows) == s.len() {
		return s
	}
	return rowSet{values.TakeAll(s.columns, rows), takePositions(s.origins, rows), takePositions(s.records, rows)}
}

func takePositions(positions []int64, rows []int32) []int64 {
	if positions == nil {
		return nil
	}
	taken := make([]int64, len(rows))
	for i, row := range rows {
		taken[i] = positions[row]
	}
	return taken
}

// blame ties an error about one of the rows to its record of the source.
func (s rowSet) blame(err error) error {
	if at, isOfOne := errors.AsType[*errs.RowError](err); isOfOne && at.Row < len(s.records) {
		return errs.InRecord(s.records[at.Row], err)
	}
	return err
}

// others returns the positions below count that are not among some rising ones.
func others(rows []int32, count int) []int32 {
	rest := make([]int32, 0, count-len(rows))
	for row := range int32(count) {
		if len(rows) > 0 && rows[0] == row {
			rows = rows[1:]
		} else {
			rest = append(rest, row)
		}
	}
	return rest
}

// dispatch gives each row to the first rule whose condition is true for it.
func dispatch(rules []*rule, rest rowSet, apply func(*rule, rowSet) error) error {
	for _, r := range rules {
		if rest.len() == 0 {
			break
		}
		if r.condition == nil {
			return apply(r, rest)
		}
		chosen, err := r.condition.Select(rest.columns, rest.len())
		if err == nil && len(chosen) > 0 {
			err = apply(r, rest.take(chosen))
		}
		if err != nil {
			return err
		}
		rest = rest.take(others(chosen, rest.len()))
	}
	return nil
}

// outside returns the rows whose origins, which rise, are not in a set.
func (s rowSet) outside(set *roaring64.Bitmap) rowSet {
	rows, members := make([]int32, 0, s.len()), set.Iterator()
	for row, origin := range unsigned(s.origins) {
		if members.HasNext() && members.PeekNext() < origin {
			members.AdvanceIfNeeded(origin)
		}
		if members.HasNext() && members.PeekNext() == origin {
			members.Next()
		} else {
			rows = append(rows, int32(row))
		}
	}
	return s.take(rows)
}

// isRising is false if a number repeats.
func isRising[T int32 | int64](numbers []T) bool {
	for i := 1; i < len(numbers); i++ {
		if numbers[i] <= numbers[i-1] {
			return false
		}
	}
	return true
}
