package precise

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func areNeighbors(x, y float64) bool { return x == y || math.Nextafter(x, y) == y }

// exactPow raises x to so many quarters.
func exactPow(x float64, quarters int) float64 {
	const bits = 400
	base, result := big.NewFloat(x).SetPrec(bits), big.NewFloat(1).SetPrec(bits)
	base.Sqrt(base).Sqrt(base)
	if quarters < 0 {
		base.Quo(result, base)
	}
	for n := max(quarters, -quarters); n > 0; n /= 2 {
		if n%2 == 1 {
			result.Mul(result, base)
		}
		base.Mul(base, base)
	}
	rounded, _ := result.Float64()
	return rounded
}

func TestPowIsNearlyAlwaysTheNearestDouble(t *testing.T) {
	const draws = 5000
	random, missed := rand.New(rand.NewPCG(1, 2)), 0
	for range draws {
		x := math.Exp(random.NormFloat64() * math.Pow10(random.IntN(10)-7))
		quarters := int(4 * (1500*random.Float64() - 750) / math.Log(x))
		got, want := Pow(x, float64(quarters)/4), exactPow(x, quarters)
		if !areNeighbors(got, want) {
			t.Fatalf("Pow(%v, %d/4) = %v, want %v", x, quarters, got, want)
		}
		if got != want {
			missed++
		}
	}
	if missed > draws/100 {
		t.Errorf("%d of %d results are not the nearest", missed, draws)
	}
}

func TestPowOfSpecialAndExactCases(t *testing.T) {
	inf, negativeZero := math.Inf(1), math.Copysign(0, -1)
	for _, c := range [][3]float64{
		{10, 22, 1e22}, {10, -5, 1e-5}, {-3, 5, -243}, {-3, 4, 81}, {81, 0.25, 3}, {2, -1074, 5e-324}, {2, 1023, 0x1p1023},
		{2, 1024, inf}, {-2, 1025, -inf}, {-2, -2001, negativeZero}, {10, 1e308, inf}, {10, -1e308, 0}, {5e-324, 0.25, 0x1p-269 * math.Sqrt2},
		{0, -3, inf}, {negativeZero, 3, negativeZero}, {math.NaN(), 0, 1}, {-8, 0.25, math.NaN()}, {0.5, inf, 0}, {-1, 1e300, 1},
	} {
		if got := Pow(c[0], c[1]); math.Float64bits(got) != math.Float64bits(c[2]) && (!math.IsNaN(got) || !math.IsNaN(c[2])) {
			t.Errorf("Pow(%v, %v) = %v, want %v", c[0], c[1], got, c[2])
		}
	}
}

func TestLogarithms(t *testing.T) {
	for name, c := range map[string][2]float64{
		"Log of the least":   {Log(5e-324), -1074 * math.Ln2},
		"Log of a subnormal": {Log(0x1p-1030), -1030 * math.Ln2},
		"Log2 of the least":  {Log2(5e-324), -1074},
		"Log10 of the least": {Log10(5e-324), -1074 * math.Ln2 / math.Ln10},
		"Log2 above 1":       {Log2(1 + 0x1p-40), (0x1p-40 - 0x1p-81) / math.Ln2},
		"Log2 below 1":       {Log2(1 - 0x1p-40), (-0x1p-40 - 0x1p-81) / math.Ln2},
	} {
		if !areNeighbors(c[0], c[1]) {
			t.Errorf("%s is %v, want %v", name, c[0], c[1])
		}
	}
}
