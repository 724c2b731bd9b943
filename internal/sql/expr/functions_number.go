package expr

import (
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/decimal"
	"github.com/delta/delta/internal/sql/texts"
	"github.com/delta/delta/internal/values"
)

var numberFunctions = map[string]function{
	"sinh":     mapDouble("sinh", math.Sinh),
	"cosh":     mapDouble("cosh", math.Cosh),
	"tanh":     mapDouble("tanh", math.Tanh),
	"asinh":    mapDouble("asinh", math.Asinh),
	"acosh":    mapDouble("acosh", math.Acosh),
	"atanh":    mapDouble("atanh", math.Atanh),
	"cot":      mapDouble("cot", func(x float64) float64 { return 1 / math.Tan(x) }),
	"sec":      mapDouble("sec", func(x float64) float64 { return 1 / math.Cos(x) }),
	"csc":      mapDouble("csc", func(x float64) float64 { return 1 / math.Sin(x) }),
	"degrees":  mapDouble("degrees", func(x float64) float64 { return x * (180 / math.Pi) }),
	"radians":  mapDouble("radians", func(x float64) float64 { return x * (math.Pi / 180) }),
	"expm1":    mapDouble("expm1", math.Expm1),
	"rint":     mapDouble("rint", math.RoundToEven),
	"hypot":    combineDoubles("hypot", math.Hypot),
	"e":        typed(func(...*node) *node { return constant(doubleType, math.E) }),
	"negative": {1, 1, func(c invocation) (*node, error) { return unary("-", c.args[0]) }},
	"positive": {1, 1, func(c invocation) (*node, error) { return unary("+", c.args[0]) }},
	"log1p": simple(total("log1p", ofOne(func(x float64) (float64, error) {
		if x <= -1 {
			return 0, errNull
		}
		return math.Log1p(x), nil
	})), doubleType, doubleType),
	"factorial":          simple(total("factorial", ofOne(factorial)), longType, intType),
	"nanvl":              {2, 2, replaceNaN},
	"width_bucket":       simple(total("width_bucket", prepareWidthBucket), longType, doubleType, doubleType, doubleType, longType),
	"format_number":      {2, 2, formatNumber},
	"bit_count":          {1, 1, bitCount},
	"shiftleft":          shifter("shiftleft", func(x int64, by, spare uint) int64 { return x << by << spare >> spare }),
	"shiftright":         shifter("shiftright", func(x int64, by, _ uint) int64 { return x >> by }),
	"shiftrightunsigned": shifter("shiftrightunsigned", func(x int64, by, spare uint) int64 { return int64(uint64(x)<<spare>>by) >> spare }),
}

func factorial(n int64) (int64, error) {
	const largestFitting = 20
	if n < 0 || n > largestFitting {
		return 0, errNull
	}
	product := int64(1)
	for ; n > 1; n-- {
		product *= n
	}
	return product, nil
}

func replaceNaN(c invocation) (*node, error) {
	t := doubleType
	if c.args[0].typ.Kind == schema.Float && (c.args[1].typ.Kind == schema.Float || c.args[1].typ.Kind == schema.Void) {
		t = floatType
	}
	args, err := coerceAll(c.args, t)
	if err != nil {
		return nil, err
	}
	return caseWhen([]*node{compareExactly(equal, args[0], constant(t, math.NaN())), args[1], args[0]})
}

func prepareWidthBucket(*node) routine {
	return func(b batch, args []vector) vector {
		xs, firsts, lasts, counts := b.doubles(args[0]), b.doubles(args[1]), b.doubles(args[2]), b.integers(args[3])
		return eachRow(b, longType, b.live(args...), func(row int) (int64, error) {
			return widthBucket(xs[row], firsts[row], lasts[row], counts[row])
		})
	}
}

func widthBucket(x, first, last float64, count int64) (int64, error) {
	if first > last {
		x, first, last = -x, -first, -last
	}
	switch {
	case count <= 0, count == math.MaxInt64, math.IsNaN(x), !(first < last), math.IsInf(first, 0), math.IsInf(last, 0):
		return 0, errNull
	case x < first:
		return 0, nil
	case x >= last:
		return count + 1, nil
	}
	return int64(float64(count)*(x-first)/(last-first)) + 1, nil
}

var numberFormatting = partial("format_number", boxedStrict(func(call *node, args []any) (any, error) {
	// Java shows no more digits after the point.
	const mostPlaces = 340
	t, places := call.args[0].typ, int32(min(args[1].(int64), mostPlaces))
	switch {
	case places < 0:
		return nil, nil
	case isFloat(t):
		return texts.GroupedFloat(args[0].(float64), int(places)), nil
	}
	digits, scale := digitsOf(args[0]), min(t.Scale, places)
	rounded, _ := decimal.Rescale(digits.Abs(), t.Scale, scale, decimal.HalfEven)
	plain := sqlText(decimalType(values.MaxPrecision, scale), rounded)
	if digits.Sign() < 0 {
		plain = "-" + plain
	}
	return texts.Grouped(plain, int(places)), nil
}))

func formatNumber(c invocation) (*node, error) {
	operand, err := numeric(c.args[0])
	if err != nil {
		return nil, err
	}
	if c.args[1].typ.Kind == schema.String {
		return nil, errors.New("the second argument must be a number of places: a pattern is not supported")
	}
	return simple(numberFormatting, stringType, operand.typ, intType).bind(c)
}

var bitCounting = total("bit_count", ofOne(func(x int64) (int64, error) { return int64(bits.OnesCount64(uint64(x))), nil }))

func bitCount(c invocation) (*node, error) {
	if t := c.args[0].typ; !isInteger(t) && t.Kind != schema.Boolean && t.Kind != schema.Void {
		return nil, fmt.Errorf("expected an integer or BOOLEAN but found %s", t)
	}
	operand, err := cast(c.args[0], longType, explicitCast)
	if err != nil {
		return nil, err
	}
	return bitCounting.call(intType, operand), nil
}

// shifter makes a shift of an INT or BIGINT, whose distance wraps at the width. Spare is the bits that the type lacks of 64.
func shifter(name string, shift func(x int64, by, spare uint) int64) function {
	d := total(name, func(call *node) routine {
		width := uint(8 * widths[call.typ.Kind])
		return ofTwo(func(x, by int64) (int64, error) { return shift(x, uint(by)%width, 64-width), nil })(call)
	})
	return function{2, 2, func(c invocation) (*node, error) {
		t := intType
		if c.args[0].typ.Kind == schema.Long {
			t = longType
		}
		return simple(d, t, t, intType).bind(c)
	}}
}

// withScale lets floor or ceil take a number of digits. It then rounds its operand as a decimal.
func (f function) withScale(mode decimal.Rounding) function {
	scaled := rounder("round", mode)
	return function{1, 2, func(c invocation) (*node, error) {
		if len(c.args) == 1 {
			return f.bind(c)
		}
		operand, err := numeric(c.args[0])
		if err != nil {
			return nil, err
		}
		t := asDecimal(operand.typ)
		if isFloat(t) {
			t = map[schema.Kind]schema.Type{schema.Float: decimalType(14, 7), schema.Double: decimalType(30, 15)}[t.Kind]
		}
		if operand, err = coerce(operand, t); err != nil {
			return nil, err
		}
		return scaled.bind(invocation{args: []*node{operand, c.args[1]}})
	}}
}
