package statement

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
)

func invalid(format string, args ...any) error {
	return errs.BadExpression(fmt.Errorf(format, args...))
}

// public returns an expression as operations take it.
func public(e *expr.Expr) deltalog.Expr {
	if e == nil {
		return deltalog.Expr{}
	}
	return deltalog.SQL("?", e)
}

// extensionsIn returns the outermost subqueries, aggregates and stars.
func extensionsIn(e *expr.Expr) (found []*expr.Expr) {
	e.Replace(func(part *expr.Expr) *expr.Expr {
		if part.Extension() == nil {
			return nil
		}
		found = append(found, part)
		return part
	})
	return found
}

func hasExtension(e *expr.Expr) bool { return len(extensionsIn(e)) > 0 }

// side is the target or the source of an edit.
type side struct {
	// alias is what the statement calls it, and known what package dml does. That is empty outside a merge.
	alias, known string
	columns      schema.Schema
}

// qualifies reports whether a path starts with the alias, and goes on to a column.
func (s side) qualifies(path []string) bool {
	return len(path) > 1 && strings.EqualFold(path[0], s.alias) && s.columns.Index(path[1]) >= 0
}

// assigned returns the left side of an assignment without any alias.
func (s side) assigned(path []string) []string {
	if len(path) > 1 && strings.EqualFold(path[0], s.alias) && (s.qualifies(path) || s.columns.Index(path[0]) < 0) {
		return path[1:]
	}
	return path
}

func (s side) column(path []string) *expr.Expr {
	if s.known == "" {
		return expr.Column(path...)
	}
	return expr.Column(slices.Concat([]string{s.known}, path)...)
}

// mergeAliases are those that package dml knows.
var mergeAliases = []string{"t", "target", "s", "source"}

// translator puts the expressions of one kind of clause in the terms of package dml. It keeps its first error.
type translator struct {
	now   time.Time
	sides []side
	// subqueries have been replaced by columns, which a query must compute.
	subqueries []parse.Item
	err        error
}

func (t *translator) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

func (t *translator) translate(e *expr.Expr) *expr.Expr {
	return e.At(t.now).Replace(func(part *expr.Expr) *expr.Expr {
		switch part.Extension().(type) {
		case nil:
			return t.column(part.Name())
		case *parse.Subquery:
			name := fmt.Sprintf("subquery %d", len(t.subqueries)+1)
			t.subqueries = append(t.subqueries, parse.Item{Value: part, Aliases: []string{name}})
			return expr.Column(name)
		}
		t.fail(invalid("%s can only be used in a query: put it in a subquery", part))
		return part
	})
}

// column returns nil where the name can stay as it is.
func (t *translator) column(path []string) *expr.Expr {
	if len(path) < 2 {
		return nil
	}
	if i := slices.IndexFunc(t.sides, func(s side) bool { return s.qualifies(path) }); i >= 0 {
		return t.sides[i].column(path[1:])
	}
	owners := slices.DeleteFunc(slices.Clone(t.sides), func(s side) bool { return s.columns.Index(path[0]) < 0 })
	named := slices.IndexFunc(t.sides, func(s side) bool { return strings.EqualFold(s.alias, path[0]) })
	switch {
	case len(owners) == 1:
		return owners[0].column(path)
	case len(owners) > 1:
		t.fail(invalid("column %s is ambiguous: both the table and the source have it, so put an alias before it", expr.Column(path[0])))
	case named >= 0:
		t.fail(expr.UnknownName("column", path[:2], path[1], t.sides[named].columns.Names()))
	case slices.Contains(mergeAliases, strings.ToLower(path[0])):
		t.fail(invalid("%s names no table or column that can be used there", expr.Column(path...)))
	}
	return nil
}

// assignments leaves out a column that is to get its DEFAULT, if the operation will see to that.
func (t *translator) assignments(set []parse.Assignment, target side, inserts bool) map[string]deltalog.Expr {
	translated, seen := map[string]deltalog.Expr{}, map[string]bool{}
	for _, a := range set {
		path := target.assigned(a.Path)
		name, value := meta.QuotedPath(path), t.translate(a.Value)
		if seen[strings.ToLower(name)] {
			t.fail(invalid("%s is set more than once", expr.Column(path...)))
		}
		seen[strings.ToLower(name)] = true
		// A column that the table lacks may be added by the merge.
		fields, err := meta.Resolve(target.columns, path)
		switch {
		case err != nil && (len(path) > 1 || value == nil):
			t.fail(err)
		case value != nil:
			translated[name] = public(value)
		case !inserts && fields[0].Metadata[meta.GenerationKey] == nil:
			translated[name] = public(t.defaultOf(fields[len(fields)-1]))
		}
	}
	return translated
}

func (t *translator) defaultOf(field schema.Field) *expr.Expr {
	text := "NULL"
	field.Lookup(meta.DefaultKey, &text)
	value, err := expr.Parse(text)
	t.fail(err)
	return value.At(t.now)
}
