// Package analyze turns a parsed query into a plan: it resolves names, checks types, and makes joins of subqueries.
package analyze

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/query/source"
	"github.com/delta/delta/internal/sql/expr"
)

// maxQueries bounds the plan, as a WITH query may be planned again for each use.
const maxQueries = 20_000

// maxColumns bounds the result of a SELECT.
const maxColumns = 20_000

// maxSteps bounds the subqueries that a SELECT is joined to, and its windows. Each passes on the columns of all before it.
const maxSteps = 200

// Catalog finds what a query reads. It gives the same version of a table each time that it is asked.
type Catalog interface {
	// Table takes one whose version or timestamp, if any, is a constant.
	Table(ctx context.Context, table *parse.Table) (source.Source, error)
	// Function takes any that this package does not know, with its arguments as they were written.
	Function(ctx context.Context, call *parse.TableFunction) (source.Source, error)
}

type analyzer struct {
	ctx     context.Context
	catalog Catalog
	now     time.Time
	queries int
	// changes says that the query is part of a statement that changes a table.
	changes bool
	// listing is the SELECT of the IN that is being planned in such a statement.
	listing *parse.Select
	// with has the named queries in sight, the innermost last.
	with []*namedQuery
	// subqueries are those that still await their join, by the column that stands for each.
	subqueries map[plan.Column]*subquery
	scalars    []*plan.Scalar
	shared     []*plan.Shared
}

// relation is a plan, and the names of its columns.
type relation struct {
	node    plan.Node
	columns []named
}

func invalid(format string, args ...any) error {
	return errs.BadExpression(fmt.Errorf(format, args...))
}

// Query plans a query that starts at some time.
func Query(ctx context.Context, q *parse.Query, catalog Catalog, now time.Time) (*plan.Query, error) {
	return (&analyzer{ctx: ctx, catalog: catalog, now: now}).whole(q)
}

// QueryOfChange is Query within a statement that changes a table, or a rule that lets one do so. It refuses to compare a column with itself.
func QueryOfChange(ctx context.Context, q *parse.Query, catalog Catalog, now time.Time) (*plan.Query, error) {
	return (&analyzer{ctx: ctx, catalog: catalog, now: now, changes: true}).whole(q)
}

func (a *analyzer) whole(q *parse.Query) (*plan.Query, error) {
	a.subqueries = map[plan.Column]*subquery{}
	r, err := a.query(q, nil)
	if err == nil {
		err = a.finish(r.node)
	}
	for i := 0; i < len(a.scalars) && err == nil; i++ {
		err = a.finish(a.scalars[i].Root)
	}
	if err != nil {
		return nil, err
	}
	whole := &plan.Query{Root: r.node, Scalars: a.scalars, Shared: a.shared}
	for _, c := range r.columns {
		whole.Columns = append(whole.Columns, c.column)
		whole.Schema = append(whole.Schema, schema.Field{Name: c.name, Type: withoutMetadata(c.column.Type), Nullable: true})
	}
	return whole, nil
}

// withoutMetadata drops what only a table's own fields may carry, such as their physical names.
func withoutMetadata(t schema.Type) schema.Type {
	if t.UserDefined != nil {
		return t
	}
	if t.Key != nil {
		t.Key = new(withoutMetadata(*t.Key))
	}
	if t.Elem != nil {
		t.Elem = new(withoutMetadata(*t.Elem))
	}
	t.Fields = slices.Clone(t.Fields)
	for i, f := range t.Fields {
		t.Fields[i] = schema.Field{Name: f.Name, Type: withoutMetadata(f.Type), Nullable: f.Nullable}
	}
	return t
}

// query takes the scope around it, or nil. All the columns that it returns are visible, and belong to no table.
func (a *analyzer) query(q *parse.Query, outer *scope) (r relation, err error) {
	defer func(inSight []*namedQuery) { a.with = inSight }(a.with)
	for i, named := range q.With {
		if slices.ContainsFunc(q.With[:i], func(other parse.NamedQuery) bool { return strings.EqualFold(other.Name, named.Name) }) {
			return r, invalid("WITH defines %s twice", named.Name)
		}
		if err := a.define(named, outer); err != nil {
			return r, err
		}
	}
	if s, isSelect := q.Body.(*parse.Select); isSelect {
		r, err = a.selection(s, q.OrderBy, outer)
	} else if r, err = a.body(q.Body, outer); err == nil && q.OrderBy != nil {
		r, err = a.selectFrom(r, everything, q.OrderBy, outer)
	}
	if err != nil || q.Limit == nil && q.Offset == nil {
		return r, err
	}
	limit := plan.NewLimit(r.node, 0, plan.NoLimit)
	if q.Limit != nil {
		if limit.Count, err = a.count("LIMIT", q.Limit); err != nil {
			return r, err
		}
	}
	if q.Offset != nil {
		limit.Offset, err = a.count("OFFSET", q.Offset)
	}
	return relation{limit, r.columns}, err
}

var everything = &parse.Select{Items: []parse.Item{{Value: expr.Extend(&parse.Star{})}}}

func (a *analyzer) body(body parse.Body, outer *scope) (relation, error) {
	switch body := body.(type) {
	case *parse.Select:
		return a.selection(body, nil, outer)
	case *parse.SetOperation:
		return a.setOperation(body, outer)
	case *parse.Values:
		return a.values(body, outer)
	}
	return a.query(body.(*parse.Query), outer)
}

// constant evaluates an expression that reads no column.
func (a *analyzer) constant(place string, e *expr.Expr) (schema.Type, any, error) {
	value, err := a.resolver(place, &scope{}).resolve(e)
	if err != nil {
		return value.typ, nil, err
	}
	if !value.isConstant() {
		return value.typ, nil, invalid("%s takes a constant, not %s", place, e)
	}
	return expr.Evaluate(value.Expr)
}

func (a *analyzer) integer(place string, e *expr.Expr) (int64, error) {
	t, value, err := a.constant(place, e)
	n, isInteger := value.(int64)
	if err == nil && (!isInteger || t.Kind > schema.Long) {
		err = invalid("%s takes a whole number, not %s", place, e)
	}
	return n, err
}

func (a *analyzer) count(place string, e *expr.Expr) (int64, error) {
	n, err := a.integer(place, e)
	if err == nil && n < 0 {
		err = invalid("%s cannot be negative, but is %d", place, n)
	}
	return n, err
}

// share makes rows that several readers can have, of a plan that reads nothing from around it.
func (a *analyzer) share(name string, n plan.Node) (*plan.Shared, error) {
	if err := a.finish(n); err != nil {
		return nil, err
	}
	s := &plan.Shared{Name: fmt.Sprintf("%s #%d", name, len(a.shared)+1), Root: n}
	a.shared = append(a.shared, s)
	return s, nil
}

// freeColumns returns those that a plan reads from a query around it.
func freeColumns(n plan.Node) (free []plan.Column) {
	known := plan.Set{}
	plan.Walk(n, func(n plan.Node) { known.Add(n.Output()) })
	plan.Walk(n, func(n plan.Node) {
		for _, c := range plan.UsedBy(n) {
			if !known[c] {
				known[c], free = true, append(free, c)
			}
		}
	})
	return free
}
