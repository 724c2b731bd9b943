package expr

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/syntax"
	"github.com/delta/delta/internal/values"
)

const microsPerSecond = 1_000_000

// interval is a span of calendar time. It is no column type, so it can only be
// added to or subtracted from a date or timestamp.
type interval struct {
	months, micros int64
	// hasClock is set by units below a day, which turn a date into a timestamp.
	hasClock bool
}

var intervalUnits = map[string]interval{
	"YEAR": {months: 12}, "MONTH": {months: 1},
	"WEEK": {micros: 7 * values.MicrosPerDay}, "DAY": {micros: values.MicrosPerDay},
	"HOUR":        {micros: 3600 * microsPerSecond, hasClock: true},
	"MINUTE":      {micros: 60 * microsPerSecond, hasClock: true},
	"SECOND":      {micros: microsPerSecond, hasClock: true},
	"MILLISECOND": {micros: 1000, hasClock: true},
	"MICROSECOND": {micros: 1, hasClock: true},
}

var (
	errIntervalForm  = errors.New("an interval is whole numbers with units, as in INTERVAL 1 DAY 2 HOURS")
	errIntervalPlace = errors.New("an INTERVAL can only be added to or subtracted from a date or timestamp")
)

func unitName(word string) string { return strings.TrimSuffix(strings.ToUpper(word), "S") }

func (v interval) String() string {
	text := "INTERVAL"
	if v.months != 0 {
		text += fmt.Sprintf(" %d MONTHS", v.months)
	}
	if !v.hasClock {
		if v.micros != 0 || v.months == 0 {
			text += fmt.Sprintf(" %d DAYS", v.micros/values.MicrosPerDay)
		}
		return text
	}
	for _, name := range []string{"HOUR", "MINUTE", "SECOND"} {
		if size := intervalUnits[name].micros; v.micros%size == 0 {
			return fmt.Sprintf("%s %d %sS", text, v.micros/size, name)
		}
	}
	return fmt.Sprintf("%s %d MICROSECONDS", text, v.micros)
}

// atQuantity reports whether an amount and a unit come next.
func (p *parser) atQuantity() bool {
	position := 0
	if p.token.Is("-") || p.token.Is("+") {
		position++
	}
	if amount := p.peek(position); amount.Kind != syntax.Number && amount.Kind != syntax.String {
		return false
	}
	unit := p.peek(position + 1)
	_, known := intervalUnits[unitName(unit.Text)]
	return known && unit.Kind == syntax.Word
}

func (p *parser) interval(start int) *Expr {
	var words []string
	if !p.atQuantity() {
		words = strings.Fields(p.next().Text)
	}
	for p.atQuantity() {
		sign := ""
		if p.token.Kind == syntax.Symbol {
			sign = p.next().Text
		}
		words = append(words, sign+p.next().Text, p.next().Text)
	}
	v, err := parseInterval(words)
	return p.checked(start, &Expr{syntax: intervalSyntax, value: v}, err)
}

func parseInterval(words []string) (sum interval, err error) {
	if len(words) == 0 || len(words)%2 != 0 {
		return sum, errIntervalForm
	}
	for ; len(words) > 0; words = words[2:] {
		unit, known := intervalUnits[unitName(words[1])]
		numeral, ok := values.ParseNumeral(words[0])
		if unit.micros == microsPerSecond { // only seconds may have a fraction
			numeral.Scale, unit.micros = numeral.Scale-6, 1
		}
		wide, exact, fits := numeral.Decimal(values.MaxPrecision, 0)
		amount, small := values.Int64(wide)
		if !known || !ok || fits && !exact {
			return sum, errIntervalForm
		}
		if sum, ok = sum.plus(unit, amount); !ok || !fits || !small {
			return sum, errors.New("overflow: the interval is too long")
		}
	}
	return sum, nil
}

// plus returns v + amount × unit, and whether that is within range.
func (v interval) plus(unit interval, amount int64) (interval, bool) {
	months, monthsFit := multiplyAdd(unit.months, amount, v.months)
	micros, microsFit := multiplyAdd(unit.micros, amount, v.micros)
	return interval{months, micros, v.hasClock || unit.hasClock},
		monthsFit && microsFit && months == int64(int32(months)) && micros != math.MinInt64
}

func multiplyAdd(a, b, c int64) (int64, bool) {
	product, productFits := multiplyInts(a, b)
	sum, sumFits := addInts(product, c)
	return sum, productFits && sumFits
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
		return timestampOf(addMonths(timeOf(micros), months))
	}))
)

func addInterval(operand *node, v interval) (*node, error) {
	t := operand.typ
	switch {
	case t.Kind == schema.Date && !v.hasClock:
		days := constant(intType, v.micros/values.MicrosPerDay)
		if v.months == 0 {
			return calculate(t, operand, "+", days), nil
		}
		return shiftDate.call(t, operand, constant(longType, v.months), days), nil
	case t.Kind == schema.Date, t.Kind == schema.String, t.Kind == schema.Void:
		t = timestampType
	case !isDatetime(t):
		return nil, errIntervalPlace
	}
	operand, err := coerce(operand, t)
	if err != nil {
		return nil, err
	}
	if v.months != 0 {
		operand = addMonthsToTimestamp.call(t, operand, constant(longType, v.months))
	}
	return calculate(t, operand, "+", constant(longType, v.micros)), nil
}
