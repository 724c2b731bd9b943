// Package variants builds and reads VARIANT values as Spark's functions do.
package variants

import (
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/parquet/variant"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/sparkjson"
	"github.com/delta/delta/internal/values"
)

// Value is a decoded variant, or a part of one.
type Value = variant.Value

// Decode checks a stored variant.
func Decode(v values.Variant) (Value, error) {
	decoded, err := variant.New(v.Metadata, v.Value)
	if err != nil {
		return decoded, fmt.Errorf("invalid VARIANT: %w", err)
	}
	return decoded, nil
}

// Get follows a path.
func Get(v Value, path sparkjson.Path) (_ Value, found bool, err error) {
	for _, step := range path {
		switch kind := v.Type(); {
		case kind == variant.Object && step.Index == sparkjson.Member:
			var member variant.ObjectField
			if member, err = v.Value().(variant.ObjectValue).ValueByKey(step.Name); errors.Is(err, arrow.ErrNotFound) {
				return v, false, nil
			}
			v = member.Value
		case kind == variant.Array && step.Index >= 0 && uint32(step.Index) < v.Value().(variant.ArrayValue).Len():
			v, err = v.Value().(variant.ArrayValue).Value(uint32(step.Index))
		default:
			return v, false, nil
		}
		if err != nil {
			return v, false, fmt.Errorf("invalid VARIANT: %w", err)
		}
	}
	return v, true, nil
}

// Scalar returns a value that is no array or object, and its type. One that SQL has no type for is a string.
func Scalar(v Value) (schema.Type, any) {
	of := func(kind schema.Kind, v any) (schema.Type, any) { return schema.Type{Kind: kind}, v }
	switch value := v.Value().(type) {
	case nil:
		return of(schema.Void, nil)
	case bool:
		return of(schema.Boolean, value)
	case int8:
		return of(schema.Long, int64(value))
	case int16:
		return of(schema.Long, int64(value))
	case int32:
		return of(schema.Long, int64(value))
	case int64:
		return of(schema.Long, value)
	case float32:
		return of(schema.Float, float64(value))
	case float64:
		return of(schema.Double, value)
	case variant.DecimalValue[decimal.Decimal32]:
		return shortest(decimal128.FromI64(int64(value.Value.(decimal.Decimal32))), value.Scale)
	case variant.DecimalValue[decimal.Decimal64]:
		return shortest(decimal128.FromI64(int64(value.Value.(decimal.Decimal64))), value.Scale)
	case variant.DecimalValue[decimal.Decimal128]:
		return shortest(value.Value.(decimal.Decimal128), value.Scale)
	case string:
		return of(schema.String, strings.Clone(value))
	case []byte:
		return of(schema.Binary, string(value))
	case arrow.Date32:
		return of(schema.Date, int64(value))
	case arrow.Time64:
		return of(schema.String, value.ToTime(arrow.Microsecond).Format("15:04:05.999999"))
	case arrow.Timestamp:
		kind, micros := v.Type(), int64(value)
		if kind == variant.TimestampNanos || kind == variant.TimestampNanosNTZ {
			micros = values.FloorDivide(micros, 1000)
		}
		if kind == variant.TimestampMicros || kind == variant.TimestampNanos {
			return of(schema.Timestamp, micros)
		}
		return of(schema.TimestampNTZ, micros)
	default: // a UUID
		return of(schema.String, fmt.Sprint(value))
	}
}

// shortest drops the zeros at the end of a decimal's fraction.
func shortest(digits decimal128.Num, scale uint8) (schema.Type, any) {
	for ; scale > 0; scale-- {
		tenth, remainder := digits.Div(decimal128.FromI64(10))
		if remainder.Sign() != 0 {
			break
		}
		digits = tenth
	}
	precision := max(int32(scale), 1)
	for precision < values.MaxPrecision && !digits.FitsInPrecision(precision) {
		precision++
	}
	return schema.Type{Kind: schema.Decimal, Precision: precision, Scale: int32(scale)}, digits
}

// AppendJSON appends a variant as to_json spells it.
func AppendJSON(dst []byte, v Value) []byte {
	switch v.Type() {
	case variant.Object:
		dst = append(dst, '{')
		for name, member := range v.Value().(variant.ObjectValue).Values() {
			dst = AppendJSON(sparkjson.AppendName(dst, name), member)
		}
		return append(dst, '}')
	case variant.Array:
		dst = append(dst, '[')
		for element := range v.Value().(variant.ArrayValue).Values() {
			dst = AppendJSON(sparkjson.AppendComma(dst), element)
		}
		return append(dst, ']')
	}
	switch t, scalar := Scalar(v); t.Kind {
	case schema.String:
		return sparkjson.AppendString(dst, scalar.(string))
	case schema.Float, schema.Double:
		return sparkjson.AppendFloat(dst, scalar.(float64), values.FloatBits(t.Kind))
	case schema.Timestamp:
		return values.AppendTimestamp(append(dst, '"'), scalar.(int64), ` 15:04:05.999999-07:00"`)
	case schema.TimestampNTZ:
		return values.AppendTimestamp(append(dst, '"'), scalar.(int64), ` 15:04:05.999999"`)
	default:
		return values.AppendJSON(dst, t, scalar)
	}
}
