package expr

import (
	"math/big"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// leastScale is how many fractional digits Spark keeps when precision runs out.
const leastScale = 6

func bigPowerOfTen(n int32) *big.Int {
	if n <= values.MaxPrecision {
		return values.BigInt(powerOfTen(n))
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

func powerOfTen(n int32) decimal128.Num { return decimal128.GetScaleMultiplier(int(n)) }

// rounding says whether to move a truncated quotient away from zero. The
// remainder is not zero, and half compares it with half of the divisor.
type rounding func(negative, odd bool, half int) bool

func halfUp(_, _ bool, half int) bool       { return half >= 0 }
func halfEven(_, odd bool, half int) bool   { return half > 0 || half == 0 && odd }
func towardZero(_, _ bool, _ int) bool      { return false }
func downward(negative, _ bool, _ int) bool { return negative }
func upward(negative, _ bool, _ int) bool   { return !negative }

func divideBig(x, y *big.Int, away rounding) *big.Int {
	sign := x.Sign() * y.Sign()
	quotient, remainder := new(big.Int).QuoRem(x, y, new(big.Int))
	if remainder.Sign() != 0 && away(sign < 0, quotient.Bit(0) == 1, remainder.Lsh(remainder, 1).CmpAbs(y)) {
		quotient.Add(quotient, big.NewInt(int64(sign)))
	}
	return quotient
}

func rescale(x *big.Int, from, to int32, mode rounding) *big.Int {
	if to >= from {
		return new(big.Int).Mul(x, bigPowerOfTen(to-from))
	}
	return divideBig(x, bigPowerOfTen(from-to), mode)
}

func fitDecimal(x *big.Int, precision int32) (decimal128.Num, bool) {
	if x.BitLen() > 127 {
		return decimal128.Num{}, false
	}
	v := decimal128.FromBigInt(x)
	return v, v.FitsInPrecision(precision)
}

// unscaled returns the digits of an integer or decimal value.
func unscaled(v any) *big.Int {
	if n, ok := v.(int64); ok {
		return big.NewInt(n)
	}
	return values.BigInt(v.(decimal128.Num))
}

// exactValue returns digits in the scale of an integer or decimal type as its value.
func exactValue(x *big.Int, t schema.Type) (any, error) {
	if t.Kind == schema.Decimal {
		if v, fits := fitDecimal(x, t.Precision); fits {
			return v, nil
		}
	} else if x.IsInt64() {
		return checkedInt(x.Int64(), t)
	}
	return nil, overflow(t)
}

func compareDecimals(x decimal128.Num, xScale int32, y decimal128.Num, yScale int32) int {
	if xScale == yScale {
		return x.Cmp(y)
	}
	scale := max(xScale, yScale)
	return rescale(values.BigInt(x), xScale, scale, halfUp).Cmp(rescale(values.BigInt(y), yScale, scale, halfUp))
}

// decimalOperand gives an integer constant only the digits it needs, as Spark does.
func decimalOperand(n *node, common schema.Type) (*node, error) {
	if v, ok := n.value.(int64); ok && n.typ.Kind != schema.Byte {
		return coerce(n, decimalType(int32(len(strings.TrimPrefix(strconv.FormatInt(v, 10), "-"))), 0))
	}
	if n.typ.Kind == schema.Void {
		return coerce(n, common)
	}
	return coerce(n, asDecimal(n.typ))
}

// decimalResult returns the type of a result, and whether it needed no limiting.
func decimalResult(operator string, a, b schema.Type) (t schema.Type, roomy bool) {
	aWhole, bWhole := a.Precision-a.Scale, b.Precision-b.Scale
	whole, scale := max(aWhole, bWhole)+1, max(a.Scale, b.Scale)
	switch operator {
	case "*":
		whole, scale = aWhole+bWhole+1, a.Scale+b.Scale
	case "/":
		whole, scale = aWhole+b.Scale, max(leastScale, a.Scale+b.Precision+1)
	case "%":
		whole = min(aWhole, bWhole)
	case "DIV":
		return decimalType(values.MaxPrecision, 0), false
	}
	if whole+scale <= values.MaxPrecision {
		return decimalType(whole+scale, scale), true
	}
	return decimalType(values.MaxPrecision, max(values.MaxPrecision-whole, min(scale, leastScale))), false
}

type decimalOperation func(x, y decimal128.Num) (decimal128.Num, bool)

// narrowOperation works in 128 bits, for a result type that cannot overflow.
func narrowOperation(operator string, a, b, t schema.Type) decimalOperation {
	if operator == "*" {
		return func(x, y decimal128.Num) (decimal128.Num, bool) { return x.Mul(y), true }
	}
	xFactor, yFactor := powerOfTen(t.Scale-a.Scale), powerOfTen(t.Scale-b.Scale)
	if operator == "-" {
		yFactor = yFactor.Negate()
	}
	return func(x, y decimal128.Num) (decimal128.Num, bool) { return x.Mul(xFactor).Add(y.Mul(yFactor)), true }
}

func wideOperation(operator string, a, b, t schema.Type) decimalOperation {
	divides := operator == "/" || operator == "%" || operator == "DIV"
	return func(left, right decimal128.Num) (decimal128.Num, bool) {
		if divides && right.Sign() == 0 {
			return right, false
		}
		scale := max(a.Scale, b.Scale)
		x, y := rescale(values.BigInt(left), a.Scale, scale, halfUp), rescale(values.BigInt(right), b.Scale, scale, halfUp)
		switch operator {
		case "+":
			x.Add(x, y)
		case "-":
			x.Sub(x, y)
		case "*":
			x, scale = x.Mul(x, y), 2*scale
		case "%":
			x.Rem(x, y)
		case "/":
			x, scale = divideBig(rescale(x, 0, t.Scale, halfUp), y, halfUp), t.Scale
		default:
			x, scale = x.Quo(x, y), 0
		}
		return fitDecimal(rescale(x, scale, t.Scale, halfUp), t.Precision)
	}
}

func decimalArithmetic(operator string, left, right *node, common schema.Type) (_ *node, err error) {
	if left, err = decimalOperand(left, common); err != nil {
		return nil, err
	}
	if right, err = decimalOperand(right, common); err != nil {
		return nil, err
	}
	t, roomy := decimalResult(operator, left.typ, right.typ)
	apply := wideOperation(operator, left.typ, right.typ, t)
	if roomy && operator != "/" && operator != "%" {
		apply = narrowOperation(operator, left.typ, right.typ, t)
	}
	n := computed(t, []*node{left, right}, func(b batch) arrow.Array {
		l, r := left.vector(b), right.vector(b)
		x, y := values.Fixed[decimal128.Num](l.Array), values.Fixed[decimal128.Num](r.Array)
		out, valid := make([]decimal128.Num, b.rows), l.valid(b.rows).and(r.valid(b.rows))
		for i := range out {
			if !valid.has(i) || !b.wants(i) {
				continue
			}
			var ok bool
			switch out[i], ok = apply(x[i&l.mask], y[i&r.mask]); {
			case ok:
			case y[i&r.mask].Sign() == 0 && operator != "+" && operator != "-":
				b.fail(errDivisionByZero)
			default:
				b.fail(overflow(t))
			}
		}
		return fixedArray(t, out, valid)
	})
	if operator == "DIV" {
		return cast(n, longType, explicitCast)
	}
	return n, nil
}

func negateDecimal(operand *node) *node {
	return computed(operand.typ, []*node{operand}, func(b batch) arrow.Array {
		a := operand.array(b)
		return mapArray(a, operand.typ, values.Fixed[decimal128.Num](a), func(v decimal128.Num) (decimal128.Num, bool) {
			return v.Negate(), true
		})
	})
}
