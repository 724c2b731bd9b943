// Sized writes the kernels that copy values which each follow their length.
package main

import (
	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	e "github.com/delta/delta/internal/base/simd/generate/emit"
)

// step is how many bytes are moved at a time, and so how far a copy may overrun.
const step = 32

func main() {
	b.ConstraintExpr("amd64,!purego")
	inOrder()
	byIndex()
	b.Generate()
}

// copier appends values to data, and their ends to ends.
type copier struct {
	ends, count, data, room, end, src, srcRoom, done, read, size reg.GPVirtual
}

func newCopier() copier {
	c := copier{
		ends: e.Base("ends"), count: e.Len("ends"), data: e.Base("data"), room: e.Len("data"), end: e.Word("end"),
		src: e.Base("src"), srcRoom: e.Len("src"), done: e.Zero(), read: e.Zero(), size: b.GP64(),
	}
	b.SUBQ(op.U8(step), c.room)
	b.SUBQ(op.U8(step+4), c.srcRoom)
	return c
}

// loop copies the value whose length is at read. Locate sets read, and may jump to done.
func (c copier) loop(locate func()) {
	next, at := b.GP64(), b.GP64()
	b.Label("value")
	locate()
	b.CMPQ(c.read, c.srcRoom)
	b.JGT(e.To("done"))
	b.MOVL(e.Indexed(c.src, c.read, 1), c.size.As32())
	b.LEAQ(e.Indexed(c.end, c.size, 1), next)
	b.CMPQ(next, c.room)
	b.JGT(e.To("done"))
	e.Copy32(e.Indexed(c.src, c.read, 1).Offset(4), e.Indexed(c.data, c.end, 1))
	b.CMPQ(c.size, op.U8(step))
	b.JA(e.To("long"))
	b.LEAQ(e.Indexed(c.read, c.size, 1).Offset(4), c.read)
	b.Label("copied")
	b.MOVQ(next, c.end)
	b.MOVL(next.As32(), e.Indexed(c.ends, c.done, 4))
	b.INCQ(c.done)
	b.CMPQ(c.done, c.count)
	b.JLT(e.To("value"))
	b.JMP(e.To("done"))

	b.Label("long")
	b.LEAQ(e.Indexed(c.read, c.size, 1), at)
	b.CMPQ(at, c.srcRoom)
	b.JGT(e.To("done"))
	b.Label("more")
	b.ADDQ(op.U8(step), c.read)
	b.ADDQ(op.U8(step), c.end)
	e.Copy32(e.Indexed(c.src, c.read, 1).Offset(4), e.Indexed(c.data, c.end, 1))
	b.SUBQ(op.U8(step), c.size)
	b.CMPQ(c.size, op.U8(step))
	b.JA(e.To("more"))
	b.LEAQ(e.At(at, 4), c.read)
	b.JMP(e.To("copied"))

	b.Label("done")
	b.Store(c.done, b.Return("copied"))
}

func inOrder() {
	e.Function("copySizedAVX2", "func(ends []int32, data []byte, end int, src []byte) (copied, read int)",
		"copies values until one is near the end of data or of src.")
	c := newCopier()
	c.loop(func() {})
	b.Store(c.read, b.Return("read"))
	e.Return()
}

func byIndex() {
	e.Function("gatherSizedAVX2", "func(ends []int32, data []byte, end int, src []byte, starts []uint32) (copied int)",
		"is copySizedAVX2 for the values at starts.")
	c, starts := newCopier(), e.Base("starts")
	c.loop(func() { b.MOVL(e.Indexed(starts, c.done, 4), c.read.As32()) })
	e.Return()
}
