package expr

import (
	"slices"

	"github.com/delta/delta/internal/values"
)

// rule returns a node that gives the same results, or the node itself. The
// node's arguments have been rewritten already. No rule adds an error.
type rule func(*node) *node

var rules = []rule{removeNot, putConstantRight, compareInOwnType, flatten, mergeBounds, mergeEqualities, castWithinLookup}

// rewrite applies the rules to each node, from the leaves up.
func rewrite(root *node) *node {
	done := map[*node]*node{}
	var visit func(*node) *node
	visit = func(n *node) *node {
		if len(n.args) == 0 {
			return n
		}
		if done[n] == nil {
			args := make([]*node, len(n.args))
			for i, arg := range n.args {
				args[i] = visit(arg)
			}
			result := n.withArgs(args...)
			for _, apply := range rules {
				result = apply(result)
			}
			done[n] = result
		}
		return done[n]
	}
	return visit(root)
}

// removeNot can invert a comparison because the order is total, NaN included.
func removeNot(n *node) *node {
	if n.op != notOp {
		return n
	}
	switch inner := n.args[0]; inner.op {
	case notOp:
		return inner.args[0]
	case compareOp:
		return compareExactly(anyOrder&^inner.want, inner.args...)
	}
	return n
}

func putConstantRight(n *node) *node {
	if n.op != compareOp && n.op != nullSafeOp || isVariable(n.args[0]) {
		return n
	}
	return predicate(n.op, attributes{want: n.want.mirrored()}, n.args[1], n.args[0])
}

func flatten(n *node) *node {
	if n.op != andOp && n.op != orOp {
		return n
	}
	var args []*node
	for _, arg := range n.args {
		if arg.op == n.op {
			args = append(args, arg.args...)
		} else {
			args = append(args, arg)
		}
	}
	return n.withArgs(args...)
}

// mergeTests joins those parts of an AND or OR that are eligible and test one operand, at
// the place of the first. None moves past a part that can fail, which would then see fewer rows.
func mergeTests(n *node, eligible func(*node) bool, join func(tests []*node) *node) *node {
	const mostOperands = 64 // keeps the search linear
	var groups [][]*node
	var open []int
	for _, part := range n.args {
		joins := eligible(part)
		if i := slices.IndexFunc(open, func(g int) bool { return joins && groups[g][0].args[0].equal(part.args[0]) }); i >= 0 {
			groups[open[i]] = append(groups[open[i]], part)
			continue
		}
		if part.canFail || len(open) == mostOperands {
			open = nil
		}
		if joins {
			open = append(open, len(groups))
		}
		groups = append(groups, []*node{part})
	}
	if len(groups) == len(n.args) {
		return n
	}
	parts := make([]*node, len(groups))
	for i, tests := range groups {
		if parts[i] = tests[0]; len(tests) > 1 {
			parts[i] = join(tests)
		}
	}
	return connect(n.op, parts...)
}

// comparesWithValue reports whether n's second argument is a constant of the first's type, and not null.
func (n *node) comparesWithValue() bool {
	return n.args[1].value != nil && n.args[1].typ.Equal(n.args[0].typ)
}

// limit is one side of a range: the operand must compare with the constant as wanted.
type limit struct {
	want orderings
	at   *node
}

func limitsOf(n *node) []limit {
	switch {
	case n.op == rangeOp:
		return []limit{{n.want, n.args[1]}, {n.upper, n.args[2]}}
	case n.op == compareOp && n.comparesWithValue() && isFixed(n.args[0].typ) && (n.want&less == 0) != (n.want&greater == 0):
		return []limit{{n.want, n.args[1]}}
	}
	return nil
}

// tighten keeps whichever of two limits on one side lets fewer values pass.
func (l *limit) tighten(other limit) {
	if l.at == nil || l.want.admits(values.Compare(other.at.value, l.at.value)) {
		*l = other
	}
}

func mergeBounds(n *node) *node {
	if n.op != andOp {
		return n
	}
	return mergeTests(n, func(part *node) bool { return limitsOf(part) != nil }, func(tests []*node) *node {
		var low, high limit
		for _, test := range tests {
			for _, l := range limitsOf(test) {
				if l.want&greater != 0 {
					low.tighten(l)
				} else {
					high.tighten(l)
				}
			}
		}
		operand := tests[0].args[0]
		switch {
		case low.at == nil:
			return compareExactly(high.want, operand, high.at)
		case high.at == nil:
			return compareExactly(low.want, operand, low.at)
		}
		return predicate(rangeOp, attributes{want: low.want, upper: high.want}, operand, low.at, high.at)
	})
}

func mergeEqualities(n *node) *node {
	if n.op != orOp {
		return n
	}
	lists := func(part *node) bool {
		return part.op == inOp || part.op == compareOp && part.want == equal && part.comparesWithValue()
	}
	return mergeTests(n, lists, func(tests []*node) *node {
		var set valueSet
		for _, test := range tests {
			if test.op == inOp {
				set.members, set.hasNull = append(set.members, test.set.members...), set.hasNull || test.set.hasNull
			} else {
				set.members = append(set.members, test.args[1].value)
			}
		}
		return inSet(tests[0].args[0], &set)
	})
}
