package expr

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/simd"
)

// Bound is an expression whose names and types are resolved.
type Bound struct {
	source  *Expr
	root    *node
	inputs  schema.Schema
	columns []int
	paths   [][]string
	// program is made at the first evaluation, as many expressions are bound only to be checked.
	program func() *program
}

type program struct {
	run kernel
	// types has the Arrow type of each column that is read, or nil for a nested one.
	types []arrow.DataType
}

func newBound(source *Expr, root *node, inputs schema.Schema) *Bound {
	columns := map[int]bool{}
	var paths pathSet
	root.contains(func(n *node) bool {
		if n.op == columnOp {
			columns[n.ref.column] = true
			paths.add(n.ref.path)
		}
		return false
	})
	return Bound{source: source, inputs: inputs, columns: slices.Sorted(maps.Keys(columns)), paths: paths.paths}.withRoot(root)
}

// withRoot takes a tree that reads the same columns.
func (b Bound) withRoot(root *node) *Bound {
	b.root = root
	b.program = sync.OnceValue(func() *program {
		p := &program{compile(root), make([]arrow.DataType, len(b.columns))}
		for i, column := range b.columns {
			if t := b.inputs[column].Type; isScalar(t) {
				p.types[i] = t.Arrow()
			}
		}
		return p
	})
	return &b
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
	return b.withRoot(root), nil
}

// CanFail is false only if no input row can make evaluation fail.
func (b *Bound) CanFail() bool { return b.root.canFail }

// Eval returns the value for each row. Columns that it does not read may be nil.
// The result may share memory with the columns.
func (b *Bound) Eval(columns []arrow.Array, rows int) (arrow.Array, error) {
	return evaluate(b, columns, rows, func(in batch, v vector) arrow.Array { return in.array(b.root.typ, v) })
}

// Select returns the rows for which a predicate is true.
func (b *Bound) Select(columns []arrow.Array, rows int) ([]int32, error) {
	if b.root.typ.Kind != schema.Boolean {
		return nil, notPredicate(b.source, b.root.typ)
	}
	return evaluate(b, columns, rows, func(in batch, v vector) []int32 {
		return simd.MarkedPositions([]int32{}, in.whereTrue(v))
	})
}

// Mark sets bit i%64 of marks[i/64] exactly where a predicate is true for row i.
// It overwrites (rows+63)/64 words, and leaves the bits past the last row clear.
func (b *Bound) Mark(columns []arrow.Array, rows int, marks []uint64) error {
	if b.root.typ.Kind != schema.Boolean {
		return notPredicate(b.source, b.root.typ)
	}
	marks = marks[:wordsFor(rows)]
	_, err := evaluate(b, columns, rows, func(in batch, v vector) int { return copy(marks, in.whereTrue(v)) })
	return err
}

// evaluate has deliver take the result out of borrowed memory.
func evaluate[T any](b *Bound, columns []arrow.Array, rows int, deliver func(batch, vector) T) (result T, err error) {
	p := b.program()
	if err = b.check(p, columns, rows); err == nil {
		result, err = runBatch(columns, rows, func(in batch) T { return deliver(in, p.run(in)) })
	}
	if err != nil {
		err = inExpr(b.source, err)
	}
	return result, err
}

func (b *Bound) check(p *program, columns []arrow.Array, rows int) error {
	for position, i := range b.columns {
		switch name, want := b.inputs[i].Name, p.types[position]; {
		case i >= len(columns) || columns[i] == nil:
			return fmt.Errorf("column %q was not supplied", name)
		case columns[i].Len() != rows:
			return fmt.Errorf("column %q has %d rows, not %d", name, columns[i].Len(), rows)
		case want != nil && !isArrowType(columns[i].DataType(), want):
			return fmt.Errorf("column %q is the Arrow type %s, not %s", name, columns[i].DataType(), want)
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
