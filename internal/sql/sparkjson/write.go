package sparkjson

import (
	"fmt"
	"math"
	"strings"

	"github.com/delta/delta/internal/sql/texts"
)

// AppendString appends text in quotes.
func AppendString(dst []byte, text string) []byte {
	dst = append(dst, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"', c == '\\':
			dst = append(dst, '\\', c)
		case c >= ' ':
			dst = append(dst, c)
		case strings.IndexByte(escapedBytes, c) >= 0:
			dst = append(dst, '\\', escapeLetters[strings.IndexByte(escapedBytes, c)])
		default:
			dst = fmt.Appendf(dst, `\u%04X`, c)
		}
	}
	return append(dst, '"')
}

// AppendFloat puts NaN and the infinities in quotes.
func AppendFloat(dst []byte, v float64, bits int) []byte {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return AppendString(dst, texts.Float(v, bits))
	}
	return append(dst, texts.Float(v, bits)...)
}

// AppendComma starts an element of the array that dst has left open.
func AppendComma(dst []byte) []byte {
	if last := dst[len(dst)-1]; last == '[' || last == '{' {
		return dst
	}
	return append(dst, ',')
}

// AppendName starts a member of the object that dst has left open.
func AppendName(dst []byte, name string) []byte {
	return append(AppendString(AppendComma(dst), name), ':')
}

// AppendCompact appends a value as standard JSON without space. A fraction passes through a DOUBLE.
func AppendCompact(dst []byte, v Value) []byte {
	switch v.Kind() {
	case String:
		return AppendString(dst, v.Text())
	case Fraction:
		return AppendFloat(dst, v.Float(64), 64)
	case Array:
		dst = append(dst, '[')
		for element := range v.Elements() {
			dst = AppendCompact(AppendComma(dst), element)
		}
		return append(dst, ']')
	case Object:
		dst = append(dst, '{')
		for name, member := range v.Members() {
			dst = AppendCompact(AppendName(dst, name), member)
		}
		return append(dst, '}')
	}
	if v == "-0" {
		v = "0"
	}
	return append(dst, v...)
}
