package expr

import (
	"slices"
	"strconv"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// maxOperations bounds the work for one row. BETWEEN and the like use their
// operand twice, so nesting them doubles the work at each level.
const maxOperations = 1_000_000

// operation is what a node computes.
type operation uint8

const (
	constantOp   operation = iota // value
	columnOp                      // ref
	fieldOp                       // args[0].field
	callOp                        // function(args)
	castOp                        // args[0], in mode
	arithmeticOp                  // args[0] operator args[1]
	compareOp                     // args[0] want args[1]
	paddedOp                      // the same, with the shorter string padded
	nullSafeOp                    // args[0] <=> args[1]
	rangeOp                       // args[0] want args[1] AND args[0] upper args[2], which are constants
	inOp                          // args[0] IN set
	matchOp                       // args[0] operator args[1], with the escape args[2]
	isNullOp
	notOp
	andOp
	orOp
	caseOp // pairs of condition and result, then maybe a default
	coalesceOp
	variableOp // a parameter of a lambda that is being bound
	slotOp     // the vector at field in a body's frame
)

// attributes say the rest about an operation.
type attributes struct {
	want, upper orderings
	mode        castMode
	operator    string
	field       int
	function    *definition
}

// node is a typed expression. It is plain data, and does not change once it has a parent.
type node struct {
	op   operation
	typ  schema.Type
	args []*node
	attributes
	value any
	ref   *reference
	set   *valueSet
	// body is that of a call with a lambda. The arguments from field on are what it has captured.
	body *node
	// declared is set for a column, or a part of one.
	declared values.Declared
	// written is set for a literal, as against a constant that was computed.
	written bool
	// statesCollation is set where COLLATE has given a string its collation, which then wins over any other.
	statesCollation bool

	// The rest follows from the above, and covers the arguments too.
	size                         int
	canFail, hasNested, volatile bool
}

// reference is a column, or a field that only structs lead to.
type reference struct {
	relation, column int
	fields           []int
	path             []string
}

func constant(t schema.Type, v any) *node {
	return &node{op: constantOp, typ: t, value: v, hasNested: !isScalar(t)}
}

func columnNode(t schema.Type, ref *reference) *node {
	return &node{op: columnOp, typ: t, ref: ref, size: 1, hasNested: !isScalar(t)}
}

func predicate(op operation, a attributes, args ...*node) *node {
	return finish(&node{op: op, typ: booleanType, attributes: a, args: args})
}

// finish completes a node that has arguments, and folds it if they are constants.
// One that fails stays as it is, to fail only if a row reaches it.
func finish(n *node) *node {
	n.size, n.canFail, n.hasNested = 1, n.failsByItself(), !isScalar(n.typ)
	n.volatile = n.op == callOp && slices.Contains(volatileFunctions, n.function.name)
	if n.body != nil {
		n.size, n.volatile = n.size+n.body.size, n.body.volatile
	}
	for _, arg := range n.args {
		n.volatile = n.volatile || arg.volatile
		n.size = min(n.size+arg.size, maxOperations+1)
		n.canFail, n.hasNested = n.canFail || arg.canFail, n.hasNested || arg.hasNested
	}
	if n.volatile || n.size > maxOperations || slices.ContainsFunc(n.args, isVariable) {
		return n
	}
	if v, err := runBatch(nil, 1, func(b batch) any { return compile(n)(b).at(n.typ, 0) }); err == nil {
		return constant(n.typ, v)
	}
	return n
}

func (n *node) failsByItself() bool {
	switch n.op {
	case callOp:
		return n.function.canFail(n)
	case castOp:
		return castCanFail(n.args[0].typ, n.typ, n.mode)
	case arithmeticOp:
		return arithmeticCanFail(n)
	case matchOp:
		return isVariable(n.args[1])
	}
	return false
}

func isVariable(n *node) bool { return n.op != constantOp }

// withArgs returns the same operation on other arguments of the same types.
func (n *node) withArgs(args ...*node) *node {
	if slices.Equal(args, n.args) {
		return n
	}
	changed := *n
	changed.args = args
	return finish(&changed)
}

// contains visits nodes until one passes the test.
func (n *node) contains(test func(*node) bool) bool {
	return test(n) || slices.ContainsFunc(n.args, func(arg *node) bool { return arg.contains(test) })
}

// equal reports whether two trees are the same computation.
func (n *node) equal(other *node) bool {
	switch {
	case n == other:
		return true
	case n.op != other.op, n.size != other.size, n.attributes != other.attributes, !identical(n.typ, other.typ):
		return false
	case n.volatile, n.op == variableOp, n.body != nil && !n.body.equal(other.body):
		return false
	case n.op == constantOp: // as text, since the two zeros compare as equal
		return Literal(n.typ, n.value) == Literal(n.typ, other.value)
	case n.op == columnOp:
		return n.ref.column == other.ref.column && slices.Equal(n.ref.fields, other.ref.fields)
	case n.op == inOp && !n.set.equal(other.set):
		return false
	}
	return slices.EqualFunc(n.args, other.args, (*node).equal)
}

var operationNames = [...]string{
	nullSafeOp: "<=>", inOp: "IN", isNullOp: "ISNULL", notOp: "NOT", andOp: "AND", orOp: "OR", caseOp: "CASE", coalesceOp: "coalesce",
}

// String shows the tree, with each operation before its arguments.
func (n *node) String() string {
	var name string
	switch n.op {
	case constantOp:
		return Literal(n.typ, n.value)
	case columnOp:
		return quotePath(n.ref.path)
	case slotOp:
		return "$" + strconv.Itoa(n.field)
	case fieldOp:
		name = "." + n.args[0].typ.Fields[n.field].Name
	case callOp:
		name = n.function.name
	case castOp:
		if name = n.typ.String(); n.mode == tryCast {
			name = "TRY " + name
		}
	case arithmeticOp, matchOp:
		name = n.operator
	case compareOp:
		name = n.want.String()
	case paddedOp:
		name = "PADDED " + n.want.String()
	case rangeOp:
		name = n.want.String() + " " + n.upper.String()
	default:
		name = operationNames[n.op]
	}
	parts := []string{name}
	for _, arg := range n.args {
		parts = append(parts, arg.String())
	}
	if n.body != nil {
		parts = append(parts, "->", n.body.String())
	}
	if n.op == inOp {
		for _, member := range n.set.members {
			parts = append(parts, Literal(n.args[0].typ, member))
		}
		if n.set.hasNull {
			parts = append(parts, "NULL")
		}
	}
	return "(" + strings.Join(parts, " ") + ")"
}
