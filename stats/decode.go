package stats

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// NumRecords returns the row count in a file's statistics, or Unknown.
func NumRecords(text string) int64 {
	var f File
	f.Decode(text)
	return f.NumRecords
}

// Decode reads the statistics of f.Columns, whose Path and Type must be set,
// and passes over the rest unparsed. What is absent or malformed is unknown.
// Bounds are widened by as much as any known writer rounds them, so they hold
// every value but may not be values themselves.
func (f *File) Decode(text string) {
	f.reset()
	s := scanner{text: text}
	s.object(func(key string) {
		switch key {
		case "numRecords":
			f.NumRecords = parseCount(s.value())
		case "tightBounds":
			f.Wide = s.value() == "false"
		case "minValues", "maxValues", "nullCount":
			f.decodeSection(&s, key, nil, 0)
		default:
			s.value()
		}
	})
	if s.bad {
		f.reset()
	}
}

func (f *File) reset() {
	f.NumRecords, f.Wide = Unknown, false
	for i := range f.Columns {
		f.Columns[i].Min, f.Columns[i].Max, f.Columns[i].NullCount = nil, nil, Unknown
	}
}

// decodeSection reads the object that lies at the first depth names of within.
func (f *File) decodeSection(s *scanner, section string, within []string, depth int) {
	if len(f.Columns) == 0 || s.peek() != '{' {
		s.value()
		return
	}
	left := len(f.Columns)
	s.object(func(key string) {
		for i := range f.Columns {
			column := &f.Columns[i]
			if len(column.Path) <= depth || column.Path[depth] != key || !samePrefix(column.Path, within, depth) {
				continue
			}
			if len(column.Path) > depth+1 {
				f.decodeSection(s, section, column.Path, depth+1)
			} else {
				column.set(section, s.value())
				if left--; left == 0 {
					s.toFlatEnd()
				}
			}
			return
		}
		s.value()
	})
}

func samePrefix(a, b []string, n int) bool {
	for i := range n {
		if a[i] != b[i] {
			return false
		}
	}
	return true
}

func (c *Column) set(section, raw string) {
	switch section {
	case "minValues":
		c.Min = decodeBound(c.Type, raw, -1)
	case "maxValues":
		c.Max = decodeBound(c.Type, raw, +1)
	default:
		c.NullCount = parseCount(raw)
	}
}

func parseCount(raw string) int64 {
	if n, err := strconv.ParseInt(raw, 10, 64); err == nil && n >= 0 {
		return n
	}
	return Unknown
}

// decodeBound reads a lower bound if outward is -1, and an upper one if +1.
func decodeBound(t schema.Type, raw string, outward int64) any {
	text, quoted := unquote(raw)
	switch t.Kind {
	case schema.Byte, schema.Short, schema.Integer, schema.Long:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n
		}
	case schema.String:
		if quoted {
			return stringBound(text, outward)
		}
	case schema.Float, schema.Double:
		return floatBound(t, text, outward)
	case schema.Decimal:
		return decimalBound(t, text, outward)
	case schema.Date:
		if day, err := values.Parse(t, text); err == nil && quoted {
			return day
		}
	case schema.Timestamp, schema.TimestampNTZ:
		if quoted {
			return timestampBound(text, outward)
		}
	}
	return nil
}

// stringBound allows for a bound that is a bare prefix, or ends in the U+FFFD
// that Spark has used both as a tie-breaker and for half a surrogate pair.
func stringBound(text string, outward int64) string {
	text = strings.TrimRight(text, "\uFFFD")
	if outward > 0 {
		return text + "\xff"
	}
	return text
}

// floatBound allows for a bound that was printed while the column was a float
// and is read after it has been widened to a double.
func floatBound(t schema.Type, text string, outward int64) any {
	wide, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(wide) {
		return nil
	}
	narrow, err := strconv.ParseFloat(text, 32)
	switch {
	case err != nil:
		return wide
	case t.Kind == schema.Float:
		return narrow
	case outward > 0:
		return max(wide, narrow)
	}
	return min(wide, narrow)
}

// decimalBound allows for writers that pass decimals through a double, and for
// delta-rs, which then stops a whole number at the limits of an int64.
func decimalBound(t schema.Type, text string, outward int64) any {
	// The margin is some twenty times a double's precision, as scaling rounds too.
	const exactDigits, marginDivisor = 15, 250_000_000_000_000
	numeral, ok := values.ParseNumeral(text)
	if !ok {
		return nil
	}
	bound, exact, fits := numeral.Decimal(t.Precision, t.Scale)
	switch {
	case !fits:
		return nil
	case exact && bound.FitsInPrecision(exactDigits):
		return bound
	}
	rounded, capped := passedThroughDouble(numeral, outward)
	switch {
	case capped:
		return nil
	case exact && !rounded:
		return bound
	}
	margin := values.BigInt(bound)
	margin.Abs(margin).Div(margin, big.NewInt(marginDivisor)).Add(margin, big.NewInt(1)).Mul(margin, big.NewInt(outward))
	return bound.Add(decimal128.FromBigInt(margin))
}

// passedThroughDouble reports whether a number may be a double, in its shortest
// digits or in all of them, and whether it may stand for any that lies further out.
func passedThroughDouble(numeral values.Numeral, outward int64) (rounded, capped bool) {
	const printedDigits, doubleBits = 17, 53
	if len(strings.TrimRight(numeral.Digits, "0")) <= printedDigits {
		return true, false
	}
	whole, isWhole, fits := numeral.Decimal(values.MaxPrecision, 0)
	if !isWhole || !fits {
		return false, false
	}
	if n, isInt64 := values.Int64(whole); isInt64 && (n == math.MaxInt64 || n == math.MinInt64) {
		return true, (n > 0) == (outward > 0)
	}
	n := values.BigInt(whole)
	return n.BitLen()-int(n.TrailingZeroBits()) <= doubleBits, false
}

// timestampBound allows for truncation to milliseconds, and for Spark's cutting
// the seconds off zone offsets, which no zone has had since 1972.
func timestampBound(text string, outward int64) any {
	const start1973, minute, millisecond = 94_694_400_000_000, 60_000_000, 1000
	clock, offset, ok := values.ParseTime(text)
	if !ok {
		return nil
	}
	micros, ok := values.Micros(clock.Add(-offset))
	if !ok || micros < math.MinInt64+2*minute || micros > math.MaxInt64-2*minute {
		return nil
	}
	if micros < start1973 {
		micros += outward * minute
	}
	if outward > 0 {
		micros += millisecond
	}
	return micros
}
