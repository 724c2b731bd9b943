package expr

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

func condition(n *node) (*node, error) {
	if n.typ.Kind != schema.Boolean && n.typ.Kind != schema.Void {
		return nil, fmt.Errorf("expected BOOLEAN but found %s", n.typ)
	}
	return coerce(n, booleanType)
}

// logic binds AND, OR, NOT and IS.
func logic(e *Expr, args []*node) (_ *node, err error) {
	if e.name == "NULL" {
		return isNull(args[0]), nil
	}
	for i, arg := range args {
		if args[i], err = condition(arg); err != nil {
			return nil, err
		}
	}
	switch e.name {
	case "AND":
		return connect(andOp, args...), nil
	case "OR":
		return connect(orOp, args...), nil
	case "TRUE", "FALSE":
		return nullSafeEqual(args[0], constant(booleanType, e.name == "TRUE"))
	case "UNKNOWN":
		return isNull(args[0]), nil
	}
	return not(args[0]), nil
}

func not(n *node) *node {
	return predicate(notOp, nil, []*node{n}, func(b batch) truth { return n.truth(b).negated() })
}

func isNull(n *node) *node {
	return predicate(isNullOp, nil, []*node{n}, func(b batch) truth {
		return truthOf(n.vector(b).valid(b.rows), allRows(b.rows)).negated()
	})
}

// connect makes AND or OR. A row leaves once its answer is known.
func connect(op operation, args ...*node) *node {
	if len(args) == 1 {
		return args[0]
	}
	// OR is AND with true and false exchanged.
	orient := func(t truth) truth {
		if op == orOp {
			return t.negated()
		}
		return t
	}
	return predicate(op, nil, args, func(b batch) truth {
		all, open := truth{slices.Clone(b.active), noRows(b.rows)}, slices.Clone(b.active)
		for _, arg := range args {
			if open.isEmpty() {
				break
			}
			t := orient(arg.truth(b.only(open)))
			for i := range open {
				all.yes[i] &= t.yes[i]
				all.no[i] |= t.no[i]
				open[i] &^= t.no[i]
			}
		}
		return orient(all)
	})
}

// chooser puts together a column whose rows come from several branches.
type chooser struct {
	open   bitmap
	arrays []arrow.Array
	refs   []values.Ref
}

func newChooser(b batch) *chooser {
	return &chooser{open: b.active, refs: slices.Repeat([]values.Ref{{Row: -1}}, b.rows)}
}

func (c *chooser) take(rows bitmap, from vector) {
	for i := range c.refs {
		if rows.has(i) {
			c.refs[i] = values.Ref{Array: int32(len(c.arrays)), Row: int32(i & from.mask)}
		}
	}
	c.arrays, c.open = append(c.arrays, from.Array), c.open.without(rows)
}

func (c *chooser) result(t schema.Type) arrow.Array {
	if len(c.arrays) == 0 {
		return values.Repeat(t, nil, len(c.refs))
	}
	return values.Gather(c.arrays, c.refs)
}

// caseWhen takes pairs of condition and result, then maybe a default.
func caseWhen(args []*node) (*node, error) {
	var conditions, results []*node
	for ; len(args) > 1; args = args[2:] {
		when, err := condition(args[0])
		if err != nil {
			return nil, err
		}
		conditions, results = append(conditions, when), append(results, args[1])
	}
	results, t, err := unify(append(results, args...)...)
	if err != nil {
		return nil, err
	}
	return computed(t, slices.Concat(conditions, results), func(b batch) arrow.Array {
		c := newChooser(b)
		for i := 0; i < len(results) && !c.open.isEmpty(); i++ {
			rows := c.open
			if i < len(conditions) {
				rows = rows.and(conditions[i].truth(b.only(rows)).yes)
			}
			if !rows.isEmpty() {
				c.take(rows, results[i].vector(b.only(rows)))
			}
		}
		return c.result(t)
	}), nil
}

func caseOf(operand *node, args []*node) (_ *node, err error) {
	for i := 0; i+1 < len(args); i += 2 {
		if args[i], err = compare(equal, operand, args[i]); err != nil {
			return nil, err
		}
	}
	return caseWhen(args)
}

func coalesce(c invocation) (*node, error) {
	args, t, err := unify(c.args...)
	if err != nil {
		return nil, err
	}
	return computed(t, args, func(b batch) arrow.Array {
		c := newChooser(b)
		for i := 0; i < len(args) && !c.open.isEmpty(); i++ {
			v := args[i].vector(b.only(c.open))
			c.take(c.open.and(v.valid(b.rows)), v)
		}
		return c.result(t)
	}), nil
}

func nullIf(c invocation) (*node, error) {
	same, err := compare(equal, c.args[0], c.args[1])
	if err != nil {
		return nil, err
	}
	return caseWhen([]*node{same, constant(voidType, nil), c.args[0]})
}
