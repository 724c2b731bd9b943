package expr

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// lambda is a tree over some variables, which may also read the row that it is called in.
type lambda struct {
	parameters []*node
	body       *node
}

// variable returns a new parameter. Its address is its identity.
func variable(t schema.Type) *node {
	return &node{op: variableOp, typ: t, size: 1, hasNested: !isScalar(t)}
}

// callWith makes a call that has a body. What the lambda reads of the row becomes further arguments,
// so the body reads nothing but its frame: the parameters, and then those arguments.
func (d *definition) callWith(t schema.Type, l lambda, operands ...*node) *node {
	slot := func(position int, t schema.Type) *node {
		n := variable(t)
		n.op, n.field = slotOp, position
		return n
	}
	closed, varies := map[*node]*node{}, map[*node]bool{}
	for i, parameter := range l.parameters {
		closed[parameter], varies[parameter] = slot(i, parameter.typ), true
	}
	// What can fail stays within, to fail only if an element reaches it.
	var staysWithin func(*node) bool
	staysWithin = func(n *node) bool {
		if _, known := varies[n]; !known {
			varies[n] = n.canFail || n.volatile || slices.ContainsFunc(n.args, staysWithin)
		}
		return varies[n]
	}
	var captured []*node
	var enclose func(*node) *node
	enclose = func(n *node) *node {
		switch {
		case !isVariable(n):
			return n
		case closed[n] != nil:
		case staysWithin(n):
			args := make([]*node, len(n.args))
			for i, arg := range n.args {
				args[i] = enclose(arg)
			}
			closed[n] = n.withArgs(args...)
		default:
			closed[n], captured = slot(len(l.parameters)+len(captured), n.typ), append(captured, n)
		}
		return closed[n]
	}
	body := rewrite(enclose(l.body))
	return finish(&node{op: callOp, typ: t, args: slices.Concat(operands, captured), body: body, attributes: attributes{function: d, field: len(operands)}})
}

// failsWithBody defines a function that fails only if its body does.
func failsWithBody(name string, prepare preparer) *definition {
	return &definition{name, func(call *node) bool { return call.body.canFail }, prepare}
}

// binding evaluates its operands once, and gives them to its body as parameters.
var binding = failsWithBody("let", func(call *node) routine { return compile(call.body).inFrame })

// inFrame evaluates a body over a vector for each of its slots.
func (run kernel) inFrame(b batch, frame []vector) vector {
	outer := b.frame
	b.frame, b.selection = frame, nil
	v := run(b)
	b.frame = outer
	return v
}

func slotKernel(position int) kernel {
	return func(b batch) vector {
		if b.selection != nil {
			return b.gather(b.frame[position])
		}
		return b.frame[position]
	}
}

// closure is a body with what it has captured in the rows of one batch.
type closure struct {
	batch    batch
	call     *node
	run      kernel
	captured []arrow.Array
	// isWide says that copying a captured value for each element may cost much.
	isWide bool
}

// withClosure prepares a function that applies its body to elements. Its operands are without what is captured.
func withClosure(run func(b batch, operands []vector, c *closure) vector) preparer {
	return func(call *node) routine {
		body := compile(call.body)
		return func(b batch, args []vector) vector {
			c := &closure{batch: b, call: call, run: body}
			for i := call.field; i < len(args); i++ {
				whole, t := args[i].array, call.args[i].typ
				if args[i].repeats == 0 {
					whole = b.array(t, args[i])
				}
				c.captured, c.isWide = append(c.captured, whole), c.isWide || !isFixed(t)
			}
			return run(b, args[:call.field], c)
		}
	}
}

const (
	elementsAtOnce = 4096
	// longRun is the count of elements from which a row's captured values are shared among them, and not copied.
	longRun = 64
)

// apply returns the body's value for each element of the parameters. Owners has the row of each, in order.
func (c *closure) apply(owners []int32, parameters ...arrow.Array) arrow.Array {
	var parts []arrow.Array
	var runs []values.Run
	var bytes int64
	for from := 0; from < len(owners) && c.batch.failure == nil; {
		to := from + c.nextCount(owners[from:])
		part := c.applyToSome(owners, parameters, from, to)
		if bytes += values.Bytes(part); bytes > maxBatchBytes {
			c.batch.fail(errTooLarge)
		}
		runs = append(runs, values.Run{Array: int32(len(parts)), To: int32(to - from)})
		parts, from = append(parts, part), to
	}
	switch {
	case len(parts) == 0 || c.batch.failure != nil:
		return values.Repeat(c.call.body.typ, nil, len(owners))
	case len(parts) == 1:
		return parts[0]
	}
	return values.GatherRuns([][]arrow.Array{parts}, runs)[0]
}

// nextCount keeps a long run of one row apart from other rows.
func (c *closure) nextCount(owners []int32) int {
	startsRun := func(i int) bool { return i+longRun <= len(owners) && owners[i] == owners[i+longRun-1] }
	most, inRun := min(len(owners), elementsAtOnce), startsRun(0)
	for i := 1; c.isWide && i < most; i++ {
		if owners[i] != owners[i-1] && (inRun || startsRun(i)) {
			return i
		}
	}
	return most
}

func (c *closure) applyToSome(owners []int32, parameters []arrow.Array, from, to int) arrow.Array {
	b := c.batch.resized(to - from)
	defer b.release(b.mark())
	frame := b.slicesOf(parameters, from)
	for _, whole := range c.captured {
		switch row := int64(owners[from]); {
		case whole.Len() == 1:
			frame = append(frame, b.repeated(oneOf(whole, 0)))
		case owners[from] == owners[to-1]:
			frame = append(frame, b.repeated(oneOf(whole, row)))
		default:
			frame = append(frame, b.vectorOf(values.Take(whole, owners[from:to])))
		}
	}
	return b.array(c.call.body.typ, c.run.inFrame(b, frame))
}

// slicesOf views as many rows of each array as the batch has.
func (b batch) slicesOf(arrays []arrow.Array, from int) (frame []vector) {
	for _, a := range arrays {
		frame = append(frame, b.vectorOf(array.NewSlice(a, int64(from), int64(from+b.rows))))
	}
	return frame
}

// oneOf returns a row as an array that knows whether it is null.
func oneOf(a arrow.Array, row int64) arrow.Array {
	one := array.NewSlice(a, row, row+1)
	one.NullN()
	return one
}
