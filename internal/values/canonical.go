package values

import (
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/variant"

	"github.com/delta/delta/actions/schema"
)

var errTooLarge = errors.New("one column of one batch holds more than 2 GiB; use smaller batches")

// Canonical returns the values of a in the Arrow type of t, which is what
// schema.FromArrow gives for a's type. It fails rather than change a value.
func Canonical(a arrow.Array, t schema.Type) (arrow.Array, error) {
	return canonical(a, t.Arrow())
}

func canonical(a arrow.Array, want arrow.DataType) (arrow.Array, error) {
	// TypeEqual overlooks the names of list elements and the variant mark.
	if arrow.TypeEqual(a.DataType(), want) && (!arrow.IsNested(want.ID()) || reflect.DeepEqual(a.DataType(), want)) {
		return a, nil
	}
	switch a := a.(type) {
	case *array.Dictionary:
		return canonicalDictionary(a, want)
	case variantArray:
		return canonicalVariants(a)
	case array.ExtensionArray:
		return canonical(a.Storage(), want)
	case *array.Struct:
		if want, ok := want.(*arrow.StructType); ok && want.NumFields() == a.NumField() {
			return canonicalStruct(a, want)
		}
	case array.ListLike:
		if want, ok := want.(arrow.ListLikeType); ok {
			return canonicalList(a, want)
		}
	}
	if want.ID() == arrow.STRING || want.ID() == arrow.BINARY {
		return canonicalBytes(a, want)
	}
	return canonicalFixed(a, want)
}

func mismatch(a arrow.Array, want arrow.DataType) error {
	return fmt.Errorf("an Arrow array of %s cannot be read as %s", a.DataType(), want)
}

// reshape returns an array with the nulls of a and other contents.
func reshape(a arrow.Array, t arrow.DataType, children []arrow.ArrayData, buffers ...*memory.Buffer) arrow.Array {
	var validity *memory.Buffer
	nulls := 0
	if MayHaveNulls(a) {
		bitmap := make([]byte, (a.Len()+7)/8)
		bitutil.CopyBitmap(a.NullBitmapBytes(), a.Data().Offset(), a.Len(), bitmap, 0)
		validity, nulls = memory.NewBufferBytes(bitmap), a.Len()-bitutil.CountSetBits(bitmap, 0, a.Len())
	}
	buffers = append([]*memory.Buffer{validity}, buffers...)
	return array.MakeFromData(array.NewData(t, a.Len(), buffers, children, nulls, 0))
}

func canonicalDictionary(a *array.Dictionary, want arrow.DataType) (arrow.Array, error) {
	dictionary, err := canonical(a.Dictionary(), want)
	if err != nil {
		return nil, err
	}
	rows := make([]int32, a.Len())
	for i := range rows {
		if rows[i] = -1; a.IsNull(i) {
			continue
		}
		index := a.GetValueIndex(i)
		if index < 0 || index >= dictionary.Len() {
			return nil, fmt.Errorf("index %d is outside a dictionary of %d values", index, dictionary.Len())
		}
		rows[i] = int32(index)
	}
	return Take(dictionary, rows), nil
}

// variantArray is Arrow's variant extension, which may be shredded.
type variantArray interface {
	array.ExtensionArray
	Value(i int) (variant.Value, error)
}

func canonicalVariants(a variantArray) (arrow.Array, error) {
	rows := make([]any, a.Len())
	for i := range rows {
		// The extension's own IsNull is also true for a JSON null.
		if a.Storage().IsNull(i) {
			continue
		}
		v, err := a.Value(i)
		if err != nil {
			return nil, fmt.Errorf("invalid variant: %w", err)
		}
		rows[i] = Variant{v.Metadata().Bytes(), v.Bytes()}
	}
	return Array(schema.Type{Kind: schema.Variant}, rows...), nil
}

func canonicalStruct(a *array.Struct, want *arrow.StructType) (arrow.Array, error) {
	children := make([]arrow.ArrayData, want.NumFields())
	for i, field := range want.Fields() {
		source, found := i, true
		if isVariant(want) {
			source, found = a.DataType().(*arrow.StructType).FieldIdx(field.Name)
		}
		if !found {
			return nil, mismatch(a, want)
		}
		child, err := canonical(a.Field(source), field.Type)
		if err != nil {
			return nil, fmt.Errorf("field %q: %w", field.Name, err)
		}
		children[i] = child.Data()
	}
	return reshape(a, want, children), nil
}

func canonicalList(a array.ListLike, want arrow.ListLikeType) (arrow.Array, error) {
	offsets, starts := make([]int32, a.Len()+1), make([]int32, a.Len())
	var low, high, total int64
	contiguous := true
	for i := range starts {
		if start, end := a.ValueOffsets(i); a.IsValid(i) && end > start {
			if total == 0 {
				low, high = start, start
			}
			contiguous = contiguous && start == high
			low, high, total = min(low, start), max(high, end), total+end-start
			starts[i] = int32(start)
		}
		offsets[i+1] = int32(total)
	}
	if max(high, total) > math.MaxInt32 {
		return nil, errTooLarge
	}
	elements, err := canonical(array.NewSlice(a.ListValues(), low, high), want.Elem())
	if err != nil {
		return nil, err
	}
	if !contiguous {
		for i := range starts {
			starts[i] -= int32(low)
		}
		elements = Take(elements, elementRows(offsets, starts))
	}
	if want.ID() == arrow.MAP && elements.(*array.Struct).Field(0).NullN() > 0 {
		return nil, errNullKey
	}
	return reshape(a, want, []arrow.ArrayData{elements.Data()}, bufferOf(offsets)), nil
}

func canonicalBytes(a arrow.Array, want arrow.DataType) (arrow.Array, error) {
	switch source := a.(type) {
	case interface{ Value(int) string }:
		return packBytes(a, want, source.Value)
	case interface{ Value(int) []byte }:
		return packBytes(a, want, source.Value)
	}
	return nil, mismatch(a, want)
}

func packBytes[T string | []byte](a arrow.Array, want arrow.DataType, value func(int) T) (arrow.Array, error) {
	offsets, total := make([]int32, a.Len()+1), int64(0)
	for i := range a.Len() {
		if a.IsValid(i) {
			total += int64(len(value(i)))
		}
		offsets[i+1] = int32(total)
	}
	if total > math.MaxInt32 {
		return nil, errTooLarge
	}
	content := make([]byte, total)
	for i := range a.Len() {
		if offsets[i+1] > offsets[i] {
			copy(content[offsets[i]:], value(i))
		}
	}
	return reshape(a, want, nil, bufferOf(offsets), memory.NewBufferBytes(content)), nil
}

func canonicalFixed(a arrow.Array, want arrow.DataType) (arrow.Array, error) {
	if from, ok := a.DataType().(arrow.DecimalType); ok {
		if to, ok := want.(*arrow.Decimal128Type); !ok || to.Scale != from.GetScale() {
			return nil, mismatch(a, want)
		}
	}
	switch [2]arrow.Type{a.DataType().ID(), want.ID()} {
	case [2]arrow.Type{arrow.UINT8, arrow.INT16}:
		return mapFixed(a, want, func(v uint8) (int16, bool) { return int16(v), true })
	case [2]arrow.Type{arrow.UINT16, arrow.INT32}:
		return mapFixed(a, want, func(v uint16) (int32, bool) { return int32(v), true })
	case [2]arrow.Type{arrow.UINT32, arrow.INT64}:
		return mapFixed(a, want, func(v uint32) (int64, bool) { return int64(v), true })
	case [2]arrow.Type{arrow.UINT64, arrow.DECIMAL128}:
		return mapFixed(a, want, func(v uint64) (decimal128.Num, bool) { return decimal128.FromU64(v), true })
	case [2]arrow.Type{arrow.FLOAT16, arrow.FLOAT32}:
		return mapFixed(a, want, func(v float16.Num) (float32, bool) { return v.Float32(), true })
	case [2]arrow.Type{arrow.DECIMAL32, arrow.DECIMAL128}:
		return mapFixed(a, want, func(v int32) (decimal128.Num, bool) { return decimal128.FromI64(int64(v)), true })
	case [2]arrow.Type{arrow.DECIMAL64, arrow.DECIMAL128}:
		return mapFixed(a, want, func(v int64) (decimal128.Num, bool) { return decimal128.FromI64(v), true })
	case [2]arrow.Type{arrow.DECIMAL256, arrow.DECIMAL128}:
		return mapFixed(a, want, func(v decimal256.Num) (decimal128.Num, bool) {
			narrow := decimal128.New(int64(v.Array()[1]), v.Array()[0])
			return narrow, decimal256.FromDecimal128(narrow) == v
		})
	case [2]arrow.Type{arrow.DATE64, arrow.DATE32}:
		return mapFixed(a, want, func(millis int64) (int32, bool) {
			days := int32(millis / (MicrosPerDay / 1000))
			return days, int64(days)*(MicrosPerDay/1000) == millis
		})
	case [2]arrow.Type{arrow.TIMESTAMP, arrow.TIMESTAMP}, [2]arrow.Type{arrow.DURATION, arrow.DURATION}:
		return mapFixed(a, want, ticksToMicros(int64(a.DataType().(arrow.TemporalWithUnit).TimeUnit().Multiplier())))
	}
	return nil, mismatch(a, want)
}

func mapFixed[A, B arrow.FixedWidthType](a arrow.Array, want arrow.DataType, convert func(A) (B, bool)) (arrow.Array, error) {
	out := make([]B, a.Len())
	for i, v := range Fixed[A](a) {
		var exact bool
		if out[i], exact = convert(v); !exact && a.IsValid(i) {
			return nil, fmt.Errorf("the %s value %s cannot be stored as %s without changing it", a.DataType(), a.ValueStr(i), want)
		}
	}
	return reshape(a, want, nil, bufferOf(out)), nil
}

// ticksToMicros converts timestamps or durations of some unit, and reports whether that is exact.
func ticksToMicros(nanosPerTick int64) func(int64) (int64, bool) {
	if nanosPerTick == 1 {
		return func(v int64) (int64, bool) { return v / 1000, v%1000 == 0 }
	}
	factor := nanosPerTick / 1000
	least, greatest := math.MinInt64/factor, math.MaxInt64/factor
	return func(v int64) (int64, bool) { return v * factor, v >= least && v <= greatest }
}
