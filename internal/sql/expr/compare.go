package expr

import (
	"fmt"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values/collation"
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

// mirrored returns the orderings for the operands in the other order.
func (o orderings) mirrored() orderings { return o&equal | (o&less)<<2 | (o&greater)>>2 }

func (o orderings) String() string {
	for operator, want := range comparisons {
		if want == o {
			return operator
		}
	}
	return "?"
}

// comparands brings operands to one type, or leaves decimals that have no common
// type without rounding in their own.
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
	if collation.In(t) != "" && isOrdered(collation.KeyType(t)) {
		return collatedComparands(all, t)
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
	return all, nil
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
	return compareExactly(want, pair...), nil
}

func compareExactly(want orderings, pair ...*node) *node {
	return predicate(compareOp, attributes{want: want}, pair...)
}

func nullSafeEqual(left, right *node) (*node, error) {
	pair, err := comparedPair(left, right)
	if err != nil {
		return nil, err
	}
	if comparesPadded(pair...) {
		return nullSafeEqual(unpadded(pair[0]), unpadded(pair[1]))
	}
	return predicate(nullSafeOp, attributes{}, pair...), nil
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
