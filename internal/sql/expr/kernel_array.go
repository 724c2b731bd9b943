package expr

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/internal/values"
)

// This file computes the functions that make arrays without comparing elements.

// withCall prepares a routine that needs the call's types.
func withCall(run func(b batch, call *node, args []vector) vector) preparer {
	return func(call *node) routine {
		return func(b batch, args []vector) vector { return run(b, call, args) }
	}
}

func allListsOf(args []vector) (all []lists, sources []arrow.Array) {
	for _, arg := range args {
		l := listsOf(arg)
		all, sources = append(all, l), append(sources, l.elements)
	}
	return all, sources
}

// endToEnd lists the elements of all arguments.
func (b batch) endToEnd(args []vector) (*listing, []arrow.Array) {
	all, sources := allListsOf(args)
	return b.list(b.live(args...), func(out *listing, row int32) error {
		for source := 0; source < len(all) && len(out.refs) <= maxBatchElements; source++ {
			from, to := all[source].span(row)
			out.add(int32(source), from, to)
		}
		return nil
	}), sources
}

var arrayConcatenation = partial("concat", withCall(func(b batch, call *node, args []vector) vector {
	all, sources := b.endToEnd(args)
	return b.listsFrom(call.typ, all, sources...)
}))

// arrangement defines a function that sorts or drops the elements of an array.
func arrangement(name string, arrange func(c *comparer, elements arrow.Array, order []int32) []int32) *definition {
	return partial(name, withCall(func(b batch, call *node, args []vector) vector {
		var c comparer
		return b.rearranged(call.typ, args[0], func(l lists, order []int32) []int32 { return arrange(&c, l.elements, order) })
	}))
}

var (
	reversing = arrangement("reverse", func(_ *comparer, _ arrow.Array, order []int32) []int32 {
		slices.Reverse(order)
		return order
	})
	compacting = arrangement("array_compact", func(_ *comparer, elements arrow.Array, order []int32) []int32 {
		return slices.DeleteFunc(order, func(i int32) bool { return isNullAt(elements, i) })
	})
)

var slicing = partial("slice", withCall(func(b batch, call *node, args []vector) vector {
	l, starts, counts := listsOf(args[0]), b.integers(args[1]), b.integers(args[2])
	return b.listsFrom(call.typ, b.list(b.live(args...), func(out *listing, row int32) error {
		from, to := l.span(row)
		first := int64(from) + positionFromOne(starts[row], int64(to-from))
		switch {
		case starts[row] == 0:
			return errZeroPosition
		case counts[row] < 0:
			return fmt.Errorf("the length %d is negative", counts[row])
		case first >= int64(from) && first < int64(to):
			out.add(0, int32(first), int32(min(first+counts[row], int64(to))))
		}
		return nil
	}), l.elements)
}))

var errZeroPosition = errors.New("positions count from 1 or -1, not from 0")

// inserting puts nulls between the array and a position outside it.
var inserting = partial("array_insert", withCall(func(b batch, call *node, args []vector) vector {
	l, positions := listsOf(args[0]), b.integers(args[1])
	return b.listsFrom(call.typ, b.list(b.live(args[:2]...), func(out *listing, row int32) error {
		from, to := l.span(row)
		size := int64(to - from)
		at := positionFromOne(positions[row], size+1)
		switch {
		case positions[row] == 0:
			return errZeroPosition
		case max(positions[row], -positions[row]) > maxElements:
			return errTooManyElements
		}
		cut := from + int32(min(max(at, 0), size))
		out.add(0, from, cut)
		out.repeat(0, -1, at-size)
		out.repeat(1, row, 1)
		out.repeat(0, -1, -at)
		out.add(0, cut, to)
		return nil
	}), l.elements, b.array(call.args[2].typ, args[2]))
}))

var repeating = partial("array_repeat", withCall(func(b batch, call *node, args []vector) vector {
	elements, counts, bytes := b.array(call.args[0].typ, args[0]), b.integers(args[1]), int64(0)
	return b.listsFrom(call.typ, b.list(b.live(args[1]), func(out *listing, row int32) error {
		if counts[row] > maxElements {
			return errTooManyElements
		}
		if !isFixed(*call.typ.Elem) {
			bytes += max(counts[row], 0) * values.Bytes(oneOf(elements, int64(row)))
		}
		if bytes > maxBatchBytes {
			return errTooLarge
		}
		out.repeat(0, row, counts[row])
		return nil
	}), elements)
}))

var flattening = partial("flatten", withCall(func(b batch, call *node, args []vector) vector {
	outer := listsOf(args[0])
	inner := listsOf(vector{array: outer.elements})
	return b.listsFrom(call.typ, b.list(b.live(args...), func(out *listing, row int32) error {
		for i, to := outer.span(row); i < to; i++ {
			if isNullAt(outer.elements, i) {
				return errNull
			}
			out.add(0, inner.offsets[i], inner.offsets[i+1])
		}
		return nil
	}), inner.elements)
}))

var structZipping = partial("arrays_zip", withCall(func(b batch, call *node, args []vector) vector {
	sides, _ := allListsOf(args)
	return b.zipped(call, b.live(args...), sides...)
}))

// zipped makes arrays of structs that have a field from each side.
func (b batch) zipped(call *node, rows bitmap, sides ...lists) vector {
	all, fields := b.sideBySide(rows, sides...), make([]arrow.ArrayData, len(sides))
	for i, side := range sides {
		fields[i] = all.elementsOf(side).Data()
	}
	return b.listsWith(call.typ, all, assemble(*call.typ.Elem, len(all.refs), nil, fields))
}

// elementJoining passes over nulls, unless it has a third argument to put in their place.
var elementJoining = partial("array_join", always(func(b batch, args []vector) vector {
	l, live := listsOf(args[0]), b.live(args...)
	elements, out := l.elements.(*array.String), b.newTexts(0)
	for _, row := range b.rowsOf(live) {
		out.begin(int(row))
		started := false
		for i, to := l.span(row); i < to && b.failure == nil; i++ {
			if elements.IsNull(int(i)) && len(args) == 2 {
				continue
			}
			if started {
				out.addRow(&args[1], int(row))
			}
			if started = true; elements.IsNull(int(i)) {
				out.addRow(&args[2], int(row))
			} else {
				out.addString(elements.Value(int(i)))
			}
		}
	}
	return out.finish(live)
}))

var steppedSequence, plainSequence = partial("sequence", prepareSequence(false)), partial("sequence", prepareSequence(true))

// prepareSequence takes a start, a stop and a step. With turns, the step is made to lead to the stop.
func prepareSequence(turns bool) preparer {
	return withCall(func(b batch, call *node, args []vector) vector {
		starts, stops, steps := b.integers(args[0]), b.integers(args[1]), slices.Clone(b.integers(args[2]))
		all := b.list(b.live(args...), func(out *listing, row int32) error {
			if turns && starts[row] > stops[row] {
				steps[row] = -steps[row]
			}
			count, err := countSteps(starts[row], stops[row], steps[row])
			out.add(0, 0, count)
			return err
		})
		elements, members := b.resized(len(all.refs)), make([]int64, len(all.refs))
		for i, row := range all.owners() {
			members[i] = starts[row] + int64(all.refs[i].Row)*steps[row]
		}
		v, _ := elements.integersAs(*call.typ.Elem, members, nil)
		return b.listsWith(call.typ, all, elements.array(*call.typ.Elem, v))
	})
}

func countSteps(start, stop, step int64) (int32, error) {
	distance, stride := uint64(stop-start), uint64(step)
	switch {
	case start == stop:
		return 1, nil
	case step == 0, (start < stop) != (step > 0):
		return 0, fmt.Errorf("steps of %d do not lead from %d to %d", step, start, stop)
	case step < 0:
		distance, stride = -distance, -stride
	}
	if distance/stride >= maxElements {
		return 0, errTooManyElements
	}
	return int32(distance/stride) + 1, nil
}
