package expr

import (
	"cmp"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// Some writers store a CHAR(n) padded with spaces and some do not, so one column can
// hold both forms of a value. A comparison pads the shorter side, and so finds both.

// declaredOf leaves a declaration that cannot be read for the writer to refuse.
func declaredOf(enclosing values.Declared, field schema.Field) values.Declared {
	declared, _ := enclosing.Member(field)
	return declared
}

func isChar(n *node) bool {
	_, padded, _ := n.declared.Limit()
	return padded && n.typ.Kind == schema.String
}

// comparesPadded takes operands that have been brought to one type.
func comparesPadded(operands ...*node) bool { return slices.ContainsFunc(operands, isChar) }

// IsChar reports whether the expression is a CHAR(n) column, or such a part of a column.
func (b *Bound) IsChar() bool { return isChar(b.root) }

// Unpadded returns a string expression without its final spaces, and any other as it is.
func (b *Bound) Unpadded() *Bound {
	if b.Type().Kind != schema.String {
		return b
	}
	return b.withRoot(unpadded(b.root))
}

func withoutPadding(text string) string { return strings.TrimRight(text, " ") }

func unpadded(n *node) *node { return trimEnd.call(stringType, n) }

func paddedOrder(x, y string) int {
	shared := min(len(x), len(y))
	return cmp.Or(strings.Compare(x[:shared], y[:shared]), orderAgainstSpaces(x[shared:]), -orderAgainstSpaces(y[shared:]))
}

func orderAgainstSpaces(text string) int {
	if text = strings.TrimLeft(text, " "); text == "" {
		return 0
	}
	return cmp.Compare(text[0], ' ')
}

func comparePadded(want orderings, left, right *node) *node {
	column, other, below, above := left, right, less, greater
	if !isVariable(left) {
		column, other, below, above = right, left, greater, less
	}
	text, isText := other.value.(string)
	tests := []*node{predicate(paddedOp, attributes{want: want}, left, right)}
	if isText && want&below == 0 {
		tests = append(tests, notBelowPadded(column, text))
	}
	if isText && want&above == 0 {
		tests = append(tests, notAbovePadded(column, text))
	}
	return connect(andOp, tests...)
}

// notBelowPadded and notAbovePadded are plain comparisons that the padded ones imply.
// They change no result, and let statistics skip files.
func notBelowPadded(column *node, text string) *node {
	if end := strings.IndexFunc(text, func(r rune) bool { return r <= ' ' }); end >= 0 {
		text = text[:end]
	}
	return compareExactly(greater|equal, column, constant(stringType, text))
}

func notAbovePadded(column *node, text string) *node {
	return compareExactly(less, column, constant(stringType, withoutPadding(text)+"!"))
}

func inPaddedSet(column *node, set *valueSet) *node {
	var ranges []*node
	for i, member := range set.members {
		set.members[i] = withoutPadding(member.(string))
	}
	// Beside a NULL, a value that is not listed gives null, which a range would turn into false.
	if !set.hasNull && len(set.members) > 0 {
		order := func(a, b any) int { return paddedOrder(a.(string), b.(string)) }
		least, greatest := slices.MinFunc(set.members, order), slices.MaxFunc(set.members, order)
		ranges = []*node{notBelowPadded(column, least.(string)), notAbovePadded(column, greatest.(string))}
	}
	return connect(andOp, append(ranges, inSet(unpadded(column), set))...)
}
