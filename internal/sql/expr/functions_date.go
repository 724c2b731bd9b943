package expr

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/decimal"
	"github.com/delta/delta/internal/values"
)

const defaultPattern = "yyyy-MM-dd HH:mm:ss"

var dateFunctions = map[string]function{
	"current_timestamp": current(timestampType),
	"now":               current(timestampType),
	"localtimestamp":    current(ntzType),
	"current_date":      current(dateType),
	"to_date":           toDatetime(dateType),
	"to_timestamp":      toDatetime(timestampType),
	"to_timestamp_ntz":  toDatetime(ntzType),
	"date_format":       {2, 2, dateFormat},
	"from_unixtime":     function{2, 2, fromUnixTime}.withDefault(stringType, defaultPattern),
	"unix_timestamp":    {0, 2, unixTimestamp},
	"date_part":         {2, 2, datePart},
	"date_trunc": typed(func(args ...*node) *node {
		return timestampTruncation.call(timestampType, toUpper.call(stringType, args[0]), args[1])
	}, stringType, timestampType),
	"trunc": typed(func(args ...*node) *node {
		return dateTruncation.call(dateType, args[0], toUpper.call(stringType, args[1]))
	}, dateType, stringType),
	"make_date":         simple(partial("make_date", ofThree(makeDate)), dateType, intType, intType, intType),
	"timestamp_seconds": fromEpoch(microsPerSecond),
	"timestamp_millis":  fromEpoch(1000),
	"timestamp_micros":  fromEpoch(1),
	"unix_seconds":      sinceEpoch("unix_seconds", microsPerSecond),
	"unix_millis":       sinceEpoch("unix_millis", 1000),
	"unix_micros":       sinceEpoch("unix_micros", 1),
	"date_add":          dayArithmetic(dateType, "+", intType),
	"date_sub":          dayArithmetic(dateType, "-", intType),
	"datediff":          dayArithmetic(intType, "-", dateType),
	"add_months": typed(func(args ...*node) *node {
		return shiftDate.call(dateType, args[0], args[1], constant(intType, int64(0)))
	}, dateType, intType),
	"last_day": simple(partial("last_day", ofOne(func(date int64) (int64, error) { return lastDay(date), nil })), dateType, dateType),
}

func timeOf(micros int64) time.Time { return time.UnixMicro(micros).UTC() }

func lastDay(date int64) int64 {
	t := values.Midnight(date)
	return values.Days(t.AddDate(0, 1, 1-t.Day())) - 1
}

func quarter(t time.Time) int { return (int(t.Month()) + 2) / 3 }

// weekday counts from Monday, which is 0.
func weekday(t time.Time) int { return (int(t.Weekday()) + 6) % 7 }

var datePartFunctions = func() map[string]function {
	parts := map[string]function{}
	for name, part := range map[string]routine{
		"year": calendarPart(yearsOf).routine, "quarter": tabulated(quarter).routine,
		"month": tabulated(func(t time.Time) int { return int(t.Month()) }).routine,
		"day":   tabulated(time.Time.Day).routine, "dayofyear": calendarPart(daysOfYear).routine,
		"weekday": weekdays(0, 0), "dayofweek": weekdays(1, 1), "weekofyear": weeksOfYear,
	} {
		parts[name] = simple(total(name, always(part)), intType, dateType)
	}
	for name, part := range map[string]routine{"hour": clockPart(3600, 24), "minute": clockPart(60, 60), "second": clockPart(1, 60)} {
		parts[name] = simple(total(name, always(part)), intType, timestampType)
	}
	parts["dayofmonth"] = parts["day"]
	return parts
}()

var secondsWithFraction = total("second", ofOne(func(micros int64) (decimal.Num, error) {
	const minute = 60 * microsPerSecond
	return decimal.FromInt64((micros%minute + minute) % minute), nil
}))

// extractedParts has the parts that EXTRACT takes, by each of their names.
var extractedParts = func() map[string]function {
	parts := maps.Clone(datePartFunctions)
	parts["second"] = simple(secondsWithFraction, decimalType(8, 6), timestampType)
	parts["yearofweek"] = simple(total("yearofweek", always(yearsOfWeeks)), intType, dateType)
	parts["dayofweek_iso"] = simple(total("dayofweek_iso", always(weekdays(0, 1))), intType, dateType)
	synonyms := []string{"quarter qtr", "weekofyear week w weeks", "dayofweek dow", "dayofweek_iso dow_iso", "dayofyear doy"}
	for _, names := range intervalPartNames {
		synonyms = append(synonyms, strings.ToLower(names))
	}
	for _, names := range synonyms {
		first, others, _ := strings.Cut(names, " ")
		for name := range strings.FieldsSeq(others) {
			parts[name] = parts[first]
		}
	}
	return parts
}()

func datePart(c invocation) (*node, error) {
	name, err := constantText(c.args[0], "the part")
	if err != nil {
		return nil, err
	}
	part, known := extractedParts[strings.ToLower(name)]
	if !known {
		return nil, unknown("date part", name, name, slices.Sorted(maps.Keys(extractedParts)))
	}
	return part.bind(invocation{args: c.args[1:]})
}

func current(t schema.Type) function {
	return function{0, 0, func(c invocation) (*node, error) {
		return coerce(constant(timestampType, c.now.UnixMicro()), t)
	}}
}

func dayArithmetic(result schema.Type, operator string, second schema.Type) function {
	return typed(func(args ...*node) *node { return calculate(result, args[0], operator, args[1]) }, dateType, second)
}

var finiteOrNull = total("finite", ofOne(func(x float64) (float64, error) {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return 0, errNull
	}
	return x, nil
}))

func fromEpoch(unit int64) function {
	scaled := typed(func(args ...*node) *node { return calculate(timestampType, args[0], "*", constant(longType, unit)) }, longType)
	return function{1, 1, func(c invocation) (*node, error) {
		switch t := c.args[0].typ; {
		case unit == microsPerSecond && isFloat(t):
			return cast(finiteOrNull.call(t, c.args[0]), timestampType, explicitCast)
		case unit == microsPerSecond && isNumeric(t):
			return cast(c.args[0], timestampType, explicitCast)
		}
		return scaled.bind(c)
	}}
}

func sinceEpoch(name string, unit int64) function {
	return simple(total(name, ofOne(func(micros int64) (int64, error) { return values.FloorDivide(micros, unit), nil })), longType, timestampType)
}

func makeDate(year, month, day int64) (int64, error) {
	t := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	if int64(t.Month()) != month || int64(t.Day()) != day {
		return 0, fmt.Errorf("%d-%d-%d is not a date", year, month, day)
	}
	return values.Days(t), nil
}

// periodStart returns the first day of the week, month, quarter or year.
func periodStart(days int64, unit string) (int64, bool) {
	t := values.Midnight(days)
	switch unit {
	case "YEAR", "YYYY", "YY":
		return days - int64(t.YearDay()-1), true
	case "QUARTER":
		return values.Days(time.Date(t.Year(), time.Month(3*quarter(t)-2), 1, 0, 0, 0, 0, time.UTC)), true
	case "MONTH", "MM", "MON":
		return days - int64(t.Day()-1), true
	case "WEEK":
		return days - int64(weekday(t)), true
	}
	return 0, false
}

// The truncations take a unit in upper case. Like Spark's, they give null for an unknown one.
var dateTruncation, timestampTruncation = partial("trunc", ofTwo(truncateDate)), partial("date_trunc", ofTwo(truncateTimestamp))

func truncateDate(date int64, unit string) (int64, error) {
	if days, known := periodStart(date, unit); known {
		return days, nil
	}
	return 0, errNull
}

func truncateTimestamp(unit string, micros int64) (int64, error) {
	if days, known := periodStart(values.FloorDivide(micros, values.MicrosPerDay), unit); known {
		return timestampOf(values.Midnight(days))
	}
	if unit == "DD" {
		unit = "DAY"
	}
	size := intervalUnits[unit].micros
	if size == 0 {
		return 0, errNull
	}
	if start, fits := multiplyInts(values.FloorDivide(micros, size), size); fits {
		return start, nil
	}
	return 0, overflow(timestampType)
}

func patternArgument(n *node) (timePattern, error) {
	text, err := constantText(n, "the pattern")
	if err != nil {
		return nil, err
	}
	return compileTimePattern(text)
}

var timeFormatting = total("date_format", func(call *node) routine {
	pattern, _ := patternArgument(call.args[1]) // binding has tried it
	return ofOne(func(micros int64) (string, error) { return pattern.format(timeOf(micros)), nil })(call)
})

var timeParsing = partial("to_timestamp", func(call *node) routine {
	pattern, _ := patternArgument(call.args[1]) // binding has tried it
	return ofTwo(func(text, written string) (int64, error) {
		clock, offset, ok := pattern.parse(text)
		switch {
		case !ok:
			return 0, fmt.Errorf("%.64q does not match the pattern %q", text, written)
		case call.typ.Kind == schema.TimestampNTZ:
			return timestampOf(clock)
		case call.typ.Kind == schema.Date:
			return values.Days(clock.Add(-offset)), nil
		}
		return timestampOf(clock.Add(-offset))
	})(call)
})

func dateFormat(c invocation) (*node, error) {
	if _, err := patternArgument(c.args[1]); err != nil {
		return nil, err
	}
	return simple(timeFormatting, stringType, timestampType, stringType).bind(c)
}

func fromUnixTime(c invocation) (*node, error) {
	seconds, err := coerce(c.args[0], longType)
	if err != nil {
		return nil, err
	}
	moment, err := cast(seconds, timestampType, explicitCast)
	if err != nil {
		return nil, err
	}
	return dateFormat(invocation{args: []*node{moment, c.args[1]}})
}

func toDatetime(t schema.Type) function {
	return function{1, 2, func(c invocation) (*node, error) {
		if len(c.args) == 1 || c.args[0].typ.Kind != schema.String {
			return cast(c.args[0], t, explicitCast)
		}
		if _, err := patternArgument(c.args[1]); err != nil {
			return nil, err
		}
		return timeParsing.call(t, c.args...), nil
	}}
}

func unixTimestamp(c invocation) (*node, error) {
	if len(c.args) == 0 {
		return constant(longType, c.now.Unix()), nil
	}
	if len(c.args) == 1 {
		c.args = append(c.args, constant(stringType, defaultPattern))
	}
	if isNumeric(c.args[0].typ) {
		return nil, fmt.Errorf("expected a date, timestamp or string but found %s", c.args[0].typ)
	}
	moment, err := toDatetime(timestampType).bind(c)
	if err != nil {
		return nil, err
	}
	// Unlike unix_seconds, this rounds toward zero in Spark.
	return calculate(longType, moment, "DIV", constant(longType, int64(microsPerSecond))), nil
}
