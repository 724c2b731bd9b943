package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// checkMarks holds what mark writes equal to a model, and sees that it writes no further.
func checkMarks(t *testing.T, count int, model func(i int) bool, mark func(marks []uint64)) {
	t.Helper()
	const stale = 0xdbdbdbdbdbdbdbdb
	words := (count + 63) / 64
	got, want := slices.Repeat([]uint64{stale}, words+1), append(make([]uint64, words), stale)
	for i := range count {
		if model(i) {
			want[i/64] |= 1 << (i % 64)
		}
	}
	if mark(got); !slices.Equal(got, want) {
		t.Fatalf("for %d values, got %x, want %x", count, got, want)
	}
}

func checkRanges[T any](t *testing.T, pool []T, atMost func(x, y T) bool, twins ...func(marks []uint64, values []T, low, high T)) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	for _, low := range pool {
		for _, high := range pool {
			values := make([]T, 1+random.IntN(300))[1:]
			for i := range values {
				values[i] = pool[random.IntN(len(pool))]
			}
			for _, mark := range twins {
				checkMarks(t, len(values), func(i int) bool { return atMost(low, values[i]) && atMost(values[i], high) },
					func(marks []uint64) { mark(marks, values, low, high) })
			}
		}
	}
}

func checkIntegerRanges[T int8 | int16 | int32 | int64](t *testing.T, greatest T) {
	pool := []T{-greatest - 1, -greatest, -greatest / 3, -2, -1, 0, 1, 2, 100, greatest / 2, greatest - 1, greatest}
	checkRanges(t, pool, func(x, y T) bool { return x <= y }, MarkIntegerRange[T], markIntegerRangePlain[T])
}

func TestMarkIntegerRange(t *testing.T) {
	checkIntegerRanges[int8](t, math.MaxInt8)
	checkIntegerRanges[int16](t, math.MaxInt16)
	checkIntegerRanges[int32](t, math.MaxInt32)
	checkIntegerRanges[int64](t, math.MaxInt64)
}

func checkFloatRanges[T float32 | float64](t *testing.T, tiny T) {
	nan, infinity := T(math.NaN()), T(math.Inf(1))
	pool := []T{-infinity, -1.5, -tiny, T(math.Copysign(0, -1)), 0, tiny, 1, 1e30, infinity, nan, -nan}
	plain := func(marks []uint64, values []T, low, high T) {
		if math.IsNaN(float64(high)) {
			markFloatRangePlain(marks, values, low, infinity, true)
		} else {
			markFloatRangePlain(marks, values, low, high, false)
		}
	}
	checkRanges(t, pool, func(x, y T) bool { return x <= y || math.IsNaN(float64(y)) }, MarkFloatRange[T], plain)
}

func TestMarkFloatRange(t *testing.T) {
	checkFloatRanges[float32](t, math.SmallestNonzeroFloat32)
	checkFloatRanges[float64](t, math.SmallestNonzeroFloat64)
}

func TestMarkDecimalRange(t *testing.T) {
	var pool []decimal128.Num
	for _, high := range []int64{math.MinInt64, -1, 0, 1, math.MaxInt64} {
		for _, low := range []uint64{0, 1, math.MaxInt64, 1 << 63, math.MaxUint64} {
			pool = append(pool, decimal128.New(high, low))
		}
	}
	checkRanges(t, pool, func(x, y decimal128.Num) bool { return !y.Less(x) }, MarkDecimalRange, markDecimalRangePlain)
}
