package exec

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/query/aggregate"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/values"
)

// frameAggregate has a tree of states over the rows: node i of level k stands for the 2^k rows from i*2^k on.
// A frame is at most two nodes of each level, so it costs the logarithm of its size. The levels can spill, as the rows can.
type frameAggregate struct {
	*windower
	ctx    context.Context
	call   plan.Call
	args   []int
	frames *framer
	// levels starts with the rows themselves, and grows as larger frames are met.
	levels    []*pages
	temporary *[]*pages
	spare     []int32
}

func (w *windower) newFrameAggregate(ctx context.Context, call plan.WindowCall, temporary *[]*pages) *frameAggregate {
	return &frameAggregate{
		windower: w, ctx: ctx, call: call.Call, args: positionsOf(call.Reads(), w.input), frames: w.newFramer(call.Frame),
		levels: []*pages{w.rows}, temporary: temporary,
	}
}

// nodes are some of one level, each with the group that it belongs to.
type nodes struct {
	level   int
	indexes []int64
	groups  []int32
}

func (n *nodes) add(index int64, group int) {
	n.indexes, n.groups = append(n.indexes, index), append(n.groups, int32(group))
}

func (f *frameAggregate) compute(b batch, places []place) (arrow.Array, error) {
	frames, err := f.frames.of(b, places)
	if err != nil {
		return nil, err
	}
	// Rows with the same frame share a group.
	groupOf := make([]int32, len(frames))
	for i := 1; i < len(frames); i++ {
		if groupOf[i] = groupOf[i-1]; frames[i] != frames[i-1] {
			groupOf[i]++
		}
	}
	frames = slices.Compact(frames)
	growing := onlyGrowth(frames)
	state := f.call.Function.New()
	state.Grow(len(frames))
	for _, part := range cover(frames) {
		if err := f.addNodes(state, part); err != nil {
			return nil, err
		}
	}
	for _, group := range growing {
		state.Carry(group)
	}
	results, err := state.Results(0, len(frames))
	if err != nil {
		return nil, err
	}
	return values.Take(results, groupOf), nil
}

// onlyGrowth cuts each frame that has all of the one before down to the rest, as for a running total. It returns those, in order.
func onlyGrowth(frames []frame) (growing []int32) {
	before := frames[0]
	for i := 1; i < len(frames); i++ {
		whole := frames[i]
		if whole.start == before.start && before.start < before.end && before.end <= whole.end {
			frames[i].start, growing = before.end, append(growing, int32(i))
		}
		before = whole
	}
	return growing
}

// cover returns nodes that make up each frame from left to right, as the order matters to functions such as first. It uses up the frames.
func cover(frames []frame) []nodes {
	var rising, falling []nodes
	for level, open := 0, true; open; level++ {
		left, right := nodes{level: level}, nodes{level: level}
		open = false
		for group := range frames {
			f := &frames[group]
			if f.start < f.end && f.start%2 == 1 {
				left.add(f.start, group)
				f.start++
			}
			if f.start < f.end && f.end%2 == 1 {
				f.end--
				right.add(f.end, group)
			}
			f.start, f.end = f.start/2, f.end/2
			open = open || f.start < f.end
		}
		rising, falling = append(rising, left), append(falling, right)
	}
	slices.Reverse(falling)
	return append(rising, falling...)
}

func (f *frameAggregate) addNodes(state aggregate.Accumulator, n nodes) error {
	if err := f.ctx.Err(); err != nil || len(n.indexes) == 0 {
		return err
	}
	if n.level == 0 {
		input, err := f.rows.take(f.args, n.indexes)
		if err != nil {
			return err
		}
		return addTo(state, f.call, n.groups, input, &f.spare)
	}
	for len(f.levels) <= n.level {
		if err := f.addLevel(); err != nil {
			return err
		}
	}
	states, err := f.levels[n.level].take([]int{0}, n.indexes)
	if err == nil {
		state.Merge(n.groups, states[0])
	}
	return err
}

func (f *frameAggregate) addLevel() error {
	below, level := f.levels[len(f.levels)-1], f.newPages(f.disk)
	*f.temporary = append(*f.temporary, level)
	for from, to := range spans(int(below.rows/2), rowsFor(batchBytes, 2*below.bytes/below.rows)) {
		halves := nodes{level: len(f.levels) - 1}
		for index := 2 * from; index < 2*to; index++ {
			halves.add(int64(index), index/2-from)
		}
		state := f.call.Function.New()
		state.Grow(to - from)
		if err := f.addNodes(state, halves); err != nil {
			return err
		}
		if err := level.add(batch{columns: []arrow.Array{state.States(0, to-from)}, rows: to - from}); err != nil {
			return err
		}
	}
	f.levels = append(f.levels, level)
	return nil
}
