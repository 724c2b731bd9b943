// Package rewrite turns a plan into one that gives the same rows with less work.
package rewrite

import (
	"context"
	"math"
	"slices"

	"github.com/delta/delta/internal/query/plan"
)

// Query changes a plan in place. It reads the statistics of the tables that are joined.
func Query(ctx context.Context, q *plan.Query) error {
	inlineShared(q, dropUnreached(q))
	for _, root := range q.Roots() {
		*root = pushFilters(*root, nil)
	}
	pruneColumns(q)
	e := newEstimator(ctx)
	for _, root := range q.Roots() {
		*root = e.orderJoins(*root)
	}
	pruneColumns(q)
	pruneFields(q)
	for _, root := range q.Roots() {
		plan.Walk(*root, limitSort)
	}
	return e.err
}

// dropUnreached drops the subqueries that nothing uses, and counts the readers of those that are shared.
func dropUnreached(q *plan.Query) (readers map[*plan.Shared]int) {
	readers = map[*plan.Shared]int{}
	unreached := map[plan.Column]*plan.Scalar{}
	for _, s := range q.Scalars {
		unreached[s.Fixed] = s
	}
	var visit func(plan.Node)
	visit = func(n plan.Node) {
		if rows, is := n.(*plan.SharedRows); is {
			if readers[rows.Shared]++; readers[rows.Shared] == 1 {
				plan.Walk(rows.Shared.Root, visit)
			}
		}
		for _, e := range n.Expressions() {
			for _, c := range (*e).Attributes() {
				if s := unreached[c]; s != nil {
					delete(unreached, c)
					plan.Walk(s.Root, visit)
				}
			}
		}
	}
	plan.Walk(q.Root, visit)
	q.Scalars = slices.DeleteFunc(q.Scalars, func(s *plan.Scalar) bool { return unreached[s.Fixed] != nil })
	q.Shared = slices.DeleteFunc(q.Shared, func(s *plan.Shared) bool { return readers[s] == 0 })
	return readers
}

// inlineShared puts rows that have only one reader in its place.
func inlineShared(q *plan.Query, readers map[*plan.Shared]int) {
	var inline func(*plan.Node)
	inline = func(n *plan.Node) {
		if rows, is := (*n).(*plan.SharedRows); is && readers[rows.Shared] == 1 {
			renamed := plan.NewProject(rows.Shared.Root)
			for i, c := range rows.Columns {
				renamed.Define(c, rows.From[i].Expr())
			}
			*n = renamed
		}
		for _, input := range (*n).Inputs() {
			inline(input)
		}
	}
	q.Shared = slices.DeleteFunc(q.Shared, func(s *plan.Shared) bool { return readers[s] == 1 })
	for _, root := range q.Roots() {
		inline(root)
	}
}

// limitSort tells a sort below a limit how many rows are needed.
func limitSort(n plan.Node) {
	limit, is := n.(*plan.Limit)
	if !is || limit.Count == plan.NoLimit || limit.Count > math.MaxInt64-limit.Offset {
		return
	}
	n = limit.Input
	for project, is := n.(*plan.Project); is; project, is = n.(*plan.Project) {
		n = project.Input
	}
	if sort, is := n.(*plan.Sort); is {
		sort.Limit = limit.Offset + limit.Count
	}
}
