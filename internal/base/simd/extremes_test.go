package simd

import (
	"math"
	"math/rand/v2"
	"testing"
)

func checkExtremes[T Ordered](t *testing.T, start Extremes[T], draw func(*rand.Rand) T, special ...T) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		numbers, odds := make([]T, 1+random.IntN(100)), 1+random.IntN(200)
		for i := range numbers {
			if numbers[i] = draw(random); random.IntN(odds) == 0 {
				numbers[i] = special[random.IntN(len(special))]
			}
		}
		got, want := start, start
		got.Widen(numbers[1:])
		if want.widenPlainly(numbers[1:]); got != want {
			t.Fatalf("%v: got %+v, want %+v", numbers[1:], got, want)
		}
	}
}

func TestExtremesAreThoseOfThePlainLoop(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	checkExtremes(t, Extremes[int32]{Least: 5, Greatest: 5}, func(r *rand.Rand) int32 { return int32(r.Uint32()) }, math.MinInt32, math.MaxInt32)
	checkExtremes(t, Extremes[int64]{Least: -5, Greatest: -5}, func(r *rand.Rand) int64 { return int64(r.Uint64()) >> r.IntN(64) }, math.MinInt64, math.MaxInt64)
	checkExtremes(t, Extremes[float32]{Least: float32(inf), Greatest: float32(-inf)}, (*rand.Rand).Float32, float32(nan), float32(-inf), 0)
	checkExtremes(t, Extremes[float64]{Least: inf, Greatest: -inf}, (*rand.Rand).NormFloat64, nan, inf, math.Copysign(0, -1))
	checkExtremes(t, Extremes[float64]{Least: inf, Greatest: -inf}, func(*rand.Rand) float64 { return nan }, 1)
}
