package expr

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/simd"
)

func (c compiler) arithmetic(n *node) kernel {
	switch {
	case n.typ.Kind == schema.Decimal:
		return c.decimalArithmetic(n)
	case n.typ.Kind == schema.Float:
		return c.apply(n.args, floatArithmetic[float32](n.operator))
	case n.typ.Kind == schema.Double:
		return c.apply(n.args, floatArithmetic[float64](n.operator))
	case widths[n.typ.Kind] == 1:
		return integerArithmetic[int8](c, n)
	case widths[n.typ.Kind] == 2:
		return integerArithmetic[int16](c, n)
	case widths[n.typ.Kind] == 4:
		return integerArithmetic[int32](c, n)
	}
	return integerArithmetic[int64](c, n)
}

func integerArithmetic[T integer](c compiler, n *node) kernel {
	if by, _ := n.args[1].value.(int64); divides(n.operator) && (by > 1 || by < -1) {
		d := newDivisor(by)
		return c.apply(n.args[:1], func(b batch, args []vector) vector {
			out := borrow[T](b, b.rows)
			divideByConstant(out, view[T](args[0].data), d, n.operator == "%")
			return fixedVector(out, args[0].valid)
		})
	}
	return c.apply(n.args, func(b batch, args []vector) vector {
		out, x, y := borrow[T](b, b.rows), view[T](args[0].data), view[T](args[1].data)
		if !computeIntegers(n.operator, out, x, y) {
			// The row at fault may be null or not active, so each of the others is tried alone.
			for _, i := range b.rowsOf(b.live(args...)) {
				if !computeIntegers(n.operator, out[i:i+1], x[i:], y[i:]) {
					b.fail(integerFailure(n, int64(x[i]), int64(y[i])))
					break
				}
			}
		}
		return fixedVector(out, b.validIn(args...))
	})
}

func integerFailure(n *node, x, y int64) error {
	if y == 0 {
		return errDivisionByZero
	}
	return fmt.Errorf("overflow: %d %s %d does not fit %s", x, n.operator, y, n.typ)
}

// computeIntegers reports whether every result exists.
func computeIntegers[T integer](operator string, out, left, right []T) bool {
	left, right = left[:len(out)], right[:len(out)]
	var signs T // negative after an overflow
	var lost uint64
	switch operator {
	case "+":
		for i, x := range left {
			y := right[i]
			out[i], signs = x+y, signs|(x^(x+y))&(y^(x+y))
		}
	case "-":
		for i, x := range left {
			y := right[i]
			out[i], signs = x-y, signs|(x^y)&(x^(x-y))
		}
	case "*":
		for i := range out {
			x, y := int64(left[i]), int64(right[i])
			high, low := bits.Mul64(uint64(x), uint64(y))
			high -= uint64(x>>63&y + y>>63&x)
			out[i], lost = T(low), lost|(high^uint64(int64(low)>>63))|(low^uint64(T(low)))
		}
	case "%", "DIV":
		remainder := operator == "%"
		for i, x := range left {
			switch y := right[i]; {
			case y == 0:
				out[i], lost = 0, 1
			case remainder:
				out[i] = x % y
			default:
				out[i], signs = x/y, signs|x&y&(x/y)
			}
		}
	case "&":
		for i, x := range left {
			out[i] = x & right[i]
		}
	case "|":
		for i, x := range left {
			out[i] = x | right[i]
		}
	default:
		for i, x := range left {
			out[i] = x ^ right[i]
		}
	}
	return signs >= 0 && lost == 0
}

// divisor divides by multiplying with its reciprocal. That is rounded up at
// enough bits to be exact for any magnitude up to 1<<63.
type divisor struct {
	magnitude, reciprocal uint64
	shift                 int
	sign                  int64
}

// newDivisor takes a magnitude of at least 2.
func newDivisor(by int64) divisor {
	d := divisor{sign: by >> 63}
	d.magnitude = uint64((by ^ d.sign) - d.sign)
	d.shift = bits.Len64(d.magnitude-1) - 1
	quotient, remainder := bits.Div64(1<<d.shift, 0, d.magnitude)
	d.reciprocal = quotient + bit(remainder != 0)
	return d
}

func divideByConstant[T integer](out, in []T, d divisor, remainder bool) {
	out = out[:len(in)]
	for i, x := range in {
		sign := int64(x) >> 63
		magnitude := uint64((int64(x) ^ sign) - sign)
		result, _ := bits.Mul64(magnitude, d.reciprocal)
		if result >>= d.shift & 63; remainder {
			result = magnitude - result*d.magnitude
		} else {
			sign ^= d.sign
		}
		out[i] = T((int64(result) ^ sign) - sign)
	}
}

func floatArithmetic[T float](operator string) routine {
	return func(b batch, args []vector) vector {
		out := borrow[T](b, b.rows)
		x, y := view[T](args[0].data)[:len(out)], view[T](args[1].data)[:len(out)]
		switch operator {
		case "+":
			for i := range out {
				out[i] = x[i] + y[i]
			}
		case "-":
			for i := range out {
				out[i] = x[i] - y[i]
			}
		case "*":
			for i := range out {
				out[i] = x[i] * y[i]
			}
		case "/":
			for i := range out {
				out[i] = x[i] / y[i]
			}
		default:
			for i := range out {
				out[i] = T(math.Mod(float64(x[i]), float64(y[i])))
			}
		}
		if divides(operator) {
			zeros := b.newBitmap()
			if simd.MarkFloatRange(zeros, y, 0, 0); !b.isEmpty(b.and(zeros, b.live(args...))) {
				b.fail(errDivisionByZero)
			}
		}
		return fixedVector(out, b.validIn(args...))
	}
}
