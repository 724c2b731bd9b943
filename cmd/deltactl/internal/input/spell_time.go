package input

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/delta/delta/internal/values"
)

// A weekday, three parts of a date with what divides the first two, and a time.
var timePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?` +
		`(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/.]|\.? +)(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?([-/.]|[.,]? +)(\d{1,4})` +
		`(?:(?:T|,? +)(\d{1,2})(:\d\d(?::\d\d(?:[.,]\d+)?)?)[ \x{a0}\x{202f}]?(?:([ap])\.?m\.?)? ?(?:UTC|GMT|Z)?([-+]\d\d(?::?\d\d)?)?)?$`)
})

// writtenTime is a date, with or without a time, whose parts are not yet in order.
type writtenTime struct {
	parts [3]string
	// mark divides the parts, and clock is as ISO 8601 has it after a date.
	mark, clock string
	// order is set if the spelling itself settles it.
	order conventions
}

func parseWrittenTime(text string) (t writtenTime, ok bool) {
	if len(text) < len("1/1/25") || len(text) > 64 || !strings.ContainsAny(text, "0123456789") {
		return t, false
	}
	m := timePattern().FindStringSubmatch(text)
	if m == nil {
		return t, false
	}
	t.parts, t.mark = [3]string{m[1], m[3], m[5]}, m[2]
	if t.clock, ok = isoClock(m[6], m[7], m[8], m[9]); !ok {
		return t, false
	}
	switch first, second := monthNumber(m[1]), monthNumber(m[3]); {
	case first != "":
		t.parts[0], t.order = first, monthFirst
	case second != "" && len(m[1]) <= 2:
		t.parts[1], t.order = second, dayFirst
	case second != "":
		t.parts[1], t.order = second, yearFirst
	case m[2] != m[4] || m[2] == " ":
		return t, false
	case len(m[1]) > 2:
		t.order = yearFirst
	}
	return t, true
}

func monthNumber(name string) string {
	for month := time.January; month <= time.December && len(name) >= 3; month++ {
		if full := month.String(); len(name) <= len(full) && strings.EqualFold(name, full[:len(name)]) {
			return strconv.Itoa(int(month))
		}
	}
	return ""
}

func isoClock(hourText, rest, half, offset string) (clock string, ok bool) {
	if hourText == "" {
		return "", true
	}
	hour, _ := strconv.Atoi(hourText)
	if half != "" {
		if hour < 1 || hour > 12 {
			return "", false
		}
		if hour %= 12; strings.EqualFold(half, "p") {
			hour += 12
		}
	}
	return fmt.Sprintf("T%02d%s%s", hour, strings.Replace(rest, ",", ".", 1), offset), true
}

// hasShortYear reports whether any of the three parts could be the year.
func (t writtenTime) hasShortYear() bool { return t.order == 0 && len(t.parts[2]) <= 2 }

// inOrder returns the day, month and year.
func (t writtenTime) inOrder(order conventions) (day, month, year string) {
	switch order {
	case monthFirst:
		return t.parts[1], t.parts[0], t.parts[2]
	case yearFirst:
		return t.parts[2], t.parts[1], t.parts[0]
	}
	return t.parts[0], t.parts[1], t.parts[2]
}

// centuryIsInDoubt is true of the years that spreadsheets and POSIX put into different centuries.
func (t writtenTime) centuryIsInDoubt() bool {
	_, _, year := t.inOrder(t.order)
	return len(year) == 2 && year >= "30" && year < "69"
}

// iso returns the time as ISO 8601, or "" if its parts make none in that order. A
// year of two digits lies in the century from a year on, by default 1969.
func (t writtenTime) iso(order conventions, centuryFrom int) string {
	day, month, year := t.inOrder(order)
	if short, err := strconv.Atoi(year); err == nil && len(year) == 2 {
		from := cmp.Or(centuryFrom, 1969)
		year = strconv.Itoa(from + (short-from%100+100)%100)
	}
	padded := func(part string) string { return strings.Repeat("0", max(2-len(part), 0)) + part }
	text := year + "-" + padded(month) + "-" + padded(day) + t.clock
	// With any other year, 1234/5/6 is more likely a code.
	usual := year >= "1700" && year < "2400" || year == "9999"
	if _, _, ok := values.ParseTime(text); !ok || !usual {
		return ""
	}
	return text
}

// withoutMidnight makes a date of a time that adds nothing to it.
func withoutMidnight(text string) string {
	if len(text) <= len(time.DateOnly) {
		return text
	}
	if clock, offset, ok := values.ParseTime(text); ok && offset == 0 && clock.Truncate(24*time.Hour).Equal(clock) {
		return clock.Format(time.DateOnly)
	}
	return text
}

// timeTrouble says why a text that looks like a time is not inferred to be one, or returns "".
func timeTrouble(text string) string {
	if clock, _, ok := values.ParseTime(text); ok && clock.Nanosecond()%1000 != 0 {
		return "is finer than the microseconds that a table keeps; --truncate-times drops the rest"
	}
	if written, ok := parseWrittenTime(text); ok && written.hasShortYear() && len(text) >= len("01.02.03") {
		return "may be no date; --date-order makes it one"
	}
	return ""
}
