package input

import (
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/internal/values"
)

// The parsers of this file take only clean cells: those that have one meaning, and
// can show nothing new of a column that has their type. All others take the slow path.

// maxDigits of any value fit an int64.
const maxDigits = 18

// numeral is digits / 10^scale.
type numeral struct {
	digits   uint64
	count    int // of digits, without leading zeros
	scale    int
	negative bool
}

// readNumeral takes a minus sign, digits without a needless zero, and a fraction after a mark.
func readNumeral(text string, mark byte) (n numeral, ok bool) {
	if n.negative = len(text) > 1 && text[0] == '-'; n.negative {
		text = text[1:]
	}
	at, digits := 0, uint64(0)
	for ; at < len(text) && text[at]-'0' <= 9; at++ {
		digits = digits*10 + uint64(text[at]-'0')
	}
	if at == 0 || at > 1 && text[0] == '0' {
		return n, false
	}
	if n.count = at; at < len(text) {
		if text[at] != mark || mark == 0 || at+1 == len(text) {
			return n, false
		}
		n.scale = len(text) - at - 1
		if at++; text[0] == '0' {
			for n.count = 0; at < len(text) && text[at] == '0'; {
				at++
			}
		}
		for n.count += len(text) - at; at < len(text); at++ {
			if text[at]-'0' > 9 {
				return n, false
			}
			digits = digits*10 + uint64(text[at]-'0')
		}
	}
	n.digits = digits
	return n, n.count <= maxDigits+1
}

func (n numeral) signed() int64 {
	if n.negative {
		return -int64(n.digits)
	}
	return int64(n.digits)
}

func quickInteger[T int8 | int16 | int32 | int64](text string, _ byte) (T, bool) {
	n, ok := readNumeral(text, 0)
	v := n.signed()
	return T(v), ok && n.digits <= math.MaxInt64 && int64(T(v)) == v
}

// exactPowers are those of ten that a double holds.
var exactPowers = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22}

// quickDouble takes a number only if its double, printed to as many digits, gives it back.
func quickDouble(text string, mark byte) (float64, bool) {
	n, ok := readNumeral(text, mark)
	if !ok || n.count > maxDigits || n.scale >= len(exactPowers) {
		return 0, false
	}
	power, high := exactPowers[n.scale], float64(int64(n.digits))
	v := high / power
	if n.count > doubleDigits {
		// The digits are high+low exactly, and FMA gives what v misses them by.
		low := float64(int64(n.digits) - int64(high))
		v -= (math.FMA(v, power, -high) - low) / power
		const margin = 0.499
		gap := v - math.Float64frombits(math.Float64bits(v)-1)
		ok = math.Abs(math.FMA(v, power, -high)-low) < margin*min(1, gap*power)
	}
	if n.negative {
		v = -v
	}
	return v, ok
}

// nearestFloat is for a column whose type is declared, and which takes the nearest value of any number.
func nearestFloat[T float32 | float64](text string, mark byte, bits int) (T, bool) {
	if bits == 64 {
		if v, ok := quickDouble(text, mark); ok {
			return T(v), true
		}
	}
	for i := range len(text) {
		if char := text[i]; char-'0' > 9 && char != '-' && char != '+' && char|0x20 != 'e' && (char != '.' || mark != '.') {
			return 0, false
		}
	}
	v, err := strconv.ParseFloat(text, bits)
	return T(v), err == nil
}

func quickDecimal(text string, mark byte, precision, scale int) (decimal128.Num, bool) {
	n, ok := readNumeral(text, mark)
	if !ok || n.count > maxDigits || n.scale > scale || n.count+scale-n.scale > precision {
		return decimal128.Num{}, false
	}
	v := decimal128.FromI64(n.signed())
	if n.scale < scale {
		v = v.IncreaseScaleBy(int32(scale - n.scale))
	}
	return v, true
}

// twoDigits returns 100 or more for anything else.
func twoDigits(text string, at int) uint {
	tens, units := uint(text[at]-'0'), uint(text[at+1]-'0')
	if tens > 9 || units > 9 {
		return 100
	}
	return 10*tens + units
}

var (
	monthDays  = [...]uint{1: 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}
	daysBefore = [...]uint{1: 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334}
)

const dateLength = len("2006-01-02")

func quickDate(text string) (int32, bool) {
	if len(text) != dateLength || text[4] != '-' || text[7] != '-' {
		return 0, false
	}
	century, rest, month, day := twoDigits(text, 0), twoDigits(text, 2), twoDigits(text, 5), twoDigits(text, 8)
	year := 100*century + rest
	if century > 99 || rest > 99 || year == 0 || month-1 > 11 {
		return 0, false
	}
	// Leap days are counted up to the last February that has ended.
	counted := year
	if month <= 2 {
		counted--
	}
	const epoch = 719_162 // days from 0001-01-01 to 1970-01-01
	days := int32((year-1)*365+counted/4-counted/100+counted/400+daysBefore[month]+day-1) - epoch
	return days, day-1 < monthDays[month] || month == 2 && day == 29 && year%4 == 0 && (rest != 0 || century%4 == 0)
}

// quickTimestamp takes an ISO 8601 time to the second or microsecond, with an offset only if zoned.
func quickTimestamp(text string, zoned bool) (int64, bool) {
	const length = len("2006-01-02T15:04:05")
	if len(text) < length {
		days, ok := quickDate(text)
		return int64(days) * values.MicrosPerDay, ok
	}
	days, ok := quickDate(text[:dateLength])
	hour, minute, second := twoDigits(text, 11), twoDigits(text, 14), twoDigits(text, 17)
	if !ok || text[10] != 'T' && text[10] != ' ' || text[13] != ':' || text[16] != ':' || hour > 23 || minute > 59 || second > 59 {
		return 0, false
	}
	micros, at := int64(days)*values.MicrosPerDay+int64(hour*3600+minute*60+second)*1e6, length
	if at+1 < len(text) && text[at] == '.' && text[at+1]-'0' <= 9 {
		for at++; at < len(text) && text[at]-'0' <= 9 && at < length+len(".000000000"); at++ {
			if place := at - length - 1; place < len(microsByPlace) {
				micros += int64(text[at]-'0') * microsByPlace[place]
			} else if text[at] != '0' {
				return 0, false
			}
		}
	}
	if zone := text[at:]; zone != "" && zone != "Z" {
		offset, ok := quickOffset(zone)
		return micros - offset, ok && (zoned || offset == 0)
	}
	return micros, true
}

var microsByPlace = [...]int64{100_000, 10_000, 1000, 100, 10, 1}

func quickOffset(zone string) (micros int64, ok bool) {
	if len(zone) < len("+01") || zone[0] != '+' && zone[0] != '-' {
		return 0, false
	}
	hours, minutes := twoDigits(zone, 1), uint(0)
	if len(zone) == len("+0100") || len(zone) == len("+01:00") && zone[3] == ':' {
		minutes = twoDigits(zone, len(zone)-2)
	} else if len(zone) > len("+01") {
		return 0, false
	}
	if micros = int64(hours*60+minutes) * 60e6; zone[0] == '-' {
		micros = -micros
	}
	return micros, hours < 18 && minutes < 60
}
