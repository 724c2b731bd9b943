package values

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

const signBit = 1 << 63

// AppendKey appends bytes that sort as Compare sorts row i. No key is a prefix
// of another, so the keys of several columns can be joined.
func AppendKey(dst []byte, a arrow.Array, i int) []byte {
	if _, void := a.(*array.Null); void || a.IsNull(i) {
		return append(dst, 0)
	}
	dst = append(dst, 1)
	switch a := a.(type) {
	case *array.Boolean:
		if a.Value(i) {
			return append(dst, 1)
		}
		return append(dst, 0)
	case *array.Int8:
		return appendIntegerKey(dst, int64(a.Value(i)))
	case *array.Int16:
		return appendIntegerKey(dst, int64(a.Value(i)))
	case *array.Int32:
		return appendIntegerKey(dst, int64(a.Value(i)))
	case *array.Int64:
		return appendIntegerKey(dst, a.Value(i))
	case *array.Date32:
		return appendIntegerKey(dst, int64(a.Value(i)))
	case *array.Timestamp:
		return appendIntegerKey(dst, int64(a.Value(i)))
	case *array.Float32:
		return appendFloatKey(dst, float64(a.Value(i)))
	case *array.Float64:
		return appendFloatKey(dst, a.Value(i))
	case *array.Decimal128:
		v := a.Value(i)
		return binary.BigEndian.AppendUint64(appendIntegerKey(dst, v.HighBits()), v.LowBits())
	case *array.String:
		return appendStringKey(dst, a.Value(i))
	case *array.Binary:
		return appendStringKey(dst, a.ValueString(i))
	case array.ListLike:
		start, end := a.ValueOffsets(i)
		for j := start; j < end; j++ {
			dst = AppendKey(append(dst, 1), a.ListValues(), int(j))
		}
		return append(dst, 0)
	case *array.Struct:
		for j := range a.NumField() {
			dst = AppendKey(dst, a.Field(j), i)
		}
		return dst
	}
	panic(notCanonical(a.DataType()))
}

func appendIntegerKey(dst []byte, v int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(v)^signBit)
}

func appendFloatKey(dst []byte, v float64) []byte {
	bits := math.Float64bits(v)
	switch {
	case math.IsNaN(v):
		bits = math.MaxUint64
	case v < 0:
		bits = ^bits
	default: // this also makes the two zeros one
		bits |= signBit
	}
	return binary.BigEndian.AppendUint64(dst, bits)
}

// appendStringKey ends the key with 00 00, and so writes a zero byte as 00 FF.
func appendStringKey(dst []byte, s string) []byte {
	for {
		i := strings.IndexByte(s, 0)
		if i < 0 {
			return append(append(dst, s...), 0, 0)
		}
		dst, s = append(append(dst, s[:i]...), 0, 0xFF), s[i+1:]
	}
}
