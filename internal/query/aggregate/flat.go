package aggregate

import (
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/keys"
	"github.com/delta/delta/internal/values"
)

// flatFunction has a state of a fixed size and without pointers, which starts as zero. It passes over a row with a null.
type flatFunction[S any] struct {
	// add finds the state of row i at groups[i]+1. So rows that are skipped cost no branch.
	add     func(states []S, groups []int32, args []arrow.Array)
	merge   func(into, from *S)
	results func(states []S) (arrow.Array, error)
}

func (f flatFunction[S]) of(result schema.Type, params ...schema.Type) *Function {
	return &Function{Params: params, Result: result, New: func() Accumulator { return &flat[S]{flatFunction: f, states: make([]S, 1)} }}
}

type flat[S any] struct {
	flatFunction[S]
	states  []S
	present []int32
}

func (f *flat[S]) Grow(groups int) {
	f.states = keys.Doubled(f.states, groups+1-len(f.states))[:groups+1]
}

func (f *flat[S]) Add(groups []int32, args []arrow.Array) error {
	if slices.ContainsFunc(args, values.MayHaveNulls) {
		f.present = append(f.present[:0], groups...)
		for _, a := range args {
			SkipNulls(f.present, a)
		}
		groups = f.present
	}
	f.add(f.states, groups, args)
	return nil
}

// SkipNulls puts Skip in the place of each row where a column is null.
func SkipNulls(groups []int32, a arrow.Array) {
	switch {
	case a.DataType().ID() == arrow.NULL:
		for i := range groups {
			groups[i] = Skip
		}
	case values.MayHaveNulls(a):
		skipClear(groups, a.NullBitmapBytes(), a.Data().Offset())
	}
}

// SkipUnlessTrue does so where a boolean column is null or false.
func SkipUnlessTrue(groups []int32, a arrow.Array) {
	if SkipNulls(groups, a); len(groups) > 0 {
		skipClear(groups, a.Data().Buffers()[1].Bytes(), a.Data().Offset())
	}
}

func skipClear(groups []int32, bitmap []byte, offset int) {
	for i := range groups {
		groups[i] |= int32(bitmap[(offset+i)>>3]>>((offset+i)&7)&1) - 1
	}
}

func (f *flat[S]) Merge(groups []int32, states arrow.Array) {
	if len(groups) == 0 {
		return
	}
	content := values.Content(states)[values.Offsets(states)[0]:]
	others := unsafe.Slice((*S)(unsafe.Pointer(&content[0])), len(groups))
	for i, group := range groups {
		f.merge(&f.states[group+1], &others[i])
	}
}

func (f *flat[S]) Carry(group int32) {
	// The place of the skipped rows serves as a variable that is not allocated.
	f.states[0], f.states[group+1] = f.states[group+1], f.states[group]
	f.merge(&f.states[group+1], &f.states[0])
}

func (f *flat[S]) States(from, to int) arrow.Array {
	states, size := slices.Clone(f.states[from+1:to+1]), int(unsafe.Sizeof(f.states[0]))
	offsets := make([]int32, len(states)+1)
	for i := range offsets {
		offsets[i] = int32(i * size)
	}
	content := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(states))), len(states)*size)
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(offsets)), memory.NewBufferBytes(content)}
	return array.MakeFromData(array.NewData(arrow.BinaryTypes.Binary, len(states), buffers, nil, 0, 0))
}

func (f *flat[S]) Results(from, to int) (arrow.Array, error) {
	return f.results(f.states[from+1 : to+1])
}

func (f *flat[S]) Bytes() int64 { return int64(cap(f.states)) * int64(unsafe.Sizeof(f.states[0])) }

// column makes an array of a fixed width, from a function that says whether a state has a result.
func column[S any, T arrow.FixedWidthType](t schema.Type, states []S, result func(*S) (T, bool)) arrow.Array {
	data, validity, nulls := make([]T, len(states)), make([]byte, (len(states)+7)/8), 0
	for i := range states {
		if value, exists := result(&states[i]); exists {
			data[i] = value
			bitutil.SetBit(validity, i)
		} else {
			nulls++
		}
	}
	buffers := []*memory.Buffer{memory.NewBufferBytes(validity), memory.NewBufferBytes(arrow.GetBytes(data))}
	return array.MakeFromData(array.NewData(t.Arrow(), len(states), buffers, nil, nulls, 0))
}
