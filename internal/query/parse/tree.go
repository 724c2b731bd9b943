package parse

import "github.com/delta/delta/internal/sql/expr"

// Statement is one of the types in this package whose name says so, or a *Query.
type Statement interface{ isStatement() }

// Explain is a statement that shows a query's plan.
type Explain struct {
	Query *Query
	// Analyze runs the query, and counts what each step did.
	Analyze bool
}

// Query gives rows.
type Query struct {
	With    []NamedQuery
	Body    Body
	OrderBy []SortKey
	// Limit and Offset are nil where they are not given.
	Limit, Offset *expr.Expr
}

func (*Explain) isStatement() {}
func (*Query) isStatement()   {}

// NamedQuery is an item of WITH.
type NamedQuery struct {
	Alias
	Query *Query
}

// Alias names a relation, and maybe its columns.
type Alias struct {
	Name    string
	Columns []string
}

// SortKey is an item of ORDER BY.
type SortKey struct {
	Value *expr.Expr
	Direction
}

// Direction says how a key sorts.
type Direction struct{ Descending, NullsLast bool }

func (d Direction) String() (text string) {
	if d.Descending {
		text = " DESC"
	}
	switch {
	case d.NullsLast && !d.Descending:
		return text + " NULLS LAST"
	case !d.NullsLast && d.Descending:
		return text + " NULLS FIRST"
	}
	return text
}

// Body is a *Select, *SetOperation, *Values or *Query.
type Body interface{ isBody() }

// Select is a SELECT up to its ORDER BY.
type Select struct {
	Distinct bool
	Items    []Item
	// From is nil for one row without columns.
	From                   Relation
	Where, Having, Qualify *expr.Expr
	GroupBy                *Grouping
	// Windows has the named ones, in lower case.
	Windows map[string]*Window
}

// Item is what SELECT lists. Only a generator such as explode can have several aliases.
type Item struct {
	Value   *expr.Expr
	Aliases []string
}

// Grouping is a GROUP BY.
type Grouping struct {
	All bool
	// Sets has a list of keys for each grouping set.
	Sets [][]*expr.Expr
	// Keys has all keys as they were written, in order.
	Keys []*expr.Expr
	// Analytic is set by ROLLUP, CUBE and GROUPING SETS.
	Analytic bool
}

// SetOperation joins queries from left to right.
type SetOperation struct {
	// Operator is UNION, INTERSECT or EXCEPT.
	Operator string
	All      bool
	Operands []Body
}

// Values is rows that are written out.
type Values struct{ Rows [][]*expr.Expr }

func (*Select) isBody()       {}
func (*SetOperation) isBody() {}
func (*Values) isBody()       {}
func (*Query) isBody()        {}

// Relation is a *Table, *TableFunction, *Query, *Values, *Aliased, *Lateral or *Join.
type Relation interface{ isRelation() }

// Table is a table by its path, or else by its name.
type Table struct {
	Path string
	Name []string
	// OnlyDelta is set by delta.`path`, which is never an input file.
	OnlyDelta bool
	// At most one of these is set.
	Version, Timestamp *expr.Expr
}

// TableFunction is a call that gives rows. Its name is in lower case.
type TableFunction struct {
	Name string
	Args []*expr.Expr
}

// Aliased is a relation under another name.
type Aliased struct {
	Relation Relation
	Alias
}

// Lateral is a relation that sees the columns to its left.
type Lateral struct{ Relation Relation }

// JoinKind says which rows a join gives.
type JoinKind uint8

// The kinds of join that can be written.
const (
	Inner JoinKind = iota
	Left
	Right
	Full
	Semi
	Anti
)

// Join is two relations. It has at most one of On, Using and Natural.
type Join struct {
	Kind        JoinKind
	Left, Right Relation
	On          *expr.Expr
	Using       []string
	Natural     bool
}

func (*Table) isRelation()         {}
func (*TableFunction) isRelation() {}
func (*Query) isRelation()         {}
func (*Values) isRelation()        {}
func (*Aliased) isRelation()       {}
func (*Lateral) isRelation()       {}
func (*Join) isRelation()          {}
