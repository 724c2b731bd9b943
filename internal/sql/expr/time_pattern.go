package expr

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/delta/delta/internal/sql/syntax"
)

// timePattern is a pattern of Spark's datetime functions, such as yyyy-MM-dd.
type timePattern []patternField

// patternField is a run of one letter, or else literal text.
type patternField struct {
	letter byte
	width  int
	text   string
}

// patternWidths gives the longest run of each letter.
var patternWidths = map[byte]int{
	'y': 6, 'M': 4, 'd': 2, 'D': 3, 'Q': 2, 'E': 4, 'a': 1, 'H': 2, 'h': 2, 'm': 2, 's': 2, 'S': 9, 'X': 3, 'Z': 3,
}

func compileTimePattern(text string) (timePattern, error) {
	var pattern timePattern
	for rest := text; rest != ""; {
		c := rest[0]
		f, length := patternField{text: rest[:1]}, 1
		switch {
		case strings.HasPrefix(rest, "''"):
			length = 2
		case c == '\'':
			quoted := syntax.ScanVerbatim(rest, 0)
			if quoted.Kind == syntax.UnclosedQuote {
				return nil, fmt.Errorf("in the pattern %.64q, a quote is not closed", text)
			}
			f.text, length = quoted.Text, quoted.End
		case c|0x20 >= 'a' && c|0x20 <= 'z', strings.IndexByte("[]{}#", c) >= 0:
			length = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			if f = (patternField{letter: c, width: length}); length > patternWidths[c] {
				return nil, fmt.Errorf("in the pattern %.64q, %.16s is not supported", text, rest[:length])
			}
		}
		pattern, rest = append(pattern, f), rest[length:]
	}
	return pattern, nil
}

// layout returns package time's layout for a field that is not a number.
func (f patternField) layout() string {
	switch {
	case f.letter == 'M' && f.width == 4:
		return "January"
	case f.letter == 'M' && f.width == 3:
		return "Jan"
	case f.letter == 'E' && f.width == 4:
		return "Monday"
	case f.letter == 'E':
		return "Mon"
	case f.letter == 'a':
		return "PM"
	case f.letter == 'X':
		return "Z07:00"
	case f.letter == 'Z':
		return "-0700"
	}
	return ""
}

func (f patternField) number(t time.Time) int {
	switch f.letter {
	case 'y':
		if f.width == 2 {
			return (t.Year()%100 + 100) % 100
		}
		return t.Year()
	case 'M':
		return int(t.Month())
	case 'd':
		return t.Day()
	case 'D':
		return t.YearDay()
	case 'Q':
		return quarter(t)
	case 'H':
		return t.Hour()
	case 'h':
		return (t.Hour()+11)%12 + 1
	case 'm':
		return t.Minute()
	}
	return t.Second()
}

func (p timePattern) format(t time.Time) string {
	var out []byte
	for _, f := range p {
		switch layout := f.layout(); {
		case f.letter == 0:
			out = append(out, f.text...)
		case layout != "":
			out = t.AppendFormat(out, layout)
		case f.letter == 'S':
			out = fmt.Appendf(out, "%09d", t.Nanosecond())[:len(out)+f.width]
		default:
			if f.letter == 'y' && f.width >= 4 && len(strconv.Itoa(max(t.Year(), 0))) > f.width {
				out = append(out, '+')
			}
			out = fmt.Appendf(out, "%.*d", f.width, f.number(t))
		}
	}
	return string(out)
}

// parse returns what the clock showed, and how far that clock is ahead of UTC.
func (p timePattern) parse(text string) (clock time.Time, offset time.Duration, ok bool) {
	read := map[byte]int{'y': 1970, 'M': 1, 'd': 1}
	for _, f := range p {
		if read[f.letter], text, ok = f.scan(text); !ok {
			return clock, 0, false
		}
	}
	hour := read['H']
	if h, found := read['h']; found {
		if hour = h%12 + 12*read['a']; h < 1 || h > 12 {
			return clock, 0, false
		}
	}
	clock = time.Date(read['y'], time.Month(read['M']), read['d'], hour, read['m'], read['s'], read['S'], time.UTC)
	ok = text == "" && int(clock.Month()) == read['M'] && clock.Day() == read['d'] && read['m'] < 60 && read['s'] < 60
	if day, found := read['D']; found {
		clock = clock.AddDate(0, 0, day-clock.YearDay())
		ok = ok && clock.Year() == read['y']
	}
	return clock, time.Duration(read['X']+read['Z']) * time.Second, ok
}

func (f patternField) scan(text string) (value int, rest string, ok bool) {
	if f.letter == 0 {
		rest, ok = strings.CutPrefix(text, f.text)
		return 0, rest, ok
	}
	if f.layout() != "" {
		return f.scanWord(text)
	}
	least, most := f.width, f.width
	if f.letter == 'S' {
		least = 1
	} else if f.width == 1 {
		most = patternWidths[f.letter]
	}
	length := min(leadingDigits(text), most)
	value, _ = strconv.Atoi(text[:length])
	for i := length; f.letter == 'S' && i < 9; i++ {
		value *= 10
	}
	if f.letter == 'y' && f.width == 2 {
		value += 2000
	}
	return value, text[length:], length >= least
}

// scanWord reads the longest name or zone offset at the start of text.
func (f patternField) scanWord(text string) (value int, rest string, ok bool) {
	layout := f.layout()
	if f.letter == 'X' {
		layout = []string{"Z07", "Z0700", "Z07:00"}[f.width-1]
	}
	for length := min(len(text), len("September")); length > 0; length-- {
		t, err := time.ParseInLocation(layout, strings.ToUpper(text[:length]), time.UTC)
		if err != nil {
			continue
		}
		switch f.letter {
		case 'M':
			value = int(t.Month())
		case 'a':
			value = t.Hour() / 12
		default:
			_, value = t.Zone()
		}
		return value, text[length:], true
	}
	return 0, text, false
}

func leadingDigits(text string) int { return len(text) - len(strings.TrimLeft(text, "0123456789")) }
