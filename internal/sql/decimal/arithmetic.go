package decimal

import (
	"math/big"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/internal/values"
)

// Arithmetic has the scales of two operands, and the type of their result. Each
// operation rounds half up, and reports false if the result does not fit or exist.
type Arithmetic struct {
	LeftScale, RightScale int32
	Precision, Scale      int32
}

func (a Arithmetic) commonScale() int32 { return max(a.LeftScale, a.RightScale) }

// aligned reports false if an operand overflows at the common scale.
func (a Arithmetic) aligned(x, y Num) (_, _ Num, fits bool) {
	if a.LeftScale < a.RightScale {
		x, fits = Rescale(x, a.LeftScale, a.RightScale, HalfUp)
	} else {
		y, fits = Rescale(y, a.RightScale, a.LeftScale, HalfUp)
	}
	return x, y, fits
}

func (a Arithmetic) alignedBig(x, y Num) (_, _ *big.Int) {
	return RescaleBig(values.BigInt(x), a.LeftScale, a.commonScale(), HalfUp),
		RescaleBig(values.BigInt(y), a.RightScale, a.commonScale(), HalfUp)
}

func (a Arithmetic) result(x Num, scale int32) (Num, bool) {
	x, fits := Rescale(x, scale, a.Scale, HalfUp)
	return x, fits && Fits(x, a.Precision)
}

func (a Arithmetic) bigResult(x *big.Int, scale int32) (Num, bool) {
	if x = RescaleBig(x, scale, a.Scale, HalfUp); x.BitLen() > 127 {
		return Num{}, false
	}
	return a.result(decimal128.FromBigInt(x), a.Scale)
}

// Add returns x + y.
func (a Arithmetic) Add(x, y Num) (Num, bool) {
	if x, y, fits := a.aligned(x, y); fits {
		if sum := x.Add(y); magnitudeOf(sum).high>>63 == 0 && (isNegative(x) != isNegative(y) || isNegative(sum) == isNegative(x)) {
			return a.result(sum, a.commonScale())
		}
	}
	left, right := a.alignedBig(x, y)
	return a.bigResult(left.Add(left, right), a.commonScale())
}

// Subtract returns x - y.
func (a Arithmetic) Subtract(x, y Num) (Num, bool) { return a.Add(x, y.Negate()) }

// Multiply returns x × y.
func (a Arithmetic) Multiply(x, y Num) (Num, bool) {
	scale := a.LeftScale + a.RightScale
	if product, fits := magnitudeOf(x).times(magnitudeOf(y)); fits {
		return a.result(product.signed(isNegative(x) != isNegative(y)), scale)
	}
	left := values.BigInt(x)
	return a.bigResult(left.Mul(left, values.BigInt(y)), scale)
}

// Divide returns x / y.
func (a Arithmetic) Divide(x, y Num) (Num, bool) { return a.divide(x, y, HalfUp) }

// Quotient is Divide, but rounds toward zero.
func (a Arithmetic) Quotient(x, y Num) (Num, bool) { return a.divide(x, y, TowardZero) }

func (a Arithmetic) divide(x, y Num, mode Rounding) (Num, bool) {
	if y == (Num{}) {
		return y, false
	}
	dividend, divisor, negative, fits := magnitudeOf(x), magnitudeOf(y), isNegative(x) != isNegative(y), false
	if shift := a.Scale + a.RightScale - a.LeftScale; shift >= 0 {
		dividend, fits = dividend.timesPowerOfTen(shift)
	} else {
		divisor, fits = divisor.timesPowerOfTen(-shift)
	}
	if fits {
		quotient := dividend.divideRounding(divisor, negative, mode)
		return quotient.signed(negative), quotient.less(powersOfTen[a.Precision])
	}
	left, right := a.alignedBig(x, y)
	return a.bigResult(divideBig(RescaleBig(left, 0, a.Scale, mode), right, mode), a.Scale)
}

// Remainder returns x % y, which has the sign of x.
func (a Arithmetic) Remainder(x, y Num) (Num, bool) {
	if y == (Num{}) {
		return y, false
	}
	if x, y, fits := a.aligned(x, y); fits {
		_, remainder := magnitudeOf(x).divide(magnitudeOf(y))
		return a.result(remainder.signed(isNegative(x)), a.commonScale())
	}
	left, right := a.alignedBig(x, y)
	return a.bigResult(left.Rem(left, right), a.commonScale())
}
