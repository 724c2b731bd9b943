package simd

import "math"

// Ordered is a type whose extremes can be found.
type Ordered interface {
	int32 | int64 | float32 | float64
}

// Extremes are the least and the greatest of some numbers, leaving out NaN. Either zero may stand for the other.
type Extremes[T Ordered] struct {
	Least, Greatest T
	HasNaN          bool
}

// Widen makes the extremes enclose more numbers.
func (e *Extremes[T]) Widen(numbers []T) { e.widenPlainly(numbers[e.widenByVectors(numbers):]) }

func (e *Extremes[T]) widenPlainly(numbers []T) {
	least, greatest := e.Least, e.Greatest
	for _, v := range numbers {
		switch {
		case v >= least && v <= greatest:
		case math.IsNaN(float64(v)):
			e.HasNaN = true
		default:
			least, greatest = min(least, v), max(greatest, v)
		}
	}
	e.Least, e.Greatest = least, greatest
}
