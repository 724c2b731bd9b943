package parquetio

import (
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/casts"
)

// conversion turns stored values into the fixed-width values of a table type,
// in a new buffer with capacity for room of them. It is nil where the stored
// bytes serve as they are.
type conversion func(from *vector, room int) ([]byte, error)

func mismatch(stored any, want schema.Type) error {
	return fmt.Errorf("the file holds %v, which cannot be read as %s", stored, want)
}

func isIntegerKind(k schema.Kind) bool { return k >= schema.Byte && k <= schema.Long }

func isTimestampKind(k schema.Kind) bool { return k == schema.Timestamp || k == schema.TimestampNTZ }

func isBytesKind(k schema.Kind) bool { return k == schema.String || k == schema.Binary }

func conversionFor(leaf *node, want schema.Type) (conversion, error) {
	stored, err := leaf.leafType()
	if err != nil {
		return nil, err
	}
	from, to := stored.Kind, want.Kind
	switch {
	case to == schema.Long && leaf.physical == typeInt64 && leaf.unsigned:
		return checked(want, func(v int64) (int64, bool) { return v, v >= 0 }), nil
	case isIntegerKind(from) && leaf.physical == typeInt32 && (isIntegerKind(to) || to == schema.Double):
		if leaf.unsigned {
			return fromInt32[uint32](want), nil
		}
		return fromInt32[int32](want), nil
	case to == schema.Decimal && (from == schema.Decimal || isIntegerKind(from)):
		if want.Scale >= stored.Scale && casts.WholeDigits(want) >= casts.WholeDigits(stored) {
			return toDecimal(leaf, want.Scale-stored.Scale), nil
		}
	case isTimestampKind(from) && isTimestampKind(to):
		return toMicros(leaf, want), nil
	case from == schema.Date && to == schema.TimestampNTZ:
		return scaled[int32](want, values.MicrosPerDay), nil
	case leaf.isFloat16() && to == schema.Float:
		return checked(want, func(v float16.Num) (float32, bool) { return v.Float32(), true }), nil
	case leaf.isFloat16() && to == schema.Double:
		return checked(want, func(v float16.Num) (float64, bool) { return float64(v.Float32()), true }), nil
	case from == schema.Float && to == schema.Double:
		return widened[float32, float64], nil
	case from == to, isBytesKind(from) && isBytesKind(to):
		return nil, nil
	}
	return nil, mismatch(stored, want)
}

func allocate[T arrow.FixedWidthType](n, room int) ([]byte, []T) {
	size := len(arrow.GetBytes(make([]T, 1)))
	out := make([]byte, n*size, room*size)
	return out, view[T](out)
}

func widened[A int32 | uint32 | float32, B int64 | float64](from *vector, room int) ([]byte, error) {
	out, converted := allocate[B](from.count, room)
	for i, v := range view[A](from.data) {
		converted[i] = B(v)
	}
	return out, nil
}

func checked[A, B arrow.FixedWidthType](want schema.Type, convert func(A) (B, bool)) conversion {
	return func(from *vector, room int) ([]byte, error) {
		out, converted := allocate[B](from.count, room)
		for i, v := range view[A](from.data) {
			var fits bool
			if converted[i], fits = convert(v); !fits {
				return nil, fmt.Errorf("the file holds a value that is out of range for %s", want)
			}
		}
		return out, nil
	}
}

// fromInt32 also narrows, since not every writer marks its small integers.
func fromInt32[A int32 | uint32](want schema.Type) conversion {
	switch want.Kind {
	case schema.Byte:
		return narrowed[A, int8](want)
	case schema.Short:
		return narrowed[A, int16](want)
	case schema.Long:
		return widened[A, int64]
	case schema.Double:
		return widened[A, float64]
	}
	if _, signed := any(A(0)).(int32); signed {
		return nil
	}
	return narrowed[A, int32](want)
}

func narrowed[A int32 | uint32, B int8 | int16 | int32](want schema.Type) conversion {
	return checked(want, func(v A) (B, bool) { return B(v), int64(B(v)) == int64(v) })
}

func scaled[A int32 | int64](want schema.Type, factor int64) conversion {
	least, greatest := math.MinInt64/factor, math.MaxInt64/factor
	return checked(want, func(v A) (int64, bool) { return int64(v) * factor, int64(v) >= least && int64(v) <= greatest })
}

func floorMicros(nanoseconds int64) int64 { return nanoseconds/1000 + nanoseconds%1000>>63 }

func toMicros(leaf *node, want schema.Type) conversion {
	switch {
	case leaf.physical == typeInt96:
		return fromInt96
	case leaf.unit == millis:
		return scaled[int64](want, 1000)
	case leaf.unit == nanos:
		return checked(want, func(v int64) (int64, bool) { return floorMicros(v), true })
	}
	return nil
}

// wholeMicros guards a conversion of INT64 or INT96, which both start with nanoseconds.
func wholeMicros(convert conversion) conversion {
	return func(from *vector, room int) ([]byte, error) {
		for i := range from.count {
			if int64(le.Uint64(from.value(i)))%1000 != 0 {
				return nil, values.ErrNanoseconds
			}
		}
		return convert(from, room)
	}
}

// An INT96 is the nanoseconds of a day, then its Julian day number.
func fromInt96(from *vector, room int) ([]byte, error) {
	const julianEpoch = 2_440_588
	out, converted := allocate[int64](from.count, room)
	for i := range converted {
		v := from.value(i)
		days := int64(int32(le.Uint32(v[8:]))) - julianEpoch
		converted[i] = days*values.MicrosPerDay + floorMicros(int64(le.Uint64(v)))
	}
	return out, nil
}

func toDecimal(leaf *node, addedScale int32) conversion {
	return func(from *vector, room int) ([]byte, error) {
		out, converted := allocate[decimal128.Num](from.count, room)
		switch leaf.physical {
		case typeInt32:
			decimalsOf(converted, view[int32](from.data), leaf.unsigned, math.MaxUint32)
		case typeInt64:
			decimalsOf(converted, view[int64](from.data), leaf.unsigned, math.MaxUint64)
		default:
			for i := range converted {
				var fits bool
				if converted[i], fits = bigEndianDecimal(from.value(i)); !fits {
					return nil, corrupt("a decimal has more than 128 bits")
				}
			}
		}
		if addedScale > 0 {
			factor := decimal128.GetScaleMultiplier(int(addedScale))
			for i, v := range converted {
				converted[i] = v.Mul(factor)
			}
		}
		return out, nil
	}
}

func decimalsOf[T int32 | int64](out []decimal128.Num, from []T, unsigned bool, mask uint64) {
	for i, v := range from {
		if unsigned {
			out[i] = decimal128.FromU64(uint64(v) & mask)
		} else {
			out[i] = decimal128.New(int64(v)>>63, uint64(v))
		}
	}
}
