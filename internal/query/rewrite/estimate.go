package rewrite

import (
	"cmp"
	"context"
	"math"

	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
)

// estimator guesses how many rows a plan gives, from the log's statistics.
type estimator struct {
	ctx     context.Context
	rowsOf  map[plan.Node]float64
	origins map[plan.Column]origin
	// err is the first failure to read statistics.
	err error
}

// origin describes a column in its table, before any filter.
type origin struct {
	rows float64
	// span is how many values lie between its bounds, or infinite.
	span float64
}

func (o origin) distinct() float64 { return min(o.rows, o.span) }

func newEstimator(ctx context.Context) *estimator {
	return &estimator{ctx: ctx, rowsOf: map[plan.Node]float64{}, origins: map[plan.Column]origin{}}
}

// originOf takes an expression for its column, if it has just one. Otherwise each of some rows may have another value.
func (e *estimator) originOf(value *expr.Expr, rows float64) origin {
	if used := plan.Uses(value); len(used) == 1 {
		if o, known := e.origins[used[0]]; known {
			return o
		}
	}
	return origin{rows, math.Inf(1)}
}

func (e *estimator) rows(n plan.Node) float64 {
	if _, known := e.rowsOf[n]; !known {
		e.rowsOf[n] = max(e.count(n), 1)
	}
	return e.rowsOf[n]
}

func (e *estimator) count(n plan.Node) (rows float64) {
	const elementsPerRow = 4
	for _, input := range n.Inputs() {
		rows += e.rows(*input)
	}
	switch n := n.(type) {
	case *plan.Scan:
		return e.scanned(n)
	case *plan.Values:
		return float64(len(n.Rows))
	case *plan.SharedRows:
		rows = e.rows(n.Shared.Root)
		for i, c := range n.Columns {
			e.origins[c] = e.originOf(n.From[i].Expr(), rows)
		}
	case *plan.Project:
		for i, c := range n.Columns {
			e.origins[c] = e.originOf(n.Values[i], rows)
		}
	case *plan.Filter:
		return rows * math.Pow(unknownShare, float64(len(n.Condition.Conjuncts())))
	case *plan.Expand:
		return rows * float64(len(n.Forms))
	case *plan.Explode:
		return rows * elementsPerRow
	case *plan.Limit:
		if n.Count != plan.NoLimit {
			return min(rows, float64(n.Count))
		}
	case *plan.Aggregate:
		groups := 1.0
		for _, key := range n.Keys {
			groups *= e.originOf(key.Expr(), rows).distinct()
		}
		return min(rows, groups)
	case *plan.Join:
		return e.joined(n)
	}
	return rows
}

func (e *estimator) scanned(scan *plan.Scan) float64 {
	var names []string
	for c := range plan.SetOf(scan.Columns, plan.Uses(scan.Filter)) {
		names = append(names, c.Name)
	}
	// A subquery's value is not known yet.
	conditions := scan.Filter.Conjuncts()
	known := take(&conditions, func(condition *expr.Expr) bool { return len(plan.Uses(condition)) == len(condition.Attributes()) })
	found, err := scan.Source.Estimate(e.ctx, plan.ByName(expr.And(known...)), names)
	e.err = cmp.Or(e.err, err)
	for _, c := range scan.Columns {
		e.origins[c] = origin{max(found.AllRows, 1), spanOf(found.Bounds[c.Name])}
	}
	return found.Rows * shareOf(known, found) * math.Pow(unknownShare, float64(len(conditions)))
}

func (e *estimator) joined(j *plan.Join) float64 {
	left, right := e.rows(j.Left), e.rows(j.Right)
	keys := make([][2]origin, len(j.Keys))
	for i, key := range j.Keys {
		keys[i] = [2]origin{e.originOf(key.Left.Expr(), left), e.originOf(key.Right.Expr(), right)}
	}
	matches := right * matchShare(keys)
	if j.Condition != nil {
		matches *= unknownShare
	}
	switch j.Kind {
	case plan.Inner:
		return left * matches
	case plan.Left:
		return left * max(matches, 1)
	case plan.Full:
		return max(left*matches, left+right)
	case plan.Semi:
		return left * min(matches, 1)
	}
	return left
}

// matchShare returns the chance that two rows have equal keys. It takes the smaller table's key to be unique, if its span allows.
func matchShare(keys [][2]origin) float64 {
	combinations, most := 1.0, 1.0
	for _, pair := range keys {
		smaller := min(pair[0].rows, pair[1].rows)
		combinations, most = combinations*min(smaller, max(pair[0].span, pair[1].span)), max(most, smaller)
	}
	return 1 / min(combinations, most)
}
