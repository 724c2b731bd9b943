package exec

import (
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/query/aggregate"
	"github.com/delta/delta/internal/query/keys"
	"github.com/delta/delta/internal/query/plan"
)

// groups has a state for each call and each key that it has seen. It is for one goroutine.
type groups struct {
	node   *plan.Aggregate
	memory *reservation
	table  *keys.Table
	states []aggregate.Accumulator
	// keys has those of the groups, in the order of their numbers.
	keys     []batch
	keyBytes int64

	scratch                   keys.Scratch
	numbers, firsts, filtered []int32
}

func (r *run) newGroups(n *plan.Aggregate) *groups {
	g := &groups{node: n, memory: r.memory.reserve(workingPercent)}
	g.reset()
	return g
}

func (g *groups) reset() {
	g.table, g.states, g.keys, g.keyBytes = keys.NewTable(typesOf(g.node.Keys), 0), nil, nil, 0
	for _, call := range g.node.Calls {
		g.states = append(g.states, call.Function.New())
	}
	g.memory.release()
}

// find sets numbers to the group of each key.
func (g *groups) find(key batch) {
	g.numbers = slices.Grow(g.numbers[:0], key.rows)[:key.rows]
	if g.firsts = g.table.Insert(key.columns, g.numbers, g.firsts[:0], &g.scratch); len(g.firsts) == 0 {
		return
	}
	added := key.keep(g.firsts).owned()
	g.keys, g.keyBytes = append(g.keys, added), g.keyBytes+added.bytes()
	for _, state := range g.states {
		state.Grow(g.table.Len())
	}
}

// callInput says where a call finds its arguments in a batch, and then any filter.
type callInput []int

// addTo leaves out the rows that the call's filter does. It may overwrite spare.
func addTo(state aggregate.Accumulator, call plan.Call, numbers []int32, input []arrow.Array, spare *[]int32) error {
	if call.Filter != nil {
		*spare = append((*spare)[:0], numbers...)
		numbers = *spare
		aggregate.SkipUnlessTrue(numbers, input[len(call.Args)])
	}
	return state.Add(numbers, input[:len(call.Args)])
}

func (g *groups) add(b batch, key []int, inputs []callInput) error {
	g.find(b.pick(key))
	for i, call := range g.node.Calls {
		if err := addTo(g.states[i], call, g.numbers, pick(b.columns, inputs[i]), &g.filtered); err != nil {
			return err
		}
	}
	return nil
}

// merge takes keys followed by states.
func (g *groups) merge(b batch) {
	states := b.columns[len(g.node.Keys):]
	b.columns = b.columns[:len(g.node.Keys)]
	g.find(b)
	for i, state := range g.states {
		state.Merge(g.numbers, states[i])
	}
}

func (g *groups) bytes() int64 {
	bytes := g.table.Bytes() + g.keyBytes
	for _, state := range g.states {
		bytes += state.Bytes()
	}
	return bytes
}

// fits is true of one group whatever its size, as that cannot be split.
func (g *groups) fits() bool { return g.memory.resize(g.bytes()) || g.table.Len() <= 1 }

// form gives a column for some groups.
type form func(state aggregate.Accumulator, from, to int) (arrow.Array, error)

func asStates(state aggregate.Accumulator, from, to int) (arrow.Array, error) {
	return state.States(from, to), nil
}

var asResults form = aggregate.Accumulator.Results

// all yields the keys, followed by a column for each call.
func (g *groups) all(column form) iter.Seq2[batch, error] {
	return func(yield func(batch, error) bool) {
		most, done := rowsFor(batchBytes, g.bytes()/int64(max(g.table.Len(), 1))), 0
		for left := g.keys; len(left) > 0; {
			count, rows := 1, left[0].rows
			for ; count < len(left) && rows+left[count].rows <= most; count++ {
				rows += left[count].rows
			}
			together := concat(left[:count])
			left = left[count:]
			for from, to := range spans(rows, most) {
				b, err := g.withColumns(together.slice(from, to), done+from, column)
				if !yield(b, err) || err != nil {
					return
				}
			}
			done += rows
		}
	}
}

func (g *groups) withColumns(b batch, first int, column form) (batch, error) {
	b.columns = slices.Clip(b.columns)
	for _, state := range g.states {
		a, err := column(state, first, first+b.rows)
		if err != nil {
			return b, err
		}
		b.columns = append(b.columns, a)
	}
	return b, nil
}
