package expr

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// applyToEach gives the body each element and its position, or each key and its value.
func (c *closure) applyToEach(v vector) (all *listing, results arrow.Array, parameters [2]arrow.Array) {
	b, l := c.batch, listsOf(v)
	if all = b.sideBySide(b.live(v), l); c.call.args[0].typ.Kind == schema.Map {
		parameters = [2]arrow.Array{all.elementsOf(l.part(0)), all.elementsOf(l.part(1))}
	} else {
		parameters = [2]arrow.Array{all.elementsOf(l), all.positions()}
	}
	return all, c.apply(all.owners(), parameters[:]...), parameters
}

func transformElements(b batch, operands []vector, c *closure) vector {
	all, results, _ := c.applyToEach(operands[0])
	return b.listsWith(c.call.typ, all, results)
}

func transformEntries(ofKeys bool) func(batch, []vector, *closure) vector {
	return func(b batch, operands []vector, c *closure) vector {
		all, results, entries := c.applyToEach(operands[0])
		if ofKeys {
			return b.checkedMaps(c.call.typ, all, results, entries[1])
		}
		return b.mapsWith(c.call.typ, all, entries[0], results)
	}
}

func filterElements(b batch, operands []vector, c *closure) vector {
	all, results, _ := c.applyToEach(operands[0])
	l, verdicts := listsOf(operands[0]), results.(*array.Boolean)
	return b.listsFrom(c.call.typ, b.list(all.valid, func(out *listing, row int32) error {
		from, to := l.span(row)
		for i := from; i < to; i++ {
			if at := int(all.offsets[row] + i - from); verdicts.IsValid(at) && verdicts.Value(at) {
				out.add(0, i, i+1)
			}
		}
		return nil
	}), l.elements)
}

// search makes exists and forall, which end at the first element that gives the deciding verdict.
func search(deciding bool) preparer {
	return withClosure(func(b batch, operands []vector, c *closure) vector {
		l, live := listsOf(operands[0]), b.live(operands[0])
		decided, doubtful := b.none(), b.none()
		judge := func(owners []int32, elements arrow.Array) {
			verdicts := c.apply(owners, elements).(*array.Boolean)
			for i, row := range owners {
				doubtful.put(int(row), verdicts.IsNull(i))
				decided.put(int(row), verdicts.IsValid(i) && verdicts.Value(i) == deciding)
			}
		}
		if all := b.sideBySide(live, l); b.failure == nil {
			// An element past the deciding one must not fail, so after a failure they go one position at a time.
			if judge(all.owners(), all.elementsOf(l)); b.hasFailed() {
				clear(doubtful)
				open := slices.Clone(b.rowsOf(live))
				for position := int32(0); len(open) > 0 && b.failure == nil; position++ {
					open = slices.DeleteFunc(open, func(row int32) bool { return decided.has(int(row)) || l.size(row) <= position })
					judge(open, l.at(open, position))
				}
			}
		}
		valid := b.and(live, b.or(decided, b.not(doubtful)))
		if deciding {
			return b.booleans(decided, valid)
		}
		return b.booleans(b.not(decided), valid)
	})
}

// at returns the element at one position of some rows, which all have it.
func (l lists) at(rows []int32, position int32) arrow.Array {
	picked := make([]int32, len(rows))
	for i, row := range rows {
		from, _ := l.span(row)
		picked[i] = from + position
	}
	return values.Take(l.elements, picked)
}

// foldElements merges the first elements of all rows into their states, then the second, and so on.
func foldElements(b batch, operands []vector, c *closure) vector {
	l, open := listsOf(operands[0]), slices.Clone(b.rowsOf(b.live(operands[0])))
	states := values.Take(b.array(c.call.body.typ, operands[1]), open)
	finished, refs := []arrow.Array{values.Array(c.call.body.typ)}, slices.Repeat([]values.Ref{{Row: -1}}, b.rows)
	for position := int32(0); len(open) > 0 && b.failure == nil; position++ {
		var ending, going []int32
		for i, row := range open {
			if l.size(row) == position {
				refs[row], ending = values.Ref{Array: int32(len(finished)), Row: int32(len(ending))}, append(ending, int32(i))
			} else {
				open[len(going)], going = row, append(going, int32(i))
			}
		}
		if open = open[:len(going)]; ending != nil {
			finished, states = append(finished, values.Take(states, ending)), values.Take(states, going)
		}
		states = c.apply(open, states, l.at(open, position))
	}
	return b.vectorOf(values.Gather(finished, refs))
}

func zipElements(b batch, operands []vector, c *closure) vector {
	left, right := listsOf(operands[0]), listsOf(operands[1])
	all := b.sideBySide(b.live(operands...), left, right)
	return b.listsWith(c.call.typ, all, c.apply(all.owners(), all.elementsOf(left), all.elementsOf(right)))
}

// zipEntries lists the keys of the left map, and then those that only the right has.
func zipEntries(b batch, operands []vector, c *closure) vector {
	left, right := listsOf(operands[0]), listsOf(operands[1])
	leftKeys, rightKeys := left.part(0), right.part(0)
	var inLeft, inRight elementSet
	var leftItems, rightItems []int32
	all := b.list(b.live(operands...), func(out *listing, row int32) error {
		inLeft.reset(leftKeys, row)
		inRight.reset(rightKeys, row)
		for i, to := left.span(row); i < to; i++ {
			out.add(0, i, i+1)
			leftItems, rightItems = append(leftItems, i), append(rightItems, inRight.find(leftKeys.elements, i))
		}
		for i, to := right.span(row); i < to; i++ {
			if inLeft.find(rightKeys.elements, i) < 0 {
				out.add(1, i, i+1)
				leftItems, rightItems = append(leftItems, -1), append(rightItems, i)
			}
		}
		return nil
	})
	keys := values.Gather([]arrow.Array{leftKeys.elements, rightKeys.elements}, all.refs)
	items := c.apply(all.owners(), keys, values.Take(left.part(1).elements, leftItems), values.Take(right.part(1).elements, rightItems))
	return b.mapsWith(c.call.typ, all, keys, items)
}

// runMerge is two sorted runs of one row, from left to middle and from right to end, that are being merged at out.
type runMerge struct{ row, left, middle, right, end, out int32 }

// sortElements is a merge sort in which all merges of one width take each step together.
func sortElements(b batch, operands []vector, c *closure) vector {
	l := listsOf(operands[0])
	all := b.list(b.live(operands[0]), func(out *listing, row int32) error {
		from, to := l.span(row)
		out.add(0, from, to)
		return nil
	})
	for width := int32(1); b.failure == nil; width *= 2 {
		var merges []runMerge
		for row := range int32(b.rows) {
			for from, end := all.offsets[row], all.offsets[row+1]; from+width < end; from += 2 * width {
				merges = append(merges, runMerge{row, from, from + width, from + width, min(from+2*width, end), from})
			}
		}
		if merges == nil {
			break
		}
		all.refs = c.merged(l.elements, all.refs, merges)
	}
	return b.listsFrom(c.call.typ, all, l.elements)
}

func (c *closure) merged(elements arrow.Array, in []values.Ref, merges []runMerge) []values.Ref {
	out := slices.Clone(in)
	for len(merges) > 0 && c.batch.failure == nil {
		owners, lefts, rights := make([]int32, len(merges)), make([]int32, len(merges)), make([]int32, len(merges))
		for i, m := range merges {
			owners[i], lefts[i], rights[i] = m.row, in[m.left].Row, in[m.right].Row
		}
		orders, going := c.apply(owners, values.Take(elements, rights), values.Take(elements, lefts)), merges[:0]
		if orders.NullN() > 0 {
			c.batch.fail(errors.New("the lambda gives null, where it must give a negative, zero or positive INT"))
		}
		for i, m := range merges {
			next := &m.left
			if values.Fixed[int32](orders)[i] < 0 {
				next = &m.right
			}
			out[m.out] = in[*next]
			*next++
			if m.out++; m.left < m.middle && m.right < m.end {
				going = append(going, m)
			} else {
				copy(out[m.out:], in[m.left:m.middle])
				copy(out[m.out:], in[m.right:m.end])
			}
		}
		merges = going
	}
	return out
}
