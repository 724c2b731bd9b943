package expr

import (
	"slices"

	"github.com/delta/delta/internal/values"
)

// valueSet holds the constants of an IN list: sorted, distinct and not null.
type valueSet struct {
	members []any
	hasNull bool
}

func (s *valueSet) equal(other *valueSet) bool {
	return s.hasNull == other.hasNull && slices.EqualFunc(s.members, other.members, areEqual)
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
	return finish(&node{op: inOp, typ: booleanType, args: []*node{operand}, set: set})
}

func areEqual(a, b any) bool { return values.Compare(a, b) == 0 }

func sortedDistinct(list []any) []any {
	slices.SortFunc(list, values.Compare)
	return slices.CompactFunc(list, areEqual)
}
