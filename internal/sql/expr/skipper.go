package expr

import (
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/delta/delta/actions/schema"
)

// Range is what statistics say of one column in a set of rows.
type Range struct {
	// Min and Max are inclusive and may be wide. Nil is unknown.
	Min, Max any
	// MayBeNull and MayHaveValue are false only where that is certain.
	MayBeNull, MayHaveValue bool
	// Exact says that no value lies outside the bounds, not even NaN, and that
	// MustMatch may rely on them.
	Exact bool
}

// Skipper tests a predicate against statistics, without allocating. It knows
// the columns of the first relation only.
type Skipper struct {
	root   *node
	paths  pathSet
	decide decider
	// floats has the positions, in paths, of the columns whose NaN is judged apart.
	floats []int
}

// maxFloatsApart bounds the work for one file, which doubles with each column.
const maxFloatsApart = 4

// outcomes is a set of the results that a predicate may have on some row.
type outcomes uint8

const (
	mayBeTrue outcomes = 1 << iota
	mayBeFalse
	mayBeNull
	anyOutcome = mayBeTrue | mayBeFalse | mayBeNull
)

func (o outcomes) when(possible bool) outcomes {
	if possible {
		return o
	}
	return 0
}

func (o outcomes) negated() outcomes {
	return o&mayBeNull | mayBeTrue.when(o&mayBeFalse != 0) | mayBeFalse.when(o&mayBeTrue != 0)
}

func (o outcomes) and(p outcomes) outcomes {
	bothMayHold := o&^mayBeFalse != 0 && p&^mayBeFalse != 0
	return o&p&mayBeTrue | (o|p)&mayBeFalse | ((o | p) & mayBeNull).when(bothMayHold)
}

// evidence is the input of one test. With onlyExact, wide bounds count as unknown.
type evidence struct {
	ranges    []Range
	onlyExact bool
	// apart and onlyNaN have a bit for each of Skipper.floats. A column that is
	// apart holds either only NaN or only what its range says.
	apart, onlyNaN uint
}

type decider func(evidence) outcomes

// Skipper returns the statistics test of a predicate.
func (b *Bound) Skipper() *Skipper {
	s := &Skipper{root: b.root}
	s.decide = s.compile(b.root)
	return s
}

// Paths returns the leaf columns whose ranges MayMatch and MustMatch take.
func (s *Skipper) Paths() [][]string { return slices.Clone(s.paths.paths) }

// MayMatch takes a range for each path, and is false only if no row can be true.
func (s *Skipper) MayMatch(ranges []Range) bool {
	// A hidden NaN passes x >= 10 and a small value passes x < 11, but no row does both.
	e := evidence{ranges: ranges}
	for bit, position := range s.floats {
		if position < len(ranges) && ranges[position].MayHaveValue && !ranges[position].Exact {
			e.apart |= 1 << bit
		}
	}
	for e.onlyNaN = 0; e.onlyNaN <= e.apart; e.onlyNaN++ {
		if e.onlyNaN&^e.apart == 0 && s.decide(e)&mayBeTrue != 0 {
			return true
		}
	}
	return false
}

// MustMatch takes a range for each path, and is true only if every row is true.
func (s *Skipper) MustMatch(ranges []Range) bool {
	return s.decide(evidence{ranges: ranges, onlyExact: true}) == mayBeTrue
}

func certainly(o outcomes) decider { return func(evidence) outcomes { return o } }

func (s *Skipper) compile(n *node) decider {
	if n.typ.Kind != schema.Boolean {
		return certainly(anyOutcome)
	}
	switch n.op {
	case constantOp:
		return certainly(mayBeTrue.when(n.value == true) | mayBeFalse.when(n.value == false) | mayBeNull.when(n.value == nil))
	case notOp:
		inner := s.compile(n.args[0])
		return func(e evidence) outcomes { return inner(e).negated() }
	case andOp, orOp:
		return s.connective(n)
	case columnOp:
		return s.comparison(equal, n, constant(booleanType, true))
	case compareOp:
		return s.comparison(n.want, n.args[0], n.args[1])
	case rangeOp:
		above, below := s.comparison(n.want, n.args[0], n.args[1]), s.comparison(n.upper, n.args[0], n.args[2])
		return func(e evidence) outcomes { return above(e).and(below(e)) }
	case nullSafeOp:
		return s.nullSafe(n.args[0], n.args[1])
	case inOp:
		return s.membership(n.args[0], n.set)
	case matchOp:
		return s.prefix(n)
	case isNullOp:
		operand := s.operand(n.args[0])
		return func(e evidence) outcomes {
			x := operand(e)
			return mayBeTrue.when(x.hasNull) | mayBeFalse.when(x.hasValue)
		}
	}
	return certainly(anyOutcome)
}

func (s *Skipper) connective(n *node) decider {
	parts := make([]decider, len(n.args))
	for i, arg := range n.args {
		parts[i] = s.compile(arg)
	}
	// OR is AND with true and false exchanged.
	orient := func(o outcomes) outcomes {
		if n.op == orOp {
			return o.negated()
		}
		return o
	}
	return func(e evidence) outcomes {
		all := mayBeTrue
		for i := 0; i < len(parts) && all != mayBeFalse; i++ {
			all = all.and(orient(parts[i](e)))
		}
		return orient(all)
	}
}

// pair leaves out the paths of two operands if either tells nothing.
func (s *Skipper) pair(left, right *node) (l, r operand) {
	if !left.typ.Equal(right.typ) || !hasExtent(left) || !hasExtent(right) {
		return unknownOperand, unknownOperand
	}
	return s.operand(left), s.operand(right)
}

func (s *Skipper) comparison(want orderings, left, right *node) decider {
	l, r := s.pair(left, right)
	return func(e evidence) outcomes {
		x, y := l(e), r(e)
		possible := x.orderings(&y)
		return mayBeTrue.when(possible&want != 0) | mayBeFalse.when(possible&^want != 0) | mayBeNull.when(x.hasNull || y.hasNull)
	}
}

func (s *Skipper) nullSafe(left, right *node) decider {
	l, r := s.pair(left, right)
	return func(e evidence) outcomes {
		x, y := l(e), r(e)
		possible := x.orderings(&y)
		return mayBeTrue.when(possible&equal != 0 || x.hasNull && y.hasNull) |
			mayBeFalse.when(possible&^equal != 0 || x.hasNull && y.hasValue || x.hasValue && y.hasNull)
	}
}

func (s *Skipper) membership(n *node, set *valueSet) decider {
	if !hasExtent(n) {
		return certainly(anyOutcome)
	}
	operand, members := s.operand(n), make([]bound, len(set.members))
	for i, member := range set.members {
		members[i] = boundOf(member, n.typ.Kind)
	}
	hasNaN, absent := len(members) > 0 && math.IsNaN(members[len(members)-1].float), mayBeFalse
	if set.hasNull {
		absent = mayBeNull
	}
	return func(e evidence) outcomes {
		x := operand(e)
		if !x.hasValue {
			return mayBeNull.when(x.hasNull)
		}
		first := sort.Search(len(members), func(i int) bool { return !members[i].isBelow(&x.low) })
		some := first < len(members) && !x.high.isBelow(&members[first])
		all := some && x.isPoint() && (hasNaN || !x.hasNaN)
		return mayBeTrue.when(some || hasNaN && x.hasNaN) | absent.when(!all) | mayBeNull.when(x.hasNull)
	}
}

func (s *Skipper) prefix(n *node) decider {
	pattern, isConstant := n.args[1].value.(string)
	if !isConstant {
		return certainly(anyOutcome)
	}
	var m matcher
	if n.operator != "ILIKE" {
		m, _ = matcherOf(n, pattern) // binding has tried it
	}
	operand, sufficient := s.operand(n.args[0]), m.onlyLiterals && m.suffix == "" && len(m.inner) == 0
	return func(e evidence) outcomes {
		x := operand(e)
		lowStarts := x.low.known && strings.HasPrefix(x.low.text, m.prefix)
		highStarts := x.high.known && strings.HasPrefix(x.high.text, m.prefix)
		outside := x.high.known && x.high.text < m.prefix || x.low.known && x.low.text > m.prefix && !lowStarts
		inside := sufficient && lowStarts && highStarts
		return (mayBeTrue.when(!outside) | mayBeFalse.when(!inside)).when(x.hasValue) | mayBeNull.when(x.hasNull)
	}
}

// Points returns values, in the column's type, such that the predicate can be
// true only where the path equals one of them. It is nil if there is no such list.
func (s *Skipper) Points(path int) []any {
	if path < 0 || path >= len(s.paths.paths) {
		return nil
	}
	points := sortedDistinct(pointsOf(s.root, s.paths.paths[path], false))
	// A Bloom filter hashes bits: there are many NaNs, and two zeros.
	for _, point := range points {
		if f, ok := point.(float64); ok && math.IsNaN(f) {
			return nil
		} else if ok && f == 0 {
			points = append(points, -f)
		}
	}
	return points
}

// PointsButForPadding is like Points, but a string may differ from its point in final spaces, as a CHAR(n) does.
func (s *Skipper) PointsButForPadding(path int) []any {
	return pointsOf(s.root, s.paths.paths[path], true)
}

func pointsOf(n *node, path []string, padded bool) (points []any) {
	isPath := func(n *node) bool {
		if padded && n.op == callOp && n.function == trimEnd && len(n.args) == 1 {
			n = n.args[0]
		}
		return n.op == columnOp && n.ref.relation == 0 && slices.Equal(n.ref.path, path)
	}
	switch {
	case n.op == inOp && isPath(n.args[0]):
		return append(points, n.set.members...)
	case n.op == nullSafeOp, n.op == compareOp && n.want == equal:
		if isPath(n.args[0]) && n.comparesWithValue() {
			return []any{n.args[1].value}
		}
	case padded && n.op == paddedOp && n.want == equal:
		for i, arg := range n.args {
			if text, isText := n.args[1-i].value.(string); isText && isPath(arg) {
				return []any{text}
			}
		}
	case n.op == andOp:
		for _, arg := range n.args {
			if some := pointsOf(arg, path, padded); some != nil && (points == nil || len(some) < len(points)) {
				points = some
			}
		}
	case n.op == orOp:
		for _, arg := range n.args {
			some := pointsOf(arg, path, padded)
			if some == nil {
				return nil
			}
			points = append(points, some...)
		}
	}
	return points
}
