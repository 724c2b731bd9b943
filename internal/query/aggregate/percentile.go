package aggregate

import (
	"errors"
	"math"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/expr"
)

// locator finds the value at a fraction of the way through a group.
type locator func(group ranked, fraction float64) any

func interpolated(group ranked, fraction float64) any {
	position := fraction * float64(group.count-1)
	lower, higher := math.Floor(position), math.Ceil(position)
	below, above := group.at(int(lower)).(float64), group.at(int(higher)).(float64)
	if below == above || lower == higher {
		return below
	}
	return (higher-position)*below + (position-lower)*above
}

func nearestRank(group ranked, fraction float64) any {
	return group.at(max(int(math.Ceil(fraction*float64(group.count)))-1, 0))
}

func fromTheEnd(locate locator) locator {
	return func(group ranked, fraction float64) any {
		return locate(ranked{group.count, func(place int) any { return group.at(group.count - 1 - place) }}, fraction)
	}
}

var errFraction = errors.New("takes a constant fraction from 0 to 1, or an array of those")

// percentiles takes one fraction, or an array of them, which gives an array.
func percentiles(param schema.Type, fractions Argument, locate locator) (*Function, error) {
	t, result := doubleType, param
	if fractions.Type.Kind == schema.Array {
		t, result = schema.Type{Kind: schema.Array, Elem: &doubleType, ContainsNull: true}, schema.Type{Kind: schema.Array, Elem: &param}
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
	finish := func(group ranked) any {
		found := make([]any, len(list))
		for i, fraction := range list {
			found[i] = locate(group, fraction.(float64))
		}
		if isList {
			return found
		}
		return found[0]
	}
	switch {
	case isInteger(param):
		return ofNumbers[int64](longType, result, finish), nil
	case param.Kind == schema.Float, param.Kind == schema.Double:
		return ofNumbers[float64](doubleType, result, finish), nil
	}
	return inOrder(param, func(items []item) any {
		if len(items) == 0 {
			return nil
		}
		return finish(ranked{len(items), func(place int) any { return items[place].value }})
	}).of(result), nil
}

func bindMedian(call Invocation) (*Function, error) {
	call.Args = append(call.Args[:1:1], Argument{doubleType, true, 0.5})
	return bindPercentile(call)
}

func bindPercentile(call Invocation) (*Function, error) {
	if _, err := asDoubles(call.Args[:1]); err != nil {
		return nil, err
	}
	return percentiles(doubleType, call.Args[1], interpolated)
}

func bindNearestRank(call Invocation) (*Function, error) {
	t := call.Args[0].Type
	if t.Kind == schema.String || t.Kind == schema.Void {
		t = doubleType
	}
	if err := checkOrdered(t); err != nil {
		return nil, err
	}
	return percentiles(t, call.Args[1], nearestRank)
}

func bindOrderedPercentile(call Invocation) (*Function, error) {
	if len(call.WithinGroup) != 1 {
		return nil, errors.New("needs WITHIN GROUP (ORDER BY value)")
	}
	if _, err := asDoubles([]Argument{{Type: call.WithinGroup[0].Type}}); err != nil {
		return nil, err
	}
	locate := interpolated
	if call.Name == "percentile_disc" {
		locate = nearestRank
	}
	if call.WithinGroup[0].Descending {
		locate = fromTheEnd(locate)
	}
	return percentiles(doubleType, call.Args[0], locate)
}
