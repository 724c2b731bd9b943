package rewrite

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/query/source"
	"github.com/delta/delta/internal/sql/expr"
)

// The shares of rows that pass a condition of which nothing is known, and that have one value of a column whose span is not.
const unknownShare, valueShare = 0.3, 0.1

func spanOf(bounds [2]any) float64 {
	if least, isInteger := bounds[0].(int64); isInteger {
		return max(float64(bounds[1].(int64))-float64(least)+1, 1)
	}
	return math.Inf(1)
}

// shareOf guesses the share of a source's rows that pass some conditions. Those on one column are judged together.
func shareOf(conditions []*expr.Expr, rows source.Estimate) float64 {
	share, byColumn := 1.0, map[plan.Column][]*expr.Expr{}
	var columns []plan.Column
	for _, condition := range conditions {
		used := plan.Uses(condition)
		if len(used) != 1 {
			share *= unknownShare
			continue
		}
		if byColumn[used[0]] == nil {
			columns = append(columns, used[0])
		}
		byColumn[used[0]] = append(byColumn[used[0]], condition)
	}
	for _, c := range columns {
		share *= columnShare(expr.And(byColumn[c]...), rows.Bounds[c.Name], rows.Rows)
	}
	return share
}

// columnShare cuts the column's range into equal parts, and asks the skipper which of them may match.
func columnShare(condition *expr.Expr, bounds [2]any, rows float64) float64 {
	const parts = 64
	bound, err := expr.BindAttributes(condition)
	if err != nil {
		return unknownShare
	}
	skipper := bound.Skipper()
	if len(skipper.Paths()) != 1 || len(skipper.Paths()[0]) != 1 {
		return unknownShare
	}
	if points := float64(len(skipper.Points(0))); points > 0 {
		if span := spanOf(bounds); !math.IsInf(span, 1) {
			return min(points/min(span, max(rows, 1)), 1)
		}
		return min(points*valueShare, 1)
	}
	if between(bounds, 0) == nil {
		return unknownShare
	}
	passing := 0.5
	for part := range parts {
		low, high := between(bounds, float64(part)/parts), between(bounds, float64(part+1)/parts)
		if skipper.MayMatch([]expr.Range{{Min: low, Max: high, MayHaveValue: true, Exact: true}}) {
			passing++
		}
	}
	return min(passing/parts, 1)
}

// between returns the value at a fraction of the way between two bounds, or nil if they are no numbers.
func between(bounds [2]any, fraction float64) any {
	mix := func(low, high float64) float64 { return low*(1-fraction) + high*fraction }
	switch low := bounds[0].(type) {
	case int64:
		return int64(mix(float64(low), float64(bounds[1].(int64))))
	case float64:
		return mix(low, bounds[1].(float64))
	case decimal128.Num:
		if value, err := decimal128.FromFloat64(mix(low.ToFloat64(0), bounds[1].(decimal128.Num).ToFloat64(0)), 38, 0); err == nil {
			return value
		}
	}
	return nil
}
