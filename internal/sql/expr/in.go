package expr

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// valueSet holds the constants of an IN list: sorted, distinct and not null.
type valueSet struct {
	members []any
	hasNull bool
}

func in(operand *node, items []*node) (*node, error) {
	if len(items) == 0 {
		return constant(booleanType, false), nil
	}
	all, err := comparands(operand, items...)
	if err != nil {
		return nil, err
	}
	operand = all[0]
	var set valueSet
	var tests []*node
	for _, item := range all[1:] {
		switch {
		case isVariable(item) || !item.typ.Equal(operand.typ):
			test, err := compare(equal, operand, item)
			if err != nil {
				return nil, err
			}
			tests = append(tests, test)
		case item.value == nil:
			set.hasNull = true
		default:
			set.members = append(set.members, item.value)
		}
	}
	switch {
	case len(tests) == len(items):
	case comparesPadded(operand):
		tests = slices.Insert(tests, 0, inPaddedSet(operand, &set))
	default:
		tests = slices.Insert(tests, 0, inSet(operand, &set))
	}
	return connect(orOp, tests...), nil
}

func inSet(operand *node, set *valueSet) *node {
	set.members = sortedDistinct(set.members)
	find := finder(operand.typ, set.members)
	return predicate(inOp, set, []*node{operand}, func(b batch) truth {
		a := operand.array(b)
		t := truthOf(find(a), columnVector(a).valid(b.rows))
		if set.hasNull {
			clear(t.no)
		}
		return t
	})
}

func sortedDistinct(list []any) []any {
	slices.SortFunc(list, values.Compare)
	return slices.CompactFunc(list, func(a, b any) bool { return values.Compare(a, b) == 0 })
}

// finder returns a function that marks the rows whose value is a member.
func finder(t schema.Type, members []any) func(arrow.Array) bitmap {
	switch t.Kind {
	case schema.Byte:
		return numberFinder[int8, int64](members)
	case schema.Short:
		return numberFinder[int16, int64](members)
	case schema.Integer, schema.Date:
		return numberFinder[int32, int64](members)
	case schema.Long, schema.Timestamp, schema.TimestampNTZ:
		return numberFinder[int64, int64](members)
	case schema.Float:
		return numberFinder[float32, float64](members)
	case schema.Double:
		return numberFinder[float64, float64](members)
	case schema.Decimal:
		set := setOf[decimal128.Num](members)
		return func(a arrow.Array) bitmap {
			data := values.Fixed[decimal128.Num](a)
			return rowsWhere(a.Len(), func(i int) bool { return set[data[i]] })
		}
	case schema.String, schema.Binary:
		set := setOf[string](members)
		return func(a arrow.Array) bitmap {
			data := texts(a)
			return rowsWhere(a.Len(), func(i int) bool { return set[data.Value(i)] })
		}
	}
	return func(a arrow.Array) bitmap {
		return rowsWhere(a.Len(), func(i int) bool {
			_, found := slices.BinarySearchFunc(members, values.At(a, i), values.Compare)
			return found
		})
	}
}

func setOf[T comparable](members []any) map[T]bool {
	set := make(map[T]bool, len(members))
	for _, member := range members {
		set[member.(T)] = true
	}
	return set
}

func numberFinder[Stored, Boxed number](members []any) func(arrow.Array) bitmap {
	set := setOf[Boxed](members)
	hasNaN := len(members) > 0 && isNaN(members[len(members)-1].(Boxed))
	return func(a arrow.Array) bitmap {
		out := noRows(a.Len())
		for i, v := range values.Fixed[Stored](a) {
			out.put(i, set[Boxed(v)] || hasNaN && isNaN(v))
		}
		return out
	}
}
