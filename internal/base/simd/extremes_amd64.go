//go:build !purego

package simd

import (
	"slices"
	"unsafe"
)

// widenByVectors returns how many of the numbers it has taken.
func (e *Extremes[T]) widenByVectors(numbers []T) int {
	const stepBytes = 64
	step := stepBytes / int(unsafe.Sizeof(e.Least))
	numbers = numbers[:len(numbers)/step*step]
	if !accelerated || len(numbers) == 0 {
		return 0
	}
	var lanes [8]uint64
	var hasNaN bool
	switch e := any(e).(type) {
	case *Extremes[int32]:
		hasNaN = extremesInt32(any(numbers).([]int32), e.Least, e.Greatest, &lanes)
	case *Extremes[int64]:
		hasNaN = extremesInt64(any(numbers).([]int64), e.Least, e.Greatest, &lanes)
	case *Extremes[float32]:
		hasNaN = extremesFloat32(any(numbers).([]float32), e.Least, e.Greatest, &lanes)
	case *Extremes[float64]:
		hasNaN = extremesFloat64(any(numbers).([]float64), e.Least, e.Greatest, &lanes)
	}
	found := unsafe.Slice((*T)(unsafe.Pointer(&lanes)), step)
	e.Least, e.Greatest, e.HasNaN = slices.Min(found[:step/2]), slices.Max(found[step/2:]), e.HasNaN || hasNaN
	return len(numbers)
}
