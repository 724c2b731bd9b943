// Deflate writes the loop that decodes the symbols of a block.
package main

import (
	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	e "github.com/delta/delta/internal/base/simd/generate/emit"
)

// The layout of inflater and its entries.
const (
	lengthBits, distanceBits = 11, 8
	lengths, distances       = 0, 4 * 8192
	patterns                 = distances + 4*8192
	isMatch, isLink          = 1 << 15, 1 << 14
	// The loop stops this far from the ends.
	sourceSlack, targetSlack = 16, 258 + 64
)

type decoder struct {
	start, target, targetLimit, source, sourceLimit, tables reg.GPVirtual
	// bits holds the next count bits, and all above them are the next too.
	bits, count, entry, spare reg.GPVirtual
}

func main() {
	b.ConstraintExpr("amd64,!purego")
	e.Function("inflateAVX2", "func(dst, src []byte, written, position int, tables *byte) (nowWritten, nowPosition int)",
		"decodes symbols until one is near an end, ends the block or is invalid. A position counts bits, and is negative after a bad distance.")
	d := decoder{start: e.Base("dst"), target: e.Word("written"), targetLimit: e.Len("dst"), source: e.Base("src"), sourceLimit: e.Len("src"), tables: e.Word("tables")}
	b.LEAQ(e.Indexed(d.start, d.targetLimit, 1).Offset(-targetSlack), d.targetLimit)
	b.LEAQ(e.Indexed(d.source, d.sourceLimit, 1).Offset(-sourceSlack), d.sourceLimit)
	b.ADDQ(d.start, d.target)
	d.bits, d.count, d.entry, d.spare = e.Zero(), e.Zero(), e.Word("position"), b.GP64()
	b.Comment("The caller has checked that eight bytes can be read.")
	b.MOVQ(d.entry, d.spare)
	b.SHRQ(op.U8(3), d.spare)
	b.ADDQ(d.spare, d.source)
	b.ANDL(op.U8(7), d.entry.As32())
	d.refill()
	d.consume()

	d.symbols()

	b.Label("invalid")
	b.MOVQ(e.Base("src"), d.source)
	b.MOVL(op.U32(1), d.count.As32())
	b.Label("done")
	b.SUBQ(d.start, d.target)
	b.Store(d.target, b.Return("nowWritten"))
	b.SUBQ(e.Base("src"), d.source)
	b.SHLQ(op.U8(3), d.source)
	b.ANDL(op.U8(63), d.count.As32())
	b.SUBQ(d.count, d.source)
	b.Store(d.source, b.Return("nowPosition"))
	e.Return()
	b.Generate()
}

// refill leaves at least 56 bits. Only the low six bits of count mean anything.
func (d decoder) refill() {
	b.SHLXQ(d.count, e.At(d.source, 0), d.spare)
	b.ORQ(d.spare, d.bits)
	b.MOVL(d.count.As32(), d.spare.As32())
	b.NOTL(d.spare.As32())
	b.ANDL(op.U8(56), d.spare.As32())
	b.SHRL(op.U8(3), d.spare.As32())
	b.ADDQ(d.spare, d.source)
	b.ORL(op.U8(56), d.count.As32())
}

func (d decoder) consume() {
	b.SHRXQ(d.entry, d.bits, d.bits)
	b.SUBL(d.entry.As32(), d.count.As32())
}

func (d decoder) lookUp(table, bits int) {
	b.MOVL(d.bits.As32(), d.entry.As32())
	b.ANDL(op.U32(1<<bits-1), d.entry.As32())
	b.MOVL(e.Indexed(d.tables, d.entry, 4).Offset(table), d.entry.As32())
}

// followLink finds the entry of a code that is longer than the table's bits.
func (d decoder) followLink(table, bits int, otherwise string) {
	b.TESTL(op.U32(isLink), d.entry.As32())
	b.JZ(e.To(otherwise))
	b.RORXQ(op.U8(bits), d.bits, d.spare)
	b.BZHIL(d.entry.As32(), d.spare.As32(), d.spare.As32())
	b.SHRL(op.U8(16), d.entry.As32())
	b.ADDL(d.spare.As32(), d.entry.As32())
	b.MOVL(e.Indexed(d.tables, d.entry, 4).Offset(table), d.entry.As32())
}

// number consumes a code and its extra bits.
func (d decoder) number() reg.GPVirtual {
	n := b.GP64()
	b.BZHIQ(d.entry, d.bits, n)
	d.consume()
	b.RORXL(op.U8(8), d.entry.As32(), d.spare.As32())
	b.SHRXL(d.spare.As32(), n.As32(), n.As32())
	b.SHRL(op.U8(16), d.entry.As32())
	b.ADDL(d.entry.As32(), n.As32())
	return n
}

func (d decoder) literal() {
	d.consume()
	b.RORXL(op.U8(16), d.entry.As32(), d.spare.As32())
	d.lookUp(lengths, lengthBits)
	b.MOVB(d.spare.As8(), e.At(d.target, 0))
	b.INCQ(d.target)
}

func (d decoder) symbols() {
	d.lookUp(lengths, lengthBits)
	b.Label("symbol")
	b.CMPQ(d.source, d.sourceLimit)
	b.JGT(e.To("done"))
	b.CMPQ(d.target, d.targetLimit)
	b.JGT(e.To("done"))
	d.refill()
	b.TESTL(d.entry.As32(), d.entry.As32())
	b.JNS(e.To("notLiteral"))
	for range 3 {
		d.literal()
		b.TESTL(d.entry.As32(), d.entry.As32())
		b.JNS(e.To("symbol"))
	}
	b.Label("literal")
	d.literal()
	b.JMP(e.To("symbol"))

	b.Label("longLength")
	d.followLink(lengths, lengthBits, "done")
	b.TESTL(d.entry.As32(), d.entry.As32())
	b.JS(e.To("literal"))
	b.Label("notLiteral")
	b.TESTL(op.U32(isMatch), d.entry.As32())
	b.JZ(e.To("longLength"))
	length := d.number()
	d.lookUp(distances, distanceBits)
	b.Label("distance")
	b.TESTL(op.U32(isMatch), d.entry.As32())
	b.JZ(e.To("longDistance"))
	distance := d.number()
	d.lookUp(lengths, lengthBits)
	b.MOVQ(d.target, d.spare)
	b.SUBQ(distance, d.spare)
	b.CMPQ(d.spare, d.start)
	b.JLT(e.To("invalid"))
	b.CMPL(length.As32(), op.U8(32))
	b.JA(e.To("longMatch"))
	b.CMPL(distance.As32(), length.As32())
	b.JB(e.To("longMatch"))
	e.Copy32(e.At(d.spare, 0), e.At(d.target, 0))
	b.ADDQ(length, d.target)
	b.JMP(e.To("symbol"))

	b.Label("longDistance")
	d.followLink(distances, distanceBits, "invalid")
	b.JMP(e.To("distance"))
	b.Label("longMatch")
	e.CopyMatch(d.target, distance, length, d.spare, e.At(d.tables, patterns), "symbol")
}
