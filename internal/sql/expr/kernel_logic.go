package expr

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

func (c compiler) branches(nodes []*node) []branch {
	all := make([]branch, len(nodes))
	for i, n := range nodes {
		all[i] = c.branch(n)
	}
	return all
}

// connective evaluates AND or OR. A row leaves once its answer is known.
func (c compiler) connective(n *node) kernel {
	parts := c.branches(n.args)
	var deciding uint64 // the bits of the value that settles a row
	if n.op == orOp {
		deciding = math.MaxUint64
	}
	return func(b batch) vector {
		open, neverNull := b.copyOf(b.active), b.copyOf(nil)
		mark := b.mark()
		for i := 0; i < len(parts) && !b.isEmpty(open); i++ {
			v := parts[i].on(b, open)
			for w, word := range v.bits {
				stays := word ^ deciding
				if v.valid != nil {
					stays, neverNull[w] = stays|^v.valid[w], neverNull[w]&v.valid[w]
				}
				open[w] &= stays
			}
			b.release(mark)
		}
		settled := b.not(open)
		if n.op == orOp {
			return b.booleans(settled, b.or(settled, neverNull))
		}
		return b.booleans(open, b.or(settled, neverNull))
	}
}

func (c compiler) caseWhen(n *node) kernel {
	parts := c.branches(n.args)
	return func(b batch) vector {
		choice := b.newChooser(n.typ)
		for i := 0; i < len(parts) && !b.isEmpty(choice.open); i += 2 {
			mark, rows, result := b.mark(), choice.open, parts[i]
			if i+1 < len(parts) {
				rows, result = b.and(rows, b.whereTrue(parts[i].on(b, rows))), parts[i+1]
			}
			if b.isEmpty(rows) {
				b.release(mark)
			} else {
				choice.take(rows, result.on(b, rows), mark)
			}
		}
		return choice.result()
	}
}

func (c compiler) coalesce(n *node) kernel {
	parts := c.branches(n.args)
	return func(b batch) vector {
		choice := b.newChooser(n.typ)
		for i := 0; i < len(parts) && !b.isEmpty(choice.open); i++ {
			mark := b.mark()
			v := parts[i].on(b, choice.open)
			choice.take(b.and(choice.open, v.valid), v, mark)
		}
		return choice.result()
	}
}

// chooser puts together a vector whose rows come from several others. A row that none gives is null.
type chooser struct {
	batch batch
	typ   schema.Type
	// open has the active rows that have no value yet.
	open bitmap
	out  vector
	// Texts and nested values wait on the operand stack, above height. Sources says which a row comes from.
	height  int
	sources []int32
}

func (b batch) newChooser(t schema.Type) chooser {
	c := chooser{batch: b, typ: t, open: b.copyOf(b.active), out: vector{valid: b.none()}, height: len(b.operands)}
	switch {
	case t.Kind == schema.Boolean:
		c.out.bits = b.none()
	case isFixed(t):
		c.out.width = widths[t.Kind]
		c.out.data = borrow[byte](b, b.rows*c.out.width)
	case t.Kind != schema.Void:
		c.sources = borrow[int32](b, b.rows)
	}
	return c
}

// take gives some open rows their values. It releases what has been borrowed since mark, as far as it can.
func (c *chooser) take(rows bitmap, from vector, mark int) {
	b, given, kept := c.batch, c.batch.and(rows, from.valid), &vector{}
	switch {
	case c.out.bits != nil:
		for w := range given {
			c.out.bits[w] |= given[w] & from.bits[w]
		}
	case c.out.width > 0:
		movers[c.out.width].blend(c.out.data, from.data, given)
	case c.sources != nil:
		for _, row := range b.rowsOf(given) {
			c.sources[row] = int32(len(b.operands) - c.height)
		}
		b.operands, kept = append(b.operands, from), &from
	}
	for w := range given {
		c.out.valid[w] |= given[w]
		c.open[w] &^= rows[w]
	}
	b.keepOnly(mark, kept)
}

func (c *chooser) result() vector {
	b := c.batch
	defer b.dropOperands(c.height)
	switch from := b.operands[c.height:]; {
	case c.sources == nil:
		return c.out
	case isText(c.typ):
		texts := b.newTexts(0)
		for _, row := range b.rowsOf(c.out.valid) {
			texts.begin(int(row))
			texts.addRow(&from[c.sources[row]], int(row))
		}
		return texts.finish(c.out.valid)
	case len(from) == 0:
		return b.repeated(values.Array(c.typ, nil))
	default:
		arrays, refs := make([]arrow.Array, len(from)), slices.Repeat([]values.Ref{{Row: -1}}, b.rows)
		for i := range from {
			arrays[i] = from[i].array
		}
		for _, row := range b.rowsOf(c.out.valid) {
			refs[row] = values.Ref{Array: c.sources[row], Row: row &^ int32(from[c.sources[row]].repeats)}
		}
		return b.vectorOf(values.Gather(arrays, refs))
	}
}

// prepareExtreme computes least or greatest, which pass over nulls.
func prepareExtreme(want orderings) preparer {
	return func(call *node) routine {
		return func(b batch, args []vector) vector {
			best, mark := args[0], b.mark()
			for _, next := range args[1:] {
				beats := b.compareRows(want, call.typ, call.typ, next, best)
				choice := b.newChooser(call.typ)
				choice.take(b.and(b.and(choice.open, next.valid), b.or(beats, b.not(best.valid))), next, b.mark())
				choice.take(choice.open, best, b.mark())
				best = choice.result()
				b.keepOnly(mark, &best)
			}
			return best
		}
	}
}
