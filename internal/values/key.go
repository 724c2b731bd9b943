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
// of another, so the keys of several columns can be joined. Change capture stores them.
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
	case *array.MonthInterval:
		return appendIntegerKey(dst, int64(a.Value(i)))
	case *array.Duration:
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
	return binary.BigEndian.AppendUint64(dst, floatKey(v))
}

func floatKey(v float64) uint64 {
	if math.IsNaN(v) {
		return math.MaxUint64
	}
	bits := math.Float64bits(v)
	if bits == signBit { // the two zeros are one
		bits = 0
	}
	return bits ^ (uint64(int64(bits)>>63) | signBit)
}

// NumberKeys returns, for a column whose keys are a byte and a word, each row's word. A null has 0.
func NumberKeys(a arrow.Array) (keys []uint64, isNumber bool) {
	switch a.DataType().ID() {
	case arrow.INT32, arrow.DATE32, arrow.INTERVAL_MONTHS:
		keys = integerKeys(Fixed[int32](a))
	case arrow.INT64, arrow.TIMESTAMP, arrow.DURATION:
		keys = integerKeys(Fixed[int64](a))
	case arrow.FLOAT64:
		keys = make([]uint64, a.Len())
		for row, v := range Fixed[float64](a) {
			keys[row] = floatKey(v)
		}
	default:
		return nil, false
	}
	if valid := validityOf(a); len(valid.bytes) > 0 {
		for row := range keys {
			keys[row] &= -uint64(valid.bit(row))
		}
	}
	return keys, true
}

func integerKeys[T int32 | int64](numbers []T) []uint64 {
	keys := make([]uint64, len(numbers))
	for row, v := range numbers {
		keys[row] = uint64(v) ^ signBit
	}
	return keys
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
