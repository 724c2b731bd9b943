package expr

import (
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// maxOperations bounds the work for one row. BETWEEN and the like use their
// operand twice, so nesting them doubles the work at each level.
const maxOperations = 1_000_000

// operation tells the skipper what a node computes.
type operation uint8

const (
	opaqueOp   operation = iota
	constantOp           // value
	columnOp             // value is a *reference
	castOp
	compareOp  // value is the orderings for which it is true
	nullSafeOp // <=>
	inOp       // value is a *valueSet
	prefixOp   // value is a prefixMatch
	isNullOp
	notOp
	andOp
	orOp
)

// node is a typed expression. It has either compute or, if boolean, test.
type node struct {
	typ   schema.Type
	op    operation
	value any
	args  []*node
	size  int
	// declared is set for a column, or a part of one.
	declared values.Declared
	compute  func(batch) vector
	test     func(batch) truth
}

// reference is a column, or a field that only structs lead to.
type reference struct {
	relation, column int
	path             []string
}

func (n *node) vector(b batch) vector {
	if n.compute != nil {
		return n.compute(b)
	}
	t := n.test(b)
	return columnVector(assemble(booleanType, b.rows, t.yes.or(t.no), nil, t.yes))
}

func (n *node) array(b batch) arrow.Array { return n.vector(b).expand(n.typ, b.rows) }

func (n *node) truth(b batch) truth {
	if n.test != nil {
		return n.test(b)
	}
	return n.compute(b).truth(b.rows)
}

func constant(t schema.Type, v any) *node {
	// The items of a long IN list never need their arrays.
	one := sync.OnceValue(func() arrow.Array { return values.Array(t, v) })
	return &node{typ: t, op: constantOp, value: v, compute: func(batch) vector { return vector{Array: one()} }}
}

func computed(t schema.Type, args []*node, compute func(batch) arrow.Array) *node {
	return finish(&node{typ: t, args: args, compute: func(b batch) vector { return columnVector(compute(b)) }})
}

func predicate(op operation, value any, args []*node, test func(batch) truth) *node {
	return finish(&node{typ: booleanType, op: op, value: value, args: args, test: test})
}

// finish folds a node of constants. One that fails stays as it is, to fail only
// if a row reaches it.
func finish(n *node) *node {
	n.size = 1
	for _, arg := range n.args {
		n.size = min(n.size+arg.size, maxOperations+1)
	}
	if slices.ContainsFunc(n.args, isVariable) {
		return n
	}
	b := newBatch(nil, 1)
	if v := n.vector(b); *b.failure == nil {
		return constant(n.typ, v.at(0))
	}
	return n
}

func isVariable(n *node) bool { return n.op != constantOp }

// rowFunction must not keep args, which is reused for the next row.
type rowFunction func(args []any) (any, error)

// call applies f to each row's arguments, null or not.
func call(t schema.Type, args []*node, f rowFunction) *node {
	return computed(t, args, func(b batch) arrow.Array {
		vectors, row := make([]vector, len(args)), make([]any, len(args))
		for j, arg := range args {
			if isVariable(arg) {
				vectors[j] = arg.vector(b)
			} else {
				row[j] = arg.value
			}
		}
		return rowByRow(b, t, func(i int) (any, error) {
			for j, v := range vectors {
				if v.Array != nil {
					row[j] = v.at(i)
				}
			}
			return f(row)
		})
	})
}

// strictCall is call for a function that is null if any argument is.
func strictCall(t schema.Type, args []*node, f rowFunction) *node {
	return call(t, args, func(row []any) (any, error) {
		if slices.Contains(row, nil) {
			return nil, nil
		}
		return f(row)
	})
}
