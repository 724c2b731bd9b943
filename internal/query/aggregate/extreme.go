package aggregate

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/decimal"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/values"
)

// The signs with which a better value compares.
const (
	least    = -1
	greatest = 1
)

var extremes = map[string]definition{
	"min": extreme(least), "max": extreme(greatest),
	"bool_and": logical(least), "every": logical(least), "bool_or": logical(greatest), "any": logical(greatest), "some": logical(greatest),
	"min_by": extremeBy(least), "max_by": extremeBy(greatest),
	"bit_and": bitwise(func(x, y int64) int64 { return x & y }),
	"bit_or":  bitwise(func(x, y int64) int64 { return x | y }),
	"bit_xor": bitwise(func(x, y int64) int64 { return x ^ y }),
}

// running is the result so far.
type running[T any] struct {
	value T
	isSet bool
}

// folding makes a function that combines values two at a time.
func folding[T arrow.FixedWidthType](t schema.Type, combine func(x, y T) T) *Function {
	take := func(s *running[T], v T) {
		if s.isSet {
			v = combine(s.value, v)
		}
		s.value, s.isSet = v, true
	}
	return flatFunction[running[T]]{
		add: func(states []running[T], groups []int32, args []arrow.Array) {
			for i, v := range values.Fixed[T](args[0]) {
				take(&states[groups[i]+1], v)
			}
		},
		merge: func(into, from *running[T]) {
			if from.isSet {
				take(into, from.value)
			}
		},
		results: func(states []running[T]) (arrow.Array, error) {
			return column(t, states, func(s *running[T]) (T, bool) { return s.value, s.isSet }), nil
		},
	}.of(t, t)
}

// foldingIntegers takes any type that is stored as an integer.
func foldingIntegers(t schema.Type, combine func(x, y int64) int64) *Function {
	switch t.Arrow().(arrow.FixedWidthDataType).Bytes() {
	case 1:
		return folding(t, func(x, y int8) int8 { return int8(combine(int64(x), int64(y))) })
	case 2:
		return folding(t, func(x, y int16) int16 { return int16(combine(int64(x), int64(y))) })
	case 4:
		return folding(t, func(x, y int32) int32 { return int32(combine(int64(x), int64(y))) })
	}
	return folding(t, combine)
}

func better[T any](sign int, compare func(x, y T) int) func(x, y T) T {
	return func(x, y T) T {
		if compare(y, x) == sign {
			return y
		}
		return x
	}
}

func checkOrdered(t schema.Type) error {
	if !expr.IsOrdered(t) {
		return fmt.Errorf("cannot compare values of %s", t)
	}
	return nil
}

func extreme(sign int) definition {
	return definition{least: 1, most: 1, bind: func(call Invocation) (*Function, error) {
		t := call.Args[0].Type
		switch _, isFixed := t.Arrow().(arrow.FixedWidthDataType); {
		case t.Kind == schema.Float:
			return folding(t, better(sign, func(x, y float32) int { return values.CompareFloats(float64(x), float64(y)) })), nil
		case t.Kind == schema.Double:
			return folding(t, better(sign, values.CompareFloats)), nil
		case t.Kind == schema.Decimal:
			return folding(t, better(sign, decimal.Num.Cmp)), nil
		case isFixed && t.Kind != schema.Boolean:
			return foldingIntegers(t, better(sign, cmp.Compare[int64])), nil
		}
		return picking{sign: sign}.of(t), checkOrdered(t)
	}}
}

func extremeBy(sign int) definition {
	return definition{least: 2, most: 2, bind: func(call Invocation) (*Function, error) {
		return picking{sign: sign, laterWins: true}.of(call.Args[0].Type, call.Args[1].Type), checkOrdered(call.Args[1].Type)
	}}
}

func logical(sign int) definition {
	return definition{least: 1, most: 1, bind: func(call Invocation) (*Function, error) {
		return picking{sign: sign}.of(booleanType), checkBoolean(call.Args[0])
	}}
}

func bitwise(combine func(x, y int64) int64) definition {
	return definition{least: 1, most: 1, bind: func(call Invocation) (*Function, error) {
		t := call.Args[0].Type
		if t.Kind == schema.Void {
			t.Kind = schema.Integer
		}
		if !isInteger(t) {
			return nil, errors.New("takes integers, not " + t.String())
		}
		return foldingIntegers(t, combine), nil
	}}
}
