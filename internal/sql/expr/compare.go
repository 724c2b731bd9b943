package expr

import (
	"cmp"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// orderings is a set of the ways in which two values can compare.
type orderings uint8

const (
	less orderings = 1 << iota
	equal
	greater
	anyOrder = less | equal | greater
)

var comparisons = map[string]orderings{
	"<": less, "<=": less | equal, "=": equal, "!=": less | greater, ">=": greater | equal, ">": greater,
}

func (o orderings) admits(comparison int) bool { return o&(1<<(comparison+1)) != 0 }

// comparands brings operands to one type, or leaves decimals that have no common
// type without rounding in their own. Constants yield to the first operand
// where that changes no answer, which spares casting a column.
func comparands(first *node, others ...*node) (_ []*node, err error) {
	all := append([]*node{first}, others...)
	for i, n := range others {
		// Through DOUBLE, a quoted decimal would lose digits.
		if text, ok := n.value.(string); ok && n.typ.Kind == schema.String && first.typ.Kind == schema.Decimal {
			if exact, err := decimalLiteral(trimBlanks(text)); err == nil {
				all[i+1] = constant(exact.typ, exact.value)
			}
		}
	}
	t, err := commonTypeOf(all)
	if err != nil {
		return nil, err
	}
	if !isOrdered(t) {
		return nil, fmt.Errorf("values of %s cannot be compared", t)
	}
	for i, n := range all {
		own := t
		if t.Kind == schema.Decimal && isExact(n.typ) && !isLossless(n.typ, t) {
			own = asDecimal(n.typ)
		}
		if all[i], err = coerce(n, own); err != nil {
			return nil, err
		}
	}
	if isScalar(t) && isLossless(first.typ, all[0].typ) {
		if narrow, ok := narrowed(all[1:], first.typ); ok {
			return append([]*node{first}, narrow...), nil
		}
	}
	return all, nil
}

// narrowed returns constants in the type t, if that holds each of them exactly.
func narrowed(constants []*node, t schema.Type) ([]*node, bool) {
	out := make([]*node, len(constants))
	for i, n := range constants {
		switch {
		case n.typ.Equal(t):
			out[i] = n
		case isVariable(n):
			return nil, false
		case n.value == nil:
			out[i] = constant(t, nil)
		default:
			v, ok := castExactly(n.value, n.typ, t)
			if !ok {
				return nil, false
			}
			out[i] = constant(t, v)
		}
	}
	return out, true
}

// comparedPair is comparands for two operands, either of which may be constant.
func comparedPair(left, right *node) ([]*node, error) {
	if isVariable(left) || !isVariable(right) {
		return comparands(left, right)
	}
	pair, err := comparands(right, left)
	if err != nil {
		return nil, err
	}
	return []*node{pair[1], pair[0]}, nil
}

func compare(want orderings, left, right *node) (*node, error) {
	pair, err := comparedPair(left, right)
	if err != nil {
		return nil, err
	}
	if comparesPadded(pair...) {
		return comparePadded(want, pair[0], pair[1]), nil
	}
	return compareExactly(want, pair), nil
}

func compareExactly(want orderings, pair []*node) *node {
	return predicate(compareOp, want, pair, func(b batch) truth {
		l, r := pair[0].vector(b), pair[1].vector(b)
		valid := l.valid(b.rows).and(r.valid(b.rows))
		return truthOf(compareRows(want, pair[0].typ, pair[1].typ, l, r, b.rows), valid)
	})
}

func nullSafeEqual(left, right *node) (*node, error) {
	pair, err := comparedPair(left, right)
	if err != nil {
		return nil, err
	}
	if comparesPadded(pair...) {
		return nullSafeEqual(unpadded(pair[0]), unpadded(pair[1]))
	}
	return predicate(nullSafeOp, nil, pair, func(b batch) truth {
		l, r := pair[0].vector(b), pair[1].vector(b)
		leftValid, rightValid := l.valid(b.rows), r.valid(b.rows)
		same := compareRows(equal, pair[0].typ, pair[1].typ, l, r, b.rows).and(leftValid).and(rightValid)
		return truthOf(leftValid.or(rightValid).without(same), allRows(b.rows)).negated()
	}), nil
}

func between(operand, low, high *node) (*node, error) {
	above, err := compare(greater|equal, operand, low)
	if err != nil {
		return nil, err
	}
	below, err := compare(less|equal, operand, high)
	if err != nil {
		return nil, err
	}
	return connect(andOp, above, below), nil
}

// compareRows reduces the six comparisons to < and =, and ignores nulls.
func compareRows(want orderings, leftType, rightType schema.Type, l, r vector, rows int) bitmap {
	switch want {
	case less, equal:
	case greater:
		return compareRows(less, rightType, leftType, r, l, rows)
	default:
		return allRows(rows).without(compareRows(anyOrder&^want, leftType, rightType, l, r, rows))
	}
	switch leftType.Kind {
	case schema.Byte:
		return compareNumbers[int8](want, l, r, rows)
	case schema.Short:
		return compareNumbers[int16](want, l, r, rows)
	case schema.Integer, schema.Date:
		return compareNumbers[int32](want, l, r, rows)
	case schema.Long, schema.Timestamp, schema.TimestampNTZ:
		return compareNumbers[int64](want, l, r, rows)
	case schema.Float:
		return compareNumbers[float32](want, l, r, rows)
	case schema.Double:
		return compareNumbers[float64](want, l, r, rows)
	case schema.String, schema.Binary:
		return compareTexts(want, l, r, rows)
	case schema.Decimal:
		x, y := values.Fixed[decimal128.Num](l.Array), values.Fixed[decimal128.Num](r.Array)
		return rowsWhere(rows, func(i int) bool {
			return want.admits(compareDecimals(x[i&l.mask], leftType.Scale, y[i&r.mask], rightType.Scale))
		})
	case schema.Boolean:
		x, y := l.truth(rows), r.truth(rows)
		if want == less {
			return x.no.and(y.yes)
		}
		return x.yes.and(y.yes).or(x.no.and(y.no))
	}
	return rowsWhere(rows, func(i int) bool { return want.admits(values.Compare(l.at(i), r.at(i))) })
}

func rowsWhere(rows int, holds func(row int) bool) bitmap {
	out := noRows(rows)
	for i := range rows {
		out.put(i, holds(i))
	}
	return out
}

type (
	integer interface{ int8 | int16 | int32 | int64 }
	float   interface{ float32 | float64 }
	number  interface{ integer | float }
)

// isNaN costs nothing for integers, for which the compiler drops it.
func isNaN[T cmp.Ordered](x T) bool {
	same := x
	return x != same
}

func compareNumbers[T number](want orderings, l, r vector, rows int) bitmap {
	left, right, out := values.Fixed[T](l.Array), values.Fixed[T](r.Array), noRows(rows)
	if want == equal && rows > 0 && l.mask != 0 && r.mask == 0 && !isNaN(right[0]) {
		// A lookup matches few rows, so a branch is cheaper than writing every bit.
		wanted := right[0]
		for i, x := range left[:rows] {
			if x == wanted {
				out.put(i, true)
			}
		}
		return out
	}
	if want == less {
		for i := range rows {
			x, y := left[i&l.mask], right[i&r.mask]
			out.put(i, x < y || isNaN(y) && !isNaN(x))
		}
		return out
	}
	for i := range rows {
		x, y := left[i&l.mask], right[i&r.mask]
		out.put(i, x == y || isNaN(x) && isNaN(y))
	}
	return out
}

func compareTexts(want orderings, l, r vector, rows int) bitmap {
	left, right, out := texts(l.Array), texts(r.Array), noRows(rows)
	for i := range rows {
		if x, y := left.Value(i&l.mask), right.Value(i&r.mask); want == less {
			out.put(i, x < y)
		} else {
			out.put(i, x == y)
		}
	}
	return out
}
