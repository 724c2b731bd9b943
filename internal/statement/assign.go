package statement

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
)

// storedValue returns a constant as a column holds it, by the rules of assignment.
func storedValue(value *expr.Expr, field schema.Field) (any, error) {
	bound, err := expr.BindFor(field, value)
	if err == nil {
		err = checkMemberPositions(bound.Type(), field.Type)
	}
	if err == nil && hasStruct(field.Type) {
		bound, err = expr.Bind(bound.Expr().As(bound.Type(), namedLike(bound.Type(), field.Type)))
	}
	if err == nil {
		bound, err = bound.CastTo(field.Type)
	}
	var stored arrow.Array
	if err == nil {
		stored, err = bound.Eval(nil, 1)
	}
	if err != nil {
		return nil, mismatch("column %s: %w", schema.QuoteName(field.Name), err)
	}
	return values.At(stored, 0), nil
}

// assignment converts a query's column for a table's. It leaves to the write what that does better: giving
// an open column its type, and matching the members of structs by name.
func assignment(from, to schema.Field, isConstant, byName bool) (*expr.Bound, error) {
	from.Name = cmp.Or(from.Name, "value")
	value := (&expr.Attribute{Field: from}).Expr()
	switch {
	case isOpen(to), byName && hasStruct(to.Type):
		return expr.BindAttributes(value)
	case isConstant && from.Type.Kind == schema.String && to.Type.Kind != schema.Variant:
		value = value.As(from.Type, to.Type)
	default:
		value = value.As(from.Type, namedLike(from.Type, to.Type))
	}
	bound, err := expr.BindAttributes(value)
	if err != nil {
		return nil, err
	}
	return bound.CastTo(to.Type)
}

func hasStruct(t schema.Type) bool {
	return meta.AnyField(schema.Schema{{Type: t}}, func(member schema.Field) bool { return member.Name != "" })
}

// namedLike gives the members of structs the names that another type has at their positions.
// An assignment would otherwise match equal names, which an INSERT by position does not.
func namedLike(t, other schema.Type) schema.Type {
	if t.Kind != other.Kind || len(t.Fields) != len(other.Fields) {
		return t
	}
	if t.Key != nil {
		t.Key = new(namedLike(*t.Key, *other.Key))
	}
	if t.Elem != nil {
		t.Elem = new(namedLike(*t.Elem, *other.Elem))
	}
	t.Fields = slices.Clone(t.Fields)
	for i, field := range other.Fields {
		t.Fields[i].Name, t.Fields[i].Type = field.Name, namedLike(t.Fields[i].Type, field.Type)
	}
	return t
}

// constantsOf returns the columns that are written as constants, of which a string can stand for any type.
func constantsOf(q *plan.Query) plan.Set {
	constants := plan.Set{}
	plan.Walk(q.Root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Values:
			constants.Add(n.Columns)
		case *plan.Project:
			for i, value := range n.Values {
				if len(value.Attributes()) == 0 {
					constants[n.Columns[i]] = true
				}
			}
		}
	})
	return constants
}
