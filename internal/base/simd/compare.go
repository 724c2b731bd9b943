package simd

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// The functions here set bit i%64 of marks[i/64] exactly where low <= values[i] <= high.
// They overwrite (len(values)+63)/64 words, and leave the bits past the last value clear.

// MarkIntegerRange marks the integers from low to high.
func MarkIntegerRange[T int8 | int16 | int32 | int64](marks []uint64, values []T, low, high T) {
	if low > high {
		clear(marks[:(len(values)+63)/64])
		return
	}
	words := markIntegerWords(marks, values, low, high)
	markIntegerRangePlain(marks[words:], values[64*words:], low, high)
}

func markIntegerRangePlain[T int8 | int16 | int32 | int64](marks []uint64, values []T, low, high T) {
	for w := 0; 64*w < len(values); w++ {
		var word uint64
		for i, x := range values[64*w : min(64*w+64, len(values))] {
			word |= (markIf(low <= x) & markIf(x <= high)) << (i & 63)
		}
		marks[w] = word
	}
}

// MarkFloatRange marks the numbers from low to high. NaN equals itself and exceeds all else.
func MarkFloatRange[T float32 | float64](marks []uint64, values []T, low, high T) {
	withNaN := math.IsNaN(float64(high))
	if withNaN {
		high = T(math.Inf(1))
	}
	words := markFloatWords(marks, values, low, high, withNaN)
	markFloatRangePlain(marks[words:], values[64*words:], low, high, withNaN)
}

func markFloatRangePlain[T float32 | float64](marks []uint64, values []T, low, high T, withNaN bool) {
	for w := 0; 64*w < len(values); w++ {
		var word uint64
		for i, x := range values[64*w : min(64*w+64, len(values))] {
			word |= (markIf(low <= x)&markIf(x <= high) | markIf(withNaN)&markIf(math.IsNaN(float64(x)))) << (i & 63)
		}
		marks[w] = word
	}
}

// MarkDecimalRange marks the 128-bit integers from low to high.
func MarkDecimalRange(marks []uint64, values []decimal128.Num, low, high decimal128.Num) {
	words := markDecimalWords(marks, values, low, high)
	markDecimalRangePlain(marks[words:], values[64*words:], low, high)
}

func markDecimalRangePlain(marks []uint64, values []decimal128.Num, low, high decimal128.Num) {
	atMost := func(x, y decimal128.Num) uint64 {
		return markIf(x.HighBits() < y.HighBits()) | markIf(x.HighBits() == y.HighBits())&markIf(x.LowBits() <= y.LowBits())
	}
	for w := 0; 64*w < len(values); w++ {
		var word uint64
		for i, x := range values[64*w : min(64*w+64, len(values))] {
			word |= (atMost(low, x) & atMost(x, high)) << (i & 63)
		}
		marks[w] = word
	}
}

// markIf compiles to no branch.
func markIf(holds bool) uint64 {
	if holds {
		return 1
	}
	return 0
}
