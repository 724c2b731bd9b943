package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
)

// This file lets a query planner take expressions apart and build them.

// Extension is a part of an expression that only a query gives a value: an aggregate, a window function or a subquery.
type Extension interface {
	// Spell returns SQL for it, given that of its arguments. Equal text means an equal computation.
	Spell(args []string) string
}

// Extend makes an expression of an extension, which must be replaced before it is bound.
func Extend(x Extension, args ...*Expr) *Expr {
	e := newExpr(extensionSyntax, "", args...)
	e.extension = x
	return e
}

// Extension returns what Extend was given, or nil.
func (e *Expr) Extension() Extension { return e.extension }

// Args returns the operands, which must not be changed.
func (e *Expr) Args() []*Expr { return e.args }

// Name returns the parts of a column reference that is not yet an attribute, or nil.
func (e *Expr) Name() []string {
	if e.attribute != nil {
		return nil
	}
	return e.path
}

// Function returns the name of a call in lower case, or "".
func (e *Expr) Function() string {
	if e.syntax != callSyntax {
		return ""
	}
	return strings.ToLower(e.name)
}

// Functions returns the names of all scalar functions.
func Functions() (names []string) {
	for name := range functions {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

// FieldName returns the last name of a column or a field, or "" for anything else.
func (e *Expr) FieldName() string {
	switch e.syntax {
	case columnSyntax:
		return e.path[len(e.path)-1]
	case fieldSyntax:
		return e.name
	}
	return ""
}

// Label returns the name of the column that e gives when it has no alias.
func (e *Expr) Label() string {
	switch {
	case e.FieldName() != "":
		return e.FieldName()
	case e.label != "":
		return e.label
	case e.syntax == literalSyntax && e.typ.Kind == schema.String && e.value != nil && e.value != "":
		return e.value.(string)
	case e.syntax == castSyntax && (e.args[0].syntax == columnSyntax || e.args[0].label != ""):
		return e.args[0].Label()
	}
	return e.String()
}

// Integer returns the value of a literal INT, as in ORDER BY 2.
func (e *Expr) Integer() (n int64, ok bool) {
	n, ok = e.value.(int64)
	return n, ok && e.syntax == literalSyntax && e.typ.Kind == schema.Integer && !e.computed
}

// Negated returns the operand of NOT, or nil.
func (e *Expr) Negated() *Expr {
	if e.syntax != notSyntax {
		return nil
	}
	return e.args[0]
}

// Value returns a constant that is typed as a column of type t would be, whatever its digits.
func Value(t schema.Type, v any) *Expr {
	return &Expr{syntax: literalSyntax, typ: t, value: v, computed: true}
}

// Call returns a call of a scalar function.
func Call(name string, args ...*Expr) *Expr { return newExpr(callSyntax, name, args...) }

// Or is like And.
func Or(parts ...*Expr) *Expr { return chain("OR", parts) }

// Disjuncts returns the parts that OR joins, or else e alone.
func (e *Expr) Disjuncts() []*Expr { return slices.Clone(e.operands("OR")) }

// Build fills each ? of a template, which must be valid, with an *Expr or a Go value.
func Build(template string, args ...any) *Expr {
	e, err := Parse(template, args...)
	if err != nil {
		panic(fmt.Errorf("the template %s: %w", template, err))
	}
	return e
}

// Replace works from the top down. Where change gives nil it goes on into the operands.
func (e *Expr) Replace(change func(*Expr) *Expr) *Expr {
	if e == nil {
		return nil
	}
	if changed := change(e); changed != nil {
		return changed
	}
	if len(e.args) == 0 {
		return e
	}
	replaced := e.mapArgs(func(arg *Expr) *Expr { return arg.Replace(change) })
	for _, arg := range replaced.args {
		replaced.depth = max(replaced.depth, arg.depth+1)
	}
	return replaced
}

// Equal reports whether two expressions are written alike, but for letter case.
func (e *Expr) Equal(other *Expr) bool {
	switch {
	case e == other:
		return true
	case e == nil, other == nil, e.syntax != other.syntax, e.attribute != other.attribute, !strings.EqualFold(e.name, other.name),
		!slices.EqualFunc(e.args, other.args, (*Expr).Equal):
		return false
	case e.attribute != nil:
		return slices.EqualFunc(e.path[1:], other.path[1:], strings.EqualFold)
	case e.syntax == extensionSyntax:
		blanks := make([]string, len(e.args))
		return e.extension.Spell(blanks) == other.extension.Spell(blanks)
	case e.syntax == columnSyntax:
		return slices.EqualFunc(e.path, other.path, strings.EqualFold)
	case e.syntax == variableSyntax:
		return true
	}
	return e.typ.Equal(other.typ) && (len(e.args) > 0 || e.syntax == callSyntax || e.String() == other.String())
}

var volatileFunctions = strings.Fields("rand random randn uuid shuffle")

// IsVolatile reports whether e may give another value each time that it is evaluated for a row.
func (e *Expr) IsVolatile() bool {
	return e.contains(func(part *Expr) bool { return slices.Contains(volatileFunctions, part.Function()) })
}

// In returns the test whether e is one of some items.
func (e *Expr) In(items []*Expr) *Expr { return newExpr(inSyntax, "", append([]*Expr{e}, items...)...) }

// Size counts the parts of e.
func (e *Expr) Size() (size int) {
	e.find(func(*Expr) bool {
		size++
		return false
	})
	return size
}
