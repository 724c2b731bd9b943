package expr

import (
	"regexp"
	"strings"
	"time"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/zone"
	"github.com/delta/delta/internal/values"
)

// datetimeEndings complete the short forms, such as 2024 and 2024-03-01 10.
var datetimeEndings = []string{"", "-01", "-01-01", ":00"}

// parseDatetime drops the zone, unless the type has one.
func parseDatetime(text string, to schema.Type) (any, error) {
	switch clock, offset, ok := parseSQLTime(text); {
	case !ok:
		return nil, errMalformed
	case to.Kind == schema.Date:
		return checkedInt(values.Days(clock), to)
	case to.Kind == schema.Timestamp:
		return timestampOf(clock.Add(-offset))
	default:
		return timestampOf(clock)
	}
}

// parseSQLTime also takes the spellings that Spark does, and an input file may not have.
func parseSQLTime(text string) (clock time.Time, offset time.Duration, ok bool) {
	if strings.Contains(text, ":") {
		if clock, offset, ok = parseZonedTime(text); ok {
			return clock, offset, true
		}
		return parseZonedTime(withRegularClock(text))
	}
	for _, ending := range datetimeEndings {
		if clock, offset, ok = values.ParseTime(text + ending); ok {
			break
		}
	}
	return clock, offset, ok
}

// looseClock finds all up to the minutes, then those, the seconds, their first six decimals and the zone.
var looseClock = regexp.MustCompile(`^([^:]+):(\d\d?)(?::(\d\d?)(?:\.(\d{0,6})\d*)?)?([^\d.:].*)?$`)

// withRegularClock gives minutes and seconds two digits, and a fraction one to six.
func withRegularClock(text string) string {
	parts := looseClock.FindStringSubmatch(text)
	if parts == nil {
		return text
	}
	padded := func(digits string) string { return ":00"[:3-len(digits)] + digits }
	regular, seconds, fraction, place := parts[1]+padded(parts[2]), parts[3], parts[4], parts[5]
	if seconds != "" {
		regular += padded(seconds)
	}
	if fraction != "" {
		regular += "." + fraction
	}
	return regular + place
}

// parseZonedTime is values.ParseTime that also takes the name of a zone after the seconds.
func parseZonedTime(text string) (clock time.Time, offset time.Duration, ok bool) {
	colon := strings.IndexByte(text, ':')
	if clock, offset, ok = values.ParseTime(text); ok || colon < 0 {
		return clock, offset, ok
	}
	name := strings.TrimLeft(text[colon:], "0123456789:.")
	local := text[:len(text)-len(name)]
	if clock, _, ok = values.ParseTime(local); !ok || strings.Count(local, ":") != 2 {
		return clock, 0, false
	}
	place, err := zone.Find(strings.TrimSpace(name))
	if err != nil {
		return clock, 0, false
	}
	return clock, zone.OffsetOfClock(place, clock), true
}
