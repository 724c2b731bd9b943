package expr

import (
	"slices"
	"time"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/values"
)

// Attribute is a column of a query. Its address is its identity, as names may repeat.
type Attribute struct {
	schema.Field
	// Fixed says that it has one value throughout the statement, which Value replaces it with before it is evaluated.
	Fixed bool
}

// Expr returns a reference to the attribute, or to a field within it.
func (a *Attribute) Expr(fields ...string) *Expr { return a.Called(a.Name, fields...) }

// Called is Expr under an alias.
func (a *Attribute) Called(name string, fields ...string) *Expr {
	return &Expr{syntax: columnSyntax, path: append([]string{name}, fields...), attribute: a}
}

// Reference returns the attribute that e refers to, or nil, and the fields that it goes on to.
func (e *Expr) Reference() (_ *Attribute, fields []string) {
	if e.attribute == nil {
		return nil, nil
	}
	return e.attribute, e.path[1:]
}

// Field returns a field of e.
func (e *Expr) Field(name string) *Expr {
	if e.syntax == columnSyntax {
		return &Expr{syntax: columnSyntax, path: append(slices.Clip(e.path), name), attribute: e.attribute}
	}
	return newExpr(fieldSyntax, name, e)
}

// Attribute returns what e refers to, or nil unless that is a whole attribute.
func (e *Expr) Attribute() *Attribute {
	if len(e.path) != 1 {
		return nil
	}
	return e.attribute
}

// Attributes returns those that e reads, each once.
func (e *Expr) Attributes() (found []*Attribute) {
	seen := map[*Attribute]bool{}
	e.contains(func(part *Expr) bool {
		if a := part.attribute; a != nil && !seen[a] {
			seen[a], found = true, append(found, a)
		}
		return false
	})
	return found
}

// Substitute puts expressions in the place of attributes. It leaves those for which replacement gives nil.
func (e *Expr) Substitute(replacement func(*Attribute) *Expr) *Expr {
	return e.Replace(func(part *Expr) *Expr {
		if part.attribute == nil {
			return nil
		}
		other := replacement(part.attribute)
		switch {
		case other == nil:
			return part
		case other.syntax == literalSyntax:
			other = Value(other.typ, other.value)
		}
		for _, name := range part.path[1:] {
			other = other.Field(name)
		}
		return other
	})
}

// BindAttributes is Bind for an expression whose names have all become attributes.
// Its input columns are e.Attributes().
func BindAttributes(e *Expr) (*Bound, error) {
	b := &binder{relations: make([]Relation, 1), now: time.Now(), positions: map[*Attribute]int{}}
	for i, a := range e.Attributes() {
		b.relations[0].Schema, b.positions[a] = append(b.relations[0].Schema, a.Field), i
	}
	return b.bindWhole(schema.Field{}, e)
}

func (b *binder) resolveAttribute(e *Expr) (*node, error) {
	position := b.positions[e.attribute]
	n := columnNode(e.attribute.Type, &reference{column: position, path: e.path[:1:1]})
	n.declared = declaredOf(values.Declared{}, e.attribute.Field)
	return fieldsOf(n, e.path, e.path[1:])
}

// InScope settles what depends on the names in sight, before those become attributes:
// it refuses double quotes that seem to be meant for one, and lets a column hide current_date.
func (e *Expr) InScope(relations func() []Relation) (*Expr, error) {
	if !e.contains(func(part *Expr) bool { return part.isDoubleQuoted() || part.bare != "" }) {
		return e, nil
	}
	b := binder{relations: relations()}
	if err := b.checkQuotes(e, false); err != nil {
		return nil, errs.BadExpression(err)
	}
	return b.preferColumns(e).Replace(func(part *Expr) *Expr {
		if part.quote == 0 && part.bare == "" {
			return nil
		}
		plain := *part
		plain.quote, plain.bare = 0, ""
		return &plain
	}), nil
}

// UnknownName is the error for a name that is not among the known ones.
func UnknownName(what string, path []string, name string, known []string) error {
	return errs.BadExpression(unknown(what, quotePath(path), name, known))
}

// CommonType returns the type that values of both types are compared or united in.
func CommonType(a, b schema.Type) (schema.Type, bool) { return commonType(a, b) }

// IsOrdered reports whether values of a type can be compared, and so sorted and grouped.
func IsOrdered(t schema.Type) bool { return isOrdered(t) }

// Comparands returns, for an = or <=> over attributes, two expressions whose values are
// identical just where it holds, but for nulls. Integers keep their own widths, and
// collated strings become their keys.
func (e *Expr) Comparands() (left, right *Expr, nullSafe, ok bool) {
	if left, right, nullSafe, ok = e.Equality(); !ok {
		return nil, nil, false, false
	}
	x, xErr := BindAttributes(left)
	y, yErr := BindAttributes(right)
	if xErr != nil || yErr != nil {
		return nil, nil, false, false
	}
	if isCollated(x.root) || isCollated(y.root) {
		left, right, ok = collatedKeys(left, right, x.root, y.root)
		return left, right, nullSafe, ok
	}
	t, ok := commonType(x.Type(), y.Type())
	switch {
	case !ok, t.Kind == schema.Decimal && (!isLossless(x.Type(), t) || !isLossless(y.Type(), t)):
		return nil, nil, false, false
	case isInteger(x.Type()) && isInteger(y.Type()):
		return left, right, nullSafe, true
	case t.Kind == schema.String && (x.IsChar() || y.IsChar()):
		return Call("rtrim", left), Call("rtrim", right), nullSafe, true
	case x.IsChar() || y.IsChar():
		return nil, nil, false, false
	}
	return left.As(x.Type(), t), right.As(y.Type(), t), nullSafe, true
}

// As returns e, which has one type, in another.
func (e *Expr) As(from, to schema.Type) *Expr {
	if identical(from, to) {
		return e
	}
	converted := newExpr(castSyntax, "CAST", e)
	converted.typ, converted.implied = to, true
	return converted
}

// Evaluate returns the type and the value of an expression that reads no column.
func Evaluate(e *Expr) (schema.Type, any, error) {
	bound, err := BindAttributes(e)
	if err != nil {
		return voidType, nil, err
	}
	if bound.root.op == constantOp {
		return bound.Type(), bound.root.value, nil
	}
	result, err := bound.Eval(nil, 1)
	if err != nil {
		return voidType, nil, err
	}
	return bound.Type(), values.At(result, 0), nil
}

// RejectsNulls reports that a predicate is not true where some of its input columns are all null.
func (b *Bound) RejectsNulls(isNull func(column int) bool) bool {
	var givesNull, rejects func(*node) bool
	givesNull = func(n *node) bool {
		switch n.op {
		case columnOp:
			return isNull(n.ref.column)
		case castOp, fieldOp, notOp, inOp, rangeOp, matchOp:
			return givesNull(n.args[0])
		case arithmeticOp, compareOp, paddedOp:
			return slices.ContainsFunc(n.args, givesNull)
		}
		return false
	}
	rejects = func(n *node) bool {
		switch {
		case n.op == andOp:
			return slices.ContainsFunc(n.args, rejects)
		case n.op == orOp:
			return !slices.ContainsFunc(n.args, func(arg *node) bool { return !rejects(arg) })
		case n.op == notOp && n.args[0].op == isNullOp:
			return givesNull(n.args[0].args[0])
		}
		return givesNull(n)
	}
	return rejects(b.root)
}
