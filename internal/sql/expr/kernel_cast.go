package expr

import (
	"math"
	"strconv"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/decimal"
	"github.com/delta/delta/internal/values"
)

const (
	// maxExactFloat is the size up to which a DOUBLE holds every integer, and maxExactSingle that for a FLOAT.
	maxExactFloat, maxExactSingle = 1 << 53, 1 << 24
	// The powers of ten up to these are exact in a DOUBLE and in a FLOAT.
	largestExactPower, largestSinglePower = 22, 10
)

// castLoop converts the plain values, and returns the rows that need a closer look: those
// that may fail, and rare ones. If there are any, the caller may change the result.
type castLoop func(b batch, v vector) (result vector, doubtful bitmap)

// castLoopOf returns nil for types that have no typed loop. With exact, no value may change.
func castLoopOf(from, to schema.Type, exact bool) castLoop {
	toNumber := isNumeric(to)
	switch {
	case isTimestamp(from) && isTimestamp(to), from.Kind == schema.String && isText(to), isInterval(from) && isLossless(from, to),
		from.Kind == schema.Decimal && to.Kind == schema.Decimal && from.Scale == to.Scale && isLossless(from, to):
		return func(b batch, v vector) (vector, bitmap) { return v, b.none() }
	case isInteger(from) && (toNumber || to.Kind == schema.Boolean || to.Kind == schema.String || to.Kind == schema.Timestamp):
		return func(b batch, v vector) (vector, bitmap) { return b.castIntegers(b.integers(v), v.valid, to, exact) }
	case from.Kind == schema.Boolean && toNumber:
		return func(b batch, v vector) (vector, bitmap) {
			return b.castIntegers(b.zerosAndOnes(v.bits), v.valid, to, exact)
		}
	case from.Kind == schema.String && isInteger(to):
		return func(b batch, v vector) (vector, bitmap) { return b.parseIntegers(v, to) }
	case isFloat(from) && (isFloat(to) || isInteger(to)):
		return func(b batch, v vector) (vector, bitmap) { return b.castFloats(b.doubles(v), v.valid, to, exact) }
	case from.Kind == schema.Double && to.Kind == schema.Decimal && to.Scale <= largestExactPower:
		return func(b batch, v vector) (vector, bitmap) { return b.doublesToDecimals(v, to, exact) }
	case from.Kind == schema.Decimal && isExact(to):
		return func(b batch, v vector) (vector, bitmap) { return b.castDecimals(v, from, to, exact) }
	case from.Kind == schema.Decimal && to.Kind == schema.Double && from.Scale <= largestExactPower:
		return decimalsToFloats[float64](from.Scale, maxExactFloat, 1e15, exact)
	case from.Kind == schema.Decimal && to.Kind == schema.Float && from.Scale <= largestSinglePower:
		return decimalsToFloats[float32](from.Scale, maxExactSingle, 1e6, exact)
	case from.Kind == schema.Date && isTimestamp(to):
		return func(b batch, v vector) (vector, bitmap) {
			return b.multiplied(b.integers(v), v.valid, values.MicrosPerDay)
		}
	case isTimestamp(from) && to.Kind == schema.Date:
		return func(b batch, v vector) (vector, bitmap) { return b.datesOf(v, exact) }
	case from.Kind == schema.Timestamp && isInteger(to):
		return func(b batch, v vector) (vector, bitmap) {
			seconds := borrow[int64](b, b.rows)
			for i, micros := range view[int64](v.data) {
				seconds[i] = values.FloorDivide(micros, microsPerSecond)
			}
			return b.integersAs(to, seconds, v.valid)
		}
	}
	return nil
}

// beyond returns the rows whose magnitude exceeds a limit.
func (b batch) beyond(x []int64, most int64) bitmap { return b.not(markIntegers(b, x, -most, most)) }

func (b batch) zerosAndOnes(m bitmap) []int64 {
	out := borrow[int64](b, b.rows)
	for i := range out {
		out[i] = int64(bit(m.has(i)))
	}
	return out
}

func (b batch) multiplied(in []int64, valid bitmap, factor int64) (vector, bitmap) {
	out := borrow[int64](b, len(in))
	for i, x := range in {
		out[i] = x * factor
	}
	return fixedVector(out, valid), b.beyond(in, math.MaxInt64/factor)
}

func (b batch) castIntegers(in []int64, valid bitmap, to schema.Type, exact bool) (v vector, doubtful bitmap) {
	var changed bitmap
	switch to.Kind {
	case schema.Boolean:
		v, changed = b.booleans(b.not(markIntegers(b, in, 0, 0)), valid), b.not(markIntegers(b, in, 0, 1))
	case schema.Float:
		v, changed = fixedVector(convertNumbers[float32](b, in), valid), b.beyond(in, maxExactSingle)
	case schema.Double:
		v, changed = fixedVector(convertNumbers[float64](b, in), valid), b.beyond(in, maxExactFloat)
	case schema.Decimal:
		out, factor := borrow[decimal.Num](b, len(in)), decimal.PowerOfTen(to.Scale)
		for i, x := range in {
			out[i] = decimal.FromInt64(x).Mul(factor)
		}
		if whole := to.Precision - to.Scale; whole <= smallDigits {
			return fixedVector(out, valid), b.beyond(in, int64(decimal.Largest(whole).LowBits()))
		}
		return fixedVector(out, valid), b.none()
	case schema.Timestamp:
		return b.multiplied(in, valid, microsPerSecond)
	case schema.String:
		return b.spellIntegers(in, valid), b.none()
	default:
		return b.integersAs(to, in, valid)
	}
	if exact {
		return v, changed
	}
	return v, b.none()
}

func (b batch) spellIntegers(in []int64, valid bitmap) vector {
	var room [2 * shortText]byte
	out, live := b.newTexts(0), b.and(b.active, valid)
	for _, row := range b.rowsOf(live) {
		out.begin(int(row))
		out.add(room[:], 0, len(strconv.AppendInt(room[:0], in[row], 10)))
	}
	return out.finish(live)
}

func (b batch) parseIntegers(v vector, to schema.Type) (vector, bitmap) {
	out, live, unusual := borrow[int64](b, b.rows), b.live(v), b.none()
	for _, row := range b.rowsOf(live) {
		var err error
		out[row], err = strconv.ParseInt(v.text(int(row)), 10, 64)
		unusual.put(int(row), err != nil)
	}
	result, overflowing := b.integersAs(to, out, live)
	return result, b.or(unusual, overflowing)
}

func overflowsFloat(v float64) bool { return math.IsInf(float64(float32(v)), 0) && !math.IsInf(v, 0) }

func (b batch) castFloats(in []float64, valid bitmap, to schema.Type, exact bool) (vector, bitmap) {
	flags := borrow[bool](b, len(in))
	switch {
	case to.Kind == schema.Float && exact:
		for i, x := range in {
			flags[i] = overflowsFloat(x)
		}
		return b.doublesAs(to, in, valid), b.pack(flags)
	case isFloat(to):
		return b.doublesAs(to, in, valid), b.none()
	}
	whole := convertNumbers[int64](b, in)
	for i, x := range in {
		flags[i] = !(math.Abs(x) < -math.MinInt64) || exact && float64(whole[i]) != x
	}
	result, overflowing := b.integersAs(to, whole, valid)
	return result, b.or(b.pack(flags), overflowing)
}

// roundedDigits rounds the digits that each number prints as, at a scale up to
// largestExactPower. It also returns the rows that have too many digits for its method.
func (b batch) roundedDigits(in []float64, scale int32, mode decimal.Rounding) (digits []float64, long bitmap) {
	// A tie below this has at most 15 digits, so the number nearest to it prints as it.
	const most = 1e14
	digits, flags, power := borrow[float64](b, len(in)), borrow[bool](b, len(in)), math.Pow10(int(scale))
	for i, x := range in {
		size := math.Abs(x)
		below := math.Floor(size * power)
		tie := (below + 0.5) / power
		up := bit(size > tie)
		if size == tie {
			up = bit(mode.Away(false, int64(below)&1 == 1, 0))
		}
		digits[i], flags[i] = math.Copysign(below+float64(int64(up)), x), !(below < most)
	}
	return digits, b.pack(flags)
}

func (b batch) doublesToDecimals(v vector, to schema.Type, exact bool) (vector, bitmap) {
	in, power := view[float64](v.data), math.Pow10(int(to.Scale))
	digits, doubtful := b.roundedDigits(in, to.Scale, decimal.HalfUp)
	if exact {
		flags := borrow[bool](b, len(in))
		for i, x := range in {
			flags[i] = digits[i]/power != x
		}
		doubtful = b.or(doubtful, b.pack(flags))
	}
	result, overflowing := b.castIntegers(convertNumbers[int64](b, digits), v.valid, decimalType(to.Precision, 0), exact)
	return result, b.or(doubtful, overflowing)
}

func (b batch) castDecimals(v vector, from, to schema.Type, exact bool) (vector, bitmap) {
	in, mode := view[decimal.Num](v.data), decimal.TowardZero
	if isLossless(from, to) {
		return fixedVector(b.scaledUp(in, to.Scale-from.Scale), v.valid), b.none()
	}
	if to.Kind == schema.Decimal {
		mode = decimal.HalfUp
	}
	out, live, doubtful := borrow[decimal.Num](b, b.rows), b.live(v), b.none()
	for _, row := range b.rowsOf(live) {
		x, fits := decimal.Rescale(in[row], from.Scale, to.Scale, mode)
		out[row] = x
		doubtful.put(int(row), !fits || exact && decimal.Compare(x, to.Scale, in[row], from.Scale) != 0)
	}
	if to.Kind == schema.Decimal {
		largest := decimal.Largest(to.Precision)
		return fixedVector(out, live), b.or(doubtful, b.not(b.markDecimals(out, largest.Negate(), largest)))
	}
	result, overflowing := b.integersAs(to, lowHalves(borrow[int64](b, b.rows), out), live)
	return result, b.or(b.or(doubtful, overflowing), b.not(b.smallDecimals(out)))
}

// decimalsToFloats is correctly rounded, as both sides of its division are exact up to
// most. Up to mostRestored, the result also prints as the decimal that it came from.
func decimalsToFloats[T float](scale int32, most, mostRestored int64, exact bool) castLoop {
	if exact {
		most = mostRestored
	}
	power := T(math.Pow10(int(scale)))
	return func(b batch, v vector) (vector, bitmap) {
		in, out := view[decimal.Num](v.data), borrow[T](b, b.rows)
		for i, x := range in {
			out[i] = T(int64(x.LowBits())) / power
		}
		return fixedVector(out, v.valid), b.not(b.markDecimals(in, decimal.FromInt64(-most), decimal.FromInt64(most)))
	}
}

func (b batch) datesOf(v vector, exact bool) (vector, bitmap) {
	days, flags := borrow[int32](b, b.rows), borrow[bool](b, b.rows)
	for i, micros := range view[int64](v.data) {
		days[i], flags[i] = int32(values.FloorDivide(micros, values.MicrosPerDay)), exact && micros%values.MicrosPerDay != 0
	}
	return fixedVector(days, v.valid), b.pack(flags)
}
