package expr

import (
	"errors"
	"fmt"
	"math"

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

func divides(operator string) bool { return operator == "/" || operator == "%" || operator == "DIV" }

func isBitwise(operator string) bool { return operator == "&" || operator == "|" || operator == "^" }

// calculate takes operands of the result's width, or decimals.
func calculate(t schema.Type, left *node, operator string, right *node) *node {
	return finish(&node{op: arithmeticOp, typ: t, args: []*node{left, right}, attributes: attributes{operator: operator}})
}

func arithmeticCanFail(n *node) bool {
	by := n.args[1].value
	switch {
	case divides(n.operator) && (by == nil || signOf(by) == 0):
		return true
	case n.typ.Kind == schema.Decimal:
		_, roomy := decimalResult(n.operator, n.args[0].typ, n.args[1].typ)
		return !roomy
	case n.operator == "DIV":
		return by == int64(-1)
	}
	return !isFloat(n.typ) && !isBitwise(n.operator) && n.operator != "%"
}

func arithmetic(operator string, left, right *node) (*node, error) {
	if involvesInterval(operator, left.typ, right.typ) {
		return intervalArithmetic(operator, left, right)
	}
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
		return nil, fmt.Errorf("%s does not apply to %s and %s; use an INTERVAL", operator, left.typ, right.typ)
	}
	if isNumeric(t) && t.Kind != schema.Decimal && operator == "/" {
		t = doubleType
	}
	switch {
	case t.Kind == schema.Decimal && !isBitwise(operator):
		return decimalArithmetic(operator, left, right, t)
	case !isInteger(t) && (!isFloat(t) || isBitwise(operator) || operator == "DIV"):
		return nil, fmt.Errorf("%s does not apply to %s and %s", operator, left.typ, right.typ)
	}
	pair, err := coerceAll([]*node{left, right}, t)
	if err != nil {
		return nil, err
	}
	return calculate(t, pair[0], operator, pair[1]), nil
}

// numeric gives an operand that must be a number its type: a string is a DOUBLE.
func numeric(n *node) (*node, error) {
	if isNumeric(n.typ) {
		return n, nil
	}
	return coerce(n, doubleType)
}

func unary(operator string, operand *node) (*node, error) {
	if isInterval(operand.typ) {
		return signedInterval(operator, operand)
	}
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
	return negateDecimal.call(operand.typ, operand), nil
}
