package expr

import (
	"math"
	"unicode/utf8"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/decimal"
	"github.com/delta/delta/internal/values"
)

// monotonic is an operation on one operand that keeps or turns its order, and is null just where that is.
// So the bounds of the operand give those of the result. In the zero value, operand is nil.
type monotonic struct {
	operand *node
	// carry takes a bound that is known, and says whether it is the upper one.
	carry func(b bound, upper bool) bound
	falls bool
}

func monotonicOf(n *node) monotonic {
	position := -1
	for i, arg := range n.args {
		if isVariable(arg) && position < 0 {
			position = i
		} else if arg.value == nil {
			return monotonic{}
		}
	}
	switch {
	case position < 0:
	case n.op == callOp:
		return monotonicCall(n, position)
	case n.op == arithmeticOp:
		return monotonicArithmetic(n, position)
	case n.op == castOp && n.mode != tryCast:
		return monotonicRounding(n.args[0], n.typ)
	}
	return monotonic{}
}

// extentOf returns the values that the operation may give. A row on which it fails gives none.
func (s *Skipper) extentOf(n *node, m monotonic) operand {
	inner, canFail, refusesNaN := s.operand(m.operand), n.failsByItself(), !isFloat(n.typ)
	return func(e evidence) extent {
		x := inner(e)
		onlyNaN := x.low.known && math.IsNaN(x.low.float)
		if x.low.known {
			x.low = m.carry(x.low, false)
		}
		if x.high.known {
			x.high = m.carry(x.high, true)
		}
		if m.falls {
			x.low, x.high = x.high, x.low
		}
		if e.onlyExact && canFail && x.hasValue && (!x.low.known || !x.high.known) {
			return unknownOperand(e)
		}
		if refusesNaN {
			x.hasNaN, x.hasValue = false, x.hasValue && !onlyNaN
		}
		return x
	}
}

func isCounted(t schema.Type) bool { return isInteger(t) || isDatetime(t) }

func countedBound(x int64, t schema.Type, exists bool) bound {
	least, greatest := values.IntegerRange(t.Kind)
	return bound{exact: decimal.FromInt64(x), known: exists && least <= x && x <= greatest}
}

// onCounts is for integers, dates and timestamps. F also reports whether there is a result.
func onCounts(operand *node, to schema.Type, f func(int64) (int64, bool)) monotonic {
	if !isCounted(operand.typ) || !isCounted(to) {
		return monotonic{}
	}
	return monotonic{operand: operand, carry: func(b bound, _ bool) bound {
		x, small := values.Int64(b.exact)
		if !countedBound(x, operand.typ, small).known {
			return bound{}
		}
		result, exists := f(x)
		return countedBound(result, to, exists)
	}}
}

func onFloats(operand *node, f func(float64) float64) monotonic {
	return monotonic{operand: operand, carry: func(b bound, _ bool) bound {
		if b.float = f(b.float); operand.typ.Kind == schema.Float {
			b.float = float64(float32(b.float))
		}
		return b
	}}
}

func onDecimals(operand *node, f func(decimal.Num) (decimal.Num, bool)) monotonic {
	return monotonic{operand: operand, carry: func(b bound, _ bool) bound {
		b.exact, b.known = f(b.exact)
		return b
	}}
}

var epochUnits = map[string]int64{"unix_seconds": microsPerSecond, "unix_millis": 1000, "unix_micros": 1, "unix_date": 1}

func monotonicCall(n *node, position int) monotonic {
	operand := n.args[position]
	always := func(f func(int64) int64) monotonic {
		return onCounts(operand, n.typ, func(x int64) (int64, bool) { return f(x), true })
	}
	switch name := n.function.name; {
	case epochUnits[name] != 0:
		unit := epochUnits[name]
		return always(func(x int64) int64 { return values.FloorDivide(x, unit) })
	case name == "year":
		return always(func(date int64) int64 { return int64(values.Midnight(date).Year()) })
	case name == "last_day":
		return always(lastDay)
	case n.function == shiftDate && position == 0 && n.args[2].value == int64(0):
		months := n.args[1].value.(int64)
		return always(func(date int64) int64 { return values.Days(addMonths(values.Midnight(date), months)) })
	case n.function == dateTruncation && position == 0:
		unit := n.args[1].value.(string)
		return truncation(operand, func(date int64) (int64, error) { return truncateDate(date, unit) })
	case n.function == timestampTruncation && position == 1:
		unit := n.args[0].value.(string)
		return truncation(operand, func(micros int64) (int64, error) { return truncateTimestamp(unit, micros) })
	case n.function == substringOf && position == 0 && (n.args[1].value == int64(0) || n.args[1].value == int64(1)):
		return prefixOf(operand, max(n.args[2].value.(int64), 0))
	case name == "floor":
		return wholeOf(operand, math.Floor, decimal.Floor)
	case name == "ceil", name == "ceiling":
		return wholeOf(operand, math.Ceil, decimal.Ceiling)
	}
	return monotonic{}
}

// truncation leaves out an unknown unit, which gives null.
func truncation(operand *node, truncate func(int64) (int64, error)) monotonic {
	if _, err := truncate(0); err != nil {
		return monotonic{}
	}
	return onCounts(operand, operand.typ, func(x int64) (int64, bool) {
		start, err := truncate(x)
		return start, err == nil
	})
}

// prefixOf holds for bounds and values that are not valid UTF-8 too: so many characters have at least so many bytes.
func prefixOf(operand *node, count int64) monotonic {
	return monotonic{operand: operand, carry: func(b bound, upper bool) bound {
		if !upper || operand.typ.Kind == schema.Binary {
			b.text = b.text[:min(int64(len(b.text)), count)]
		} else if prefix := characters(b.text, 0, count); utf8.ValidString(prefix) {
			b.text = prefix
		}
		return b
	}}
}

func wholeOf(operand *node, ofFloat func(float64) float64, mode decimal.Rounding) monotonic {
	if isFloat(operand.typ) {
		return onFloats(operand, ofFloat)
	}
	return onDecimals(operand, func(x decimal.Num) (decimal.Num, bool) { return decimal.Rescale(x, operand.typ.Scale, 0, mode) })
}

// monotonicRounding is for the casts that may drop digits or fail, and so are not among those of monotonicCast.
func monotonicRounding(operand *node, to schema.Type) monotonic {
	switch from := operand.typ; {
	case from.Kind == schema.Timestamp && isInteger(to):
		return onCounts(operand, to, func(micros int64) (int64, bool) { return values.FloorDivide(micros, microsPerSecond), true })
	case isInteger(from) && to.Kind == schema.Timestamp:
		return onCounts(operand, to, func(seconds int64) (int64, bool) { return multiplyInts(seconds, microsPerSecond) })
	case isFloat(from) && isInteger(to):
		return monotonic{operand: operand, carry: func(b bound, _ bool) bound {
			return countedBound(int64(b.float), to, math.Abs(b.float) < -math.MinInt64)
		}}
	}
	return monotonic{}
}

// monotonicArithmetic takes the position of the operand that is not constant.
func monotonicArithmetic(n *node, position int) (m monotonic) {
	operand, operator := n.args[position], n.operator
	if position == 1 && operator != "+" && operator != "*" {
		return m
	}
	switch by := n.args[1-position].value.(type) {
	case int64:
		if f := countArithmetic(operator, by); f != nil {
			m = onCounts(operand, n.typ, f)
			m.falls = by < 0 && (operator == "*" || operator == "DIV")
		}
	case float64:
		if f := floatShift(operator, by); f != nil && !math.IsInf(by, 0) && !math.IsNaN(by) {
			m = onFloats(operand, f)
		}
	case decimal.Num:
		sum := decimal.Arithmetic{LeftScale: operand.typ.Scale, RightScale: n.args[1-position].typ.Scale, Precision: n.typ.Precision, Scale: n.typ.Scale}
		if operator == "-" {
			by = by.Negate()
		}
		if operator == "+" || operator == "-" {
			m = onDecimals(operand, func(x decimal.Num) (decimal.Num, bool) { return sum.Add(x, by) })
		}
	}
	return m
}

func countArithmetic(operator string, by int64) func(int64) (int64, bool) {
	switch {
	case operator == "+":
		return func(x int64) (int64, bool) { return addInts(x, by) }
	case operator == "-" && by != math.MinInt64:
		return func(x int64) (int64, bool) { return addInts(x, -by) }
	case operator == "*":
		return func(x int64) (int64, bool) { return multiplyInts(x, by) }
	case operator == "DIV" && by != 0 && by != -1:
		return func(x int64) (int64, bool) { return x / by, true }
	}
	return nil
}

// floatShift has none that turns the order, as NaN would stay the greatest.
func floatShift(operator string, by float64) func(float64) float64 {
	switch {
	case operator == "+":
		return func(x float64) float64 { return x + by }
	case operator == "-":
		return func(x float64) float64 { return x - by }
	case operator == "*" && by > 0:
		return func(x float64) float64 { return x * by }
	case operator == "/" && by > 0:
		return func(x float64) float64 { return x / by }
	}
	return nil
}
