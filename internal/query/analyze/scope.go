package analyze

import (
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
)

// named is a column as a query can call it.
type named struct {
	// table may be empty.
	table, name string
	column      plan.Column
	// hidden is a key of USING, which only its table's name still reaches.
	hidden bool
}

func (n named) expr(fields ...string) *expr.Expr { return n.column.Called(n.name, fields...) }

func columnsOf(all []named) []plan.Column {
	columns := make([]plan.Column, len(all))
	for i, n := range all {
		columns[i] = n.column
	}
	return columns
}

func namesOf(table string, columns []plan.Column) []named {
	all := make([]named, len(columns))
	for i, c := range columns {
		all[i] = named{table: table, name: c.Name, column: c}
	}
	return all
}

func visible(all []named) []named {
	return slices.DeleteFunc(slices.Clone(all), func(n named) bool { return n.hidden })
}

func (r relation) as(alias parse.Alias) (relation, error) {
	r.columns = visible(r.columns)
	if alias.Columns != nil && len(alias.Columns) != len(r.columns) {
		return r, invalid("%s has %d columns, but %d are named", alias.Name, len(r.columns), len(alias.Columns))
	}
	for i := range r.columns {
		if r.columns[i].table = alias.Name; alias.Columns != nil {
			r.columns[i].name = alias.Columns[i]
		}
	}
	return r.withOwnColumns(), nil
}

// withOwnColumns gives each name a column of its own, as a grouping set may have one of them and not the other.
func (r relation) withOwnColumns() relation {
	first := map[plan.Column]named{}
	var copies *plan.Project
	for i, n := range r.columns {
		if other, seen := first[n.column]; !seen {
			first[n.column] = n
		} else if !n.isNamesake(other) {
			if copies == nil {
				copies = plan.Extend(r.node)
			}
			r.node, r.columns[i].column = copies, plan.Copy(n.column)
			copies.Define(r.columns[i].column, n.column.Expr())
		}
	}
	return r
}

// scope is the columns that names can mean.
type scope struct {
	columns []named
	// outer is that of the query around a subquery.
	outer *scope
}

// find returns nil if no column of this scope itself has the name. It prefers to read the first part as a table's name.
func (s *scope) find(path []string) (*expr.Expr, error) {
	var found []named
	rest := path[1:]
	for _, n := range s.columns {
		if len(path) > 1 && strings.EqualFold(n.table, path[0]) && strings.EqualFold(n.name, path[1]) {
			found, rest = append(found, n), path[2:]
		}
	}
	for i, qualified := 0, len(found) > 0; i < len(s.columns) && !qualified; i++ {
		if n := s.columns[i]; !n.hidden && strings.EqualFold(n.name, path[0]) {
			found = append(found, n)
		}
	}
	switch {
	case len(found) == 0:
		return nil, nil
	case slices.ContainsFunc(found, func(n named) bool { return n.column != found[0].column }):
		return nil, ambiguous(path, found)
	}
	return found[0].expr(rest...), nil
}

func ambiguous(path []string, found []named) error {
	var choices []string
	for _, n := range found {
		if n.table != "" {
			choices = append(choices, expr.Column(n.table, n.name).String())
		}
	}
	if choices = slices.Compact(choices); len(choices) < len(found) {
		return invalid("column %s is ambiguous: give the tables or the columns aliases that differ", expr.Column(path...))
	}
	return invalid("column %s is ambiguous; write %s", expr.Column(path...), strings.Join(choices, " or "))
}

func (s *scope) unknown(path []string) error {
	var all, ofTable []string
	for ; s != nil; s = s.outer {
		for _, n := range s.columns {
			if all = append(all, n.name); len(path) > 1 && strings.EqualFold(n.table, path[0]) {
				ofTable = append(ofTable, n.name)
			}
		}
	}
	if ofTable != nil {
		return expr.UnknownName("column", path[:2], path[1], ofTable)
	}
	return expr.UnknownName("column", path, path[0], all)
}

// relations describes all that is in sight.
func (s *scope) relations() (all []expr.Relation) {
	for ; s != nil; s = s.outer {
		for i, n := range s.columns {
			if i == 0 || n.table != s.columns[i-1].table {
				all = append(all, expr.Relation{Aliases: []string{strings.ToLower(n.table)}})
			}
			last := &all[len(all)-1]
			last.Schema = append(last.Schema, schema.Field{Name: n.name, Type: n.column.Type})
		}
	}
	return all
}

// expand returns what a star stands for.
func (s *scope) expand(star *parse.Star) (items []*expr.Expr, err error) {
	for _, n := range s.columns {
		if star.Of == nil && !n.hidden || len(star.Of) == 1 && strings.EqualFold(n.table, star.Of[0]) {
			items = append(items, n.expr())
		}
	}
	switch {
	case len(items) > 0:
	case star.Of == nil:
		return nil, invalid("* needs a FROM with columns")
	default:
		if items, err = s.fieldsOf(star.Of); err != nil {
			return nil, err
		}
	}
	for _, path := range star.Except {
		left, err := s.find(path)
		if err != nil {
			return nil, err
		}
		before := len(items)
		items = slices.DeleteFunc(items, func(item *expr.Expr) bool {
			return strings.EqualFold(item.Label(), path[len(path)-1]) && (len(path) == 1 || item.Equal(left))
		})
		if len(items) == before {
			return nil, invalid("EXCEPT names %s, which is not one of the columns of %s", expr.Column(path...), star.Spell(nil))
		}
	}
	return items, nil
}

func (s *scope) fieldsOf(path []string) (fields []*expr.Expr, _ error) {
	parent, err := s.find(path)
	if err != nil {
		return nil, err
	} else if parent == nil {
		return nil, invalid("%s.* names no table and no struct", expr.Column(path...))
	}
	bound, err := expr.BindAttributes(parent)
	if err != nil {
		return nil, err
	} else if bound.Type().Kind != schema.Struct {
		return nil, invalid("%s.* needs a struct, but that is %s", expr.Column(path...), bound.Type())
	}
	for _, field := range bound.Type().Fields {
		fields = append(fields, parent.Field(field.Name))
	}
	return fields, nil
}
