package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/decimal"
	"github.com/delta/delta/internal/values"
)

var intervalFunctions = map[string]function{
	"make_ym_interval": makeInterval(yearMonthType),
	"make_dt_interval": makeInterval(dayTimeType),
	"dateadd":          dateFunctions["date_add"],
	"date_diff":        dateFunctions["datediff"],
	"timestampadd":     {3, 3, timestampAdd},
	"timestampdiff":    {3, 3, timestampDiff},
}

// intervalOverload returns what stands in for a function whose last argument is an interval, or nil.
func intervalOverload(name string, args []*node) func(invocation) (*node, error) {
	if len(args) == 0 || !isInterval(args[len(args)-1].typ) {
		return nil
	}
	switch name {
	case "abs":
		return func(c invocation) (*node, error) {
			return absoluteInterval.call(c.args[0].typ, c.args[0]), nil
		}
	case "sign", "signum":
		return func(c invocation) (*node, error) { return intervalSign.call(doubleType, c.args[0]), nil }
	case "date_part", "datepart":
		return intervalPart
	}
	return nil
}

var (
	absoluteInterval = partial("abs", ofOne(func(count int64) (int64, error) {
		if count = max(count, -count); count < 0 {
			return 0, errIntervalRange
		}
		return count, nil
	}))
	intervalSign    = total("sign", ofOne(func(count int64) (float64, error) { return sign(float64(count)), nil }))
	intervalField   = total("interval_field", ofThree(func(count, size, above int64) (int64, error) { return count % above / size, nil }))
	intervalSeconds = total("interval_seconds", ofOne(func(micros int64) (decimal.Num, error) {
		return decimal.FromInt64(micros % values.FieldSize(schema.Minute)), nil
	}))
)

var intervalPartNames = [...]string{
	schema.Year: "YEAR Y YEARS YR YRS", schema.Month: "MONTH MON MONS MONTHS", schema.Day: "DAY D DAYS",
	schema.Hour: "HOUR H HOURS HR HRS", schema.Minute: "MINUTE M MIN MINS MINUTES", schema.Second: "SECOND S SEC SECONDS SECS",
}

// intervalPart is EXTRACT. As in Spark, the hours of 27 hours are 3, whatever the type's first field.
func intervalPart(c invocation) (*node, error) {
	name, err := constantText(c.args[0], "the part")
	if err != nil {
		return nil, err
	}
	span := c.args[1]
	for field := span.typ.Start; field <= span.typ.End; field++ {
		size := constant(longType, values.FieldSize(field))
		switch {
		case !slices.Contains(strings.Fields(intervalPartNames[field]), strings.ToUpper(name)):
		case field == schema.Second:
			return intervalSeconds.call(decimalType(8, 6), span), nil
		case field == schema.Year || field == schema.Day:
			return cast(calculate(longType, countOf(span), "DIV", size), intType, explicitCast)
		default:
			return intervalField.call(schema.Type{Kind: schema.Byte}, span, size, constant(longType, values.FieldSize(field-1))), nil
		}
	}
	return nil, fmt.Errorf("%s has no part %.24s", span.typ, name)
}

// makeInterval takes a number for each of the first fields of t.
func makeInterval(t schema.Type) function {
	return function{0, int(t.End-t.Start) + 1, func(c invocation) (*node, error) {
		sum := constant(t, int64(0))
		for i, arg := range c.args {
			field, number := t.Start+schema.IntervalField(i), intType
			if field == schema.Second {
				number = decimalType(18, 6)
			}
			part, err := coerce(arg, number)
			if err == nil {
				part, err = cast(part, schema.Interval(field, field), explicitCast)
			}
			if err != nil {
				return nil, err
			}
			sum = calculate(t, sum, "+", part)
		}
		return sum, nil
	}}
}

// unitFunctions has the names that, with three arguments, take a bare unit as the first.
var unitFunctions = map[string]string{
	"TIMESTAMPADD": "timestampadd", "DATEADD": "timestampadd", "DATE_ADD": "timestampadd",
	"TIMESTAMPDIFF": "timestampdiff", "DATEDIFF": "timestampdiff", "DATE_DIFF": "timestampdiff", "TIMEDIFF": "timestampdiff",
}

// withUnit reads the first argument of such a call as its unit, and not as a column.
func withUnit(call *Expr) *Expr {
	name, args := unitFunctions[strings.ToUpper(call.name)], call.args
	if name == "" || len(args) != 3 || args[0].syntax != columnSyntax || len(args[0].path) != 1 {
		return call
	}
	return newExpr(callSyntax, name, literal(stringType, strings.ToUpper(args[0].path[0])), args[1], args[2])
}

// unit returns the first argument of a call that withUnit has made.
func (e *Expr) unit() (name string, found bool) {
	if unitFunctions[strings.ToUpper(e.name)] != e.name || len(e.args) != 3 || e.args[0].typ.Kind != schema.String {
		return "", false
	}
	name, found = e.args[0].value.(string)
	return name, found
}

func unitArgument(n *node) (intervalUnit, error) {
	name, err := constantText(n, "the unit")
	units := maps.Clone(intervalUnits)
	units["QUARTER"], units["DAYOFYEAR"] = intervalUnit{months: 3}, units["DAY"]
	unit, known := units[strings.ToUpper(name)]
	if err == nil && !known {
		err = unknown("unit", name, name, slices.Sorted(maps.Keys(units)))
	}
	return unit, err
}

func timestampAdd(c invocation) (*node, error) {
	unit, err := unitArgument(c.args[0])
	if err != nil {
		return nil, err
	}
	t := timestampType
	if isTimestamp(c.args[2].typ) {
		t = c.args[2].typ
	}
	return typed(func(args ...*node) *node {
		count := calculate(longType, args[0], "*", constant(longType, unit.months+unit.micros))
		if unit.months != 0 {
			return addMonthsToTimestamp.call(t, args[1], count)
		}
		return calculate(t, args[1], "+", count)
	}, longType, t).bind(invocation{args: c.args[1:]})
}

func timestampDiff(c invocation) (*node, error) {
	unit, err := unitArgument(c.args[0])
	if err != nil {
		return nil, err
	}
	return typed(func(args ...*node) *node {
		count := calculate(longType, args[1], "-", args[0])
		if unit.months != 0 {
			count = wholeMonths.call(longType, args...)
		}
		return calculate(longType, count, "DIV", constant(longType, unit.months+unit.micros))
	}, timestampType, timestampType).bind(invocation{args: c.args[1:]})
}

// wholeMonths counts whole days first, as Java does, and then a month once the start's day of the month is reached.
var wholeMonths = total("whole_months", ofTwo(func(from, to int64) (int64, error) {
	firstDay, lastDay := values.FloorDivide(from, values.MicrosPerDay), values.FloorDivide(to, values.MicrosPerDay)
	switch fromClock, toClock := from-firstDay*values.MicrosPerDay, to-lastDay*values.MicrosPerDay; {
	case lastDay > firstDay && toClock < fromClock:
		lastDay--
	case lastDay < firstDay && toClock > fromClock:
		lastDay++
	}
	start, end := values.Midnight(firstDay), values.Midnight(lastDay)
	switch months := 12*int64(end.Year()-start.Year()) + int64(end.Month()-start.Month()); {
	case months > 0 && end.Day() < start.Day():
		return months - 1, nil
	case months < 0 && end.Day() > start.Day():
		return months + 1, nil
	default:
		return months, nil
	}
}))
