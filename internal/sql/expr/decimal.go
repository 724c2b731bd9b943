package expr

import (
	"strconv"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/decimal"
	"github.com/delta/delta/internal/values"
)

// leastScale is how many fractional digits Spark keeps when precision runs out.
const leastScale = 6

// digitsOf returns the digits of an integer or decimal value.
func digitsOf(v any) decimal.Num {
	if n, ok := v.(int64); ok {
		return decimal.FromInt64(n)
	}
	return v.(decimal.Num)
}

// rescaledValue moves an integer or decimal value to another scale, as a value of t.
func rescaledValue(v any, from, to int32, mode decimal.Rounding, t schema.Type) (any, error) {
	digits, fits := decimal.Rescale(digitsOf(v), from, to, mode)
	switch whole, small := values.Int64(digits); {
	case !fits:
	case t.Kind == schema.Decimal && decimal.Fits(digits, t.Precision):
		return digits, nil
	case t.Kind != schema.Decimal && small:
		return checkedInt(whole, t)
	}
	return nil, overflow(t)
}

// decimalOperand gives an integer literal only the digits it needs, as Spark does.
func decimalOperand(n *node, common schema.Type) (*node, error) {
	if v, ok := n.value.(int64); ok && n.written && n.typ.Kind != schema.Byte {
		return coerce(n, decimalType(int32(len(strings.TrimPrefix(strconv.FormatInt(v, 10), "-"))), 0))
	}
	if n.typ.Kind == schema.Void {
		return coerce(n, common)
	}
	return coerce(n, asDecimal(n.typ))
}

// decimalResult returns the type of a result, and whether it needed no limiting.
func decimalResult(operator string, a, b schema.Type) (t schema.Type, roomy bool) {
	aWhole, bWhole := a.Precision-a.Scale, b.Precision-b.Scale
	whole, scale := max(aWhole, bWhole)+1, max(a.Scale, b.Scale)
	switch operator {
	case "*":
		whole, scale = aWhole+bWhole+1, a.Scale+b.Scale
	case "/":
		whole, scale = aWhole+b.Scale, max(leastScale, a.Scale+b.Precision+1)
	case "%":
		whole = min(aWhole, bWhole)
	case "DIV":
		return decimalType(values.MaxPrecision, 0), false
	}
	if whole+scale <= values.MaxPrecision {
		return decimalType(whole+scale, scale), true
	}
	return decimalType(values.MaxPrecision, max(values.MaxPrecision-whole, min(scale, leastScale))), false
}

func decimalArithmetic(operator string, left, right *node, common schema.Type) (_ *node, err error) {
	if left, err = decimalOperand(left, common); err != nil {
		return nil, err
	}
	if right, err = decimalOperand(right, common); err != nil {
		return nil, err
	}
	t, _ := decimalResult(operator, left.typ, right.typ)
	n := calculate(t, left, operator, right)
	if operator == "DIV" {
		return cast(n, longType, explicitCast)
	}
	return n, nil
}
