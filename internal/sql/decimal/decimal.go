// Package decimal does checked arithmetic on the digits of decimals, whose scales the
// caller knows. It works in 64 bits where it can, else in 128, and in big.Int only
// where a step on the way to a result overflows those.
package decimal

import (
	"math/big"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/internal/values"
)

// Num is the digits of a decimal.
type Num = decimal128.Num

// Rounding says where a value goes that lies between two results.
type Rounding uint8

// HalfUp and HalfEven go to the nearer result, and differ for a tie.
const (
	HalfUp Rounding = iota
	HalfEven
	TowardZero
	Floor
	Ceiling
)

// Away reports whether to move a truncated quotient away from zero. The
// remainder is not zero, and half compares it with half of the divisor.
func (r Rounding) Away(negative, odd bool, half int) bool {
	switch r {
	case HalfUp:
		return half >= 0
	case HalfEven:
		return half > 0 || half == 0 && odd
	case Floor:
		return negative
	}
	return r == Ceiling && !negative
}

// FromInt64 is decimal128.FromI64 without a branch.
func FromInt64(n int64) Num { return decimal128.New(n>>63, uint64(n)) }

// PowerOfTen takes an exponent from 0 to 38.
func PowerOfTen(n int32) Num { return powersOfTen[n].signed(false) }

// Largest returns the greatest value of a precision.
func Largest(precision int32) Num { return PowerOfTen(precision).Sub(FromInt64(1)) }

// Fits reports whether x has at most so many digits.
func Fits(x Num, precision int32) bool { return magnitudeOf(x).less(powersOfTen[precision]) }

func isNegative(x Num) bool { return x.HighBits() < 0 }

// Rescale moves x from one scale to another. It reports false if the result takes more than 127 bits.
func Rescale(x Num, from, to int32, mode Rounding) (Num, bool) {
	m, negative, fits := magnitudeOf(x), isNegative(x), true
	switch {
	case to == from:
		return x, true
	case to > from:
		m, fits = m.timesPowerOfTen(to - from)
	case from-to <= values.MaxPrecision:
		m = m.divideRounding(powersOfTen[from-to], negative, mode)
	case m != magnitude{} && mode.Away(negative, false, -1):
		m = magnitude{low: 1}
	default:
		m = magnitude{}
	}
	return m.signed(negative), fits
}

// Compare orders two decimals of any scales.
func Compare(x Num, xScale int32, y Num, yScale int32) int {
	if xScale > yScale {
		return -Compare(y, yScale, x, xScale)
	}
	if aligned, fits := Rescale(x, xScale, yScale, TowardZero); fits {
		return aligned.Cmp(y)
	}
	return x.Sign()
}

// RescaleBig is Rescale for digits of any length.
func RescaleBig(x *big.Int, from, to int32, mode Rounding) *big.Int {
	if to >= from {
		return new(big.Int).Mul(x, bigPowerOfTen(to-from))
	}
	return divideBig(x, bigPowerOfTen(from-to), mode)
}

var bigPowersOfTen = func() (powers [2*values.MaxPrecision + 1]*big.Int) {
	powers[0] = big.NewInt(1)
	for n := 1; n < len(powers); n++ {
		powers[n] = new(big.Int).Mul(powers[n-1], big.NewInt(10))
	}
	return powers
}()

// bigPowerOfTen returns a number that must not be changed.
func bigPowerOfTen(n int32) *big.Int {
	if int(n) < len(bigPowersOfTen) {
		return bigPowersOfTen[n]
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

func divideBig(x, y *big.Int, mode Rounding) *big.Int {
	sign := x.Sign() * y.Sign()
	quotient, remainder := new(big.Int).QuoRem(x, y, new(big.Int))
	if remainder.Sign() != 0 && mode.Away(sign < 0, quotient.Bit(0) == 1, remainder.Lsh(remainder, 1).CmpAbs(y)) {
		quotient.Add(quotient, big.NewInt(int64(sign)))
	}
	return quotient
}
