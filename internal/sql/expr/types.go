package expr

import (
	"fmt"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/collation"
)

var (
	voidType      = schema.Type{Kind: schema.Void}
	booleanType   = schema.Type{Kind: schema.Boolean}
	intType       = schema.Type{Kind: schema.Integer}
	longType      = schema.Type{Kind: schema.Long}
	floatType     = schema.Type{Kind: schema.Float}
	doubleType    = schema.Type{Kind: schema.Double}
	stringType    = schema.Type{Kind: schema.String}
	binaryType    = schema.Type{Kind: schema.Binary}
	dateType      = schema.Type{Kind: schema.Date}
	timestampType = schema.Type{Kind: schema.Timestamp}
	ntzType       = schema.Type{Kind: schema.TimestampNTZ}
)

func decimalType(precision, scale int32) schema.Type {
	return schema.Type{Kind: schema.Decimal, Precision: precision, Scale: scale}
}

func isInteger(t schema.Type) bool { return t.Kind >= schema.Byte && t.Kind <= schema.Long }
func isFloat(t schema.Type) bool   { return t.Kind == schema.Float || t.Kind == schema.Double }
func isExact(t schema.Type) bool   { return isInteger(t) || t.Kind == schema.Decimal }
func isNumeric(t schema.Type) bool { return isExact(t) || isFloat(t) }
func isText(t schema.Type) bool    { return t.Kind == schema.String || t.Kind == schema.Binary }
func isTimestamp(t schema.Type) bool {
	return t.Kind == schema.Timestamp || t.Kind == schema.TimestampNTZ
}
func isDatetime(t schema.Type) bool { return t.Kind == schema.Date || isTimestamp(t) }
func isScalar(t schema.Type) bool   { return t.Kind.IsScalar() }

// isOrdered reports whether values of the type can be compared.
func isOrdered(t schema.Type) bool {
	switch t.Kind {
	case schema.Array:
		return isOrdered(*t.Elem)
	case schema.Struct:
		for _, f := range t.Fields {
			if !isOrdered(f.Type) {
				return false
			}
		}
		return true
	}
	return isScalar(t) && collation.Check(t.Collation) == nil
}

// identical is Type.Equal that also minds nullability, as Arrow types do.
func identical(a, b schema.Type) bool {
	if !a.Equal(b) {
		return false
	}
	switch a.Kind {
	case schema.Array, schema.Map:
		return a.ContainsNull == b.ContainsNull && identical(*a.Elem, *b.Elem) &&
			(a.Kind == schema.Array || identical(*a.Key, *b.Key))
	case schema.Struct:
		for i, f := range a.Fields {
			if f.Nullable != b.Fields[i].Nullable || !identical(f.Type, b.Fields[i].Type) {
				return false
			}
		}
	}
	return true
}

var integerDigits = [...]int32{schema.Byte: 3, schema.Short: 5, schema.Integer: 10, schema.Long: 20}

// asDecimal returns the decimal type that holds an integer or decimal type.
func asDecimal(t schema.Type) schema.Type {
	if isInteger(t) {
		return decimalType(integerDigits[t.Kind], 0)
	}
	return t
}

// isLossless reports whether a cast keeps values apart and in order.
func isLossless(from, to schema.Type) bool {
	switch {
	case from.Equal(to):
		return true
	case isInteger(from) && isInteger(to):
		return from.Kind <= to.Kind
	case isInterval(from) && from.Kind == to.Kind:
		return from.End <= to.End
	case isExact(from) && to.Kind == schema.Decimal:
		from = asDecimal(from)
		return to.Scale >= from.Scale && to.Precision-to.Scale >= from.Precision-from.Scale
	case to.Kind == schema.Double:
		return from.Kind == schema.Float || isInteger(from) && from.Kind != schema.Long
	}
	return isDatetime(from) && isTimestamp(to)
}

// commonType is Spark's least common type in ANSI mode.
func commonType(a, b schema.Type) (schema.Type, bool) {
	if !isScalar(a) && a.Kind == b.Kind {
		return commonNestedType(a, b)
	}
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a.Kind == schema.Void, a.Equal(b), isInteger(a) && isInteger(b):
		return b, true
	case a.Kind == schema.String && b.Kind == schema.String:
		return commonString(a, b)
	case isInterval(b) && a.Kind == b.Kind:
		return commonInterval(a, b), true
	case isInterval(b):
		return voidType, false
	case isExact(a) && isExact(b):
		a, b = asDecimal(a), asDecimal(b)
		whole := max(a.Precision-a.Scale, b.Precision-b.Scale)
		scale := min(max(a.Scale, b.Scale), values.MaxPrecision-whole)
		return decimalType(whole+scale, scale), true
	case isInteger(a) && b.Kind == schema.String:
		return longType, true
	case isNumeric(a) && (isNumeric(b) || b.Kind == schema.String):
		return doubleType, true
	case a.Kind == schema.Boolean && b.Kind == schema.String, isTimestamp(a) && isTimestamp(b):
		return a, true
	case a.Kind == schema.String && isScalar(b), a.Kind == schema.Date && isTimestamp(b):
		return b, true
	}
	return voidType, false
}

func commonNestedType(a, b schema.Type) (schema.Type, bool) {
	t := schema.Type{Kind: a.Kind, ContainsNull: a.ContainsNull || b.ContainsNull}
	ok := len(a.Fields) == len(b.Fields)
	common := func(x, y schema.Type) *schema.Type {
		member, found := commonType(x, y)
		ok = ok && found
		return &member
	}
	if a.Kind == schema.Map {
		t.Key = common(*a.Key, *b.Key)
	}
	if a.Kind == schema.Map || a.Kind == schema.Array {
		t.Elem = common(*a.Elem, *b.Elem)
	}
	for i := 0; ok && i < len(a.Fields); i++ {
		x, y := a.Fields[i], b.Fields[i]
		ok = strings.EqualFold(x.Name, y.Name)
		t.Fields = append(t.Fields, schema.Field{Name: x.Name, Type: *common(x.Type, y.Type), Nullable: x.Nullable || y.Nullable})
	}
	return t, ok
}

// commonTypeOf takes strings last, so that they yield to the other types.
func commonTypeOf(nodes []*node) (schema.Type, error) {
	t := voidType
	for _, takeStrings := range []bool{false, true} {
		for _, n := range nodes {
			if (n.typ.Kind == schema.String) != takeStrings {
				continue
			}
			wider, ok := commonType(t, n.typ)
			if !ok {
				return t, fmt.Errorf("%s and %s have no common type", t, n.typ)
			}
			t = wider
		}
	}
	return t, nil
}

// unify casts the nodes to their common type.
func unify(nodes ...*node) ([]*node, schema.Type, error) {
	t, err := commonTypeOf(nodes)
	if err != nil {
		return nil, t, err
	}
	nodes, err = coerceAll(nodes, t)
	return nodes, t, err
}

func coerceAll(nodes []*node, t schema.Type) (out []*node, err error) {
	out = make([]*node, len(nodes))
	for i, n := range nodes {
		if out[i], err = coerce(n, t); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// coerce applies an implicit cast. A string constant that is no value of the
// type is a mistake in the expression, so it fails here and not on some row.
func coerce(n *node, t schema.Type) (*node, error) {
	from := n.typ
	if from.Kind == schema.String && n.op == constantOp && n.value != nil && castsScalar(from, t, explicitCast) {
		v, err := castValue(n.value, from, t)
		return constant(t, v), err
	}
	needsCast := isScalar(from) && (from.Kind != schema.String || t.Kind == schema.Variant) || from.Kind == schema.Variant && t.Kind != schema.String
	if needsCast && !castsScalar(from, t, storeCast) {
		return nil, fmt.Errorf("expected %s but found %s", t, from)
	}
	return cast(n, t, explicitCast)
}
