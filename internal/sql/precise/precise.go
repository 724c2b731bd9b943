// Package precise has the functions of doubles for which package math loses digits.
package precise

import "math"

// Log is the natural logarithm. On amd64, math.Log misreads the exponent of a subnormal number.
func Log(x float64) float64 {
	const leastNormal, shift = 0x1p-1022, 52
	if x > 0 && x < leastNormal {
		return math.Log(x*(1<<shift)) - shift*math.Ln2
	}
	return math.Log(x)
}

// Log2 keeps its digits just above 1, where math.Log2 adds 1 to nearly -1.
func Log2(x float64) float64 {
	if x > 1 && x < math.Sqrt2 {
		return math.Log(x) / math.Ln2
	}
	return math.Log2(x)
}

// Log10 is exact for powers of ten, which math.Log10 is not.
func Log10(x float64) float64 {
	result := Log(x) * (1 / math.Ln10)
	if whole := math.Round(result); math.Abs(whole) < 300 && math.Pow10(int(whole)) == x {
		return whole
	}
	return result
}

// Pow is within a unit in the last place, and exact if a double holds the result.
// The error of math.Pow grows with y.
func Pow(x, y float64) float64 {
	isOrdinary := func(v float64) bool { return v != 0 && math.Abs(v) <= math.MaxFloat64 }
	switch {
	case y == 2:
		return x * x
	case !isOrdinary(x), !isOrdinary(y), math.Abs(x) == 1, math.Abs(y) == 1, y == 0.5, x < 0 && y != math.Trunc(y):
		return math.Pow(x, y) // which rounds at most once here
	case x < 0 && math.Mod(y, 2) != 0:
		return -positivePow(-x, y)
	}
	return positivePow(math.Abs(x), y)
}

func positivePow(x, y float64) float64 {
	// No double is as far from 1 as e to this power.
	const farthest = 750
	logarithm := logOf(x)
	switch rough := logarithm.high * y; {
	case rough > farthest:
		return math.Inf(1)
	case rough < -farthest:
		return 0
	}
	return logarithm.times(wide{high: y}).exp()
}
