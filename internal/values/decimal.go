package values

import (
	"math/big"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// MaxPrecision is the most digits that a decimal has.
const MaxPrecision = 38

// Numeral is a number as written: Digits × 10^-Scale. Digits has no leading
// zero, and is empty for zero.
type Numeral struct {
	Negative bool
	Digits   string
	Scale    int
}

// ParseNumeral reads a decimal number with an optional sign and exponent.
func ParseNumeral(text string) (n Numeral, ok bool) {
	if text, n.Negative = strings.CutPrefix(text, "-"); !n.Negative {
		text = strings.TrimPrefix(text, "+")
	}
	if e := strings.IndexAny(text, "eE"); e >= 0 {
		exponent, err := strconv.ParseInt(text[e+1:], 10, 24)
		if err != nil {
			return n, false
		}
		text, n.Scale = text[:e], -int(exponent)
	}
	whole, fraction, _ := strings.Cut(text, ".")
	digits := whole + fraction
	n.Digits, n.Scale = strings.TrimLeft(digits, "0"), n.Scale+len(fraction)
	return n, digits != "" && !strings.ContainsFunc(digits, func(r rune) bool { return r < '0' || r > '9' })
}

// Decimal returns the number in the given scale, rounded half away from zero,
// whether that is its exact value, and whether it fits the precision.
func (n Numeral) Decimal(precision, scale int32) (v decimal128.Num, exact, fits bool) {
	if n.Digits == "" {
		return v, true, true
	}
	length := len(n.Digits) + int(scale) - n.Scale
	if length > int(precision) {
		return v, false, false
	}
	if length < 0 {
		return v, false, true
	}
	const chunkDigits = 18
	for start := 0; start < length; start += chunkDigits {
		var chunk uint64
		end := min(start+chunkDigits, length)
		for i := start; i < end; i++ {
			if chunk *= 10; i < len(n.Digits) {
				chunk += uint64(n.Digits[i] - '0')
			}
		}
		v = v.Mul(decimal128.GetScaleMultiplier(end - start)).Add(decimal128.FromU64(chunk))
	}
	dropped := n.Digits[min(length, len(n.Digits)):]
	if dropped != "" && dropped[0] >= '5' {
		v = v.Add(decimal128.FromU64(1))
	}
	fits = v.FitsInPrecision(precision)
	if n.Negative {
		v = v.Negate()
	}
	return v, strings.Trim(dropped, "0") == "", fits
}

// Int64 returns the unscaled value of a decimal, and whether it fits.
func Int64(v decimal128.Num) (int64, bool) {
	low := int64(v.LowBits())
	return low, v.HighBits() == low>>63
}

// BigInt returns the unscaled value of a decimal.
func BigInt(v decimal128.Num) *big.Int {
	n := big.NewInt(v.HighBits())
	return n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(v.LowBits()))
}

func appendDecimal(dst []byte, v decimal128.Num, scale int) []byte {
	var room [MaxPrecision + 2]byte
	var digits []byte
	if small, ok := Int64(v); ok {
		digits = appendInt(room[:0], small)
	} else {
		digits = BigInt(v).Append(room[:0], 10)
	}
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	whole := len(digits) - scale
	switch {
	case scale == 0:
		return append(dst, digits...)
	case whole > 0:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	}
	dst = append(dst, "0."...)
	for range -whole {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}
