// Package plan is the tree of steps that a query is made of. Package analyze builds it,
// rewrite improves it, and exec runs it.
package plan

import (
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/expr"
)

// Column is made by one node, and passed on unchanged by those above it.
type Column = *expr.Attribute

// NewColumn returns a column that is like no other.
func NewColumn(name string, t schema.Type) Column {
	return &expr.Attribute{Field: schema.Field{Name: name, Type: t, Nullable: true}}
}

// Copy returns a new column that is declared as another is.
func Copy(c Column) Column { return &expr.Attribute{Field: c.Field} }

// Node is a step. Its inputs and expressions are given by address, so that they can be replaced.
type Node interface {
	Output() []Column
	Inputs() []*Node
	// Expressions may hold nil ones.
	Expressions() []**expr.Expr
	// Reads returns the columns that it uses outside its expressions.
	Reads() []Column
	// String describes the step without its inputs.
	String() string
}

// Query is a whole plan.
type Query struct {
	Root Node
	// Columns are the result's, which may repeat, and Schema names them.
	Columns []Column
	Schema  schema.Schema
	// Scalars and Shared come after all others that they use.
	Scalars []*Scalar
	Shared  []*Shared
}

// Scalar is a subquery that is run once, to give a fixed column its value.
type Scalar struct {
	Root         Node
	Value, Fixed Column
}

// Shared is rows that are computed once, for several readers.
type Shared struct {
	Name string
	Root Node
}

// Roots returns the top of each tree in the query.
func (q *Query) Roots() (roots []*Node) {
	for _, s := range q.Shared {
		roots = append(roots, &s.Root)
	}
	for _, s := range q.Scalars {
		roots = append(roots, &s.Root)
	}
	return append(roots, &q.Root)
}

// Walk visits a node and all beneath it.
func Walk(n Node, visit func(Node)) {
	visit(n)
	for _, input := range n.Inputs() {
		Walk(*input, visit)
	}
}

// Set is some columns.
type Set map[Column]bool

// SetOf joins lists of columns.
func SetOf(lists ...[]Column) Set {
	s := Set{}
	for _, list := range lists {
		s.Add(list)
	}
	return s
}

// Add puts columns into the set.
func (s Set) Add(columns []Column) {
	for _, c := range columns {
		s[c] = true
	}
}

// Has reports whether a column is in the set.
func (s Set) Has(c Column) bool { return s[c] }

// Covers reports whether an expression can be evaluated on the set's columns.
func (s Set) Covers(e *expr.Expr) bool { return len(s.Of(Uses(e))) == len(Uses(e)) }

// Touches reports whether an expression reads any of the set's columns.
func (s Set) Touches(e *expr.Expr) bool { return slices.ContainsFunc(Uses(e), s.Has) }

// Of returns those of some columns that are in the set.
func (s Set) Of(columns []Column) (within []Column) {
	for _, c := range columns {
		if s[c] {
			within = append(within, c)
		}
	}
	return within
}

// Uses returns the columns that an expression reads from each row.
func Uses(e *expr.Expr) []Column {
	return slices.DeleteFunc(e.Attributes(), func(c Column) bool { return c.Fixed })
}

// UsedBy returns the columns that a node needs, besides those that it only passes on.
func UsedBy(n Node) []Column {
	used := slices.Clone(n.Reads())
	for _, e := range n.Expressions() {
		used = append(used, Uses(*e)...)
	}
	return used
}

// Renaming returns a function for Substitute, which puts each of to in the place of its counterpart in from.
func Renaming(from, to []Column) func(Column) *expr.Expr {
	replacements := map[Column]*expr.Expr{}
	for i, c := range from {
		replacements[c] = to[i].Expr()
	}
	return func(c Column) *expr.Expr { return replacements[c] }
}

// unary is part of each node with one input.
type unary struct{ Input Node }

func (u *unary) Inputs() []*Node { return []*Node{&u.Input} }

// plain is part of each node that has no expressions.
type plain struct{}

func (plain) Expressions() []**expr.Expr { return nil }

// computing is part of each node that reads columns only in its expressions.
type computing struct{}

func (computing) Reads() []Column { return nil }

func addresses[T any](items []T) []*T {
	all := make([]*T, len(items))
	for i := range items {
		all[i] = &items[i]
	}
	return all
}
