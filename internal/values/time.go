package values

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

// MicrosPerDay relates dates to timestamps.
const MicrosPerDay = secondsPerDay * 1_000_000

// ErrNanoseconds refuses a timestamp that is finer than a table's.
var ErrNanoseconds = errors.New("a timestamp has nanoseconds, and a table keeps only microseconds")

const secondsPerDay = 24 * 60 * 60

var earliest, latest = time.UnixMicro(math.MinInt64), time.UnixMicro(math.MaxInt64)

// Micros returns t as a timestamp, rounded down, and whether a timestamp reaches that far.
func Micros(t time.Time) (int64, bool) {
	return t.UnixMicro(), !t.Before(earliest) && !t.After(latest)
}

// Midnight returns the start of a date in UTC.
func Midnight(days int64) time.Time { return time.Unix(days*secondsPerDay, 0).UTC() }

// Days returns the date that t has in UTC.
func Days(t time.Time) int64 { return FloorDivide(t.Unix(), secondsPerDay) }

// FloorDivide rounds down, as times before 1970 need.
func FloorDivide(x, positive int64) int64 {
	if x%positive < 0 {
		return x/positive - 1
	}
	return x / positive
}

// timeScanner remembers that something was amiss, so callers check once.
type timeScanner struct {
	rest string
	bad  bool
}

func (s *timeScanner) accept(prefix string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, prefix)
	return found
}

func (s *timeScanner) require(prefix string) { s.bad = !s.accept(prefix) || s.bad }

func (s *timeScanner) atDigit() bool { return s.rest != "" && s.rest[0]-'0' <= 9 }

func (s *timeScanner) number(minDigits, maxDigits, limit int) (n int) {
	digits := 0
	for ; digits < maxDigits && s.atDigit(); digits++ {
		n, s.rest = n*10+int(s.rest[0]-'0'), s.rest[1:]
	}
	s.bad = s.bad || digits < minDigits || n > limit
	return n
}

func (s *timeScanner) sign() int {
	if s.accept("-") {
		return -1
	}
	s.accept("+")
	return 1
}

func (s *timeScanner) date() time.Time {
	year := s.sign() * s.number(4, 7, 9_999_999)
	s.require("-")
	month := s.number(1, 2, 12)
	s.require("-")
	day := s.number(1, 2, 31)
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	s.bad = s.bad || month == 0 || t.Day() != day
	return t
}

func (s *timeScanner) clock() time.Duration {
	d := time.Duration(s.number(1, 2, 23)) * time.Hour
	s.require(":")
	d += time.Duration(s.number(2, 2, 59)) * time.Minute
	if !s.accept(":") {
		return d
	}
	d += time.Duration(s.number(2, 2, 59)) * time.Second
	if s.accept(".") {
		s.bad = s.bad || !s.atDigit()
		for unit := time.Second / 10; unit > 0 && s.atDigit(); unit /= 10 {
			d += time.Duration(s.number(1, 1, 9)) * unit
		}
	}
	return d
}

func (s *timeScanner) zone() time.Duration {
	s.accept(" ")
	if s.rest == "" || s.accept("Z") || s.accept("z") || s.accept("UTC") {
		return 0
	}
	s.bad = s.bad || s.atDigit()
	sign := time.Duration(s.sign())
	offset := time.Duration(s.number(2, 2, 18)) * time.Hour
	for unit := time.Minute; unit >= time.Second && s.rest != ""; unit /= 60 {
		s.accept(":")
		offset += time.Duration(s.number(2, 2, 59)) * unit
	}
	return sign * offset
}

func parseDate(text string) (int64, bool) {
	s := timeScanner{rest: text}
	days := Days(s.date())
	return days, !s.bad && s.rest == "" && days == int64(int32(days))
}

// ParseTime reads an ISO date with an optional time and zone. It returns what
// the clock showed, as a time in UTC, and how far that clock is ahead of UTC.
func ParseTime(text string) (clock time.Time, offset time.Duration, ok bool) {
	s := timeScanner{rest: text}
	clock = s.date()
	if s.accept("T") || s.accept(" ") || s.accept("t") {
		clock = clock.Add(s.clock())
		offset = s.zone()
	}
	return clock, offset, !s.bad && s.rest == ""
}

func appendPadded(dst []byte, n, width int) []byte {
	for limit := 10; width > 1; limit, width = limit*10, width-1 {
		if n < limit {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, int64(n), 10)
}

func appendDate(dst []byte, t time.Time) []byte {
	year, month, day := t.Date()
	switch {
	case year < 0:
		dst, year = append(dst, '-'), -year
	case year > 9999:
		dst = append(dst, '+')
	}
	dst = append(appendPadded(dst, year, 4), '-')
	dst = append(appendPadded(dst, int(month), 2), '-')
	return appendPadded(dst, day, 2)
}

// AppendTimestamp appends the date of a timestamp in UTC, then its time in the
// given layout of package time.
func AppendTimestamp(dst []byte, micros int64, clockLayout string) []byte {
	t := time.UnixMicro(micros).UTC()
	return t.AppendFormat(appendDate(dst, t), clockLayout)
}
