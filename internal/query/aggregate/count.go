package aggregate

import (
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
)

var counts = map[string]definition{
	"count":    {least: 0, most: math.MaxInt, bind: bindCount},
	"count_if": {least: 1, most: 1, bind: bindCountIf},
	// The planner adds DISTINCT, so the count is exact.
	"approx_count_distinct": {least: 1, most: 2, bind: func(call Invocation) (*Function, error) {
		call.Args = call.Args[:1]
		return bindCount(call)
	}},
}

func counter(add func(states []int64, groups []int32, args []arrow.Array)) flatFunction[int64] {
	return flatFunction[int64]{
		add:   add,
		merge: func(into, from *int64) { *into += *from },
		results: func(states []int64) (arrow.Array, error) {
			return column(longType, states, func(n *int64) (int64, bool) { return *n, true }), nil
		},
	}
}

func bindCount(call Invocation) (*Function, error) {
	f := counter(func(states []int64, groups []int32, _ []arrow.Array) {
		for _, group := range groups {
			states[group+1]++
		}
	}).of(longType)
	for _, arg := range call.Args {
		f.Params = append(f.Params, arg.Type)
	}
	f.Name = "count"
	return f, nil
}

// AddCount adds to the first group of an accumulator of count.
func AddCount(a Accumulator, rows int64) { a.(*flat[int64]).states[1] += rows }

func checkBoolean(arg Argument) error {
	if kind := arg.Type.Kind; kind != schema.Boolean && kind != schema.Void && kind != schema.String {
		return errors.New("takes a BOOLEAN, not " + arg.Type.String())
	}
	return nil
}

func bindCountIf(call Invocation) (*Function, error) {
	return counter(func(states []int64, groups []int32, args []arrow.Array) {
		for i, group := range groups {
			if args[0].(*array.Boolean).Value(i) {
				states[group+1]++
			}
		}
	}).of(longType, booleanType), checkBoolean(call.Args[0])
}
