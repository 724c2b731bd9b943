package expr

import (
	"fmt"
	"math"
	"time"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/decimal"
	"github.com/delta/delta/internal/values"
)

// This file has the arithmetic of intervals, and their casts.

var (
	dayIntervalType = schema.Interval(schema.Day, schema.Day)
	dayTimeType     = values.WidestInterval(schema.DayTimeInterval)
	yearMonthType   = values.WidestInterval(schema.YearMonthInterval)
)

func isInterval(t schema.Type) bool { return t.Kind.IsInterval() }

// commonInterval takes two types of one kind.
func commonInterval(a, b schema.Type) schema.Type {
	return schema.Interval(min(a.Start, b.Start), max(a.End, b.End))
}

// involvesInterval reports whether an operation takes an interval, or gives one.
func involvesInterval(operator string, left, right schema.Type) bool {
	common, _ := commonType(left, right)
	addsNull := operator == "+" && isTimestamp(common) && min(left.Kind, right.Kind) == schema.Void
	return isInterval(left) || isInterval(right) || operator == "-" && isDatetime(common) || addsNull
}

func intervalArithmetic(operator string, left, right *node) (*node, error) {
	mismatch := fmt.Errorf("%s does not apply to %s and %s", operator, left.typ, right.typ)
	if operator == "+" && !isInterval(right.typ) || operator == "*" && !isInterval(left.typ) {
		left, right = right, left
	}
	adds := operator == "+" || operator == "-"
	switch t, _ := commonType(left.typ, right.typ); {
	case isDatetime(t) && operator == "+":
		return constant(t, nil), nil
	case isDatetime(t):
		return difference(t, left, right)
	case isInterval(t) && (adds || operator == "DIV"):
		pair, err := coerceAll([]*node{left, right}, t)
		if err != nil {
			return nil, err
		}
		if adds {
			return calculate(t, pair[0], operator, pair[1]), nil
		}
		return calculate(longType, countOf(pair[0]), operator, countOf(pair[1])), nil
	case adds && isInterval(right.typ) && (isDatetime(left.typ) || left.typ.Kind == schema.String):
		return shift(left, operator, right)
	case (operator == "*" || operator == "/") && isInterval(left.typ) && !isInterval(right.typ):
		return scaleInterval(left, operator, right)
	}
	return nil, mismatch
}

var widening = total("count", always(func(b batch, args []vector) vector {
	return fixedVector(b.integers(args[0]), args[0].valid)
}))

// countOf returns the months or microseconds of an interval, or the days of a date, as a BIGINT.
func countOf(n *node) *node { return widening.call(longType, n) }

// difference subtracts two dates or timestamps in their common type.
func difference(t schema.Type, left, right *node) (*node, error) {
	pair, err := coerceAll([]*node{left, right}, t)
	if err != nil {
		return nil, err
	}
	if t.Kind != schema.Date {
		return calculate(dayTimeType, pair[0], "-", pair[1]), nil
	}
	days := calculate(longType, countOf(pair[0]), "-", countOf(pair[1]))
	return calculate(dayIntervalType, days, "*", constant(longType, int64(values.MicrosPerDay))), nil
}

// addMonths stays in the month that it reaches: 31 January gives 28 February.
func addMonths(t time.Time, months int64) time.Time {
	first := t.AddDate(int(months/12), int(months%12), 1-t.Day())
	return first.AddDate(0, 0, min(t.Day(), first.AddDate(0, 1, -1).Day())-1)
}

var (
	shiftDate = partial("shift_date", ofThree(func(date, months, days int64) (int64, error) {
		return values.Days(addMonths(values.Midnight(date), months)) + days, nil
	}))
	addMonthsToTimestamp = partial("add_months", ofTwo(func(micros, months int64) (int64, error) {
		if months != int64(int32(months)) {
			return 0, errIntervalRange
		}
		return timestampOf(addMonths(timeOf(micros), months))
	}))
	wholeDays = total("days", ofOne(func(micros int64) (int64, error) { return micros / values.MicrosPerDay, nil }))
)

// shift adds an interval to a date or timestamp, or subtracts it. Fields below a day turn a date into a timestamp.
func shift(moment *node, operator string, span *node) (*node, error) {
	t := moment.typ
	if t.Kind == schema.String || t.Kind == schema.Date && span.typ.End > schema.Day {
		t = timestampType
	}
	moment, err := coerce(moment, t)
	switch {
	case err != nil:
		return nil, err
	case span.typ.Kind == schema.DayTimeInterval && t.Kind == schema.Date:
		return calculate(t, moment, operator, wholeDays.call(intType, span)), nil
	case span.typ.Kind == schema.DayTimeInterval:
		return calculate(t, moment, operator, span), nil
	}
	months := calculate(longType, constant(longType, int64(0)), operator, countOf(span))
	if t.Kind == schema.Date {
		return shiftDate.call(t, moment, months, constant(intType, int64(0))), nil
	}
	return addMonthsToTimestamp.call(t, moment, months), nil
}

// scaleInterval multiplies or divides by a number, and rounds half away from zero.
func scaleInterval(span *node, operator string, factor *node) (*node, error) {
	factor, err := numeric(factor)
	if err == nil && isInteger(factor.typ) {
		factor, err = coerce(factor, asDecimal(factor.typ))
	}
	if err != nil {
		return nil, err
	}
	scaling := multiplyInterval
	if operator == "/" {
		scaling = divideInterval
	}
	return scaling.call(values.WidestInterval(span.typ.Kind), span, factor), nil
}

var (
	multiplyInterval = partial("multiply_interval", intervalScaling(false))
	divideInterval   = partial("divide_interval", intervalScaling(true))
)

func intervalScaling(divide bool) preparer {
	byFloat := ofTwo(func(count int64, factor float64) (int64, error) {
		result := float64(count) * factor
		if divide {
			result = float64(count) / factor
		}
		switch result = math.Round(result); {
		case divide && factor == 0:
			return 0, errDivisionByZero
		case result >= math.MinInt64 && result < -math.MinInt64:
			return int64(result), nil
		}
		return 0, errIntervalRange
	})
	return func(call *node) routine {
		if isFloat(call.args[1].typ) {
			return byFloat(call)
		}
		exact := decimal.Arithmetic{RightScale: call.args[1].typ.Scale, Precision: values.MaxPrecision}
		compute := exact.Multiply
		if divide {
			compute = exact.Divide
		}
		return ofTwo(func(count int64, factor decimal.Num) (int64, error) {
			if divide && factor.Sign() == 0 {
				return 0, errDivisionByZero
			}
			wide, fits := compute(decimal.FromInt64(count), factor)
			if result, small := values.Int64(wide); fits && small {
				return result, nil
			}
			return 0, errIntervalRange
		})(call)
	}
}

func signedInterval(operator string, span *node) (*node, error) {
	if operator == "~" {
		return nil, fmt.Errorf("~ does not apply to %s", span.typ)
	}
	return calculate(span.typ, constant(span.typ, int64(0)), operator, span), nil
}

// castInterval is castScalar to an interval, or from one to a number. A number counts the last field.
func castInterval(v any, from, to schema.Type) (any, error) {
	switch {
	case from.Kind == schema.String:
		parsed, err := values.ParseInterval(to, trimBlanks(v.(string)))
		if err != nil || !parsed.Type.Equal(to) {
			return nil, errMalformed
		}
		return parsed.Value, nil
	case from.Kind == to.Kind:
		return v.(int64) - v.(int64)%values.IntervalStep(to), nil
	case from.End == schema.Second:
		return castNumber(decimal.FromInt64(v.(int64)), secondsType, to)
	case isInterval(from):
		return castNumber(v.(int64)/values.FieldSize(from.End), longType, to)
	case to.End == schema.Second:
		return rescaledValue(v, from.Scale, secondsType.Scale, decimal.HalfUp, to)
	}
	// Spark rounds to a month or microsecond, and then drops what the type has no field for.
	product := decimal.Arithmetic{LeftScale: from.Scale, Precision: values.MaxPrecision}
	wide, fits := product.Multiply(digitsOf(v), decimal.FromInt64(values.FieldSize(to.End)))
	count, small := values.Int64(wide)
	if !fits || !small {
		return nil, overflow(to)
	}
	return checkedInt(count-count%values.IntervalStep(to), to)
}
