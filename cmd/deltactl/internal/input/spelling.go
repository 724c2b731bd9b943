package input

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// conventions is a set of ways to write numbers and dates.
type conventions uint8

const (
	point conventions = 1 << iota
	comma
	dayFirst
	monthFirst
	yearFirst

	marks  = point | comma
	orders = dayFirst | monthFirst | yearFirst
)

var conventionNames = map[conventions]string{
	point: "a decimal point", comma: "a decimal comma", dayFirst: "the day first", monthFirst: "the month first", yearFirst: "the year first",
}

// doubt is the error of a value that has two meanings. A flag settles it, so its row is not bad.
type doubt struct{ error }

// meanings is what a text says, as values.Parse reads it, under each of two
// conventions of a kind. An empty one is none.
type meanings struct {
	conventions [2]conventions
	plain       [2]string
}

func oneMeaning(plain string) meanings { return meanings{plain: [2]string{plain, plain}} }

func (m meanings) isNone() bool { return m.plain == [2]string{} }

// shows returns the convention that the text needs, or if it is unclear, both.
func (m meanings) shows() (shown conventions, unclear bool) {
	for i, plain := range m.plain {
		if plain != "" && m.plain[0] != m.plain[1] {
			shown |= m.conventions[i]
		}
	}
	return shown, shown&(shown-1) != 0
}

func numberMeanings(text string) meanings {
	if isWholeNumber(text) || isNotFinite(text) {
		return oneMeaning(text)
	}
	return meanings{[2]conventions{point, comma}, [2]string{readNumber(text, point).plain, readNumber(text, comma).plain}}
}

// timeMeanings also returns how the time is written, unless that is ISO 8601.
func (d *dialect) timeMeanings(text string) (meanings, writtenTime) {
	if _, _, ok := values.ParseTime(text); ok {
		return oneMeaning(text), writtenTime{}
	}
	written, ok := parseWrittenTime(text)
	given, iso := d.given&orders, func(order conventions) string { return written.iso(order, d.CenturyFrom) }
	switch {
	case !ok:
		return meanings{}, written
	case written.order == dayFirst && len(written.parts[2]) <= 2 && given == yearFirst, written.hasShortYear() && given != 0:
		written.order = given
	case written.hasShortYear():
		return oneMeaning(cmp.Or(iso(dayFirst), iso(monthFirst), iso(yearFirst))), written
	case written.order == 0:
		return meanings{[2]conventions{dayFirst, monthFirst}, [2]string{iso(dayFirst), iso(monthFirst)}}, written
	}
	return oneMeaning(iso(written.order)), written
}

// spelling is how one column of one file is read.
type spelling struct {
	dialect *dialect
	// settled has at most one convention of each kind.
	settled conventions
	// assumed holds those of them that no cell or flag has shown.
	assumed conventions
}

// mark returns the decimal mark, or 0 while that is open.
func (s spelling) mark() byte {
	return map[conventions]byte{point: '.', comma: ','}[s.settled&marks]
}

// plain returns text as values.Parse reads it. What is no value of the type comes back as it is, and fails there.
func (s spelling) plain(text string, t schema.Type) (string, error) {
	switch {
	case isNumber(t):
		return s.choose(text, numberMeanings(text), "--decimal-mark point or --decimal-mark comma")
	case t.Kind == schema.Boolean:
		return plainBoolean(text), nil
	case t.Kind == schema.Date:
		text, err := s.time(text)
		return withoutMidnight(text), err
	case isTimestamp(t):
		return s.time(text)
	}
	return text, nil
}

func (s spelling) time(text string) (string, error) {
	if len(text) == len("20060102") && isWholeNumber(text) && s.dialect.Epoch == "" {
		return cmp.Or(writtenTime{parts: [3]string{text[:4], text[4:6], text[6:]}}.iso(yearFirst, 0), text), nil
	}
	m, written := s.dialect.timeMeanings(text)
	switch {
	case m.isNone():
	case written.mark != "" && written.hasShortYear():
		return "", doubt{fmt.Errorf("%q has a year of two digits: say where with --date-order dmy, mdy or ymd", text)}
	case s.dialect.CenturyFrom == 0 && written.centuryIsInDoubt():
		return "", doubt{fmt.Errorf("%q may be in this century or the last: give the earliest year that it can be, as in --century-from 1950", text)}
	}
	return s.choose(text, m, "--date-order dmy or --date-order mdy")
}

func (s spelling) choose(text string, m meanings, flags string) (string, error) {
	shown, unclear := m.shows()
	kind := marks
	if shown&orders != 0 {
		kind = orders
	}
	switch settled := s.settled & kind; {
	case unclear && settled&shown == 0:
		return "", doubt{fmt.Errorf("%q may be %s or %s: say which with %s", text, m.plain[0], m.plain[1], flags)}
	case unclear:
		shown = settled
	case shown != 0 && settled != shown && s.assumed&kind != 0:
		return "", doubt{fmt.Errorf("%.64q has %s, and earlier values were taken to have %s: say which with %s", text, conventionNames[shown], conventionNames[settled], flags)}
	case shown != 0 && settled != 0 && settled != shown:
		reason, advice := "an earlier value has", "; see "+strings.Fields(flags)[0]
		if s.dialect.given&kind != 0 {
			reason, advice = strings.Fields(flags)[0]+" says", ""
		}
		return "", fmt.Errorf("%.64q has %s, but %s %s%s", text, conventionNames[shown], reason, conventionNames[settled], advice)
	}
	if shown == m.conventions[1] {
		return cmp.Or(m.plain[1], text), nil
	}
	return cmp.Or(m.plain[0], text), nil
}
