//go:build !purego

package simd

import (
	"math"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// The functions here fill the words that stand for 64 values, and return how many they filled.

// wholeWords returns those words and the bytes of their values.
func wholeWords[T any](marks []uint64, values []T) ([]uint64, []byte) {
	words := len(values) / 64
	if !accelerated || words == 0 {
		return nil, nil
	}
	return marks[:words:len(marks)], unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), 64*words*int(unsafe.Sizeof(values[0])))
}

func markIntegerWords[T int8 | int16 | int32 | int64](marks []uint64, values []T, low, high T) int {
	marks, data := wholeWords(marks, values)
	// Flipping the top bits turns the unsigned test value - low <= high - low into a signed one.
	topBit := T(1) << (8*unsafe.Sizeof(low) - 1)
	base, limit := int64(low^topBit), int64((high-low)^topBit)
	switch width := unsafe.Sizeof(low); {
	case len(marks) == 0:
	case width == 1:
		markInt8RangeAVX2(marks, data, base, limit)
	case width == 2:
		markInt16RangeAVX2(marks, data, base, limit)
	case width == 4:
		markInt32RangeAVX2(marks, data, base, limit)
	default:
		markInt64RangeAVX2(marks, data, base, limit)
	}
	return len(marks)
}

func markFloatWords[T float32 | float64](marks []uint64, values []T, low, high T, withNaN bool) int {
	marks, data := wholeWords(marks, values)
	switch omitNaN := markIf(withNaN) - 1; {
	case len(marks) == 0:
	case unsafe.Sizeof(low) == 4:
		markFloat32RangeAVX2(marks, data, uint64(math.Float32bits(float32(low))), uint64(math.Float32bits(float32(high))), omitNaN)
	default:
		markFloat64RangeAVX2(marks, data, math.Float64bits(float64(low)), math.Float64bits(float64(high)), omitNaN)
	}
	return len(marks)
}

func markDecimalWords(marks []uint64, values []decimal128.Num, low, high decimal128.Num) int {
	marks, data := wholeWords(marks, values)
	if len(marks) > 0 {
		markInt128RangeAVX2(marks, data, low.LowBits(), uint64(low.HighBits()), high.LowBits(), uint64(high.HighBits()))
	}
	return len(marks)
}
