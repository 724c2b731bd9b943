package texts

import (
	"math"
	"strconv"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// Float has Java's form: 0.001 and 1234567.0, but 1.0E-4 and 1.0E7.
func Float(v float64, bits int) string {
	mantissa, exponent, finite := strings.Cut(strconv.FormatFloat(v, 'E', -1, bits), "E")
	power, _ := strconv.Atoi(exponent)
	if !finite || power >= -3 && power < 7 {
		t := schema.Type{Kind: schema.Double}
		if bits == 32 {
			t.Kind = schema.Float
		}
		return string(values.AppendText(nil, t, v))
	}
	if !strings.Contains(mantissa, ".") {
		// The second digit is the nearest one, which among the smallest numbers is not 0.
		mantissa, exponent, _ = strings.Cut(strconv.FormatFloat(v, 'E', 1, bits), "E")
		power, _ = strconv.Atoi(exponent)
	}
	return mantissa + "E" + strconv.Itoa(power)
}

// Decimal gives a decimal such as 0.00000010 Java's form, which has an exponent below 0.000001.
func Decimal(plain string) string {
	sign, fraction, small := strings.Cut(plain, "0.000000")
	if !small || sign != "" && sign != "-" || fraction == "" {
		return plain
	}
	last := len(fraction) - 1
	digits := strings.TrimLeft(fraction[:last], "0") + fraction[last:]
	exponent := "E-" + strconv.Itoa(7+len(fraction)-len(digits))
	if len(digits) == 1 {
		return sign + digits + exponent
	}
	return sign + digits[:1] + "." + digits[1:] + exponent
}

// GroupedFloat is Grouped for a number that it first rounds, with a tie going to an even digit.
func GroupedFloat(v float64, places int) string {
	switch {
	case math.IsNaN(v):
		return "NaN"
	case math.IsInf(v, 1):
		return "∞"
	case math.IsInf(v, -1):
		return "-∞"
	}
	plain := strconv.FormatFloat(v, 'f', -1, 64)
	if _, fraction, _ := strings.Cut(plain, "."); len(fraction) > places {
		plain = strconv.FormatFloat(v, 'f', places, 64)
	}
	return Grouped(plain, places)
}

// Grouped puts commas in a number such as -1234.5, and fills its fraction up to some places.
func Grouped(plain string, places int) string {
	whole, fraction, _ := strings.Cut(plain, ".")
	var out []byte
	for i := range len(whole) {
		if i > 0 && whole[i-1] != '-' && (len(whole)-i)%3 == 0 {
			out = append(out, ',')
		}
		out = append(out, whole[i])
	}
	if places == 0 {
		return string(out)
	}
	return string(out) + "." + fraction + strings.Repeat("0", places-len(fraction))
}
