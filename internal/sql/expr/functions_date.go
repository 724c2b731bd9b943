package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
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
	"date_trunc":        simple(timestampType, truncateTimestamp, stringType, timestampType),
	"trunc":             simple(dateType, truncateDate, dateType, stringType),
	"make_date":         simple(dateType, makeDate, intType, intType, intType),
	"timestamp_seconds": fromEpoch(microsPerSecond),
	"timestamp_millis":  fromEpoch(1000),
	"timestamp_micros":  fromEpoch(1),
	"unix_seconds":      sinceEpoch(microsPerSecond),
	"unix_millis":       sinceEpoch(1000),
	"unix_micros":       sinceEpoch(1),
	"date_add":          moveDate(func(days, n int64) int64 { return days + n }),
	"date_sub":          moveDate(func(days, n int64) int64 { return days - n }),
	"add_months":        moveDate(func(days, n int64) int64 { return values.Days(addMonths(values.Midnight(days), n)) }),
	"datediff": simple(intType, func(a []any) (any, error) {
		return checkedInt(a[0].(int64)-a[1].(int64), intType)
	}, dateType, dateType),
	"last_day": simple(dateType, func(a []any) (any, error) {
		t := values.Midnight(a[0].(int64))
		return checkedInt(values.Days(t.AddDate(0, 1, 1-t.Day()))-1, dateType)
	}, dateType),
}

func timeOf(micros int64) time.Time { return time.UnixMicro(micros).UTC() }

func quarter(t time.Time) int { return (int(t.Month()) + 2) / 3 }

// weekday counts from Monday, which is 0.
func weekday(t time.Time) int { return (int(t.Weekday()) + 6) % 7 }

func datePartFunctions() map[string]function {
	parts := map[string]function{}
	for name, part := range map[string]func(time.Time) int{
		"year": time.Time.Year, "quarter": quarter, "day": time.Time.Day, "dayofmonth": time.Time.Day,
		"dayofyear": time.Time.YearDay, "weekday": weekday,
		"month":      func(t time.Time) int { return int(t.Month()) },
		"dayofweek":  func(t time.Time) int { return int(t.Weekday()) + 1 },
		"weekofyear": func(t time.Time) int { _, week := t.ISOWeek(); return week },
	} {
		parts[name] = simple(intType, func(a []any) (any, error) {
			return int64(part(values.Midnight(a[0].(int64)))), nil
		}, dateType)
	}
	for name, part := range map[string]func(time.Time) int{
		"hour": time.Time.Hour, "minute": time.Time.Minute, "second": time.Time.Second,
	} {
		parts[name] = simple(intType, func(a []any) (any, error) { return int64(part(timeOf(a[0].(int64)))), nil }, timestampType)
	}
	return parts
}

func datePart(c invocation) (*node, error) {
	name, err := constantText(c.args[0], "the part")
	if err != nil {
		return nil, err
	}
	parts := datePartFunctions()
	parts["week"], parts["dow"], parts["doy"] = parts["weekofyear"], parts["dayofweek"], parts["dayofyear"]
	parts["second"] = simple(decimalType(8, 6), func(a []any) (any, error) {
		t := timeOf(a[0].(int64))
		return decimal128.FromI64(int64(t.Second()*microsPerSecond + t.Nanosecond()/1000)), nil
	}, timestampType)
	part, known := parts[strings.ToLower(name)]
	if !known {
		return nil, unknown("date part", name, name, slices.Sorted(maps.Keys(parts)))
	}
	return part.bind(invocation{args: c.args[1:]})
}

func current(t schema.Type) function {
	return function{0, 0, func(c invocation) (*node, error) {
		return coerce(constant(timestampType, c.now.UnixMicro()), t)
	}}
}

func moveDate(move func(days, n int64) int64) function {
	return simple(dateType, func(a []any) (any, error) {
		return checkedInt(move(a[0].(int64), a[1].(int64)), dateType)
	}, dateType, intType)
}

func fromEpoch(unit int64) function {
	return function{1, 1, func(c invocation) (*node, error) {
		if t := c.args[0].typ; unit == microsPerSecond && isNumeric(t) {
			return cast(c.args[0], timestampType, explicitCast)
		}
		return simple(timestampType, func(a []any) (any, error) {
			if micros, fits := multiplyInts(a[0].(int64), unit); fits {
				return micros, nil
			}
			return nil, overflow(timestampType)
		}, longType).bind(c)
	}}
}

func sinceEpoch(unit int64) function {
	return simple(longType, func(a []any) (any, error) { return values.FloorDivide(a[0].(int64), unit), nil }, timestampType)
}

func makeDate(a []any) (any, error) {
	year, month, day := a[0].(int64), a[1].(int64), a[2].(int64)
	t := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	if int64(t.Month()) != month || int64(t.Day()) != day {
		return nil, fmt.Errorf("%d-%d-%d is not a date", year, month, day)
	}
	return checkedInt(values.Days(t), dateType)
}

// periodStart returns the first day of the week, month, quarter or year.
func periodStart(days int64, unit string) (int64, bool) {
	t := values.Midnight(days)
	switch strings.ToUpper(unit) {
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

// truncateDate, like truncateTimestamp and Spark, gives null for an unknown unit.
func truncateDate(a []any) (any, error) {
	if days, known := periodStart(a[0].(int64), a[1].(string)); known {
		return checkedInt(days, dateType)
	}
	return nil, nil
}

func truncateTimestamp(a []any) (any, error) {
	unit, micros := strings.ToUpper(a[0].(string)), a[1].(int64)
	if days, known := periodStart(values.FloorDivide(micros, values.MicrosPerDay), unit); known {
		return timestampOf(values.Midnight(days))
	}
	if unit == "DD" {
		unit = "DAY"
	}
	size := intervalUnits[unit].micros
	if size == 0 {
		return nil, nil
	}
	if start, fits := multiplyInts(values.FloorDivide(micros, size), size); fits {
		return start, nil
	}
	return nil, overflow(timestampType)
}

func patternArgument(n *node) (timePattern, error) {
	text, err := constantText(n, "the pattern")
	if err != nil {
		return nil, err
	}
	return compileTimePattern(text)
}

func dateFormat(c invocation) (*node, error) {
	pattern, err := patternArgument(c.args[1])
	if err != nil {
		return nil, err
	}
	return simple(stringType, func(a []any) (any, error) {
		return pattern.format(timeOf(a[0].(int64))), nil
	}, timestampType, stringType).bind(c)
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
		pattern, err := patternArgument(c.args[1])
		if err != nil {
			return nil, err
		}
		return strictCall(t, c.args, func(a []any) (any, error) {
			clock, offset, ok := pattern.parse(a[0].(string))
			switch {
			case !ok:
				return nil, fmt.Errorf("%.64q does not match the pattern %q", a[0], a[1])
			case t.Kind == schema.TimestampNTZ:
				return timestampOf(clock)
			case t.Kind == schema.Date:
				return checkedInt(values.Days(clock.Add(-offset)), t)
			}
			return timestampOf(clock.Add(-offset))
		}), nil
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
	seconds := func(a []any) (any, error) { return a[0].(int64) / microsPerSecond, nil }
	return simple(longType, seconds, timestampType).bind(invocation{args: []*node{moment}})
}
