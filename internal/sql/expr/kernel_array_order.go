package expr

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/values"
)

// This file computes the functions that compare the elements of arrays.

var (
	sortingUp = arrangement("sort_array", func(c *comparer, elements arrow.Array, order []int32) []int32 {
		return c.sorted(elements, order, false)
	})
	sortingDown = arrangement("sort_array", func(c *comparer, elements arrow.Array, order []int32) []int32 {
		slices.Reverse(c.sorted(elements, order, false))
		return order
	})
	sortingNullsLast = arrangement("array_sort", func(c *comparer, elements arrow.Array, order []int32) []int32 {
		return c.sorted(elements, order, true)
	})
)

// prepareUnion keeps the first of each value in its arguments.
func prepareUnion(call *node) routine {
	return func(b batch, args []vector) vector {
		all, sources := allListsOf(args)
		var seen elementSet
		return b.listsFrom(call.typ, b.list(b.live(args...), func(out *listing, row int32) error {
			seen.clear()
			for source, l := range all {
				for i, to := l.span(row); i < to; i++ {
					if seen.add(l.elements, i) {
						out.add(int32(source), i, i+1)
					}
				}
			}
			return nil
		}), sources...)
	}
}

// prepareSubset keeps the distinct elements that the second array has too, or else those that it lacks.
func prepareSubset(shared bool) preparer {
	return withCall(func(b batch, call *node, args []vector) vector {
		l, others := listsOf(args[0]), listsOf(args[1])
		var seen, inOther elementSet
		return b.listsFrom(call.typ, b.list(b.live(args...), func(out *listing, row int32) error {
			seen.clear()
			inOther.reset(others, row)
			for i, to := l.span(row); i < to; i++ {
				if (inOther.find(l.elements, i) >= 0) == shared && seen.add(l.elements, i) {
					out.add(0, i, i+1)
				}
			}
			return nil
		}), l.elements)
	})
}

func (l lists) hasNull(row int32) bool {
	for i, to := l.span(row); i < to; i++ {
		if isNullAt(l.elements, i) {
			return true
		}
	}
	return false
}

var overlapping = total("arrays_overlap", always(func(b batch, args []vector) vector {
	l, others := listsOf(args[0]), listsOf(args[1])
	var inOther elementSet
	return eachRow(b, booleanType, b.live(args...), func(position int) (bool, error) {
		row := int32(position)
		inOther.reset(others, row)
		for i, to := l.span(row); i < to; i++ {
			if !isNullAt(l.elements, i) && inOther.find(l.elements, i) >= 0 {
				return true, nil
			}
		}
		if l.size(row) > 0 && others.size(row) > 0 && (l.hasNull(row) || others.hasNull(row)) {
			return false, errNull
		}
		return false, nil
	})
}))

// prepareExtremeElement takes -1 for the least, and 1 for the greatest. It passes over nulls.
func prepareExtremeElement(better int) preparer {
	return always(func(b batch, args []vector) vector {
		l, best := listsOf(args[0]), slices.Repeat([]int32{-1}, b.rows)
		var c comparer
		for _, row := range b.rowsOf(b.live(args...)) {
			for i, to := l.span(row); i < to; i++ {
				if !isNullAt(l.elements, i) && (best[row] < 0 || c.compare(l.elements, i, l.elements, best[row]) == better) {
					best[row] = i
				}
			}
		}
		return b.vectorOf(values.Take(l.elements, best))
	})
}

// probing returns the arrays of the first argument, and a test of an element against the second.
func (b batch) probing(call *node, args []vector) (l lists, equals func(row, element int32) bool) {
	l = listsOf(args[0])
	probes := b.array(call.args[1].typ, args[1])
	var c comparer
	return l, func(row, element int32) bool { return c.compare(l.elements, element, probes, row) == 0 }
}

var positionFinding = total("array_position", withCall(func(b batch, call *node, args []vector) vector {
	l, equals := b.probing(call, args)
	return eachRow(b, longType, b.live(args...), func(row int) (int64, error) {
		from, to := l.span(int32(row))
		for i := from; i < to; i++ {
			if equals(int32(row), i) {
				return int64(i-from) + 1, nil
			}
		}
		return 0, nil
	})
}))

var removing = partial("array_remove", withCall(func(b batch, call *node, args []vector) vector {
	l, equals := b.probing(call, args)
	return b.listsFrom(call.typ, b.list(b.live(args...), func(out *listing, row int32) error {
		for i, to := l.span(row); i < to; i++ {
			if !equals(row, i) {
				out.add(0, i, i+1)
			}
		}
		return nil
	}), l.elements)
}))
