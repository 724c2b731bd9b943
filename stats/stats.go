// Package stats reads and writes the statistics of a data file, as the stats
// field of an add action holds them.
package stats

import (
	"encoding/json"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// Unknown stands for a count that is not recorded.
const Unknown = -1

// File holds the statistics of some columns of one file.
type File struct {
	// NumRecords counts every row in the file, whatever its deletion vector says.
	NumRecords int64
	// Wide says that the rows that set the bounds may have been deleted.
	Wide    bool
	Columns []Column
}

// Column holds the statistics of one leaf column.
type Column struct {
	// Path holds the physical names from the top-level column down.
	Path []string
	Type schema.Type
	// Min and Max enclose every value but NaN, or are nil if unknown. They are
	// int64 for integers, dates (in days) and timestamps (in microseconds),
	// float64, string, or decimal128.Num in the type's scale.
	Min, Max  any
	NullCount int64
}

// Encode returns the statistics as JSON. String bounds are cut to prefix
// characters in a way that keeps them bounds. The columns of one struct must be
// next to each other.
func (f *File) Encode(prefix int) string {
	out := []byte{'{'}
	if f.NumRecords >= 0 {
		out = strconv.AppendInt(appendKey(out, "numRecords"), f.NumRecords, 10)
	}
	out = f.appendSection(out, "minValues", func(c *Column) []byte { return encodeBound(c.Type, c.Min, prefix, false) })
	out = f.appendSection(out, "maxValues", func(c *Column) []byte { return encodeBound(c.Type, c.Max, prefix, true) })
	out = f.appendSection(out, "nullCount", func(c *Column) []byte {
		if c.NullCount < 0 {
			return nil
		}
		return strconv.AppendInt(nil, c.NullCount, 10)
	})
	if f.Wide {
		out = append(out, `,"tightBounds":false`...)
	}
	return string(append(out, '}'))
}

func (f *File) appendSection(out []byte, name string, encode func(*Column) []byte) []byte {
	out = append(appendKey(out, name), '{')
	var open []string
	for i := range f.Columns {
		column := &f.Columns[i]
		value := encode(column)
		if value == nil || len(column.Path) == 0 {
			continue
		}
		parents := column.Path[:len(column.Path)-1]
		shared := 0
		for shared < min(len(open), len(parents)) && open[shared] == parents[shared] {
			shared++
		}
		for range open[shared:] {
			out = append(out, '}')
		}
		for _, parent := range parents[shared:] {
			out = append(appendKey(out, parent), '{')
		}
		open = parents
		out = append(appendKey(out, column.Path[len(parents)]), value...)
	}
	for range len(open) + 1 {
		out = append(out, '}')
	}
	return out
}

func appendKey(out []byte, key string) []byte {
	if out[len(out)-1] != '{' {
		out = append(out, ',')
	}
	return append(values.AppendJSON(out, schema.Type{Kind: schema.String}, key), ':')
}

// The years 1 to 9999 are all that other readers parse.
const (
	firstDay = -719_162
	lastDay  = 2_932_896
)

func encodeBound(t schema.Type, bound any, prefix int, upper bool) []byte {
	switch v := bound.(type) {
	case nil, bool:
		return nil
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil
		}
		// delta-rs orders -0.0 below 0.0 when it skips files, though its filters hold them equal.
		if v == 0 && upper {
			bound = 0.0
		} else if v == 0 {
			bound = math.Copysign(0, -1)
		}
	case string:
		cut, ok := cutString(v, prefix, upper)
		if !ok || t.Kind != schema.String {
			return nil
		}
		bound = cut
	case int64:
		switch t.Kind {
		case schema.YearMonthInterval, schema.DayTimeInterval:
			return nil
		case schema.Date:
			if v < firstDay || v > lastDay {
				return nil
			}
		case schema.Timestamp:
			return encodeTimestamp(v, `T15:04:05.000Z"`)
		case schema.TimestampNTZ:
			return encodeTimestamp(v, `T15:04:05.000"`)
		}
	}
	return values.AppendJSON(nil, t, bound)
}

// encodeTimestamp truncates to milliseconds, as the protocol asks.
func encodeTimestamp(micros int64, clockLayout string) []byte {
	if micros < firstDay*values.MicrosPerDay || micros >= (lastDay+1)*values.MicrosPerDay {
		return nil
	}
	return values.AppendTimestamp([]byte{'"'}, micros, clockLayout)
}

// cutString returns valid UTF-8 of at most limit characters that is no greater
// than text, or if upper, no smaller.
func cutString(text string, limit int, upper bool) (string, bool) {
	end := 0
	for count := 0; count < limit && end < len(text); count++ {
		r, size := utf8.DecodeRuneInString(text[end:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		end += size
	}
	if !upper || end == len(text) {
		return text[:end], true
	}
	for end > 0 {
		last, size := utf8.DecodeLastRuneInString(text[:end])
		end -= size
		// Readers take a final U+FFFD for a marker, not for a character.
		if next := last + 1; utf8.ValidRune(next) && next != utf8.RuneError {
			return text[:end] + string(next), true
		}
	}
	return "", false
}

// Widen returns statistics for the same file after rows of it have been masked
// by a deletion vector, for which the protocol demands a row count.
func Widen(text string, numRecords int64) string {
	out := strconv.AppendInt([]byte(`{"numRecords":`), numRecords, 10)
	if json.Valid([]byte(text)) {
		s := scanner{text: text}
		s.object(func(key string) {
			if value := s.value(); key != "numRecords" && key != "tightBounds" {
				out = append(appendKey(out, key), value...)
			}
		})
	}
	return string(append(out, `,"tightBounds":false}`...))
}
