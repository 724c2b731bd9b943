package expr

import (
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

var errDivisionByZero = errors.New("division by zero")

func overflow(t schema.Type) error { return fmt.Errorf("overflow: the result does not fit %s", t) }

func checkedInt(v int64, t schema.Type) (any, error) {
	if least, greatest := values.IntegerRange(t.Kind); v < least || v > greatest {
		return nil, overflow(t)
	}
	return v, nil
}

func addInts(x, y int64) (int64, bool) { return x + y, (x+y > x) == (y > 0) }

func multiplyInts(x, y int64) (int64, bool) {
	if x == int64(int32(x)) && y == int64(int32(y)) {
		return x * y, true
	}
	return x * y, y == 0 || x*y/y == x && (x != math.MinInt64 || y != -1)
}

// Each operation also says whether its result exists.
var (
	integerOperations = map[string]func(x, y int64) (int64, bool){
		"+": addInts,
		"-": func(x, y int64) (int64, bool) { return x - y, (x-y < x) == (y > 0) },
		"*": multiplyInts,
		"%": func(x, y int64) (int64, bool) {
			if y == 0 {
				return 0, false
			}
			return x % y, true
		},
		"DIV": func(x, y int64) (int64, bool) {
			if y == 0 || x == math.MinInt64 && y == -1 {
				return 0, false
			}
			return x / y, true
		},
		"&": func(x, y int64) (int64, bool) { return x & y, true },
		"|": func(x, y int64) (int64, bool) { return x | y, true },
		"^": func(x, y int64) (int64, bool) { return x ^ y, true },
	}
	floatOperations = map[string]func(x, y float64) (float64, bool){
		"+": func(x, y float64) (float64, bool) { return x + y, true },
		"-": func(x, y float64) (float64, bool) { return x - y, true },
		"*": func(x, y float64) (float64, bool) { return x * y, true },
		"/": func(x, y float64) (float64, bool) { return x / y, y != 0 },
		"%": func(x, y float64) (float64, bool) { return math.Mod(x, y), y != 0 },
	}
)

func arithmetic(operator string, left, right *node) (*node, error) {
	if operator == "+" && right.typ.Kind == schema.Date {
		left, right = right, left
	}
	if left.typ.Kind == schema.Date && (isInteger(right.typ) || right.typ.Kind == schema.Void) {
		if name, ok := map[string]string{"+": "date_add", "-": "date_sub"}[operator]; ok {
			return dateFunctions[name].bind(invocation{args: []*node{left, right}})
		}
	}
	t, _ := commonType(left.typ, right.typ)
	switch {
	case left.typ.Kind == schema.Void && right.typ.Kind == schema.Void, isInteger(t) && operator == "DIV":
		t = longType
	case isDatetime(t):
		return nil, fmt.Errorf("%s does not apply to %s and %s; use an INTERVAL or datediff", operator, left.typ, right.typ)
	}
	if isNumeric(t) && t.Kind != schema.Decimal && operator == "/" {
		t = doubleType
	}
	_, forFloats := floatOperations[operator]
	switch {
	case t.Kind == schema.Decimal && (forFloats || operator == "DIV"):
		return decimalArithmetic(operator, left, right, t)
	case !isInteger(t) && (!isFloat(t) || !forFloats):
		return nil, fmt.Errorf("%s does not apply to %s and %s", operator, left.typ, right.typ)
	}
	pair, err := coerceAll([]*node{left, right}, t)
	if err != nil {
		return nil, err
	}
	switch t.Kind {
	case schema.Byte:
		return numberArithmetic[int8](operator, pair, integerOperations[operator]), nil
	case schema.Short:
		return numberArithmetic[int16](operator, pair, integerOperations[operator]), nil
	case schema.Integer:
		return numberArithmetic[int32](operator, pair, integerOperations[operator]), nil
	case schema.Long:
		return numberArithmetic[int64](operator, pair, integerOperations[operator]), nil
	case schema.Float:
		return numberArithmetic[float32](operator, pair, floatOperations[operator]), nil
	}
	return numberArithmetic[float64](operator, pair, floatOperations[operator]), nil
}

// numberArithmetic computes in 64 bits, and narrows the result.
func numberArithmetic[Stored, Wide number](operator string, pair []*node, apply func(x, y Wide) (Wide, bool)) *node {
	t := pair[0].typ
	rounds := isFloat(t)
	return computed(t, pair, func(b batch) arrow.Array {
		l, r := pair[0].vector(b), pair[1].vector(b)
		left, right := values.Fixed[Stored](l.Array), values.Fixed[Stored](r.Array)
		out, valid := make([]Stored, b.rows), l.valid(b.rows).and(r.valid(b.rows))
		for i := range out {
			x, y := Wide(left[i&l.mask]), Wide(right[i&r.mask])
			result, ok := apply(x, y)
			out[i] = Stored(result)
			if ok && (rounds || Wide(out[i]) == result) || !valid.has(i) || !b.wants(i) {
				continue
			}
			if y == 0 {
				b.fail(errDivisionByZero)
			} else {
				b.fail(fmt.Errorf("overflow: %v %s %v does not fit %s", x, operator, y, t))
			}
		}
		return fixedArray(t, out, valid)
	})
}

// numeric gives an operand that must be a number its type: a string is a DOUBLE.
func numeric(n *node) (*node, error) {
	if isNumeric(n.typ) {
		return n, nil
	}
	return coerce(n, doubleType)
}

func unary(operator string, operand *node) (*node, error) {
	operand, err := numeric(operand)
	switch {
	case err != nil || operator == "+":
		return operand, err
	case operator == "~" && !isInteger(operand.typ):
		return nil, fmt.Errorf("~ does not apply to %s", operand.typ)
	case operator == "~":
		return arithmetic("^", operand, constant(operand.typ, int64(-1)))
	case isInteger(operand.typ):
		return arithmetic("-", constant(operand.typ, int64(0)), operand)
	case isFloat(operand.typ):
		return arithmetic("*", constant(operand.typ, -1.0), operand)
	}
	return negateDecimal(operand), nil
}
