package expr

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/internal/values"
)

// kernel computes a node for a batch. The result may lie in the batch's columns or in borrowed memory.
type kernel func(batch) vector

// routine computes an operation from its arguments, which it does not change.
type routine func(b batch, args []vector) vector

// test returns the rows of v that pass. Its answer for a null means nothing.
type test func(b batch, v vector) bitmap

// compiler remembers its kernels, since a node may have several parents.
type compiler map[*node]kernel

// compile chooses the kernels for a tree. Goroutines can share them.
func compile(root *node) kernel { return compiler{}.kernel(root) }

// kernel gives back all that a node borrows, except for its result. So memory
// grows with the depth of a tree and not its size, and stays in the cache.
func (c compiler) kernel(n *node) kernel {
	if c[n] == nil {
		run := c.choose(n)
		c[n] = func(b batch) vector {
			mark := b.mark()
			v := run(b)
			b.keepOnly(mark, &v)
			return v
		}
	}
	return c[n]
}

func (c compiler) choose(n *node) kernel {
	switch n.op {
	case constantOp:
		one := values.Array(n.typ, n.value)
		return func(b batch) vector { return b.repeated(one) }
	case columnOp:
		return columnKernel(n.ref)
	case slotOp:
		return slotKernel(n.field)
	case fieldOp:
		fields := []int{n.field}
		return c.apply(n.args, func(b batch, args []vector) vector { return b.descend(b.array(n.args[0].typ, args[0]), fields) })
	case callOp:
		return c.apply(n.args, n.function.prepare(n))
	case castOp:
		convert, _ := planCast(n.args[0].typ, n.typ, n.mode, nil) // binding has tried it
		return c.apply(n.args, func(b batch, args []vector) vector { return convert(b, args[0]) })
	case arithmeticOp:
		return c.arithmetic(n)
	case compareOp:
		return c.comparison(n.want, n)
	case paddedOp:
		return c.apply(n.args, paddedComparison(n.want))
	case nullSafeOp:
		return c.nullSafe(n)
	case rangeOp:
		return c.tested(n.args[0], rangeTest(n.args[0].typ, limitsOf(n)...))
	case inOp:
		return c.membership(n)
	case matchOp:
		return c.match(n)
	case isNullOp:
		return c.apply(n.args, func(b batch, args []vector) vector { return b.booleans(b.not(args[0].valid), nil) })
	case notOp:
		return c.tested(n.args[0], func(b batch, v vector) bitmap { return b.not(v.bits) })
	case andOp, orOp:
		return c.connective(n)
	case caseOp:
		return c.caseWhen(n)
	}
	return c.coalesce(n)
}

// apply evaluates all the arguments for all active rows, and then the routine.
func (c compiler) apply(args []*node, run routine) kernel {
	kernels := make([]kernel, len(args))
	for i, arg := range args {
		kernels[i] = c.kernel(arg)
	}
	return func(b batch) vector {
		height := len(b.operands)
		for _, arg := range kernels {
			v := arg(b)
			b.operands = append(b.operands, v)
		}
		result := run(b, b.operands[height:])
		b.dropOperands(height)
		return result
	}
}

// tested makes a predicate that is null where its operand is.
func (c compiler) tested(operand *node, passes test) kernel {
	arg := c.kernel(operand)
	return func(b batch) vector {
		v := b.spelledOut(arg(b))
		return b.booleans(passes(b, v), v.valid)
	}
}

func columnKernel(ref *reference) kernel {
	return func(b batch) vector {
		a := b.columns[ref.column]
		v := b.resized(a.Len()).descend(a, ref.fields)
		if b.selection != nil {
			return b.gather(v)
		}
		return v
	}
}

// descend follows a path of fields, and is null wherever a struct on the way is.
func (b batch) descend(a arrow.Array, fields []int) vector {
	var present bitmap
	for _, i := range fields {
		present, a = b.and(present, b.validityOf(a)), a.(*array.Struct).Field(i)
	}
	v := b.vectorOf(a)
	switch {
	case present == nil || b.isEmpty(b.without(v.valid, present)):
	case v.bits != nil || v.offsets != nil || v.width > 0:
		v.valid, v.array = b.and(v.valid, present), nil
	default:
		rows := slices.Repeat([]int32{-1}, b.rows)
		for _, row := range b.rowsOf(present) {
			rows[row] = row
		}
		return b.vectorOf(values.Take(a, rows))
	}
	return v
}
