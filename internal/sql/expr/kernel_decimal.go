package expr

import (
	"math"

	"github.com/delta/delta/internal/base/simd"
	"github.com/delta/delta/internal/sql/decimal"
)

// smallDigits is the precision that 64 bits always hold.
const smallDigits = 18

var checkedDecimalOperations = map[string]func(a decimal.Arithmetic, x, y decimal.Num) (decimal.Num, bool){
	"+": decimal.Arithmetic.Add, "-": decimal.Arithmetic.Subtract, "*": decimal.Arithmetic.Multiply,
	"/": decimal.Arithmetic.Divide, "%": decimal.Arithmetic.Remainder, "DIV": decimal.Arithmetic.Quotient,
}

// decimalArithmetic checks no row if the types, or else the sizes of a batch's values, rule out an overflow.
func (c compiler) decimalArithmetic(n *node) kernel {
	left, right := n.args[0], n.args[1]
	_, roomy := decimalResult(n.operator, left.typ, right.typ)
	adds := n.operator == "+" || n.operator == "-"
	if roomy && adds { // a constant is then scaled once
		left, _ = cast(left, n.typ, explicitCast)
		right, _ = cast(right, n.typ, explicitCast)
	}
	a := decimal.Arithmetic{LeftScale: left.typ.Scale, RightScale: right.typ.Scale, Precision: n.typ.Precision, Scale: n.typ.Scale}
	least, most := min(a.LeftScale, a.RightScale), max(a.LeftScale, a.RightScale)
	smallIsSafe := adds && a.Scale == most && most-least <= smallDigits || n.operator == "*" && a.Scale == least+most
	checked := checkedDecimalOperations[n.operator]
	return c.apply([]*node{left, right}, func(b batch, args []vector) vector {
		x, y, live := view[decimal.Num](args[0].data), view[decimal.Num](args[1].data), b.live(args...)
		if roomy && !divides(n.operator) || smallIsSafe && b.isEmpty(b.without(live, b.and(b.smallDecimals(x), b.smallDecimals(y)))) {
			return fixedVector(b.uncheckedDecimals(n.operator, a, x, y), b.validIn(args...))
		}
		out := borrow[decimal.Num](b, b.rows)
		for _, i := range b.rowsOf(live) {
			var exists bool
			if out[i], exists = checked(a, x[i], y[i]); exists {
				continue
			}
			if divides(n.operator) && y[i].Sign() == 0 {
				b.fail(errDivisionByZero)
			} else {
				b.fail(overflow(n.typ))
			}
			break
		}
		return fixedVector(out, live)
	})
}

// smallDecimals returns the rows that 64 bits hold.
func (b batch) smallDecimals(x []decimal.Num) bitmap {
	return b.markDecimals(x, decimal.FromInt64(math.MinInt64), decimal.FromInt64(math.MaxInt64))
}

func (b batch) markDecimals(x []decimal.Num, low, high decimal.Num) bitmap {
	out := b.newBitmap()
	simd.MarkDecimalRange(out, x, low, high)
	return out
}

func (b batch) uncheckedDecimals(operator string, a decimal.Arithmetic, x, y []decimal.Num) []decimal.Num {
	if operator != "*" {
		x, y = b.scaledUp(x, a.Scale-a.LeftScale), b.scaledUp(y, a.Scale-a.RightScale)
	}
	out := borrow[decimal.Num](b, b.rows)
	x, y = x[:len(out)], y[:len(out)]
	switch {
	case operator == "+":
		for i := range out {
			out[i] = x[i].Add(y[i])
		}
	case operator == "-":
		for i := range out {
			out[i] = x[i].Sub(y[i])
		}
	case a.Precision <= smallDigits:
		for i := range out {
			out[i] = decimal.FromInt64(int64(x[i].LowBits() * y[i].LowBits()))
		}
	default:
		for i := range out {
			out[i] = x[i].Mul(y[i])
		}
	}
	return out
}

// scaledUp appends zeros, and does not check the result.
func (b batch) scaledUp(in []decimal.Num, zeros int32) []decimal.Num {
	if zeros == 0 {
		return in
	}
	out, factor := borrow[decimal.Num](b, len(in)), decimal.PowerOfTen(zeros)
	for i, x := range in {
		out[i] = x.Mul(factor)
	}
	return out
}

var negateDecimal = total("negative", always(func(b batch, args []vector) vector {
	out := borrow[decimal.Num](b, b.rows)
	for i, x := range view[decimal.Num](args[0].data) {
		out[i] = decimal.Num{}.Sub(x)
	}
	return fixedVector(out, args[0].valid)
}))
