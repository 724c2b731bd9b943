package expr

import (
	"math"
	"math/bits"

	"github.com/delta/delta/internal/sql/decimal"
)

// Picking a row out and putting its result back takes some nanoseconds. It pays once at
// most one row in so many is left: of a vector comparison, and of anything else.
const (
	sparseForComparison = 48
	sparseForOthers     = 6
)

// branch is an operand that only some rows reach, such as a later conjunct.
type branch struct {
	run kernel
	// sparse is 0 if picking rows never pays.
	sparse int
}

func (c compiler) branch(n *node) branch {
	k := branch{run: c.kernel(n)}
	switch {
	case len(n.args) == 0, n.hasNested:
	case n.size == 2 && (n.op == isNullOp || (n.op == compareOp || n.op == rangeOp) && isFixed(n.args[0].typ)):
		k.sparse = sparseForComparison
	default:
		k.sparse = sparseForOthers
	}
	return k
}

// on evaluates the branch for some rows. If they are many it works on all, and
// if they are few on a short batch of just those.
func (k branch) on(b batch, rows bitmap) vector {
	if k.sparse == 0 || rows.count() > b.rows/k.sparse {
		return k.run(b.only(rows))
	}
	picked := b.rowsOf(rows)
	few := b.resized(len(picked))
	if few.selection = picked; b.selection != nil {
		few.selection = borrow[int32](b, len(picked))
		gatherFixed(few.selection, b.selection, picked)
	}
	return b.scatter(k.run(few), picked, rows)
}

// gather returns the selected rows of a whole column of scalars.
func (b batch) gather(column vector) vector {
	pick := func(m bitmap) bitmap {
		if m == nil {
			return nil
		}
		out := b.none()
		for i, row := range b.selection {
			out.put(i, m.has(int(row)))
		}
		return out
	}
	out := vector{valid: pick(column.valid), bits: pick(column.bits), width: column.width}
	switch {
	case column.offsets != nil:
		texts := b.newTexts(0)
		for i, row := range b.selection {
			texts.begin(i)
			texts.addRow(&column, int(row))
		}
		return texts.finish(out.valid)
	case column.width > 0:
		out.data = borrow[byte](b, b.rows*out.width)
		movers[out.width].gather(out.data, column.data, b.selection)
	}
	return out
}

// scatter undoes gather: it puts the scalars of a short batch at some rows, which
// are given in both forms. The other rows are null.
func (b batch) scatter(few vector, picked []int32, rows bitmap) vector {
	spread := func(m bitmap) bitmap {
		out := b.none()
		for i, row := range picked {
			out.put(int(row), m.has(i))
		}
		return out
	}
	out := vector{valid: rows, width: few.width}
	if few.valid != nil {
		out.valid = spread(few.valid)
	}
	switch {
	case few.bits != nil:
		out.bits = spread(few.bits)
	case few.offsets != nil:
		texts := b.newTexts(len(few.content()))
		for i, row := range picked {
			texts.begin(int(row))
			texts.addRow(&few, i)
		}
		return texts.finish(out.valid)
	case few.width > 0:
		out.data = borrow[byte](b, b.rows*out.width)
		movers[out.width].scatter(out.data, few.data, picked)
	}
	return out
}

// mover copies values of one width.
type mover struct {
	gather, scatter func(to, from []byte, rows []int32)
	// blend copies the given rows, and leaves the others.
	blend func(to, from []byte, rows bitmap)
}

var movers = [...]mover{1: moverOf[int8](), 2: moverOf[int16](), 4: moverOf[int32](), 8: moverOf[int64](), 16: moverOf[decimal.Num]()}

func moverOf[T any]() mover {
	return mover{
		gather:  func(to, from []byte, rows []int32) { gatherFixed(view[T](to), view[T](from), rows) },
		scatter: func(to, from []byte, rows []int32) { scatterFixed(view[T](to), view[T](from), rows) },
		blend:   func(to, from []byte, rows bitmap) { blendFixed(view[T](to), view[T](from), rows) },
	}
}

func gatherFixed[T any](to, from []T, rows []int32) {
	for i, row := range rows {
		to[i] = from[row]
	}
}

func scatterFixed[T any](to, from []T, rows []int32) {
	for i, row := range rows {
		to[row] = from[i]
	}
}

func blendFixed[T any](to, from []T, rows bitmap) {
	for i, word := range rows {
		if word == math.MaxUint64 {
			copy(to[64*i:], from[64*i:64*i+64])
			continue
		}
		for ; word != 0; word &= word - 1 {
			row := 64*i + bits.TrailingZeros64(word)
			to[row] = from[row]
		}
	}
}
