package expr

import (
	"fmt"
	"maps"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
)

// Bound is an expression whose names and types are resolved.
type Bound struct {
	source  *Expr
	root    *node
	inputs  schema.Schema
	columns []int
	paths   [][]string
}

func newBound(source *Expr, root *node, inputs schema.Schema) *Bound {
	columns := map[int]bool{}
	var paths pathSet
	var visit func(*node)
	visit = func(n *node) {
		if ref, ok := n.value.(*reference); ok {
			columns[ref.column] = true
			paths.add(ref.path)
			return
		}
		for _, arg := range n.args {
			visit(arg)
		}
	}
	visit(root)
	return &Bound{source, root, inputs, slices.Sorted(maps.Keys(columns)), paths.paths}
}

// Expr returns the expression with its parameters and quotes settled, so that a part of it can be bound alone.
func (b *Bound) Expr() *Expr { return b.source }

// Type returns the type of the result.
func (b *Bound) Type() schema.Type { return b.root.typ }

// Columns returns the input columns that Eval reads, in order.
func (b *Bound) Columns() []int { return slices.Clone(b.columns) }

// Paths returns the columns and struct fields that Eval reads, in the schema's
// spelling and starting with the column's name.
func (b *Bound) Paths() [][]string { return slices.Clone(b.paths) }

// CastTo returns the expression as a value to store in a column of type t,
// under ANSI store assignment. A string constant is also read as a t.
func (b *Bound) CastTo(t schema.Type) (*Bound, error) {
	root, err := cast(b.root, t, storeCast)
	if err != nil && b.root.op == constantOp && b.root.typ.Kind == schema.String {
		root, err = coerce(b.root, t)
	}
	if err != nil {
		return nil, errs.BadExpression(inExpr(b.source, err))
	}
	return &Bound{b.source, root, b.inputs, b.columns, b.paths}, nil
}

// Eval returns the value for each row. Columns that it does not read may be nil.
func (b *Bound) Eval(columns []arrow.Array, rows int) (arrow.Array, error) {
	return evaluate(b, columns, rows, b.root.array)
}

// Select returns the rows for which a predicate is true.
func (b *Bound) Select(columns []arrow.Array, rows int) ([]int32, error) {
	if b.root.typ.Kind != schema.Boolean {
		return nil, notPredicate(b.source, b.root.typ)
	}
	return evaluate(b, columns, rows, func(in batch) []int32 {
		yes := b.root.truth(in).yes
		selected := make([]int32, 0, bitutil.CountSetBits(yes, 0, rows))
		for i, group := range yes {
			for ; group != 0; group &= group - 1 {
				selected = append(selected, int32(8*i+bits.TrailingZeros8(group)))
			}
		}
		return selected
	})
}

// CanFail is false only if no input row can make evaluation fail.
func (b *Bound) CanFail() bool {
	return b.root.contains(func(n *node) bool { return n.op == opaqueOp || n.op == castOp })
}

// Mark sets bit i%64 of marks[i/64] exactly where a predicate is true for row i.
// It overwrites (rows+63)/64 words, and leaves the bits past the last row clear.
func (b *Bound) Mark(columns []arrow.Array, rows int, marks []uint64) error {
	selected, err := b.Select(columns, rows)
	clear(marks[:(rows+63)/64])
	for _, row := range selected {
		marks[row/64] |= 1 << (row % 64)
	}
	return err
}

func evaluate[T any](b *Bound, columns []arrow.Array, rows int, run func(batch) T) (result T, err error) {
	if err = b.check(columns, rows); err == nil {
		result, err = runBatch(columns, rows, run)
	}
	if err != nil {
		err = inExpr(b.source, err)
	}
	return result, err
}

// runBatch also contains the panics of Arrow on a malformed or overfull array.
func runBatch[T any](columns []arrow.Array, rows int, run func(batch) T) (none T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("cannot process the Arrow data: %v", cause)
		}
	}()
	in := newBatch(columns, rows)
	if result := run(in); *in.failure == nil {
		return result, nil
	}
	return none, *in.failure
}

func (b *Bound) check(columns []arrow.Array, rows int) error {
	for _, i := range b.columns {
		f := b.inputs[i]
		switch {
		case i >= len(columns) || columns[i] == nil:
			return fmt.Errorf("column %q was not supplied", f.Name)
		case columns[i].Len() != rows:
			return fmt.Errorf("column %q has %d rows, not %d", f.Name, columns[i].Len(), rows)
		case isScalar(f.Type) && !arrow.TypeEqual(columns[i].DataType(), f.Type.Arrow()):
			return fmt.Errorf("column %q is the Arrow type %s, not %s", f.Name, columns[i].DataType(), f.Type.Arrow())
		}
	}
	return nil
}

func inExpr(e *Expr, err error) error {
	const longest = 100
	text := e.String()
	if short := fmt.Sprintf("%.*s", longest, text); short != text {
		text = short + "..."
	}
	return fmt.Errorf("in %s: %w", text, err)
}

func notPredicate(e *Expr, t schema.Type) error {
	return errs.BadExpression(inExpr(e, fmt.Errorf("a predicate must be BOOLEAN, but this is %s", t)))
}
