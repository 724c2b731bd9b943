package expr

import (
	"errors"
	"math"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/decimal"
	"github.com/delta/delta/internal/sql/precise"
	"github.com/delta/delta/internal/values"
)

var mathFunctions = map[string]function{
	"abs":     {1, 1, abs},
	"round":   rounder("round", decimal.HalfUp),
	"bround":  rounder("bround", decimal.HalfEven),
	"floor":   toWhole("floor", decimal.Floor).withScale(decimal.Floor),
	"ceil":    toWhole("ceil", decimal.Ceiling).withScale(decimal.Ceiling),
	"ceiling": toWhole("ceiling", decimal.Ceiling).withScale(decimal.Ceiling),
	"mod":     operatorFunction("%"),
	"pmod":    {2, 2, positiveModulus},
	"sign":    mapDouble("sign", sign),
	"signum":  mapDouble("signum", sign),
	"sqrt":    mapDouble("sqrt", math.Sqrt),
	"cbrt":    mapDouble("cbrt", math.Cbrt),
	"exp":     mapDouble("exp", math.Exp),
	"sin":     mapDouble("sin", math.Sin),
	"cos":     mapDouble("cos", math.Cos),
	"tan":     mapDouble("tan", math.Tan),
	"asin":    mapDouble("asin", math.Asin),
	"acos":    mapDouble("acos", math.Acos),
	"atan":    mapDouble("atan", math.Atan),
	"atan2":   combineDoubles("atan2", math.Atan2),
	"pow":     combineDoubles("pow", precise.Pow),
	"power":   combineDoubles("power", precise.Pow),
	"ln":      naturalLogarithm,
	"log2":    logarithm("log2", precise.Log2),
	"log10":   logarithm("log10", precise.Log10),
	"log":     {1, 2, logInBase},
	"pi":      typed(func(...*node) *node { return constant(doubleType, math.Pi) }),
	"isnan":   {1, 1, testNaN},
}

func mapDouble(name string, f func(float64) float64) function {
	return simple(total(name, always(func(b batch, args []vector) vector {
		out := borrow[float64](b, b.rows)
		for i, x := range view[float64](args[0].data) {
			out[i] = f(x)
		}
		return fixedVector(out, args[0].valid)
	})), doubleType, doubleType)
}

func combineDoubles(name string, f func(x, y float64) float64) function {
	return simple(total(name, ofTwo(func(x, y float64) (float64, error) { return f(x, y), nil })), doubleType, doubleType, doubleType)
}

func sign(x float64) float64 {
	if x == 0 || math.IsNaN(x) {
		return x
	}
	return math.Copysign(1, x)
}

// logarithm is null for an argument that is not positive.
func logarithm(name string, f func(float64) float64) function {
	return simple(total(name, ofOne(func(x float64) (float64, error) {
		if x <= 0 {
			return 0, errNull
		}
		return f(x), nil
	})), doubleType, doubleType)
}

var (
	naturalLogarithm = logarithm("ln", precise.Log)
	logarithmInBase  = simple(total("log", ofTwo(func(base, x float64) (float64, error) {
		if base <= 0 || x <= 0 {
			return 0, errNull
		}
		return precise.Log(x) / precise.Log(base), nil
	})), doubleType, doubleType, doubleType)
	absolute          = &definition{"abs", func(call *node) bool { return isInteger(call.typ) }, prepareAbs}
	positiveRemainder = &definition{"pmod", func(call *node) bool { return call.typ.Precision == values.MaxPrecision }, preparePositiveModulus}
)

func logInBase(c invocation) (*node, error) {
	if len(c.args) == 1 {
		return naturalLogarithm.bind(c)
	}
	return logarithmInBase.bind(c)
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
	return absolute.call(operand.typ, operand), nil
}

// positiveModulus is Spark's: with r = a % n, it is (r + n) % n if r < 0, else r.
func positiveModulus(c invocation) (*node, error) {
	remainder, err := arithmetic("%", c.args[0], c.args[1])
	if err != nil {
		return nil, err
	}
	if remainder.typ.Kind == schema.Decimal {
		return positiveDecimalModulus(remainder, c.args[1])
	}
	args, t, err := unify(remainder, c.args[1])
	if err != nil {
		return nil, err
	}
	return positiveRemainder.call(t, args...), nil
}

// positiveDecimalModulus has Spark's type, unless the divisor has more whole digits than the
// dividend. Spark leaves no room for those, and so overflows on pmod(-0.25, 3).
func positiveDecimalModulus(remainder, divisor *node) (*node, error) {
	divisor, err := decimalOperand(divisor, remainder.typ)
	if err != nil {
		return nil, err
	}
	whole, scale := divisor.typ.Precision-divisor.typ.Scale, remainder.typ.Scale
	return positiveRemainder.call(decimalType(min(whole+scale, values.MaxPrecision), scale), remainder, divisor), nil
}

func toWhole(name string, mode decimal.Rounding) function {
	d := total(name, prepareWhole(mode))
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
			return cast(d.call(from, operand), longType, explicitCast)
		}
		return d.call(decimalType(from.Precision-from.Scale+min(from.Scale, 1), 0), operand), nil
	}}
}

func rounder(name string, mode decimal.Rounding) function {
	// No DOUBLE has digits further than this from the point.
	const farthest = 400
	d := &definition{name, func(call *node) bool { return !isFloat(call.typ) }, prepareRound(mode)}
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
		return d.call(t, operand, constant(intType, int64(digits))), nil
	}}.withDefault(intType, int64(0))
}
