package expr

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// maxExactFloat is the size up to which a DOUBLE holds every integer.
const maxExactFloat = 1 << 53

// castArray holds the typed loops for the casts on which every mode agrees. It
// returns nil for other types, or if some value needs a closer look.
func castArray(a arrow.Array, from, to schema.Type) arrow.Array {
	switch {
	case isTimestamp(from) && isTimestamp(to), from.Kind == schema.String && to.Kind == schema.Binary:
		return relabel(a, to)
	case from.Kind == schema.Date && isTimestamp(to):
		return mapArray(a, to, values.Fixed[int32](a), func(days int32) (int64, bool) {
			return multiplyInts(int64(days), values.MicrosPerDay)
		})
	case from.Kind == schema.Float && to.Kind == schema.Double:
		return mapArray(a, to, values.Fixed[float32](a), func(v float32) (float64, bool) { return float64(v), true })
	case from.Kind == schema.Double && to.Kind == schema.Float:
		return mapArray(a, to, values.Fixed[float64](a), func(v float64) (float32, bool) {
			return float32(v), !overflowsFloat(v)
		})
	case from.Kind == schema.Decimal && to.Kind == schema.Decimal && isLossless(from, to):
		factor := powerOfTen(to.Scale - from.Scale)
		return mapArray(a, to, values.Fixed[decimal128.Num](a), func(v decimal128.Num) (decimal128.Num, bool) {
			return v.Mul(factor), true
		})
	}
	switch from.Kind {
	case schema.Byte:
		return castIntegers[int8](a, to)
	case schema.Short:
		return castIntegers[int16](a, to)
	case schema.Integer:
		return castIntegers[int32](a, to)
	case schema.Long:
		return castIntegers[int64](a, to)
	}
	return nil
}

func overflowsFloat(v float64) bool { return math.IsInf(float64(float32(v)), 0) && !math.IsInf(v, 0) }

func castIntegers[T integer](a arrow.Array, to schema.Type) arrow.Array {
	data := values.Fixed[T](a)
	switch to.Kind {
	case schema.Byte:
		return mapArray(a, to, data, resize[T, int8])
	case schema.Short:
		return mapArray(a, to, data, resize[T, int16])
	case schema.Integer:
		return mapArray(a, to, data, resize[T, int32])
	case schema.Long:
		return mapArray(a, to, data, resize[T, int64])
	case schema.Double:
		return mapArray(a, to, data, func(v T) (float64, bool) { return float64(v), math.Abs(float64(v)) < maxExactFloat })
	case schema.Decimal:
		factor, limit := powerOfTen(to.Scale), powerOfTen(to.Precision-to.Scale)
		return mapArray(a, to, data, func(v T) (decimal128.Num, bool) {
			wide := decimal128.FromI64(int64(v))
			return wide.Mul(factor), wide.Abs().Less(limit)
		})
	}
	return nil
}

func resize[From, To integer](v From) (To, bool) { return To(v), int64(To(v)) == int64(v) }

// mapArray returns nil if convert refuses a value.
func mapArray[From any, To arrow.FixedWidthType](a arrow.Array, to schema.Type, data []From, convert func(From) (To, bool)) arrow.Array {
	out, valid := make([]To, len(data)), columnVector(a).valid(len(data))
	for i, v := range data {
		var ok bool
		if out[i], ok = convert(v); !ok && valid.has(i) {
			return nil
		}
	}
	return fixedArray(to, out, valid)
}
