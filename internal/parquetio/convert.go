package parquetio

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/casts"
)

// conversion turns stored values into the fixed-width values of a table type, which
// fill out. It is nil where the stored bytes serve as they are.
type conversion func(out []byte, from *vector) error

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
	case from == to, isBytesKind(from) && isBytesKind(to),
		from == schema.Integer && to == schema.YearMonthInterval, from == schema.Long && to == schema.DayTimeInterval && leaf.physical == typeInt64:
		return nil, nil
	}
	return nil, mismatch(stored, want)
}

func widened[A int32 | uint32 | float32, B int64 | float64](out []byte, from *vector) error {
	converted := view[B](out)
	for i, v := range view[A](from.data) {
		converted[i] = B(v)
	}
	return nil
}

func outOfRange(want schema.Type) error {
	return fmt.Errorf("the file holds a value that is out of range for %s", want)
}

// checked is for rare conversions, which can afford a call for each value.
func checked[A, B arrow.FixedWidthType](want schema.Type, convert func(A) (B, bool)) conversion {
	return func(out []byte, from *vector) error {
		converted := view[B](out)
		for i, v := range view[A](from.data) {
			var fits bool
			if converted[i], fits = convert(v); !fits {
				return outOfRange(want)
			}
		}
		return nil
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
	return func(out []byte, from *vector) error {
		converted := view[B](out)
		for i, v := range view[A](from.data) {
			if converted[i] = B(v); int64(B(v)) != int64(v) {
				return outOfRange(want)
			}
		}
		return nil
	}
}

func scaled[A int32 | int64](want schema.Type, factor int64) conversion {
	return func(out []byte, from *vector) error {
		converted, least, greatest := view[int64](out), math.MinInt64/factor, math.MaxInt64/factor
		for i, v := range view[A](from.data) {
			if converted[i] = int64(v) * factor; int64(v) < least || int64(v) > greatest {
				return outOfRange(want)
			}
		}
		return nil
	}
}

func floorMicros(nanoseconds int64) int64 { return nanoseconds/1000 + nanoseconds%1000>>63 }

func toMicros(leaf *node, want schema.Type) conversion {
	switch {
	case leaf.physical == typeInt96:
		return fromInt96
	case leaf.unit == millis:
		return scaled[int64](want, 1000)
	case leaf.unit == nanos:
		return fromNanos
	}
	return nil
}

func fromNanos(out []byte, from *vector) error {
	converted := view[int64](out)
	for i, v := range view[int64](from.data) {
		converted[i] = floorMicros(v)
	}
	return nil
}

// wholeMicros guards a conversion of INT64 or INT96, which both start with nanoseconds.
func wholeMicros(convert conversion) conversion {
	return func(out []byte, from *vector) error {
		for at := 0; at < len(from.data); at += from.width {
			if int64(le.Uint64(from.data[at:]))%1000 != 0 {
				return values.ErrNanoseconds
			}
		}
		return convert(out, from)
	}
}

// An INT96 is the nanoseconds of a day, then its Julian day number.
func fromInt96(out []byte, from *vector) error {
	const julianEpoch = 2_440_588
	converted := view[int64](out)
	for i := range converted {
		v := (*[12]byte)(from.data[12*i:])
		days := int64(int32(le.Uint32(v[8:]))) - julianEpoch
		converted[i] = days*values.MicrosPerDay + floorMicros(int64(le.Uint64(v[:])))
	}
	return nil
}

func toDecimal(leaf *node, addedScale int32) conversion {
	return func(out []byte, from *vector) error {
		converted := view[decimal128.Num](out)
		switch {
		case leaf.physical == typeInt32 && leaf.unsigned:
			decimalsOf(converted, view[uint32](from.data))
		case leaf.physical == typeInt32:
			decimalsOf(converted, view[int32](from.data))
		case leaf.physical == typeInt64 && leaf.unsigned:
			for i, v := range view[uint64](from.data) {
				converted[i] = decimal128.FromU64(v)
			}
		case leaf.physical == typeInt64:
			decimalsOf(converted, view[int64](from.data))
		default:
			for i := fixedDecimals(converted, from.data, from.width); i < len(converted); i++ {
				var fits bool
				if converted[i], fits = bigEndianDecimal(from.value(i)); !fits {
					return corrupt("a decimal has more than 128 bits")
				}
			}
		}
		if addedScale > 0 {
			factor := decimal128.GetScaleMultiplier(int(addedScale))
			for i, v := range converted {
				converted[i] = v.Mul(factor)
			}
		}
		return nil
	}
}

func decimalsOf[T int32 | uint32 | int64](out []decimal128.Num, from []T) {
	out = out[:len(from)]
	for i, v := range from {
		out[i] = decimal128.New(int64(v)>>63, uint64(v))
	}
}

// fixedDecimals reads big-endian numbers of one width by the word, and returns how many it could.
func fixedDecimals(out []decimal128.Num, from []byte, width int) (done int) {
	shift := uint(-8*width) & 63
	switch {
	case width == 0 || width > 16:
	case width <= 8:
		for ; len(from) >= 8 && done < len(out); from, done = from[width:], done+1 {
			v := int64(binary.BigEndian.Uint64(from)) >> shift
			out[done] = decimal128.New(v>>63, uint64(v))
		}
	default:
		for ; len(from) >= width && done < len(out); from, done = from[width:], done+1 {
			out[done] = decimal128.New(int64(binary.BigEndian.Uint64(from))>>shift, binary.BigEndian.Uint64(from[width-8:]))
		}
	}
	return done
}
