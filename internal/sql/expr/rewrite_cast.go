package expr

import (
	"math"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/decimal"
	"github.com/delta/delta/internal/values"
)

// compareInOwnType takes the casts off an operand that is compared with constants, and
// converts those instead. The operand is then read as it is stored, and its statistics apply.
func compareInOwnType(n *node) *node {
	switch {
	case n.op == inOp && widens(n.args[0]):
		return compareInOwnType(narrowSet(n))
	case n.op != compareOp && n.op != nullSafeOp, isVariable(n.args[1]):
		return n
	}
	operand, given := n.args[0], n.args[1]
	if operand.typ.Equal(given.typ) { // only decimals can differ
		if !widens(operand) {
			return n
		}
		operand = operand.args[0]
	}
	t := operand.typ
	floor, exact := floorIn(t, given.typ, given.value)
	switch {
	case exact:
		return compareInOwnType(predicate(n.op, n.attributes, operand, constant(t, floor)))
	case n.op == nullSafeOp:
		return n
	}
	// No value equals the constant: those up to the floor are less, and the others greater.
	want, lessHolds, greaterHolds := greater, n.want&less != 0, n.want&greater != 0
	if floor == nil {
		lessHolds = greaterHolds
	}
	if lessHolds {
		want = less | equal
	}
	if lessHolds == greaterHolds { // one answer for every row that is not null
		floor = greatestOf(t)
	}
	return compareInOwnType(compareExactly(want, operand, constant(t, floor)))
}

// widens reports whether n is a cast that keeps values apart and in order.
func widens(n *node) bool {
	return n.op == castOp && n.mode != tryCast && !n.args[0].typ.Equal(n.typ) && isLossless(n.args[0].typ, n.typ)
}

func narrowSet(n *node) *node {
	wide, operand := n.args[0].typ, n.args[0].args[0]
	set := valueSet{hasNull: n.set.hasNull}
	for _, member := range n.set.members {
		if v, exact := floorIn(operand.typ, wide, member); exact {
			set.members = append(set.members, v)
		}
	}
	return inSet(operand, &set)
}

func greatestOf(t schema.Type) any {
	switch {
	case isFloat(t):
		return math.NaN()
	case t.Kind == schema.Decimal:
		return decimal.Largest(t.Precision)
	}
	_, greatest := values.IntegerRange(t.Kind)
	return greatest
}

// floorIn returns the greatest value of t that does not exceed v, or nil if there
// is none, and whether it equals v. The type of v is wider, or another decimal.
func floorIn(t, wide schema.Type, v any) (floor any, exact bool) {
	switch {
	case v == nil, isTimestamp(t), isInterval(t):
		return v, true
	case t.Kind == schema.Date:
		return values.FloorDivide(v.(int64), values.MicrosPerDay), v.(int64)%values.MicrosPerDay == 0
	case t.Kind == schema.Float:
		nearest := float32(v.(float64))
		order := values.CompareFloats(float64(nearest), v.(float64))
		if order > 0 {
			nearest = math.Nextafter32(nearest, float32(math.Inf(-1)))
		}
		return float64(nearest), order == 0
	case wide.Kind == schema.Double:
		switch least, greatest := values.IntegerRange(t.Kind); {
		case v.(float64) < float64(least):
			return nil, false
		case v.(float64) <= float64(greatest):
			whole := math.Floor(v.(float64))
			return int64(whole), whole == v.(float64)
		}
		return greatestOf(t), false
	}
	return floorOfDigits(t, digitsOf(v), wide.Scale)
}

func floorOfDigits(t schema.Type, digits decimal.Num, scale int32) (floor any, exact bool) {
	result, fits := decimal.Rescale(digits, scale, t.Scale, decimal.Floor)
	if t.Kind == schema.Decimal {
		floor, fits = result, fits && decimal.Fits(result, t.Precision)
	} else {
		whole, small := values.Int64(result)
		least, greatest := values.IntegerRange(t.Kind)
		floor, fits = whole, fits && small && least <= whole && whole <= greatest
	}
	switch {
	case fits:
		return floor, decimal.Compare(result, t.Scale, digits, scale) == 0
	case digits.Sign() < 0:
		return nil, false
	}
	return greatestOf(t), false
}
