package values

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"github.com/delta/delta/actions/schema"
)

const microsPerSecond = 1_000_000

var intervalFields = [...]struct {
	// size is in months or microseconds.
	size uint64
	// separator comes before the field, unless that is the first.
	separator byte
}{
	schema.Year: {12, 0}, schema.Month: {1, '-'},
	schema.Day: {MicrosPerDay, 0}, schema.Hour: {3600 * microsPerSecond, ' '},
	schema.Minute: {60 * microsPerSecond, ':'}, schema.Second: {microsPerSecond, ':'},
}

// FieldSize returns the months or microseconds in one of a field.
func FieldSize(field schema.IntervalField) int64 { return int64(intervalFields[field].size) }

// IntervalStep returns the months or microseconds between two neighbouring values of an interval type.
func IntervalStep(t schema.Type) int64 {
	if t.End == schema.Second {
		return 1
	}
	return FieldSize(t.End)
}

// WidestInterval returns the type that holds every interval of a kind.
func WidestInterval(kind schema.Kind) schema.Type {
	if kind == schema.YearMonthInterval {
		return schema.Interval(schema.Year, schema.Month)
	}
	return schema.Interval(schema.Day, schema.Second)
}

// appendInterval writes SQL's literal. A value that is finer than its type, as
// another writer may have stored, gets more fields.
func appendInterval(dst []byte, t schema.Type, v int64) []byte {
	for v%IntervalStep(t) != 0 {
		t.End++
	}
	dst = append(dst, "INTERVAL '"...)
	rest := uint64(v)
	if v < 0 {
		dst, rest = append(dst, '-'), -rest
	}
	for field := t.Start; field <= t.End; field++ {
		if field > t.Start {
			dst = append(dst, intervalFields[field].separator)
		}
		count := rest / intervalFields[field].size
		if field > schema.Day && count < 10 {
			dst = append(dst, '0')
		}
		dst, rest = strconv.AppendUint(dst, count, 10), rest%intervalFields[field].size
	}
	if rest > 0 {
		dst = append(dst, strings.TrimRight(fmt.Sprintf(".%06d", rest), "0")...)
	}
	return append(append(dst, '\''), strings.TrimPrefix(t.String(), "INTERVAL")...)
}

// Interval is what a text spells.
type Interval struct {
	Type  schema.Type
	Value int64
	// Exact is false if digits beyond microseconds were dropped.
	Exact bool
}

// ParseInterval reads a literal such as INTERVAL -'1 02:30' DAY TO MINUTE, or else
// just what such a literal has in quotes, with the fields of t.
func ParseInterval(t schema.Type, text string) (Interval, error) {
	const keyword = "INTERVAL"
	if len(text) < len(keyword) || !strings.EqualFold(text[:len(keyword)], keyword) {
		return ParseIntervalFields(t, text, false)
	}
	parts := strings.Split(text[len(keyword):], "'")
	if len(parts) != 3 {
		return Interval{}, errSyntax
	}
	sign := strings.TrimSpace(parts[0])
	spelt, err := schema.ParseType(keyword + " " + parts[2])
	if err != nil || spelt.Kind != t.Kind || sign != "" && sign != "+" && sign != "-" {
		return Interval{}, errSyntax
	}
	return ParseIntervalFields(spelt, parts[1], sign == "-")
}

// ParseIntervalFields reads what a literal of type t has in quotes. Negated is for a sign before those.
func ParseIntervalFields(t schema.Type, text string, negated bool) (Interval, error) {
	text, negative := strings.CutPrefix(text, "-")
	if !negative {
		text = strings.TrimPrefix(text, "+")
	}
	var total, lost uint64
	add := func(count, size uint64) {
		high, low := bits.Mul64(count, size)
		sum, carry := bits.Add64(total, low, 0)
		total, lost = sum, lost|high|carry
	}
	for field := t.Start; field <= t.End; field++ {
		found := true
		if field > t.Start {
			text, found = strings.CutPrefix(text, string(intervalFields[field].separator))
		}
		digits := leadingDigits(text)
		count, _ := strconv.ParseUint(digits, 10, 64) // too many digits give the greatest
		if !found || digits == "" || field > t.Start && count >= intervalFields[field-1].size/intervalFields[field].size {
			return Interval{}, errSyntax
		}
		text = text[len(digits):]
		add(count, intervalFields[field].size)
	}
	v := Interval{Type: t, Exact: true}
	if fraction, found := strings.CutPrefix(text, "."); found && t.End == schema.Second {
		const microDigits, nanoDigits = 6, 9
		if fraction == "" || len(fraction) > nanoDigits || leadingDigits(fraction) != fraction {
			return Interval{}, errSyntax
		}
		fraction += strings.Repeat("0", nanoDigits-len(fraction))
		micros, _ := strconv.ParseUint(fraction[:microDigits], 10, 64)
		add(micros, 1)
		v.Exact = fraction[microDigits:] == "000"
	} else if text != "" {
		return Interval{}, errSyntax
	}
	_, greatest := IntegerRange(t.Kind)
	limit := uint64(greatest)
	if v.Value = int64(total); negative != negated {
		v.Value, limit = -v.Value, limit+1
	}
	if lost != 0 || total > limit {
		return Interval{}, errRange
	}
	return v, nil
}

func leadingDigits(text string) string {
	return text[:len(text)-len(strings.TrimLeft(text, "0123456789"))]
}

// parseInterval takes a literal with other fields too, if t holds its value.
func parseInterval(t schema.Type, text string) (any, error) {
	v, err := ParseInterval(t, text)
	if err != nil {
		return nil, err
	}
	return v.Value, lossError(v.Exact && v.Value%IntervalStep(t) == 0, true)
}
