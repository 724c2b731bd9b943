package aggregate

import (
	"errors"
	"math"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/expr"
)

// locator finds the value at a fraction of the way through some items, of which there is at least one.
type locator func(items []item, fraction float64) any

func interpolated(items []item, fraction float64) any {
	position := fraction * float64(len(items)-1)
	lower, higher := math.Floor(position), math.Ceil(position)
	below, above := items[int(lower)].value.(float64), items[int(higher)].value.(float64)
	if below == above || lower == higher {
		return below
	}
	return (higher-position)*below + (position-lower)*above
}

func nearestRank(items []item, fraction float64) any {
	return items[max(int(math.Ceil(fraction*float64(len(items))))-1, 0)].value
}

var errFraction = errors.New("takes a constant fraction from 0 to 1, or an array of those")

// percentiles takes one fraction, or an array of them, which gives an array.
func percentiles(c collecting, fractions Argument, locate locator) (*Function, error) {
	t, result := doubleType, c.params[0]
	if fractions.Type.Kind == schema.Array {
		t, result = schema.Type{Kind: schema.Array, Elem: &doubleType, ContainsNull: true}, schema.Type{Kind: schema.Array, Elem: &c.params[0]}
	}
	_, converted, err := expr.Evaluate(expr.Value(fractions.Type, fractions.Value).As(fractions.Type, t))
	if err != nil {
		return nil, errFraction
	}
	list, isList := converted.([]any)
	if !isList {
		list = []any{converted}
	}
	for _, fraction := range list {
		if f, isGiven := fraction.(float64); !isGiven || !(f >= 0 && f <= 1) {
			return nil, errFraction
		}
	}
	c.finish = func(items []item) any {
		if len(items) == 0 {
			return nil
		}
		found := make([]any, len(list))
		for i, fraction := range list {
			found[i] = locate(items, fraction.(float64))
		}
		if isList {
			return found
		}
		return found[0]
	}
	return c.of(result), nil
}

func bindMedian(call Invocation) (*Function, error) {
	call.Args = append(call.Args[:1:1], Argument{doubleType, true, 0.5})
	return bindPercentile(call)
}

func bindPercentile(call Invocation) (*Function, error) {
	if _, err := asDoubles(call.Args[:1]); err != nil {
		return nil, err
	}
	return percentiles(inOrder(doubleType, nil), call.Args[1], interpolated)
}

func bindNearestRank(call Invocation) (*Function, error) {
	t := call.Args[0].Type
	if t.Kind == schema.String || t.Kind == schema.Void {
		t = doubleType
	}
	if err := checkOrdered(t); err != nil {
		return nil, err
	}
	return percentiles(inOrder(t, nil), call.Args[1], nearestRank)
}

func bindOrderedPercentile(call Invocation) (*Function, error) {
	if len(call.WithinGroup) != 1 {
		return nil, errors.New("needs WITHIN GROUP (ORDER BY value)")
	}
	if _, err := asDoubles([]Argument{{Type: call.WithinGroup[0].Type}}); err != nil {
		return nil, err
	}
	c, locate := inOrder(doubleType, nil), interpolated
	if c.order[0].Descending = call.WithinGroup[0].Descending; call.Name == "percentile_disc" {
		locate = nearestRank
	}
	return percentiles(c, call.Args[0], locate)
}
