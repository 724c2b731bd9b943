package expr

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/syntax"
	"github.com/delta/delta/internal/values"
)

const microsPerSecond = 1_000_000

// intervalUnit is so many months or microseconds, and counts as a field in a literal's type.
type intervalUnit struct {
	months, micros int64
	field          schema.IntervalField
}

var intervalUnits = map[string]intervalUnit{
	"YEAR":        {months: 12, field: schema.Year},
	"MONTH":       {months: 1, field: schema.Month},
	"WEEK":        {micros: 7 * values.MicrosPerDay, field: schema.Day},
	"DAY":         {micros: values.MicrosPerDay, field: schema.Day},
	"HOUR":        {micros: 3600 * microsPerSecond, field: schema.Hour},
	"MINUTE":      {micros: 60 * microsPerSecond, field: schema.Minute},
	"SECOND":      {micros: microsPerSecond, field: schema.Second},
	"MILLISECOND": {micros: 1000, field: schema.Second},
	"MICROSECOND": {micros: 1, field: schema.Second},
}

var (
	errIntervalForm  = errors.New("an interval is whole numbers with units, as in INTERVAL 1 DAY 2 HOURS")
	errIntervalRange = errors.New("overflow: the interval is too long")
	errIntervalPlace = errors.New("an INTERVAL with both months and days can only be added to or subtracted from a date or timestamp")
)

func unitName(word string) string { return strings.TrimSuffix(strings.ToUpper(word), "S") }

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

// interval reads what follows INTERVAL.
func (p *parser) interval(start int) *Expr {
	var words []string
	if !p.atQuantity() {
		if words = strings.Fields(p.next().Text); len(words) > 0 && strings.EqualFold(words[0], "INTERVAL") {
			words = words[1:]
		}
	}
	for p.atQuantity() {
		negated := p.accept("-")
		p.accept("+")
		amount, unit := p.next().Text, p.next().Text
		if len(words) == 0 && p.accept("TO") {
			e, err := intervalOfFields(amount, unit+" TO "+p.next().Text, negated)
			return p.checked(start, e, err)
		}
		if negated {
			amount = strings.TrimPrefix("-"+strings.TrimPrefix(amount, "+"), "--")
		}
		words = append(words, amount, unit)
	}
	e, err := intervalOfUnits(words)
	return p.checked(start, e, err)
}

func intervalOfFields(text, fields string, negated bool) (*Expr, error) {
	t, err := schema.ParseType("INTERVAL " + fields)
	if err != nil {
		return nil, err
	}
	v, err := values.ParseIntervalFields(t, trimBlanks(text), negated)
	if err != nil {
		return nil, fmt.Errorf("%.64q is not a valid %s: %w", text, t, err)
	}
	return literal(t, v.Value), nil
}

// intervalOfUnits takes pairs of amount and unit. If those are of both kinds, which no type is,
// it returns an intervalSyntax.
func intervalOfUnits(words []string) (*Expr, error) {
	if len(words) == 0 || len(words)%2 != 0 {
		return nil, errIntervalForm
	}
	sums := map[schema.Kind]*Expr{}
	for ; len(words) > 0; words = words[2:] {
		t, size, err := quantity(words[0], words[1])
		if err != nil {
			return nil, err
		}
		if earlier := sums[t.Kind]; earlier != nil {
			var fits bool
			if size, fits = addInts(size, earlier.value.(int64)); !fits {
				return nil, errIntervalRange
			}
			t = commonInterval(t, earlier.typ)
		}
		if t.Kind == schema.YearMonthInterval && (size < math.MinInt32 || size > math.MaxInt32) {
			return nil, errIntervalRange
		}
		sums[t.Kind] = literal(t, size)
	}
	switch months, micros := sums[schema.YearMonthInterval], sums[schema.DayTimeInterval]; {
	case months == nil:
		return micros, nil
	case micros == nil:
		return months, nil
	default:
		return newExpr(intervalSyntax, "", months, micros), nil
	}
}

// quantity returns the type, and the months or microseconds, of so many of a unit.
func quantity(amount, name string) (t schema.Type, size int64, _ error) {
	unit, known := intervalUnits[unitName(name)]
	numeral, ok := values.ParseNumeral(amount)
	if unit.micros == microsPerSecond { // only seconds may have a fraction
		numeral.Scale, unit.micros = numeral.Scale-6, 1
	}
	wide, exact, fits := numeral.Decimal(values.MaxPrecision, 0)
	if !known || !ok || fits && !exact {
		return t, 0, errIntervalForm
	}
	count, small := values.Int64(wide)
	if size, ok = multiplyInts(count, unit.months+unit.micros); !ok || !fits || !small {
		return t, 0, errIntervalRange
	}
	return schema.Interval(unit.field, unit.field), size, nil
}

// mixedIntervalText spells an intervalSyntax.
func mixedIntervalText(e *Expr) string {
	months, micros := e.args[0].value.(int64), e.args[1].value.(int64)
	if end := e.args[1].typ.End; end != schema.Second {
		return fmt.Sprintf("INTERVAL %d MONTHS %d %sS", months, micros/values.FieldSize(end), end)
	}
	return fmt.Sprintf("INTERVAL %d MONTHS %d MICROSECONDS", months, micros)
}

// withoutMixedInterval turns the adding of an interval that has both months and days into two steps.
func withoutMixedInterval(e *Expr) *Expr {
	if e.syntax != binarySyntax {
		return e
	}
	operand, mixed := e.args[0], e.args[1]
	if e.name == "+" && operand.syntax == intervalSyntax {
		operand, mixed = mixed, operand
	}
	if mixed.syntax != intervalSyntax || e.name != "+" && e.name != "-" {
		return e
	}
	return newExpr(binarySyntax, e.name, newExpr(binarySyntax, e.name, operand, mixed.args[0]), mixed.args[1])
}

// intervalFieldsEnd reads the fields of an interval type, and returns where they end.
func (p *parser) intervalFieldsEnd() int {
	end := p.next().End
	if p.accept("TO") {
		end = p.next().End
	}
	return end
}
