package expr

import (
	"errors"
	"math"
	"math/big"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

var mathFunctions = map[string]function{
	"abs":     {1, 1, abs},
	"round":   rounder(halfUp),
	"bround":  rounder(halfEven),
	"floor":   toWhole(downward, math.Floor),
	"ceil":    toWhole(upward, math.Ceil),
	"ceiling": toWhole(upward, math.Ceil),
	"mod":     {2, 2, func(c invocation) (*node, error) { return arithmetic("%", c.args[0], c.args[1]) }},
	"pmod":    {2, 2, positiveModulus},
	"sign":    mapDouble(sign),
	"signum":  mapDouble(sign),
	"sqrt":    mapDouble(math.Sqrt),
	"cbrt":    mapDouble(math.Cbrt),
	"exp":     mapDouble(math.Exp),
	"sin":     mapDouble(math.Sin),
	"cos":     mapDouble(math.Cos),
	"tan":     mapDouble(math.Tan),
	"asin":    mapDouble(math.Asin),
	"acos":    mapDouble(math.Acos),
	"atan":    mapDouble(math.Atan),
	"atan2":   combineDoubles(math.Atan2),
	"pow":     combineDoubles(math.Pow),
	"power":   combineDoubles(math.Pow),
	"ln":      logarithm(math.Log),
	"log2":    logarithm(math.Log2),
	"log10":   logarithm(log10),
	"log":     {1, 2, logInBase},
	"pi":      simple(doubleType, func([]any) (any, error) { return math.Pi, nil }),
	"isnan":   {1, 1, testNaN},
}

func mapDouble(f func(float64) float64) function {
	return simple(doubleType, func(a []any) (any, error) { return f(a[0].(float64)), nil }, doubleType)
}

func combineDoubles(f func(x, y float64) float64) function {
	return simple(doubleType, func(a []any) (any, error) { return f(a[0].(float64), a[1].(float64)), nil }, doubleType, doubleType)
}

func sign(x float64) float64 {
	if x == 0 || math.IsNaN(x) {
		return x
	}
	return math.Copysign(1, x)
}

// log10 is exact for powers of ten, which math.Log10 is not.
func log10(x float64) float64 {
	result := math.Log10(x)
	if whole := math.Round(result); math.Abs(whole) < 300 && math.Pow10(int(whole)) == x {
		return whole
	}
	return result
}

// logarithm is null for an argument that is not positive.
func logarithm(f func(float64) float64) function {
	return simple(doubleType, func(a []any) (any, error) {
		if a[0].(float64) <= 0 {
			return nil, nil
		}
		return f(a[0].(float64)), nil
	}, doubleType)
}

func logInBase(c invocation) (*node, error) {
	if len(c.args) == 1 {
		return logarithm(math.Log).bind(c)
	}
	return simple(doubleType, func(a []any) (any, error) {
		base, x := a[0].(float64), a[1].(float64)
		if base <= 0 || x <= 0 {
			return nil, nil
		}
		return math.Log(x) / math.Log(base), nil
	}, doubleType, doubleType).bind(c)
}

func testNaN(c invocation) (*node, error) {
	operand, err := coerce(c.args[0], doubleType)
	if err != nil {
		return nil, err
	}
	return nullSafeEqual(operand, constant(doubleType, math.NaN()))
}

func abs(c invocation) (*node, error) {
	operand, err := numeric(c.args[0])
	if err != nil {
		return nil, err
	}
	return strictCall(operand.typ, []*node{operand}, func(a []any) (any, error) {
		switch v := a[0].(type) {
		case float64:
			return math.Abs(v), nil
		case int64:
			if v == math.MinInt64 {
				return nil, overflow(operand.typ)
			}
			return checkedInt(max(v, -v), operand.typ)
		}
		return a[0].(decimal128.Num).Abs(), nil
	}), nil
}

// positiveModulus is Spark's: with r = a % n, it is (r + n) % n if r < 0, else r.
func positiveModulus(c invocation) (*node, error) {
	remainder, err := arithmetic("%", c.args[0], c.args[1])
	if err != nil {
		return nil, err
	}
	args, t, err := unify(remainder, c.args[1])
	if err != nil {
		return nil, err
	}
	return strictCall(t, args, func(a []any) (any, error) {
		if signOf(a[0]) >= 0 || signOf(a[1]) < 0 {
			return a[0], nil
		}
		switch r := a[0].(type) {
		case int64:
			return r + a[1].(int64), nil
		case float64:
			return math.Mod(r+a[1].(float64), a[1].(float64)), nil
		}
		return a[0].(decimal128.Num).Add(a[1].(decimal128.Num)), nil
	}), nil
}

func toWhole(mode rounding, ofFloat func(float64) float64) function {
	return function{1, 1, func(c invocation) (*node, error) {
		operand, err := numeric(c.args[0])
		if err != nil {
			return nil, err
		}
		from := operand.typ
		switch {
		case isInteger(from):
			return coerce(operand, longType)
		case isFloat(from):
			return strictCall(longType, []*node{operand}, func(a []any) (any, error) {
				return castValue(ofFloat(a[0].(float64)), from, longType)
			}), nil
		}
		t := decimalType(from.Precision-from.Scale+min(from.Scale, 1), 0)
		return strictCall(t, []*node{operand}, func(a []any) (any, error) {
			return exactValue(rescale(unscaled(a[0]), from.Scale, 0, mode), t)
		}), nil
	}}
}

func rounder(mode rounding) function {
	// No DOUBLE has digits further than this from the point.
	const farthest = 400
	return function{2, 2, func(c invocation) (*node, error) {
		operand, err := numeric(c.args[0])
		if err != nil {
			return nil, err
		}
		wanted, ok := c.args[1].value.(int64)
		if !ok || !isInteger(c.args[1].typ) {
			return nil, errors.New("the number of digits must be a constant integer")
		}
		digits, from, t := int32(min(max(wanted, -farthest), farthest)), operand.typ, operand.typ
		if from.Kind == schema.Decimal {
			scale := min(from.Scale, max(digits, 0))
			t = decimalType(min(max(from.Precision-from.Scale+1+scale, 1-digits), values.MaxPrecision), scale)
		}
		return strictCall(t, []*node{operand}, func(a []any) (any, error) {
			if v, ok := a[0].(float64); ok {
				return roundFloat(v, digits, mode, t)
			}
			return exactValue(rescale(rescale(unscaled(a[0]), from.Scale, digits, mode), digits, t.Scale, mode), t)
		}), nil
	}}.withDefault(intType, int64(0))
}

// roundFloat rounds the digits that v prints as, so 2.675 gives 2.68.
func roundFloat(v float64, digits int32, mode rounding, t schema.Type) (any, error) {
	n, finite := values.ParseNumeral(strconv.FormatFloat(v, 'e', -1, 64))
	if !finite || v == 0 || n.Scale <= int(digits) {
		return v, nil
	}
	x, _ := new(big.Int).SetString(n.Digits, 10)
	if n.Negative {
		x.Neg(x)
	}
	return parseText(rescale(x, int32(n.Scale), digits, mode).String()+"e"+strconv.Itoa(int(-digits)), t)
}
