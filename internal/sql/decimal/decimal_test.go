package decimal

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/internal/values"
)

func power(base, n int64) *big.Int { return new(big.Int).Exp(big.NewInt(base), big.NewInt(n), nil) }

// draw favours the neighbours of powers of two and of ten, and ties.
func draw(random *rand.Rand) Num {
	x := values.BigInt(decimal128.New(random.Int64(), random.Uint64()))
	switch x.Rsh(x, random.UintN(128)); random.IntN(5) {
	case 0:
		x = power(2, random.Int64N(127))
	case 1:
		x = power(10, random.Int64N(39))
	case 2:
		x.Mul(power(10, random.Int64N(37)), big.NewInt(5*random.Int64N(20)))
	}
	x.Add(x, big.NewInt(random.Int64N(3)-1)).Rem(x, power(10, 38))
	if random.IntN(2) == 0 {
		x.Neg(x)
	}
	return decimal128.FromBigInt(x)
}

func unit(scale int32) *big.Rat {
	if scale < 0 {
		return new(big.Rat).SetInt(power(10, int64(-scale)))
	}
	return new(big.Rat).SetFrac(big.NewInt(1), power(10, int64(scale)))
}

func exact(x Num, scale int32) *big.Rat {
	return new(big.Rat).Mul(new(big.Rat).SetInt(values.BigInt(x)), unit(scale))
}

// rounded chooses between the floor and the next integer, which the package never does.
func rounded(x *big.Rat, scale int32, mode Rounding) *big.Int {
	x = new(big.Rat).Quo(x, unit(scale))
	floor := new(big.Int).Div(x.Num(), x.Denom())
	half := new(big.Rat).Sub(x, new(big.Rat).SetInt(floor)).Cmp(big.NewRat(1, 2))
	up := [...]bool{
		HalfUp: half > 0 || half == 0 && x.Sign() > 0, HalfEven: half > 0 || half == 0 && floor.Bit(0) == 1,
		TowardZero: x.Sign() < 0, Floor: false, Ceiling: true,
	}
	if up[mode] && !x.IsInt() {
		floor.Add(floor, big.NewInt(1))
	}
	return floor
}

func TestRescaleAndCompareAgreeWithBigNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 20_000 {
		x, from, to, mode := draw(random), random.Int32N(39), random.Int32N(50)-8, Rounding(random.IntN(5))
		want := rounded(exact(x, from), to, mode)
		if got, fits := Rescale(x, from, to, mode); fits != (want.BitLen() <= 127) || fits && values.BigInt(got).Cmp(want) != 0 {
			t.Fatalf("%v from scale %d to %d in mode %d: got %v, %v; want %v", values.BigInt(x), from, to, mode, values.BigInt(got), fits, want)
		}
		if got := RescaleBig(values.BigInt(x), from, to, mode); got.Cmp(want) != 0 {
			t.Fatalf("%v from scale %d to %d in mode %d: got the big %v, want %v", values.BigInt(x), from, to, mode, got, want)
		}
		y := draw(random)
		if want.BitLen() <= 127 && random.IntN(2) == 0 {
			y = decimal128.FromBigInt(want)
		}
		if got := Compare(x, from, y, to); got != exact(x, from).Cmp(exact(y, to)) {
			t.Fatalf("%v against %v gives %d", exact(x, from), exact(y, to), got)
		}
	}
}

func TestArithmeticAgreesWithBigNumbers(t *testing.T) {
	remainder := func(z, x, y *big.Rat) *big.Rat {
		whole := z.SetInt(rounded(z.Quo(x, y), 0, TowardZero))
		return z.Sub(x, whole.Mul(whole, y))
	}
	operations := []struct {
		name    string
		apply   func(a Arithmetic, x, y Num) (Num, bool)
		model   func(z, x, y *big.Rat) *big.Rat
		mode    Rounding
		divides bool
	}{
		{"+", Arithmetic.Add, (*big.Rat).Add, HalfUp, false},
		{"-", Arithmetic.Subtract, (*big.Rat).Sub, HalfUp, false},
		{"*", Arithmetic.Multiply, (*big.Rat).Mul, HalfUp, false},
		{"/", Arithmetic.Divide, (*big.Rat).Quo, HalfUp, true},
		{"DIV", Arithmetic.Quotient, (*big.Rat).Quo, TowardZero, true},
		{"%", Arithmetic.Remainder, remainder, HalfUp, true},
	}
	random := rand.New(rand.NewPCG(2, 0))
	scale := func() int32 { return random.Int32N(1 + random.Int32N(39)) }
	for range 8000 {
		a, x, y := Arithmetic{scale(), scale(), 38 - scale()/2, scale()}, draw(random), draw(random)
		left, right := exact(x, a.LeftScale), exact(y, a.RightScale)
		for _, o := range operations {
			var want *big.Int
			if !o.divides || right.Sign() != 0 {
				want = rounded(o.model(new(big.Rat), left, right), a.Scale, o.mode)
			}
			exists := want != nil && want.CmpAbs(power(10, int64(a.Precision))) < 0
			if got, ok := o.apply(a, x, y); ok != exists || ok && values.BigInt(got).Cmp(want) != 0 {
				t.Fatalf("%v %s %v with %+v: got %v, %v; want %v", left, o.name, right, a, values.BigInt(got), ok, want)
			}
		}
	}
}
