// Package values moves single values in and out of Arrow arrays and text, and
// holds the array kernels that must work on every table type.
//
// A value is nil, a bool, an int64 (integers, a date in days, a timestamp in
// microseconds, an interval in months or microseconds), a float64,
// a decimal128.Num in its type's scale, a string (strings and binary), a Variant,
// a []any (arrays and structs) or an []Entry (maps). Arrays are canonical:
// of the type that schema.Type.Arrow gives.
package values

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
)

// Variant is a value in Parquet's variant encoding.
type Variant struct{ Metadata, Value []byte }

// Entry is one pair of a map.
type Entry struct{ Key, Value any }

// At returns row i. The value shares no memory with the array.
func At(a arrow.Array, i int) any {
	if a.IsNull(i) {
		return nil
	}
	switch a := a.(type) {
	case *array.Null:
		return nil
	case *array.Boolean:
		return a.Value(i)
	case *array.Int8:
		return int64(a.Value(i))
	case *array.Int16:
		return int64(a.Value(i))
	case *array.Int32:
		return int64(a.Value(i))
	case *array.Int64:
		return a.Value(i)
	case *array.Date32:
		return int64(a.Value(i))
	case *array.Timestamp:
		return int64(a.Value(i))
	case *array.MonthInterval:
		return int64(a.Value(i))
	case *array.Duration:
		return int64(a.Value(i))
	case *array.Float32:
		return float64(a.Value(i))
	case *array.Float64:
		return a.Value(i)
	case *array.Decimal128:
		return a.Value(i)
	case *array.String:
		return strings.Clone(a.Value(i))
	case *array.Binary:
		return string(a.Value(i))
	case *array.Map:
		start, end := a.ValueOffsets(i)
		pairs := a.ListValues().(*array.Struct)
		entries := make([]Entry, end-start)
		for j := range entries {
			entries[j] = Entry{At(pairs.Field(0), int(start)+j), At(pairs.Field(1), int(start)+j)}
		}
		return entries
	case *array.List:
		start, end := a.ValueOffsets(i)
		elements := make([]any, end-start)
		for j := range elements {
			elements[j] = At(a.ListValues(), int(start)+j)
		}
		return elements
	case *array.Struct:
		if isVariant(a.DataType().(*arrow.StructType)) {
			return Variant{
				Metadata: bytes.Clone(a.Field(0).(*array.Binary).Value(i)),
				Value:    bytes.Clone(a.Field(1).(*array.Binary).Value(i)),
			}
		}
		fields := make([]any, a.NumField())
		for j := range fields {
			fields[j] = At(a.Field(j), i)
		}
		return fields
	}
	panic(notCanonical(a.DataType()))
}

func isVariant(t *arrow.StructType) bool {
	return t.NumFields() == 2 && t.Field(0).Metadata.FindKey("variant") >= 0
}

func notCanonical(t arrow.DataType) string {
	return fmt.Sprintf("values: %s is not the Arrow type of a table column", t)
}

// Append adds v, which must be of the builder's type.
func Append(b array.Builder, v any) {
	if v == nil {
		b.AppendNull()
		return
	}
	switch b := b.(type) {
	case *array.BooleanBuilder:
		b.Append(v.(bool))
	case *array.Int8Builder:
		b.Append(int8(v.(int64)))
	case *array.Int16Builder:
		b.Append(int16(v.(int64)))
	case *array.Int32Builder:
		b.Append(int32(v.(int64)))
	case *array.Int64Builder:
		b.Append(v.(int64))
	case *array.Date32Builder:
		b.Append(arrow.Date32(v.(int64)))
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(v.(int64)))
	case *array.MonthIntervalBuilder:
		b.Append(arrow.MonthInterval(v.(int64)))
	case *array.DurationBuilder:
		b.Append(arrow.Duration(v.(int64)))
	case *array.Float32Builder:
		b.Append(float32(v.(float64)))
	case *array.Float64Builder:
		b.Append(v.(float64))
	case *array.Decimal128Builder:
		b.Append(v.(decimal128.Num))
	case *array.StringBuilder:
		b.Append(v.(string))
	case *array.BinaryBuilder:
		b.AppendString(v.(string))
	case *array.MapBuilder:
		b.Append(true)
		for _, entry := range v.([]Entry) {
			Append(b.KeyBuilder(), entry.Key)
			Append(b.ItemBuilder(), entry.Value)
		}
	case *array.ListBuilder:
		b.Append(true)
		for _, element := range v.([]any) {
			Append(b.ValueBuilder(), element)
		}
	case *array.StructBuilder:
		b.Append(true)
		if variant, ok := v.(Variant); ok {
			b.FieldBuilder(0).(*array.BinaryBuilder).Append(variant.Metadata)
			b.FieldBuilder(1).(*array.BinaryBuilder).Append(variant.Value)
			return
		}
		for i, field := range v.([]any) {
			Append(b.FieldBuilder(i), field)
		}
	default:
		panic(notCanonical(b.Type()))
	}
}

// Array returns an array that holds the given values.
func Array(t schema.Type, rows ...any) arrow.Array {
	b := array.NewBuilder(memory.DefaultAllocator, t.Arrow())
	for _, v := range rows {
		Append(b, v)
	}
	return b.NewArray()
}

// Repeat returns an array that holds v n times.
func Repeat(t schema.Type, v any, n int) arrow.Array {
	return repeatFirst(Array(t, v), n)
}

// Compare orders two values of one type. Null is first and NaN is last.
func Compare(a, b any) int {
	if a == nil || b == nil {
		return compareBools(a != nil, b != nil)
	}
	switch a := a.(type) {
	case int64:
		return cmp.Compare(a, b.(int64))
	case string:
		return strings.Compare(a, b.(string))
	case float64:
		return CompareFloats(a, b.(float64))
	case bool:
		return compareBools(a, b.(bool))
	case decimal128.Num:
		return a.Cmp(b.(decimal128.Num))
	case []any:
		return slices.CompareFunc(a, b.([]any), Compare)
	case []Entry:
		return slices.CompareFunc(a, b.([]Entry), func(x, y Entry) int {
			return cmp.Or(Compare(x.Key, y.Key), Compare(x.Value, y.Value))
		})
	case Variant:
		return cmp.Or(bytes.Compare(a.Metadata, b.(Variant).Metadata), bytes.Compare(a.Value, b.(Variant).Value))
	}
	panic(fmt.Sprintf("values: %T is not the Go type of a table value", a))
}

// CompareFloats orders as Spark does: NaN is largest and equals itself, and
// the two zeros are equal.
func CompareFloats(a, b float64) int {
	switch {
	case a < b:
		return -1
	case a > b:
		return 1
	}
	return compareBools(math.IsNaN(a), math.IsNaN(b))
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// IntegerRange returns the least and greatest int64 that a kind can hold.
func IntegerRange(kind schema.Kind) (least, greatest int64) {
	switch kind {
	case schema.Byte:
		return math.MinInt8, math.MaxInt8
	case schema.Short:
		return math.MinInt16, math.MaxInt16
	case schema.Integer, schema.Date, schema.YearMonthInterval:
		return math.MinInt32, math.MaxInt32
	}
	return math.MinInt64, math.MaxInt64
}
