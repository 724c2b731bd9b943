// Package zone finds time zones by the names that Spark takes, and moves times between them and UTC.
//
// Regions come from the machine's zone files, or from package time/tzdata if the program imports that.
package zone

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"
)

// abbreviations are those that Java gives a meaning.
var abbreviations = map[string]string{
	"ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires", "ART": "Africa/Cairo",
	"AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka", "CAT": "Africa/Harare",
	"CNT": "America/St_Johns", "CST": "America/Chicago", "CTT": "Asia/Shanghai", "EAT": "Africa/Addis_Ababa",
	"ECT": "Europe/Paris", "IET": "America/Indiana/Indianapolis", "IST": "Asia/Kolkata", "JST": "Asia/Tokyo", //nolint:misspell // a zone
	"MIT": "Pacific/Apia", "NET": "Asia/Yerevan", "NST": "Pacific/Auckland", "PLT": "Asia/Karachi",
	"PNT": "America/Phoenix", "PRT": "America/Puerto_Rico", "PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal",
	"VST": "Asia/Ho_Chi_Minh", "EST": "-05:00", "MST": "-07:00", "HST": "-10:00",
	"Z": "+0", "UT": "+0", "UTC": "+0", "GMT": "+0",
}

// known holds the zones that have been found, by name.
var known sync.Map

// Find takes a region such as Europe/Berlin, an abbreviation such as PST, or an offset such as +01:00 or UTC+1.
func Find(name string) (*time.Location, error) {
	if found, ok := known.Load(name); ok {
		return found.(*time.Location), nil
	}
	name = strings.Clone(name)
	found := load(name)
	if found == nil {
		return nil, fmt.Errorf("unknown time zone %.64q: give a region such as Europe/Berlin, or an offset such as +01:00%s", name, missingRegions())
	}
	known.Store(name, found)
	return found, nil
}

var missingRegions = sync.OnceValue(func() string {
	if _, err := time.LoadLocation("Europe/Berlin"); err != nil {
		return `. This machine has no zone files: install them, or import "time/tzdata"`
	}
	return ""
})

func load(name string) *time.Location {
	if meant, ok := abbreviations[name]; ok {
		name = meant
	}
	for _, prefix := range []string{"", "UTC", "GMT", "UT"} {
		if rest, ok := strings.CutPrefix(name, prefix); ok && strings.IndexAny(rest, "+-") == 0 {
			return fixed(rest)
		}
	}
	// What is not a region in a zone folder starts in lower case. Local is Go's name for the machine's zone.
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] < 'A' || part[0] > 'Z' || part == "Local" {
			return nil
		}
	}
	region, _ := time.LoadLocation(name)
	return region
}

// fixed reads a sign and then h, hh, hhmm, hhmmss, or the same with colons.
func fixed(text string) *time.Location {
	const farthest = 18 * 3600
	parts := strings.Split(text[1:], ":")
	if digits := parts[0]; len(parts) == 1 && (len(digits) == 4 || len(digits) == 6) {
		for parts = nil; digits != ""; digits = digits[2:] {
			parts = append(parts, digits[:2])
		}
	}
	seconds, unit := 0, 3600
	for _, part := range parts {
		n, err := strconv.ParseUint(part, 10, 8)
		if err != nil || len(part) > 2 || n > 59 || unit == 0 {
			return nil
		}
		seconds, unit = seconds+int(n)*unit, unit/60
	}
	if seconds > farthest {
		return nil
	}
	if text[0] == '-' {
		seconds = -seconds
	}
	return time.FixedZone(text, seconds)
}

// OffsetAt returns how far a zone's clocks are ahead of UTC at an instant.
func OffsetAt(zone *time.Location, instant time.Time) time.Duration {
	_, seconds := instant.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

// OffsetOfClock is OffsetAt for what those clocks show, given as a time in UTC.
// A time that they skip or show twice has the offset from before the change, as in Java.
func OffsetOfClock(zone *time.Location, clock time.Time) time.Duration {
	before := OffsetAt(zone, clock.Add(-24*time.Hour))
	if after := OffsetAt(zone, clock.Add(-before)); after != before && OffsetAt(zone, clock.Add(-after)) == after {
		return after
	}
	return before
}
