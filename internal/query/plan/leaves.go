package plan

import (
	"fmt"

	"github.com/delta/delta/internal/query/source"
	"github.com/delta/delta/internal/sql/expr"
)

type leaf struct{ computing }

func (leaf) Inputs() []*Node { return nil }

// Scan reads a source. Its columns have their names there.
type Scan struct {
	leaf
	Source  source.Source
	Columns []Column
	// Filter may be nil, and may read columns of the source that are not put out.
	Filter *expr.Expr
}

// Values is rows of constants.
type Values struct {
	leaf
	Columns []Column
	Rows    [][]*expr.Expr
}

// SharedRows reads rows that are shared, under columns of its own.
type SharedRows struct {
	leaf
	plain
	Shared *Shared
	// From has the shared column that each of Columns stands for.
	Columns, From []Column
}

// Read returns a new reader of some shared columns.
func (s *Shared) Read(columns []Column) *SharedRows {
	rows := &SharedRows{Shared: s, From: columns}
	for _, c := range columns {
		rows.Columns = append(rows.Columns, Copy(c))
	}
	return rows
}

// OneRow returns a row without columns.
func OneRow() Node { return &Values{Rows: [][]*expr.Expr{nil}} }

func (s *Scan) Output() []Column       { return s.Columns }
func (v *Values) Output() []Column     { return v.Columns }
func (s *SharedRows) Output() []Column { return s.Columns }

func (s *Scan) Expressions() []**expr.Expr   { return []**expr.Expr{&s.Filter} }
func (v *Values) Expressions() []**expr.Expr { return cells(v.Rows) }

func cells(rows [][]*expr.Expr) (all []**expr.Expr) {
	for _, row := range rows {
		all = append(all, addresses(row)...)
	}
	return all
}

func (s *Scan) String() string {
	return fmt.Sprintf("Scan %s [%s]%s", s.Source.Name(), names(s.Columns), clause("WHERE", s.Filter))
}

func (v *Values) String() string {
	return fmt.Sprintf("Values [%s], %d rows", names(v.Columns), len(v.Rows))
}
func (s *SharedRows) String() string {
	return fmt.Sprintf("Read %s [%s]", s.Shared.Name, names(s.Columns))
}

// ByName returns a scan's filter as its source takes it.
func ByName(filter *expr.Expr) *expr.Expr {
	return filter.Substitute(func(c Column) *expr.Expr { return expr.Column(c.Name) })
}
