package values

import (
	"fmt"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/parquet/variant"

	"github.com/delta/delta/actions/schema"
)

func parseVariant(data []byte) (any, error) {
	v, err := variant.ParseJSONBytes(data, false)
	if err != nil {
		return nil, err
	}
	return Variant{v.Metadata().Bytes(), v.Bytes()}, nil
}

// appendVariant shows the raw bytes of a variant that cannot be decoded.
func appendVariant(dst []byte, v Variant) []byte {
	if decoded, err := variant.New(v.Metadata, v.Value); err == nil {
		return appendVariantValue(dst, decoded)
	}
	binary := schema.Type{Kind: schema.Binary}
	dst = AppendJSON(append(dst, `{"metadata":`...), binary, string(v.Metadata))
	dst = AppendJSON(append(dst, `,"value":`...), binary, string(v.Value))
	return append(dst, '}')
}

// appendVariantValue stands in for the library's MarshalJSON, which prints
// times in the machine's zone and fails on NaN.
func appendVariantValue(dst []byte, v variant.Value) []byte {
	position := 0
	switch value := v.Value().(type) {
	case nil:
		return append(dst, "null"...)
	case variant.ObjectValue:
		dst = append(dst, '{')
		for name, member := range value.Values() {
			dst = appendVariantValue(appendMemberName(dst, position, name), member)
			position++
		}
		return append(dst, '}')
	case variant.ArrayValue:
		dst = append(dst, '[')
		for element := range value.Values() {
			dst = appendVariantValue(appendComma(dst, position), element)
			position++
		}
		return append(dst, ']')
	case bool, int8, int16, int32, int64:
		return fmt.Append(dst, value)
	case float32:
		return AppendJSON(dst, schema.Type{Kind: schema.Float}, float64(value))
	case float64:
		return AppendJSON(dst, schema.Type{Kind: schema.Double}, value)
	case variant.DecimalValue[decimal.Decimal32]:
		return appendDecimal(dst, decimal128.FromI64(int64(value.Value.(decimal.Decimal32))), int(value.Scale))
	case variant.DecimalValue[decimal.Decimal64]:
		return appendDecimal(dst, decimal128.FromI64(int64(value.Value.(decimal.Decimal64))), int(value.Scale))
	case variant.DecimalValue[decimal.Decimal128]:
		return appendDecimal(dst, value.Value.(decimal.Decimal128), int(value.Scale))
	case []byte:
		return AppendJSON(dst, schema.Type{Kind: schema.Binary}, string(value))
	case arrow.Date32:
		return AppendJSON(dst, schema.Type{Kind: schema.Date}, int64(value))
	case arrow.Time64:
		return strconv.AppendQuote(dst, time.UnixMicro(int64(value)).UTC().Format("15:04:05.999999"))
	case arrow.Timestamp:
		return appendVariantTimestamp(dst, v.Type(), int64(value))
	default: // a string or a UUID
		return appendJSONString(dst, fmt.Sprint(value))
	}
}

func appendVariantTimestamp(dst []byte, kind variant.Type, ticks int64) []byte {
	switch kind {
	case variant.TimestampMicros:
		return AppendJSON(dst, schema.Type{Kind: schema.Timestamp}, ticks)
	case variant.TimestampMicrosNTZ:
		return AppendJSON(dst, schema.Type{Kind: schema.TimestampNTZ}, ticks)
	case variant.TimestampNanos:
		return strconv.AppendQuote(dst, time.Unix(0, ticks).UTC().Format(time.RFC3339Nano))
	}
	return strconv.AppendQuote(dst, time.Unix(0, ticks).UTC().Format("2006-01-02T15:04:05.999999999"))
}
