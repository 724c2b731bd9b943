package schema

import (
	"errors"
	"fmt"
	"strings"
)

// IntervalField is a unit with which an interval type starts or ends.
type IntervalField uint8

// The fields of intervals. Year and Month are those of a YearMonthInterval.
const (
	Year IntervalField = iota + 1
	Month
	Day
	Hour
	Minute
	Second
)

var intervalFieldNames = [...]string{Year: "YEAR", Month: "MONTH", Day: "DAY", Hour: "HOUR", Minute: "MINUTE", Second: "SECOND"}

// String returns the field's name in SQL.
func (f IntervalField) String() string {
	if f < Year || f > Second {
		return fmt.Sprintf("FIELD(%d)", uint8(f))
	}
	return intervalFieldNames[f]
}

// Interval returns the type INTERVAL start TO end. The two may be the same.
func Interval(start, end IntervalField) Type {
	if start <= Month {
		return Type{Kind: YearMonthInterval, Start: start, End: end}
	}
	return Type{Kind: DayTimeInterval, Start: start, End: end}
}

func (t Type) intervalString() string {
	if t.Start == t.End {
		return "INTERVAL " + t.Start.String()
	}
	return "INTERVAL " + t.Start.String() + " TO " + t.End.String()
}

var errIntervalFields = errors.New("an INTERVAL runs from one of YEAR and MONTH to a later one, or from one of DAY, HOUR, MINUTE and SECOND, as in INTERVAL DAY TO SECOND")

func (t Type) validateInterval() error {
	first, last := Year, Month
	if t.Kind == DayTimeInterval {
		first, last = Day, Second
	}
	if t.Start < first || t.End < t.Start || t.End > last {
		return errIntervalFields
	}
	return nil
}

// interval reads the fields after INTERVAL.
func (p *sqlParser) interval() Type {
	start := p.intervalField()
	t := Interval(start, start)
	if p.keywords("TO") {
		if t.End = p.intervalField(); t.End == start {
			p.fail(errIntervalFields)
		}
	}
	if err := t.validateInterval(); err != nil {
		p.fail(err)
	}
	return t
}

// intervalField gives 0 for another word.
func (p *sqlParser) intervalField() IntervalField {
	word := p.word()
	for field := Year; field <= Second; field++ {
		if strings.EqualFold(word, field.String()) {
			return field
		}
	}
	return 0
}
