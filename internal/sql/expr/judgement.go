package expr

import "github.com/delta/delta/actions/schema"

// Judgement is what a Skipper needs to rule rows out.
type Judgement uint8

// No statistics help a predicate that is Blind.
const (
	Blind Judgement = iota
	ByNulls
	ByBounds
)

// Judgement says which statistics can show that the predicate holds for no row.
func (s *Skipper) Judgement() Judgement { return judgementOf(s.root, false) }

func judgementOf(n *node, negated bool) (judgement Judgement) {
	switch n.op {
	case notOp:
		return judgementOf(n.args[0], !negated)
	case andOp, orOp:
		needsAll := (n.op == orOp) != negated
		for _, arg := range n.args {
			own := judgementOf(arg, negated)
			if own == Blind && needsAll {
				return Blind
			}
			judgement = max(judgement, own)
		}
		return judgement
	case isNullOp:
		if hasExtent(n.args[0]) {
			return ByNulls
		}
	case columnOp:
		return ByBounds
	case compareOp, nullSafeOp, rangeOp:
		if n.args[0].typ.Equal(n.args[1].typ) && hasExtent(n.args[0]) && hasExtent(n.args[1]) {
			return ByBounds
		}
	case inOp:
		if hasExtent(n.args[0]) {
			return ByBounds
		}
	case matchOp:
		if pattern, isConstant := n.args[1].value.(string); isConstant && n.operator != "ILIKE" && n.args[0].typ.Kind == schema.String && hasExtent(n.args[0]) {
			if m, _ := matcherOf(n, pattern); m.prefix != "" { // binding has tried it
				return ByBounds
			}
		}
	}
	return Blind
}
