package expr

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/decimal"
	"github.com/delta/delta/internal/sql/texts"
	"github.com/delta/delta/internal/values"
)

var errMalformed = errors.New("malformed value")

// secondsType is a timestamp's microseconds read as seconds.
var secondsType = decimalType(19, 6)

// castValue is CAST for a value that is not null, of types that castsScalar accepts.
func castValue(v any, from, to schema.Type) (any, error) {
	result, err := castScalar(v, from, to)
	switch {
	case err == nil:
		return result, nil
	case errors.Is(err, errMalformed):
		return nil, fmt.Errorf("%.64s is not a valid %s", shown(from, v), to)
	}
	return nil, fmt.Errorf("overflow: %.64s does not fit %s", shown(from, v), to)
}

func shown(t schema.Type, v any) string {
	if isText(t) {
		return Literal(t, v)
	}
	return sqlText(t, v)
}

// castExactly casts v, and reports whether casting back restores it.
func castExactly(v any, from, to schema.Type) (any, bool) {
	result, err := castAsPrinted(v, from, to)
	if err != nil {
		return nil, false
	}
	back, err := castAsPrinted(result, to, from)
	return result, err == nil && values.Compare(v, back) == 0
}

// castAsPrinted takes the FLOAT 0.1 for the decimal 0.1, where CAST makes 0.10000000149011612 of it.
func castAsPrinted(v any, from, to schema.Type) (any, error) {
	if from.Kind == schema.Float && to.Kind == schema.Decimal {
		return parseText(strconv.FormatFloat(v.(float64), 'e', -1, 32), to)
	}
	return castScalar(v, from, to)
}

func castScalar(v any, from, to schema.Type) (any, error) {
	switch {
	case from.Equal(to), isTimestamp(from) && isTimestamp(to), to.Kind == schema.Binary, from.Kind == schema.String && to.Kind == schema.String:
		return v, nil
	case to.Kind == schema.String:
		if text := sqlText(from, v); utf8.ValidString(text) {
			return text, nil
		}
		return nil, errMalformed
	case isInterval(from), isInterval(to):
		return castInterval(v, from, to)
	case from.Kind == schema.String:
		return parseText(trimBlanks(v.(string)), to)
	case from.Kind == schema.Boolean:
		if v.(bool) {
			return castNumber(int64(1), intType, to)
		}
		return castNumber(int64(0), intType, to)
	case to.Kind == schema.Boolean:
		return signOf(v) != 0, nil
	case from.Kind == schema.Date:
		return timestampOf(values.Midnight(v.(int64)))
	case to.Kind == schema.Date:
		return values.FloorDivide(v.(int64), values.MicrosPerDay), nil
	case from.Kind == schema.Timestamp && isInteger(to):
		return checkedInt(values.FloorDivide(v.(int64), microsPerSecond), to)
	case from.Kind == schema.Timestamp:
		return castNumber(decimal128.FromI64(v.(int64)), secondsType, to)
	case to.Kind == schema.Timestamp && isFloat(from):
		return castNumber(v.(float64)*microsPerSecond, doubleType, longType)
	case to.Kind == schema.Timestamp:
		return rescaledValue(v, from.Scale, secondsType.Scale, decimal.TowardZero, to)
	}
	return castNumber(v, from, to)
}

// signOf counts NaN as positive.
func signOf(v any) int {
	switch v := v.(type) {
	case float64:
		return values.CompareFloats(v, 0)
	case int64:
		return values.CompareFloats(float64(v), 0)
	}
	return v.(decimal128.Num).Sign()
}

func castNumber(v any, from, to schema.Type) (any, error) {
	switch v := v.(type) {
	case float64:
		return castFloat(v, to)
	case int64:
		switch {
		case to.Kind == schema.Float:
			return float64(float32(v)), nil
		case to.Kind == schema.Double:
			return float64(v), nil
		case isInteger(to):
			return checkedInt(v, to)
		}
	case decimal128.Num:
		if f, ok := smallDecimalToDouble(v, from.Scale); ok && to.Kind == schema.Double {
			return f, nil
		}
		if isFloat(to) {
			return parseText(sqlText(from, v), to)
		}
	}
	if isInteger(to) {
		return rescaledValue(v, from.Scale, 0, decimal.TowardZero, to)
	}
	return rescaledValue(v, from.Scale, to.Scale, decimal.HalfUp, to)
}

// smallDecimalToDouble is correctly rounded, as both sides of its division are exact.
func smallDecimalToDouble(v decimal128.Num, scale int32) (float64, bool) {
	n, ok := values.Int64(v)
	return float64(n) / math.Pow10(int(scale)), ok && n >= -maxExactFloat && n <= maxExactFloat && scale <= largestExactPower
}

func castFloat(v float64, to schema.Type) (any, error) {
	switch {
	case to.Kind == schema.Float:
		return float64(float32(v)), nil
	case to.Kind == schema.Double:
		return v, nil
	case to.Kind == schema.Decimal:
		return parseText(strconv.FormatFloat(v, 'e', -1, 64), to)
	case v >= math.MinInt64 && v < -math.MinInt64:
		return checkedInt(int64(v), to)
	}
	return nil, overflow(to)
}

func trimBlanks(s string) string { return strings.TrimFunc(s, func(r rune) bool { return r <= ' ' }) }

var booleanWords = map[string]bool{
	"t": true, "true": true, "y": true, "yes": true, "1": true,
	"f": false, "false": false, "n": false, "no": false, "0": false,
}

func parseText(text string, to schema.Type) (any, error) {
	switch {
	case to.Kind == schema.Boolean:
		if v, ok := booleanWords[strings.ToLower(text)]; ok {
			return v, nil
		}
	case isInteger(to):
		switch v, err := strconv.ParseInt(text, 10, 64); {
		case err == nil:
			return checkedInt(v, to)
		case errors.Is(err, strconv.ErrRange):
			return nil, overflow(to)
		}
	case isFloat(to):
		v, err := strconv.ParseFloat(withoutTypeLetter(text), values.FloatBits(to.Kind))
		if !errors.Is(err, strconv.ErrSyntax) && !strings.Contains(text, "_") {
			return v, nil
		}
	case to.Kind == schema.Decimal:
		if n, ok := values.ParseNumeral(text); ok {
			if v, _, fits := n.Decimal(to.Precision, to.Scale); fits {
				return v, nil
			}
			return nil, overflow(to)
		}
	default:
		return parseDatetime(text, to)
	}
	return nil, errMalformed
}

// withoutTypeLetter drops the letter that Java allows after a number, as in 1d and 2.5F.
func withoutTypeLetter(text string) string {
	last := len(text) - 1
	if last > 0 && strings.ContainsAny(text[last:], "dDfF") && strings.ContainsAny(text[last-1:last], "0123456789.") {
		return text[:last]
	}
	return text
}

// sqlText is CAST to STRING.
func sqlText(t schema.Type, v any) string {
	var parts []string
	switch {
	case v == nil:
		return "null"
	case isText(t):
		return v.(string)
	case isFloat(t):
		return texts.Float(v.(float64), values.FloatBits(t.Kind))
	case isTimestamp(t):
		return string(values.AppendTimestamp(nil, v.(int64), " 15:04:05.999999"))
	case t.Kind == schema.Variant:
		return string(variantText(v.(values.Variant)))
	case t.Kind == schema.Array:
		for _, element := range v.([]any) {
			parts = append(parts, sqlText(*t.Elem, element))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case t.Kind == schema.Map:
		for _, entry := range v.([]values.Entry) {
			parts = append(parts, sqlText(*t.Key, entry.Key)+" -> "+sqlText(*t.Elem, entry.Value))
		}
	case t.Kind == schema.Struct:
		for i, member := range v.([]any) {
			parts = append(parts, sqlText(t.Fields[i].Type, member))
		}
	default:
		return string(values.AppendText(nil, t, v))
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
