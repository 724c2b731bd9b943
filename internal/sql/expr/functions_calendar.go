package expr

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/decimal"
	"github.com/delta/delta/internal/sql/zone"
	"github.com/delta/delta/internal/values"
)

const sessionZone = "UTC"

var calendarFunctions = map[string]function{
	"current_timezone":    typed(func(...*node) *node { return constant(stringType, sessionZone) }),
	"from_utc_timestamp":  checkingZones(simple(intoZone, timestampType, timestampType, stringType), 1),
	"to_utc_timestamp":    checkingZones(simple(outOfZone, timestampType, timestampType, stringType), 1),
	"convert_timezone":    {2, 3, convertTimezone},
	"make_timestamp":      makeTimestamp(timestampType),
	"make_timestamp_ltz":  makeTimestamp(timestampType),
	"make_timestamp_ntz":  makeTimestamp(ntzType),
	"to_timestamp_ltz":    toDatetime(timestampType),
	"to_unix_timestamp":   {1, 2, unixTimestamp},
	"dayname":             datePartName("dayname", "Mon"),
	"monthname":           datePartName("monthname", "Jan"),
	"next_day":            simple(partial("next_day", ofTwo(nextDay)), dateType, dateType, stringType),
	"unix_date":           simple(dayCount, intType, dateType),
	"date_from_unix_date": simple(dayCount, dateType, intType),
	"months_between": simple(total("months_between", prepareMonthsBetween), doubleType, timestampType, timestampType, booleanType).
		withDefault(booleanType, true),
}

// dayCount takes a date for its number, or a number for its date.
var dayCount = total("unix_date", always(func(_ batch, args []vector) vector { return args[0] }))

func zoneShift(name string, offset func(*time.Location, time.Time) time.Duration, sign int64) *definition {
	return partial(name, func(call *node) routine {
		written, _ := call.args[1].value.(string)
		constantZone, _ := zone.Find(written)
		return ofTwo(func(micros int64, name string) (_ int64, err error) {
			place := constantZone
			if place == nil {
				if place, err = zone.Find(name); err != nil {
					return 0, err
				}
			}
			if shifted, fits := addInts(micros, sign*offset(place, timeOf(micros)).Microseconds()); fits {
				return shifted, nil
			}
			return 0, overflow(call.typ)
		})(call)
	})
}

var intoZone, outOfZone = zoneShift("from_utc_timestamp", zone.OffsetAt, 1), zoneShift("to_utc_timestamp", zone.OffsetOfClock, -1)

// checkingZones refuses an unknown zone before any row is read.
func checkingZones(f function, positions ...int) function {
	return function{f.least, f.most, func(c invocation) (*node, error) {
		for _, i := range positions {
			if name, isConstant := c.args[i].value.(string); isConstant {
				if _, err := zone.Find(name); err != nil {
					return nil, err
				}
			}
		}
		return f.bind(c)
	}}
}

func convertTimezone(c invocation) (*node, error) {
	if len(c.args) == 2 {
		c.args = append([]*node{constant(stringType, sessionZone)}, c.args...)
	}
	return checkingZones(typed(func(args ...*node) *node {
		return intoZone.call(ntzType, outOfZone.call(ntzType, args[2], args[0]), args[1])
	}, stringType, stringType, ntzType), 0, 1).bind(c)
}

var timestampMaking = partial("make_timestamp", boxedStrict(func(_ *node, args []any) (any, error) {
	const minute = 60 * microsPerSecond
	date, err := makeDate(args[0].(int64), args[1].(int64), args[2].(int64))
	if err != nil {
		return nil, err
	}
	hours, minutes, micros := args[3].(int64), args[4].(int64), int64(args[5].(decimal.Num).LowBits())
	if hours < 0 || hours > 23 || minutes < 0 || minutes > 59 || micros < 0 || micros > minute {
		return nil, fmt.Errorf("%d:%d:%s is not a time of day", hours, minutes, sqlText(secondsType, args[5]))
	}
	return timestampOf(values.Midnight(date).Add(time.Duration((60*hours+minutes)*minute+micros) * time.Microsecond))
}))

func makeTimestamp(t schema.Type) function {
	const parts = 6
	f := typed(func(args ...*node) *node {
		clock := timestampMaking.call(t, args[:parts]...)
		if len(args) == parts {
			return clock
		}
		return outOfZone.call(t, clock, args[parts])
	}, intType, intType, intType, intType, intType, decimalType(16, 6), stringType)
	if f.least = parts; t.Kind == schema.TimestampNTZ {
		f.most = parts
	}
	return f
}

func datePartName(name, layout string) function {
	return simple(total(name, ofOne(func(date int64) (string, error) { return values.Midnight(date).Format(layout), nil })), stringType, dateType)
}

func nextDay(date int64, name string) (int64, error) {
	for later := date + 1; later <= date+7; later++ {
		full := values.Midnight(later).Weekday().String()
		if strings.EqualFold(name, full) || strings.EqualFold(name, full[:3]) || strings.EqualFold(name, full[:2]) {
			return later, nil
		}
	}
	return 0, fmt.Errorf("%.64q is not a day of the week", name)
}

func prepareMonthsBetween(*node) routine {
	return func(b batch, args []vector) vector {
		ends, starts := b.integers(args[0]), b.integers(args[1])
		return eachRow(b, doubleType, b.live(args...), func(row int) (float64, error) {
			months := monthsBetween(timeOf(ends[row]), timeOf(starts[row]))
			if args[2].bits.has(row) {
				return math.Floor(float64(months*1e8)+0.5) / 1e8, nil
			}
			return months, nil
		})
	}
}

// monthsBetween is whole for the same day of two months, or the last of both. The rest counts in months of 31 days.
func monthsBetween(end, start time.Time) float64 {
	const day = 24 * 3600
	months := float64(12*(end.Year()-start.Year()) + int(end.Month()-start.Month()))
	if end.Day() == start.Day() || end.AddDate(0, 0, 1).Day() == 1 && start.AddDate(0, 0, 1).Day() == 1 {
		return months
	}
	intoMonth := func(t time.Time) int { return t.Day()*day + t.Hour()*3600 + t.Minute()*60 + t.Second() }
	return months + float64(intoMonth(end)-intoMonth(start))/(31*day)
}
