package values

import (
	"bytes"
	"encoding/base64"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
)

// AppendText appends v as Parse reads it: times in ISO form, intervals as SQL's
// literals, binary as base64, variants and nested types as JSON. Null, which has no text,
// shows as NULL.
func AppendText(dst []byte, t schema.Type, v any) []byte {
	if v == nil {
		return append(dst, "NULL"...)
	}
	switch t.Kind {
	case schema.Boolean:
		return strconv.AppendBool(dst, v.(bool))
	case schema.Byte, schema.Short, schema.Integer, schema.Long:
		return appendInt(dst, v.(int64))
	case schema.Float, schema.Double:
		return appendFloat(dst, v.(float64), FloatBits(t.Kind))
	case schema.Decimal:
		return appendDecimal(dst, v.(decimal128.Num), int(t.Scale))
	case schema.String:
		return append(dst, v.(string)...)
	case schema.Binary:
		return base64.StdEncoding.AppendEncode(dst, []byte(v.(string)))
	case schema.Date:
		return appendDate(dst, Midnight(v.(int64)))
	case schema.Timestamp:
		return AppendTimestamp(dst, v.(int64), "T15:04:05.999999Z")
	case schema.TimestampNTZ:
		return AppendTimestamp(dst, v.(int64), "T15:04:05.999999")
	case schema.YearMonthInterval, schema.DayTimeInterval:
		return appendInterval(dst, t, v.(int64))
	}
	return appendNested(dst, t, v)
}

// appendFloat writes the shortest digits that read back as v, in a form that
// no reader takes for an integer.
func appendFloat(dst []byte, v float64, bits int) []byte {
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return append(dst, "NaN"...)
	case math.IsInf(v, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(v, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e16):
		return strconv.AppendFloat(dst, v, 'e', -1, bits)
	}
	start := len(dst)
	if dst = strconv.AppendFloat(dst, v, 'f', -1, bits); bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}

// AppendJSON appends v as JSON. Integers and decimals keep every digit. NaN,
// infinities, times and binary (as base64) are strings, and a map is an object.
func AppendJSON(dst []byte, t schema.Type, v any) []byte {
	if v == nil {
		return append(dst, "null"...)
	}
	switch t.Kind {
	case schema.String:
		return appendJSONString(dst, v.(string))
	case schema.Binary, schema.Date, schema.Timestamp, schema.TimestampNTZ, schema.YearMonthInterval, schema.DayTimeInterval:
	default:
		if f, ok := v.(float64); !ok || !math.IsNaN(f) && !math.IsInf(f, 0) {
			return AppendText(dst, t, v)
		}
	}
	return append(AppendText(append(dst, '"'), t, v), '"')
}

func appendNested(dst []byte, t schema.Type, v any) []byte {
	switch t.Kind {
	case schema.Array:
		dst = append(dst, '[')
		for i, element := range v.([]any) {
			dst = AppendJSON(appendComma(dst, i), *t.Elem, element)
		}
		return append(dst, ']')
	case schema.Map:
		dst = append(dst, '{')
		for i, entry := range v.([]Entry) {
			dst = appendMemberName(dst, i, string(AppendText(nil, *t.Key, entry.Key)))
			dst = AppendJSON(dst, *t.Elem, entry.Value)
		}
		return append(dst, '}')
	case schema.Struct:
		dst = append(dst, '{')
		for i, field := range v.([]any) {
			dst = AppendJSON(appendMemberName(dst, i, t.Fields[i].Name), t.Fields[i].Type, field)
		}
		return append(dst, '}')
	}
	return appendVariant(dst, v.(Variant))
}

func appendComma(dst []byte, position int) []byte {
	if position > 0 {
		return append(dst, ',')
	}
	return dst
}

func appendMemberName(dst []byte, position int, name string) []byte {
	return append(appendJSONString(appendComma(dst, position), name), ':')
}

func appendJSONString(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	plain := 0
	for i, r := range s {
		if r >= ' ' && r != '"' && r != '\\' && r != utf8.RuneError {
			continue
		}
		_, size := utf8.DecodeRuneInString(s[i:])
		dst, plain = append(dst, s[plain:i]...), i+size
		switch r {
		case '"', '\\':
			dst = append(dst, '\\', byte(r))
		case '\n':
			dst = append(dst, `\n`...)
		case '\r':
			dst = append(dst, `\r`...)
		case '\t':
			dst = append(dst, `\t`...)
		case utf8.RuneError:
			dst = utf8.AppendRune(dst, r)
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[r>>4], hex[r&15])
		}
	}
	return append(append(dst, s[plain:]...), '"')
}
