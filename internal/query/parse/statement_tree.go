package parse

import (
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/expr"
)

// Change is a statement that changes a table.
type Change interface {
	Statement
	// Target returns that table.
	Target() *Table
}

// target is part of each Change.
type target struct{ table *Table }

func (t target) Target() *Table { return t.table }
func (target) isStatement()     {}

// Insert is a statement that adds rows, and maybe removes others.
type Insert struct {
	target
	// Columns is nil if there is no list.
	Columns []string
	ByName  bool
	// Partition has the constants of PARTITION (...).
	Partition []Assignment
	// At most one of these is set.
	Overwrite    bool
	ReplaceWhere *expr.Expr
	ReplaceUsing []string
	// Query is nil if the rows are written out. A nil value among those is DEFAULT.
	Query *Query
	Rows  [][]*expr.Expr
}

// Assignment gives a column, or a field within one, a value. Nil is DEFAULT.
type Assignment struct {
	Path  []string
	Value *expr.Expr
}

// Edit is an UPDATE, DELETE or MERGE statement.
type Edit struct {
	target
	// Verb is that keyword.
	Verb  string
	With  []NamedQuery
	Alias string
	// Source is nil unless it is a MERGE.
	Source Relation
	// Condition is the WHERE or the ON.
	Condition *expr.Expr
	// Clauses has one that is Matched, for an UPDATE or a DELETE.
	Clauses       []Clause
	EvolvesSchema bool
}

// When says which rows a clause is for.
type When uint8

// The kinds of clause.
const (
	Matched When = iota
	NotMatched
	NotMatchedBySource
)

// Clause is a WHEN of MERGE. It deletes, takes all columns, or else sets some.
type Clause struct {
	When         When
	Condition    *expr.Expr
	Deletes, All bool
	Set          []Assignment
}

// Create is a CREATE TABLE or REPLACE TABLE statement.
type Create struct {
	target
	Replaces, MustExist, IfNotExists bool
	Columns                          schema.Schema
	PartitionBy                      []string
	ClusterBy                        [][]string
	Properties                       map[string]string
	Comment, Location                string
	Query                            *Query
}

// Alter is an ALTER TABLE statement.
type Alter struct {
	target
	Steps []Alteration
}

// AlterationKind says what an Alteration does.
type AlterationKind uint8

// The kinds of alteration.
const (
	AddColumn AlterationKind = iota
	RenameColumn
	DropColumn
	MoveColumn
	SetType
	SetNotNull
	DropNotNull
	SetDefault
	DropDefault
	SetColumnComment
	SetComment
	SetProperties
	UnsetProperty
	AddConstraint
	DropConstraint
	ClusterBy
)

// Alteration is one step of an Alter. Which fields matter depends on its kind.
type Alteration struct {
	Kind   AlterationKind
	Column []string
	// Field is the column to add, or has the type to set.
	Field schema.Field
	// Name is a new name, a constraint, a property, or the column to move behind.
	Name string
	// Text is a comment or an expression.
	Text       string
	IfExists   bool
	Properties map[string]string
	ClusterBy  [][]string
}

// DropFeature is the statement ALTER TABLE ... DROP FEATURE.
type DropFeature struct {
	target
	Feature         string
	TruncateHistory bool
}

// Optimize is an OPTIMIZE statement, or a REORG that purges.
type Optimize struct {
	target
	Where  *expr.Expr
	ZOrder [][]string
	Purge  bool
}

// Vacuum is a VACUUM statement.
type Vacuum struct {
	target
	// Hours is nil for the table's retention.
	Hours           *expr.Expr
	LogOnly, DryRun bool
}

// Restore is a RESTORE statement. To is its target at a version or a time.
type Restore struct {
	target
	To *Table
}

// Subject is what a Describe tells of.
type Subject uint8

// The subjects.
const (
	Columns Subject = iota
	Detail
	History
	Properties
	Partitions
)

// Describe is a DESCRIBE or SHOW statement. It has a table, or else a query.
type Describe struct {
	Subject Subject
	Table   *Table
	Query   *Query
	Limit   *expr.Expr
	// Key is the one property to show, or empty.
	Key string
}

func (*Describe) isStatement() {}
