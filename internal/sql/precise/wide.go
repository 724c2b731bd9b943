package precise

import "math"

// wide is the sum of two doubles, of which low has the digits that high has no room for.
type wide struct{ high, low float64 }

// The compiler subtracts constants exactly.
const ln2High = 0x1.62e42fefa39efp-1

var ln2 = wide{ln2High, math.Ln2 - ln2High}

func exactSum(x, y float64) wide {
	sum := x + y
	fromY := sum - x
	return wide{sum, (x - (sum - fromY)) + (y - fromY)}
}

func (x wide) plus(y wide) wide {
	sum := exactSum(x.high, y.high)
	return exactSum(sum.high, sum.low+(x.low+y.low))
}

func (x wide) times(y wide) wide {
	product := float64(x.high * y.high) // the conversion keeps it from being fused with a later addition
	return wide{product, math.FMA(x.high, y.high, -product) + (x.high*y.low + x.low*y.high)}
}

func quotient(x float64, y wide) wide {
	first := x / y.high
	return wide{first, (math.FMA(-first, y.high, x) - first*y.low) / y.high}
}

// series has the coefficients of a polynomial, the constant first.
type series []wide

// reciprocals makes the series whose coefficients are 1/divisor(i).
func reciprocals(terms int, divisor func(i int) float64) series {
	s := make(series, terms)
	for i := range s {
		s[i] = quotient(1, wide{high: divisor(i)})
	}
	return s
}

func (s series) at(x wide) wide {
	// The terms after these are so small that a double holds enough of them.
	const wideTerms = 4
	var sum wide
	for i := len(s) - 1; i >= wideTerms; i-- {
		sum.high = sum.high*x.high + s[i].high
	}
	for i := wideTerms - 1; i >= 0; i-- {
		sum = sum.times(x).plus(s[i])
	}
	return sum
}

var (
	// atanhSeries gives atanh(x)/x from the square of x.
	atanhSeries = reciprocals(14, func(i int) float64 { return float64(2*i + 1) })
	expSeries   = reciprocals(17, factorial)
)

func factorial(n int) float64 {
	if n == 0 {
		return 1
	}
	return float64(n) * factorial(n-1)
}

// logOf takes a positive, finite number. Near 1, the logarithm of m is 2 atanh((m-1)/(m+1)).
func logOf(x float64) wide {
	m, exponent := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m, exponent = 2*m, exponent-1
	}
	ratio := quotient(m-1, exactSum(m, 1))
	atanh := atanhSeries.at(ratio.times(ratio)).times(ratio)
	return ln2.times(wide{high: float64(exponent)}).plus(wide{2 * atanh.high, 2 * atanh.low})
}

// exp takes out the powers of two, so that the series is short.
func (x wide) exp() float64 {
	twos := math.Round(x.high / math.Ln2)
	rest := x.plus(ln2.times(wide{high: -twos}))
	return math.Ldexp(expSeries.at(rest).high, int(twos))
}
