package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/internal/sql/expr"
)

// This file has the steps that take each row by itself.

// Filter keeps the rows for which a condition is true.
type Filter struct {
	unary
	computing
	Condition *expr.Expr
	// Columns are those of the input that are passed on, if Narrowed.
	Columns  []Column
	Narrowed bool
}

// NewFilter returns the input itself for no conditions.
func NewFilter(input Node, conditions ...*expr.Expr) Node {
	if condition := expr.And(conditions...); condition != nil {
		return &Filter{unary: unary{input}, Condition: condition}
	}
	return input
}

// Project computes columns.
type Project struct {
	unary
	computing
	Columns []Column
	Values  []*expr.Expr
	// known has Columns, and given, once it is needed, those of the input.
	known, given Set
}

// NewProject starts with some columns that are passed on.
func NewProject(input Node, passed ...Column) *Project {
	p := &Project{unary: unary{input}, known: Set{}}
	p.Pass(passed...)
	return p
}

// Extend starts with all the columns of the input.
func Extend(input Node) *Project { return NewProject(input, input.Output()...) }

// Pass passes on columns of the input, unless that is done already.
func (p *Project) Pass(columns ...Column) {
	for _, c := range columns {
		if !p.known[c] {
			p.Define(c, c.Expr())
		}
	}
}

// Define adds a column.
func (p *Project) Define(c Column, value *expr.Expr) {
	p.Columns, p.Values, p.known[c] = append(p.Columns, c), append(p.Values, value), true
}

// Compute returns a column with some value, which it adds unless the value is just a column of the input.
func (p *Project) Compute(name string, value *expr.Expr) (Column, error) {
	if p.given == nil {
		p.given = SetOf(p.Input.Output())
	}
	if c := value.Attribute(); p.given[c] {
		p.Pass(c)
		return c, nil
	}
	bound, err := expr.BindAttributes(value)
	if err != nil {
		return nil, err
	}
	c := NewColumn(name, bound.Type())
	p.Define(c, value)
	return c, nil
}

// OnlyPasses reports whether it computes nothing.
func (p *Project) OnlyPasses() bool {
	return slices.EqualFunc(p.Values, p.Columns, func(value *expr.Expr, c Column) bool { return value.Attribute() == c })
}

// Expand gives each row several times, in different forms.
type Expand struct {
	unary
	computing
	Columns []Column
	// Forms has a value for each column.
	Forms [][]*expr.Expr
}

// NewExpand starts without forms.
func NewExpand(input Node) *Expand { return &Expand{unary: unary{input}} }

// Explode gives a row for each element of an array, or each entry of a map.
type Explode struct {
	unary
	plain
	Value Column
	// Outer gives a row of nulls for a value without elements.
	Outer bool
	// Position is nil unless it is asked for. Parts are the element, or the key and the value, or with Inline the element's fields.
	Position Column
	Parts    []Column
	Inline   bool
	// Passed are the columns of the input that are passed on.
	Passed []Column
}

// Made returns the columns that the input does not have.
func (e *Explode) Made() []Column {
	if e.Position == nil {
		return e.Parts
	}
	return append([]Column{e.Position}, e.Parts...)
}

// Union gives the rows of all its branches.
type Union struct {
	plain
	Columns  []Column
	Branches []Node
	// From has, for each branch, the column that gives each of Columns.
	From [][]Column
}

func (f *Filter) Output() []Column {
	if f.Narrowed {
		return f.Columns
	}
	return f.Input.Output()
}

func (p *Project) Output() []Column { return p.Columns }
func (e *Expand) Output() []Column  { return e.Columns }
func (e *Explode) Output() []Column { return slices.Concat(e.Passed, e.Made()) }
func (u *Union) Output() []Column   { return u.Columns }

func (f *Filter) Expressions() []**expr.Expr  { return []**expr.Expr{&f.Condition} }
func (p *Project) Expressions() []**expr.Expr { return addresses(p.Values) }
func (e *Expand) Expressions() []**expr.Expr  { return cells(e.Forms) }

func (e *Explode) Reads() []Column { return []Column{e.Value} }
func (u *Union) Reads() []Column   { return slices.Concat(u.From...) }
func (u *Union) Inputs() []*Node   { return addresses(u.Branches) }

func (f *Filter) String() string { return "Filter " + f.Condition.String() }

func (p *Project) String() string {
	items := make([]string, len(p.Values))
	for i, value := range p.Values {
		if items[i] = value.String(); value.Label() != p.Columns[i].Name {
			items[i] += " AS " + p.Columns[i].Name
		}
	}
	return "Project [" + strings.Join(items, ", ") + "]"
}

func (e *Expand) String() string {
	return fmt.Sprintf("Expand %d times [%s]", len(e.Forms), names(e.Columns))
}
func (e *Explode) String() string {
	return fmt.Sprintf("Explode %s into [%s]", e.Value.Name, names(e.Made()))
}
func (u *Union) String() string { return "Union [" + names(u.Columns) + "]" }
