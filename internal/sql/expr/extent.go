package expr

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/decimal"
	"github.com/delta/delta/internal/values"
)

// bound is a scalar without a box. Its type uses one field and leaves the
// others zero; booleans, integers and times use exact.
type bound struct {
	exact decimal128.Num
	float float64
	text  string
	known bool
}

// boundOf counts a value of the wrong Go type as unknown.
func boundOf(v any, kind schema.Kind) bound {
	t := schema.Type{Kind: kind}
	switch v := v.(type) {
	case int64:
		return bound{exact: decimal128.FromI64(v), known: isInteger(t) || isDatetime(t) || isInterval(t)}
	case string:
		return bound{text: v, known: isText(t)}
	case float64:
		return bound{float: v, known: isFloat(t)}
	case decimal128.Num:
		return bound{exact: v, known: kind == schema.Decimal}
	case bool:
		if v {
			return bound{exact: decimal128.FromU64(1), known: kind == schema.Boolean}
		}
		return bound{known: kind == schema.Boolean}
	}
	return bound{}
}

// isBelow reports whether b is certainly less than other.
func (b *bound) isBelow(other *bound) bool {
	return b.known && other.known &&
		(b.exact.Less(other.exact) || b.text < other.text || values.CompareFloats(b.float, other.float) < 0)
}

func (b *bound) mayBeBelow(other *bound) bool { return !b.known || !other.known || b.isBelow(other) }

// extent is the values that an operand may take: those from low to high, and
// maybe NaN besides.
type extent struct {
	low, high                 bound
	hasValue, hasNull, hasNaN bool
}

func (x *extent) isPoint() bool { return !x.low.mayBeBelow(&x.high) }

func (x *extent) reachesNaN() bool { return x.hasNaN || !x.high.known || math.IsNaN(x.high.float) }

// orderings returns the ways in which a value of x may compare with one of y.
func (x *extent) orderings(y *extent) (possible orderings) {
	if !x.hasValue || !y.hasValue {
		return 0
	}
	if y.hasNaN || x.low.mayBeBelow(&y.high) {
		possible |= less
	}
	if x.hasNaN || y.low.mayBeBelow(&x.high) {
		possible |= greater
	}
	overlap := !x.high.isBelow(&y.low) && !y.high.isBelow(&x.low)
	if overlap || x.hasNaN && y.reachesNaN() || y.hasNaN && x.reachesNaN() {
		possible |= equal
	}
	return possible
}

type operand func(evidence) extent

func unknownOperand(evidence) extent { return extent{hasValue: true, hasNull: true} }

// hasExtent reports whether statistics can say anything about n.
func hasExtent(n *node) bool {
	switch {
	case !isScalar(n.typ):
		return false
	case n.op == columnOp:
		return n.ref.relation == 0
	case monotonicOf(n).operand != nil:
		return hasExtent(monotonicOf(n).operand)
	case n.op == castOp:
		// The nulls of TRY_CAST are not those of the column.
		return n.mode != tryCast && monotonicCast(n.args[0].typ, n.typ) != nil && hasExtent(n.args[0])
	}
	return n.op == constantOp
}

func (s *Skipper) operand(n *node) operand {
	kind := n.typ.Kind
	switch {
	case !hasExtent(n):
		return unknownOperand
	case n.op == constantOp:
		point := boundOf(n.value, kind)
		x := extent{low: point, high: point, hasValue: n.value != nil, hasNull: n.value == nil}
		return func(evidence) extent { return x }
	case monotonicOf(n).operand != nil:
		return s.extentOf(n, monotonicOf(n))
	case n.op == castOp:
		inner, convert := s.operand(n.args[0]), monotonicCast(n.args[0].typ, n.typ)
		return func(e evidence) extent {
			x := inner(e)
			x.low, x.high = convert(x.low), convert(x.high)
			return x
		}
	}
	position, floats := s.paths.add(n.ref.path), isFloat(n.typ)
	var bit uint
	if floats {
		bit = s.floatBit(position)
	}
	return func(e evidence) extent {
		if position >= len(e.ranges) {
			return unknownOperand(e)
		}
		if e.onlyNaN&bit != 0 {
			nan := bound{float: math.NaN(), known: true}
			return extent{low: nan, high: nan, hasValue: true}
		}
		r := &e.ranges[position]
		x := extent{hasValue: r.MayHaveValue, hasNull: r.MayBeNull, hasNaN: floats && !r.Exact}
		if r.Exact || !e.onlyExact {
			x.low, x.high = boundOf(r.Min, kind), boundOf(r.Max, kind)
		}
		// Some writers let a NaN stick as the minimum.
		if x.hasNaN && math.IsNaN(x.low.float) {
			x.low = bound{}
		}
		x.hasNaN = x.hasNaN && e.apart&bit == 0
		return x
	}
}

// floatBit returns a float column's bit in evidence, or 0 if none is left.
func (s *Skipper) floatBit(position int) uint {
	if i := slices.Index(s.floats, position); i >= 0 {
		return 1 << i
	}
	if len(s.floats) == maxFloatsApart {
		return 0
	}
	s.floats = append(s.floats, position)
	return 1 << (len(s.floats) - 1)
}

// monotonicCast returns the cast of a bound, or nil unless the cast keeps the
// order and never gives null.
func monotonicCast(from, to schema.Type) func(bound) bound {
	switch {
	case isExact(from) && to.Kind == schema.Double:
		return func(b bound) bound {
			if n, ok := values.Int64(b.exact); ok && isInteger(from) {
				return bound{float: float64(n), known: b.known}
			}
			f, ok := smallDecimalToDouble(b.exact, from.Scale)
			return bound{float: f, known: b.known && ok}
		}
	case isTimestamp(from) && to.Kind == schema.Date:
		return func(b bound) bound {
			micros, ok := values.Int64(b.exact)
			return bound{exact: decimal128.FromI64(values.FloorDivide(micros, values.MicrosPerDay)), known: b.known && ok}
		}
	case from.Kind == schema.String && to.Equal(stringType): // bounds are those of bytes under any collation
	case !isLossless(from, to):
		return nil
	case to.Kind == schema.Decimal:
		factor, precision := decimal.PowerOfTen(to.Scale-from.Scale), asDecimal(from).Precision
		return func(b bound) bound {
			return bound{exact: b.exact.Mul(factor), known: b.known && b.exact.FitsInPrecision(precision)}
		}
	case from.Kind == schema.Date:
		return func(b bound) bound {
			return bound{exact: b.exact.Mul(decimal128.FromI64(values.MicrosPerDay)), known: b.known}
		}
	}
	return func(b bound) bound { return b }
}
