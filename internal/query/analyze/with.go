package analyze

import (
	"slices"
	"strings"

	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
)

// namedQuery is an item of WITH.
type namedQuery struct {
	parse.NamedQuery
	// outer and inSight are what it sees.
	outer   *scope
	inSight []*namedQuery
	// shared is nil if each use plans it again, and otherwise has these columns.
	shared  *plan.Shared
	columns []named
}

// define shares a query unless it only picks from a table, where each use does better with filters of its own.
// So all uses see the same rows, also of a LIMIT, of rand, or of a sum whose rounding depends on their order.
func (a *analyzer) define(written parse.NamedQuery, outer *scope) error {
	q := &namedQuery{NamedQuery: written, outer: outer, inSight: slices.Clip(a.with)}
	// A long chain of such queries would otherwise be planned over and over.
	const mostRepeated = 16
	before, scalars := a.queries, len(a.scalars)
	r, err := a.use(q)
	if err != nil {
		return err
	}
	if (!onlyPicks(r.node) || len(a.scalars) > scalars || a.queries-before > mostRepeated) && len(freeColumns(r.node)) == 0 {
		q.columns = r.columns
		q.shared, err = a.share(q.Name, r.node)
	}
	a.with = append(q.inSight, q)
	return err
}

func onlyPicks(n plan.Node) bool {
	switch n.(type) {
	case *plan.Scan, *plan.SharedRows:
		return true
	case *plan.Filter, *plan.Project:
		return !slices.ContainsFunc(n.Expressions(), func(e **expr.Expr) bool { return (*e).IsVolatile() }) && onlyPicks(*n.Inputs()[0])
	}
	return false
}

func (a *analyzer) namedQuery(t *parse.Table) *namedQuery {
	for _, q := range slices.Backward(a.with) {
		if len(t.Name) == 1 && strings.EqualFold(q.Name, t.Name[0]) {
			return q
		}
	}
	return nil
}

func (a *analyzer) use(q *namedQuery) (relation, error) {
	if q.shared != nil {
		rows := q.shared.Read(columnsOf(q.columns))
		r := relation{rows, slices.Clone(q.columns)}
		for i := range r.columns {
			r.columns[i].column = rows.Columns[i]
		}
		return r, nil
	}
	defer func(inSight []*namedQuery) { a.with = inSight }(a.with)
	a.with = q.inSight
	r, err := a.query(q.Query, q.outer)
	if err != nil {
		return r, err
	}
	return r.as(q.Alias)
}
