package dml

import (
	"fmt"
	"regexp"
	"strings"
)

// misorderedForms are the ways to write a time or a number that do not sort byte by byte.
var misorderedForms = []struct {
	name    string
	pattern *regexp.Regexp
}{
	{"a sign", regexp.MustCompile(`^\s*[+-][\d.]`)},
	{"a date that does not start with the year", regexp.MustCompile(`^(\D*|\d\d?:\S+\s+)(\d\d?[-/. ]\d\d?[-/. ]\d\d(\d\d)?(\D|$)|\d\d[-/.](19|20)\d\d$|\d\d/\d\d( |$))`)},
	{"AM or PM", regexp.MustCompile(`(?i)\d([:.]\d\d\s*|\s+)[ap]\.?m\b`)},
	{"the name of a month", regexp.MustCompile(`(?i)\b` + monthName + `[-/., ]+\d{1,4}\b|\d[-/. ]+` + monthName + `\b|^\d\d?` + monthName + `\d{2,4}\b`)},
}

const monthName = `(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)`

// timeAndZone matches a time that may follow its date, and then its zone, which may be empty.
var timeAndZone = regexp.MustCompile(`^((?:\d{4}[-/.]?\d\d[-/.]?\d\d[Tt _]\d\d[:.]?\d\d|\d\d:\d\d)[\d:.,]*)( ?[A-Za-z/_]*(?: ?[+-]\d\d?(?::?\d\d)?)?)`)

var digitsAndPunctuation = regexp.MustCompile(`^[^\pL]*$`)

// textOrder checks that the values of one text column of a sequence sort as they are meant.
type textOrder struct {
	// first is the value that the others must resemble, and zone its time zone, which starts at zoneAt.
	first, zone string
	zoneAt      int
}

func (o *textOrder) check(text string) error {
	if o.first != "" && sameLayout(text, o.first) && strings.HasPrefix(text[o.zoneAt:], o.zone) {
		return nil
	}
	for _, form := range misorderedForms {
		if form.pattern.MatchString(text) {
			return misordered("%.64q, with %s", text, form.name)
		}
	}
	clock, zone := cutZone(text)
	if o.first == "" {
		o.first, o.zone, o.zoneAt = strings.Clone(text), strings.Clone(zone), len(clock)
		return nil
	}
	areTimes := clock != "" && o.zoneAt > 0
	switch {
	case areTimes && zone != o.zone:
		return misordered("%.64q, in another time zone than %.64q", text, o.first)
	case areTimes && !sameLayout(clock, o.first[:o.zoneAt]),
		digitsAndPunctuation.MatchString(text+o.first) && !sameLayout(zeroPadded(text), zeroPadded(o.first)):
		return misordered("%.64q, which is not laid out as %.64q is", text, o.first)
	}
	return nil
}

func misordered(format string, args ...any) error {
	return fmt.Errorf(format+"; text is ordered byte by byte, which could let an older change win: "+
		"order by a TIMESTAMP column, or by one of numbers", args...)
}

// cutZone returns nothing for a text that is no time.
func cutZone(text string) (clock, zone string) {
	if match := timeAndZone.FindStringSubmatch(text); match != nil {
		return match[1], match[2]
	}
	return "", ""
}

func zeroPadded(text string) string {
	digits := strings.TrimLeft(text, " ")
	return strings.Repeat("0", len(text)-len(digits)) + digits
}

// sameLayout reports whether two texts differ only in their digits, which may be hexadecimal.
func sameLayout(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range len(a) {
		if a[i] != b[i] && (!isHexDigit(a[i]) || !isHexDigit(b[i])) {
			return false
		}
	}
	return true
}

func isHexDigit(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'f' || 'A' <= c && c <= 'F'
}
