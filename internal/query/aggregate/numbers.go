package aggregate

import (
	"math"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/keys"
	"github.com/delta/delta/internal/values"
)

// ranked is the values of a group in order, of which there is at least one.
type ranked struct {
	count int
	at    func(place int) any
}

// numbers is a collector for BIGINT or DOUBLE, which takes an eighth of the memory.
type numbers[T int64 | float64] struct {
	result schema.Type
	finish func(ranked) any
	lists  [][]T
	count  int64
}

func ofNumbers[T int64 | float64](param, result schema.Type, finish func(ranked) any) *Function {
	return &Function{Params: []schema.Type{param}, Result: result, New: func() Accumulator { return &numbers[T]{result: result, finish: finish} }}
}

func (n *numbers[T]) Grow(groups int) { n.lists = keys.Doubled(n.lists, groups-len(n.lists))[:groups] }

func (n *numbers[T]) add(group int32, more ...T) {
	n.lists[group], n.count = append(n.lists[group], more...), n.count+int64(len(more))
}

func (n *numbers[T]) Add(groups []int32, args []arrow.Array) error {
	groups = slices.Clone(groups)
	SkipNulls(groups, args[0])
	for row, v := range values.Fixed[T](args[0]) {
		if groups[row] != Skip {
			n.add(groups[row], v)
		}
	}
	return nil
}

func (n *numbers[T]) Merge(groups []int32, states arrow.Array) {
	offsets, all := values.Offsets(states), values.Fixed[T](states.(*array.List).ListValues())
	for row, group := range groups {
		n.add(group, all[offsets[row]:offsets[row+1]]...)
	}
}

func (n *numbers[T]) Carry(group int32) { n.add(group, n.lists[group-1]...) }

func (n *numbers[T]) States(from, to int) arrow.Array {
	all, offsets := slices.Concat(n.lists[from:to]...), make([]int32, to-from+1)
	for i, list := range n.lists[from:to] {
		offsets[i+1] = offsets[i] + int32(len(list))
	}
	// A state is only ever copied, so doubles can travel as integers.
	words := array.NewData(arrow.PrimitiveTypes.Int64, len(all), []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(all))}, nil, 0, 0)
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(offsets))}
	return array.MakeFromData(array.NewData(arrow.ListOf(words.DataType()), to-from, buffers, []arrow.ArrayData{words}, 0, 0))
}

func (n *numbers[T]) Results(from, to int) (arrow.Array, error) {
	rows := make([]any, to-from)
	for i, list := range n.lists[from:to] {
		// Go sorts NaN first, and SQL last.
		slices.Sort(list)
		nans := 0
		for nans < len(list) && math.IsNaN(float64(list[nans])) {
			nans++
		}
		if len(list) > 0 {
			rows[i] = n.finish(ranked{len(list), func(place int) any { return list[(place+nans)%len(list)] }})
		}
	}
	return values.Array(n.result, rows...), nil
}

func (n *numbers[T]) Bytes() int64 {
	return 10*n.count + int64(cap(n.lists))*int64(unsafe.Sizeof([]T{}))
}
