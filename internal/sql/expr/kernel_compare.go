package expr

import (
	"math"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/simd"
	"github.com/delta/delta/internal/sql/decimal"
	"github.com/delta/delta/internal/values"
)

// comparison compares the two arguments of n.
func (c compiler) comparison(want orderings, n *node) kernel {
	left, right := n.args[0], n.args[1]
	if n.comparesWithValue() {
		if passes := constantTest(want, right); passes != nil {
			return c.tested(left, passes)
		}
	}
	return c.apply(n.args, func(b batch, args []vector) vector {
		return b.booleans(b.compareRows(want, left.typ, right.typ, args[0], args[1]), b.validIn(args...))
	})
}

func (c compiler) nullSafe(n *node) kernel {
	if n.comparesWithValue() {
		equality := c.comparison(equal, n)
		return func(b batch) vector { return b.booleans(b.whereTrue(equality(b)), nil) }
	}
	return c.apply(n.args, func(b batch, args []vector) vector {
		l, r := args[0], args[1]
		same := b.and(b.compareRows(equal, n.args[0].typ, n.args[1].typ, l, r), b.validIn(l, r))
		return b.booleans(b.or(same, b.not(b.or(l.valid, r.valid))), nil)
	})
}

// constantTest returns nil unless a constant makes the comparison quicker.
func constantTest(want orderings, c *node) test {
	switch {
	case want == less|greater:
		if equals := constantTest(equal, c); equals != nil {
			return func(b batch, v vector) bitmap { return b.not(equals(b, v)) }
		}
	case isFixed(c.typ) && want == equal:
		return rangeTest(c.typ, limit{greater | equal, c}, limit{less | equal, c})
	case isFixed(c.typ):
		return rangeTest(c.typ, limit{want, c})
	case isText(c.typ) && want == equal:
		return func(b batch, v vector) bitmap { return b.markLiteral(v, c.value.(string), wholeText) }
	case c.typ.Kind == schema.Boolean && want == equal && c.value == true:
		return func(_ batch, v vector) bitmap { return v.bits }
	case c.typ.Kind == schema.Boolean && want == equal:
		return func(b batch, v vector) bitmap { return b.not(v.bits) }
	}
	return nil
}

// rangeTest takes a lower limit, an upper limit or both, for a type of fixed width.
func rangeTest(t schema.Type, limits ...limit) test {
	switch {
	case t.Kind == schema.Decimal:
		return decimalRangeTest(limits)
	case t.Kind == schema.Float:
		return floatRangeTest(limits, math.Nextafter32)
	case t.Kind == schema.Double:
		return floatRangeTest(limits, math.Nextafter)
	case widths[t.Kind] == 1:
		return integerRangeTest[int8](limits, math.MaxInt8)
	case widths[t.Kind] == 2:
		return integerRangeTest[int16](limits, math.MaxInt16)
	case widths[t.Kind] == 4:
		return integerRangeTest[int32](limits, math.MaxInt32)
	}
	return integerRangeTest[int64](limits, math.MaxInt64)
}

// domain is the values of a type, in their order.
type domain[T any] struct {
	least, greatest T
	unbox           func(any) T
	// step returns the next value up or down, if there is one.
	step func(x T, up bool) (T, bool)
	mark func(marks []uint64, values []T, low, high T)
}

// test moves each strict limit on to the first value that passes it.
func (d domain[T]) test(limits []limit) test {
	low, high := d.least, d.greatest
	for _, l := range limits {
		at, isLower, exists := d.unbox(l.at.value), l.want&greater != 0, true
		if l.want&equal == 0 {
			at, exists = d.step(at, isLower)
		}
		switch {
		case !exists:
			return func(b batch, _ vector) bitmap { return b.none() }
		case isLower:
			low = at
		default:
			high = at
		}
	}
	return func(b batch, v vector) bitmap {
		out := b.newBitmap()
		d.mark(out, view[T](v.data), low, high)
		return out
	}
}

func integerRangeTest[T integer](limits []limit, greatest T) test {
	step := func(x T, up bool) (T, bool) {
		if up {
			return x + 1, x < greatest
		}
		return x - 1, x > ^greatest
	}
	return domain[T]{^greatest, greatest, func(v any) T { return T(v.(int64)) }, step, simd.MarkIntegerRange[T]}.test(limits)
}

func floatRangeTest[T float](limits []limit, nextAfter func(x, toward T) T) test {
	infinity, nan := T(math.Inf(1)), T(math.NaN())
	step := func(x T, up bool) (T, bool) {
		switch {
		case isNaN(x):
			return infinity, !up
		case up && x == infinity:
			return nan, true
		case up:
			return nextAfter(x, infinity), true
		}
		return nextAfter(x, -infinity), x > -infinity
	}
	return domain[T]{-infinity, nan, func(v any) T { return T(v.(float64)) }, step, simd.MarkFloatRange[T]}.test(limits)
}

func decimalRangeTest(limits []limit) test {
	step := func(x decimal.Num, up bool) (decimal.Num, bool) {
		return x.Add(decimal.FromInt64(2*int64(bit(up)) - 1)), true
	}
	least, greatest := decimal128.New(math.MinInt64, 0), decimal128.New(math.MaxInt64, math.MaxUint64)
	return domain[decimal.Num]{least, greatest, digitsOf, step, simd.MarkDecimalRange}.test(limits)
}

func markIntegers[T integer](b batch, x []T, low, high T) bitmap {
	out := b.newBitmap()
	simd.MarkIntegerRange(out, x, low, high)
	return out
}

// compareRows reduces the six comparisons to < and =. Its answer beside a null means nothing.
func (b batch) compareRows(want orderings, leftType, rightType schema.Type, l, r vector) bitmap {
	switch want {
	case less, equal:
	case greater:
		return b.compareRows(less, rightType, leftType, r, l)
	default:
		return b.not(b.compareRows(anyOrder&^want, leftType, rightType, l, r))
	}
	switch kind := leftType.Kind; {
	case kind == schema.Boolean && want == less:
		return b.without(r.bits, l.bits)
	case kind == schema.Boolean:
		return b.or(b.and(l.bits, r.bits), b.not(b.or(l.bits, r.bits)))
	case kind == schema.Decimal:
		return b.compareDecimals(want, leftType.Scale, rightType.Scale, l, r)
	case kind == schema.Float:
		return compareNumbers[float32](b, want, l, r)
	case kind == schema.Double:
		return compareNumbers[float64](b, want, l, r)
	case l.width == 1:
		return compareNumbers[int8](b, want, l, r)
	case l.width == 2:
		return compareNumbers[int16](b, want, l, r)
	case l.width == 4:
		return compareNumbers[int32](b, want, l, r)
	case l.width == 8:
		return compareNumbers[int64](b, want, l, r)
	case isText(leftType):
		return b.compareTexts(want, l, r)
	}
	return b.where(b.live(l, r), func(i int) bool { return want.admits(values.Compare(l.at(leftType, i), r.at(rightType, i))) })
}

// isNaN costs nothing for integers, for which the compiler drops it.
func isNaN[T number](x T) bool {
	same := x
	return x != same
}

func compareNumbers[T number](b batch, want orderings, l, r vector) bitmap {
	flags := borrow[bool](b, b.rows)
	x, y := view[T](l.data)[:len(flags)], view[T](r.data)[:len(flags)]
	if want == less {
		for i := range flags {
			flags[i] = bit(x[i] < y[i])|bit(isNaN(y[i]))&^bit(isNaN(x[i])) != 0
		}
	} else {
		for i := range flags {
			flags[i] = bit(x[i] == y[i])|bit(isNaN(x[i]))&bit(isNaN(y[i])) != 0
		}
	}
	return b.pack(flags)
}

func (b batch) compareDecimals(want orderings, leftScale, rightScale int32, l, r vector) bitmap {
	x, y := view[decimal.Num](l.data), view[decimal.Num](r.data)
	if leftScale != rightScale {
		return b.where(b.live(l, r), func(i int) bool { return want.admits(decimal.Compare(x[i], leftScale, y[i], rightScale)) })
	}
	flags := borrow[bool](b, b.rows)
	for i := range flags {
		x, y := x[i], y[i]
		tied := bit(x.HighBits() == y.HighBits())
		if want == less {
			flags[i] = bit(x.HighBits() < y.HighBits())|tied&bit(x.LowBits() < y.LowBits()) != 0
		} else {
			flags[i] = tied&bit(x.LowBits() == y.LowBits()) != 0
		}
	}
	return b.pack(flags)
}

// compareTexts looks past the first word only where that is the same.
func (b batch) compareTexts(want orderings, l, r vector) bitmap {
	flags := borrow[bool](b, b.rows)
	for _, row := range b.rowsOf(b.live(l, r)) {
		leftFrom, leftTo := l.span(int(row))
		rightFrom, rightTo := r.span(int(row))
		x := bits.ReverseBytes64(wordAt(l.data, leftFrom) & firstBytes(leftTo-leftFrom))
		y := bits.ReverseBytes64(wordAt(r.data, rightFrom) & firstBytes(rightTo-rightFrom))
		switch {
		case want == equal:
			flags[row] = x == y && l.text(int(row)) == r.text(int(row))
		case x != y:
			flags[row] = x < y
		default:
			flags[row] = l.text(int(row)) < r.text(int(row))
		}
	}
	return b.pack(flags)
}

func paddedComparison(want orderings) routine {
	return func(b batch, args []vector) vector {
		live := b.live(args...)
		return b.booleans(b.where(live, func(i int) bool { return want.admits(paddedOrder(args[0].text(i), args[1].text(i))) }), live)
	}
}
