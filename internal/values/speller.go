package values

import (
	"math"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
)

// Speller appends one row of an array. It looks at the type once, not at each
// value, and is safe for concurrent use.
type Speller func(dst []byte, row int) []byte

// TextSpeller spells as AppendText does. The row must not be null.
func TextSpeller(t schema.Type, a arrow.Array) Speller {
	switch a := a.(type) {
	case *array.Boolean:
		return func(dst []byte, row int) []byte { return strconv.AppendBool(dst, a.Value(row)) }
	case *array.Int8:
		return intSpeller(a.Values())
	case *array.Int16:
		return intSpeller(a.Values())
	case *array.Int32:
		return intSpeller(a.Values())
	case *array.Int64:
		return intSpeller(a.Values())
	case *array.Float32:
		return func(dst []byte, row int) []byte { return appendFloat(dst, float64(a.Value(row)), 32) }
	case *array.Float64:
		return func(dst []byte, row int) []byte { return appendDouble(dst, a.Value(row)) }
	case *array.Decimal128:
		scale := int(t.Scale)
		return func(dst []byte, row int) []byte { return appendDecimal(dst, a.Value(row), scale) }
	case *array.String:
		return stringSpeller(a, appendShort)
	case *array.Date32:
		return func(dst []byte, row int) []byte { return appendDays(dst, int64(a.Value(row))) }
	case *array.Timestamp:
		if t.Kind == schema.TimestampNTZ {
			return func(dst []byte, row int) []byte { return appendMicros(dst, int64(a.Value(row))) }
		}
		return func(dst []byte, row int) []byte { return append(appendMicros(dst, int64(a.Value(row))), 'Z') }
	case *array.List:
		return listSpeller(t, a)
	case *array.Struct:
		if t.Kind == schema.Struct {
			fields := make([]arrow.Array, a.NumField())
			for i := range fields {
				fields[i] = a.Field(i)
			}
			return ObjectSpeller(t.Fields, fields)
		}
	}
	return func(dst []byte, row int) []byte { return AppendText(dst, t, At(a, row)) }
}

func intSpeller[T int8 | int16 | int32 | int64](numbers []T) Speller {
	return func(dst []byte, row int) []byte { return appendInt(dst, int64(numbers[row])) }
}

func stringSpeller(a *array.String, spell func(dst, text []byte) []byte) Speller {
	if a.Len() == 0 {
		return nil
	}
	data, offsets := slices.Clip(a.ValueBytes()), a.ValueOffsets()
	return func(dst []byte, row int) []byte {
		return spell(dst, data[offsets[row]-offsets[0]:offsets[row+1]-offsets[0]])
	}
}

// shortText is how many bytes are quicker to copy as a block, wanted or not, than by their number.
const shortText = 32

// appendShort is append, but may read text up to its capacity.
func appendShort(dst, text []byte) []byte {
	if len(text) > shortText || cap(text) < shortText || cap(dst)-len(dst) < shortText {
		return append(dst, text...)
	}
	from, to := text[:shortText], dst[len(dst):len(dst)+shortText]
	*(*[16]byte)(to), *(*[16]byte)(to[16:]) = [16]byte(from), [16]byte(from[16:])
	return dst[:len(dst)+len(text)]
}

func appendJSONBytes(dst, text []byte) []byte {
	if !isPlainJSON(text) {
		return appendJSONString(dst, string(text))
	}
	return append(appendShort(append(dst, '"'), text), '"')
}

func listSpeller(t schema.Type, a *array.List) Speller {
	element := JSONSpeller(*t.Elem, a.ListValues())
	return func(dst []byte, row int) []byte {
		start, end := a.ValueOffsets(row)
		dst = append(dst, '[')
		for i := range int(end - start) {
			dst = element(appendComma(dst, i), int(start)+i)
		}
		return append(dst, ']')
	}
}

// ObjectSpeller spells the rows of some columns as JSON objects.
func ObjectSpeller(columns schema.Schema, arrays []arrow.Array) Speller {
	keys, spellers := make([][]byte, len(columns)), make([]Speller, len(columns))
	for i, column := range columns {
		keys[i], spellers[i] = appendMemberName(make([]byte, 0, shortText), i, column.Name), JSONSpeller(column.Type, arrays[i])
	}
	return func(dst []byte, row int) []byte {
		dst = append(dst, '{')
		for i, spell := range spellers {
			dst = spell(appendShort(dst, keys[i]), row)
		}
		return append(dst, '}')
	}
}

// JSONSpeller spells as AppendJSON does.
func JSONSpeller(t schema.Type, a arrow.Array) Speller {
	spell := jsonValueSpeller(t, a)
	if a.NullN() == 0 && t.Kind != schema.Void {
		return spell
	}
	return func(dst []byte, row int) []byte {
		if t.Kind == schema.Void || a.IsNull(row) {
			return append(dst, "null"...)
		}
		return spell(dst, row)
	}
}

func jsonValueSpeller(t schema.Type, a arrow.Array) Speller {
	text := TextSpeller(t, a)
	quoted := func(dst []byte, row int) []byte { return append(text(append(dst, '"'), row), '"') }
	switch a := a.(type) {
	case *array.Binary, *array.Date32, *array.Timestamp, *array.MonthInterval, *array.Duration:
		return quoted
	case *array.String:
		return stringSpeller(a, appendJSONBytes)
	case *array.Float32:
		return floatSpeller(a.Values(), text, quoted)
	case *array.Float64:
		return floatSpeller(a.Values(), text, quoted)
	}
	return text
}

func floatSpeller[T float32 | float64](numbers []T, finite, other Speller) Speller {
	return func(dst []byte, row int) []byte {
		if math.Abs(float64(numbers[row])) <= math.MaxFloat64 {
			return finite(dst, row)
		}
		return other(dst, row)
	}
}

// isPlainJSON reports whether text is ASCII that needs no escape.
func isPlainJSON(text []byte) bool {
	var found byte
	for _, char := range text {
		found |= notPlainJSON[char]
	}
	return found == 0
}

var notPlainJSON = func() (table [256]byte) {
	for char := range table {
		if char < ' ' || char > '~' || char == '"' || char == '\\' {
			table[char] = 1
		}
	}
	return table
}()
