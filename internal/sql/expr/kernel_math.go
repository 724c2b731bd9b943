package expr

import (
	"math"
	"math/big"
	"strconv"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/decimal"
	"github.com/delta/delta/internal/values"
)

func prepareAbs(call *node) routine {
	t := call.typ
	return func(b batch, args []vector) vector {
		v := args[0]
		switch {
		case isFloat(t):
			out := borrow[float64](b, b.rows)
			for i, x := range b.doubles(v) {
				out[i] = math.Abs(x)
			}
			return b.doublesAs(t, out, v.valid)
		case t.Kind == schema.Decimal:
			out := borrow[decimal.Num](b, b.rows)
			for i, x := range view[decimal.Num](v.data) {
				out[i] = x.Abs()
			}
			return fixedVector(out, v.valid)
		}
		out := borrow[int64](b, b.rows)
		for i, x := range b.integers(v) {
			out[i] = (x ^ x>>63) - x>>63
		}
		if _, greatest := values.IntegerRange(t.Kind); !b.isEmpty(b.and(b.beyond(out, greatest), b.live(v))) {
			b.fail(overflow(t))
		}
		result, _ := b.integersAs(t, out, v.valid)
		return result
	}
}

// prepareWhole takes Floor or Ceiling. A floating-point result keeps its type.
func prepareWhole(mode decimal.Rounding) preparer {
	return func(call *node) routine {
		if from := call.args[0].typ; from.Kind == schema.Decimal {
			return ofOne(func(x decimal.Num) (decimal.Num, error) {
				whole, _ := decimal.Rescale(x, from.Scale, 0, mode)
				return whole, nil
			})(call)
		}
		return func(b batch, args []vector) vector {
			out := borrow[float64](b, b.rows)
			for i, x := range b.doubles(args[0]) {
				if mode == decimal.Floor {
					out[i] = math.Floor(x)
				} else {
					out[i] = math.Ceil(x)
				}
			}
			return b.doublesAs(call.typ, out, args[0].valid)
		}
	}
}

// prepareRound takes the number of digits as a constant second argument.
func prepareRound(mode decimal.Rounding) preparer {
	return func(call *node) routine {
		from, t, digits := call.args[0].typ, call.typ, int32(call.args[1].value.(int64))
		round := func(x decimal.Num) (decimal.Num, bool) {
			kept := min(digits, from.Scale)
			x, _ = decimal.Rescale(x, from.Scale, kept, mode)
			return decimal.Rescale(x, kept, t.Scale, mode)
		}
		switch {
		case t.Kind == schema.Double && digits >= 0 && digits <= largestExactPower:
			return roundDoubles(digits, mode)
		case isFloat(t):
			return ofOne(func(x float64) (float64, error) { return roundFloat(x, digits, mode, t), nil })(call)
		case t.Kind == schema.Decimal:
			return ofOne(func(x decimal.Num) (decimal.Num, error) {
				if x, fits := round(x); fits && decimal.Fits(x, t.Precision) {
					return x, nil
				}
				return x, overflow(t)
			})(call)
		}
		return ofOne(func(x int64) (int64, error) {
			wide, fits := round(decimal.FromInt64(x))
			if x, small := values.Int64(wide); fits && small {
				return x, nil
			}
			return x, overflow(t)
		})(call)
	}
}

func roundDoubles(digits int32, mode decimal.Rounding) routine {
	return func(b batch, args []vector) vector {
		in, power := view[float64](args[0].data), math.Pow10(int(digits))
		out, long := b.roundedDigits(in, digits, mode)
		for i, x := range out {
			out[i] = x/power + 0 // adding zero drops the sign of a zero
		}
		for _, row := range b.rowsOf(b.and(long, b.live(args[0]))) {
			out[row] = roundFloat(in[row], digits, mode, doubleType)
		}
		return fixedVector(out, args[0].valid)
	}
}

// roundFloat rounds the digits that v prints as, so 2.675 gives 2.68.
func roundFloat(v float64, digits int32, mode decimal.Rounding, t schema.Type) float64 {
	n, finite := values.ParseNumeral(strconv.FormatFloat(v, 'e', -1, 64))
	switch {
	case v == 0:
		return 0 // without a sign, as in Spark
	case !finite || n.Scale <= int(digits):
		return v
	}
	x, _ := new(big.Int).SetString(n.Digits, 10)
	if n.Negative {
		x.Neg(x)
	}
	text := decimal.RescaleBig(x, int32(n.Scale), digits, mode).String() + "e" + strconv.Itoa(int(-digits))
	v, _ = strconv.ParseFloat(text, values.FloatBits(t.Kind)) // what is too large is infinite
	return v
}

// preparePositiveModulus takes a remainder and its divisor.
func preparePositiveModulus(call *node) routine {
	switch {
	case isFloat(call.typ):
		return ofTwo(func(r, n float64) (float64, error) {
			if r < 0 && !(n < 0) {
				return math.Mod(r+n, n), nil
			}
			return r, nil
		})(call)
	case call.typ.Kind == schema.Decimal:
		return ofTwo(func(r, n decimal.Num) (decimal.Num, error) {
			if r.Sign() >= 0 || n.Sign() < 0 {
				return r, nil
			}
			n, fits := decimal.Rescale(n, call.args[1].typ.Scale, call.typ.Scale, decimal.TowardZero)
			if sum := r.Add(n); fits && decimal.Fits(sum, call.typ.Precision) {
				return sum, nil
			}
			return r, overflow(call.typ)
		})(call)
	}
	return ofTwo(func(r, n int64) (int64, error) {
		if r < 0 && n >= 0 {
			return r + n, nil
		}
		return r, nil
	})(call)
}
