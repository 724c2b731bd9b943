package input

import (
	"strconv"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// Any number of this many digits comes back from a double as it went in.
const doubleDigits = 15

// numberRange records what a column's numbers need of their type.
type numberRange struct {
	wholeDigits  int
	scale        int
	beyondLong   bool
	beyondDouble bool
	notFinite    bool
	// unlikeDays is set by a number that a spreadsheet would not show as a day from 1970 to 2099.
	unlikeDays bool
	// least and greatest are of the integers that fit a BIGINT.
	least, greatest int64
}

// observe returns the class of text, which is sawText unless it is a plain
// number. A plus sign or a leading zero would be lost, and may matter.
func (r *numberRange) observe(text string) class {
	unsigned := strings.TrimPrefix(text, "-")
	whole := leadingDigits(unsigned)
	rest, scale := unsigned[whole:], 0
	if strings.HasPrefix(rest, ".") {
		if scale = leadingDigits(rest[1:]); scale > 0 {
			rest = rest[1+scale:]
		}
	}
	switch {
	case whole+scale == 0:
		if isNotFinite(text) {
			r.notFinite = true
			return sawCode
		}
		return sawText
	case whole > 1 && unsigned[0] == '0':
		return sawText
	case rest != "":
		return r.observeExponent(text, rest)
	}
	r.wholeDigits, r.scale = max(r.wholeDigits, whole), max(r.scale, scale)
	r.unlikeDays = r.unlikeDays || whole != len("25569") || text < "25569" || text >= "73051"
	if whole+scale > doubleDigits {
		r.beyondDouble = r.beyondDouble || !fitsDouble(text)
	}
	if scale > 0 {
		return sawFraction
	}
	v, err := strconv.ParseInt(text, 10, 64)
	r.beyondLong, r.least, r.greatest = r.beyondLong || err != nil, min(r.least, v), max(r.greatest, v)
	return sawInteger
}

func (r *numberRange) merge(other numberRange) {
	r.wholeDigits, r.scale = max(r.wholeDigits, other.wholeDigits), max(r.scale, other.scale)
	r.unlikeDays = r.unlikeDays || other.unlikeDays
	r.least, r.greatest = min(r.least, other.least), max(r.greatest, other.greatest)
	r.beyondLong, r.beyondDouble, r.notFinite = r.beyondLong || other.beyondLong, r.beyondDouble || other.beyondDouble, r.notFinite || other.notFinite
}

func (r *numberRange) exceeds(kind schema.Kind) bool {
	least, greatest := values.IntegerRange(kind)
	return r.least < least || r.greatest > greatest
}

func (r *numberRange) observeExponent(text, exponent string) class {
	if exponent[0] != 'e' && exponent[0] != 'E' {
		return sawText
	}
	n, ok := values.ParseNumeral(text)
	if !ok {
		r.beyondDouble, r.wholeDigits = true, values.MaxPrecision+1
		return sawText
	}
	r.wholeDigits, r.scale = max(r.wholeDigits, len(n.Digits)-n.Scale), max(r.scale, n.Scale)
	r.beyondDouble = r.beyondDouble || !fitsDouble(text)
	if strings.Contains(text, ".") || strings.ContainsAny(exponent, "+-") {
		return sawFraction
	}
	return sawCode
}

func (r *numberRange) infer(integers bool) schema.Type {
	switch {
	case integers && !r.beyondLong:
		return schema.Type{Kind: schema.Long}
	case !integers && !r.beyondDouble:
		return schema.Type{Kind: schema.Double}
	case r.wholeDigits+r.scale <= values.MaxPrecision && !r.notFinite:
		return schema.Type{Kind: schema.Decimal, Precision: values.MaxPrecision, Scale: int32(r.scale)}
	}
	return schema.Type{Kind: schema.String}
}

func leadingDigits(text string) (n int) {
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}

// fitsDouble reports whether the nearest double prints as the same number, in its
// shortest form or to as many digits, as C and NumPy print it.
func fitsDouble(text string) bool {
	if _, ok := quickDouble(text, '.'); ok {
		return true
	}
	v, err := strconv.ParseFloat(text, 64)
	n, ok := values.ParseNumeral(text)
	if err != nil || !ok {
		return false
	}
	return sameNumber(text, strconv.FormatFloat(v, 'e', -1, 64)) || sameNumber(text, strconv.FormatFloat(v, 'e', max(len(n.Digits)-1, 0), 64))
}

func sameNumber(a, b string) bool {
	x, okX := values.ParseNumeral(a)
	y, okY := values.ParseNumeral(b)
	if !okX || !okY {
		return a == b
	}
	if x.Digits == "" || y.Digits == "" {
		return x.Digits == y.Digits
	}
	return x.Negative == y.Negative && len(x.Digits)-x.Scale == len(y.Digits)-y.Scale &&
		strings.TrimRight(x.Digits, "0") == strings.TrimRight(y.Digits, "0")
}
