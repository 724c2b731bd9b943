// Snappy writes the inner loop of the Snappy decoder.
//
// Whether a literal or a copy comes next cannot be foreseen, so the loop treats the
// two alike, without a branch: each moves 32 bytes, of which some count.
package main

import (
	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	e "github.com/delta/delta/internal/base/simd/generate/emit"
)

// The layout of snappyTables.
const (
	offsetMasks, offsetHighs, lengths, patterns = 0, 1024, 2048, 2304
	// longLiteral is the first tag whose length follows it.
	longLiteral = 60
)

// The loop stops this far from the ends, as it moves more bytes than count.
const sourceSlack, targetSlack = 80, 64

type decoder struct {
	start, target, targetLimit, source, sourceLimit, tables reg.GPVirtual
	tag, length, offset, from, kind, literal                reg.GPVirtual
}

func main() {
	b.ConstraintExpr("amd64,!purego")
	e.Function("decodeSnappyAVX2", "func(dst, src []byte, written, read int, tables *byte) (nowWritten, nowRead int)",
		"decodes elements until one is near an end, rare or invalid.")
	d := decoder{start: e.Base("dst"), target: e.Word("written"), targetLimit: e.Len("dst"), source: e.Base("src"), sourceLimit: e.Len("src"), tables: e.Word("tables")}
	b.LEAQ(e.Indexed(d.start, d.targetLimit, 1).Offset(-targetSlack), d.targetLimit)
	b.LEAQ(e.Indexed(d.source, d.sourceLimit, 1).Offset(-sourceSlack), d.sourceLimit)
	b.ADDQ(d.start, d.target)
	b.ADDQ(e.Word("read"), d.source)
	d.tag, d.length, d.offset, d.from, d.kind, d.literal = b.GP64(), b.GP64(), b.GP64(), b.GP64(), b.GP64(), b.GP64()

	d.shortElements()
	d.otherElement()

	b.Label("done")
	b.SUBQ(d.start, d.target)
	b.Store(d.target, b.Return("nowWritten"))
	b.SUBQ(e.Base("src"), d.source)
	b.Store(d.source, b.Return("nowRead"))
	e.Return()
	b.Generate()
}

func (d decoder) shortElements() {
	b.Label("resume")
	b.CMPQ(d.source, d.sourceLimit)
	b.JGE(e.To("done"))
	b.MOVBLZX(e.At(d.source, 0), d.tag.As32())

	b.Label("element")
	b.CMPQ(d.target, d.targetLimit)
	b.JGE(e.To("done"))
	b.MOVL(d.tag.As32(), d.kind.As32())
	b.MOVL(d.tag.As32(), d.literal.As32())
	b.ANDL(op.U8(3), d.kind.As32())
	b.SHRL(op.U8(2), d.literal.As32())
	b.MOVBLZX(e.Indexed(d.tables, d.tag, 1).Offset(lengths), d.length.As32())
	b.MOVL(e.At(d.source, 1), d.offset.As32())
	b.ANDL(e.Indexed(d.tables, d.tag, 4).Offset(offsetMasks), d.offset.As32())
	b.ADDL(e.Indexed(d.tables, d.tag, 4).Offset(offsetHighs), d.offset.As32())
	b.MOVQ(d.target, d.from)
	b.SUBQ(d.offset, d.from)
	b.CMPL(d.length.As32(), op.U8(32))
	b.JA(e.To("other"))
	b.CMPL(d.offset.As32(), d.length.As32())
	b.JB(e.To("other"))
	b.CMPQ(d.from, d.start)
	b.JLT(e.To("other"))

	b.Comment("Both possible next tags are loaded before it is known which it is.")
	b.MOVBLZX(e.Indexed(d.source, d.literal, 1).Offset(2), d.offset.As32())
	b.MOVBLZX(e.Indexed(d.source, d.kind, 1).Offset(1), d.tag.As32())
	b.INCQ(d.source)
	b.TESTL(d.kind.As32(), d.kind.As32())
	b.CMOVLEQ(d.offset.As32(), d.tag.As32())
	b.CMOVQEQ(d.source, d.from)
	b.LEAQ(e.Indexed(d.source, d.literal, 1).Offset(1), d.literal)
	b.LEAQ(e.Indexed(d.source, d.kind, 1), d.source)
	b.CMOVQEQ(d.literal, d.source)
	e.Copy32(e.At(d.from, 0), e.At(d.target, 0))
	b.ADDQ(d.length, d.target)
	b.CMPQ(d.source, d.sourceLimit)
	b.JLT(e.To("element"))
	b.JMP(e.To("done"))
}

func (d decoder) otherElement() {
	b.Label("other")
	b.TESTL(d.kind.As32(), d.kind.As32())
	b.JZ(e.To("literal"))
	b.CMPL(d.kind.As32(), op.U8(3))
	b.JE(e.To("done"))
	b.CMPQ(d.from, d.start)
	b.JLT(e.To("done"))
	b.CMPL(d.offset.As32(), op.U8(16))
	b.JB(e.To("pattern"))
	for at := 0; at < 64; at += 16 {
		v := b.XMM()
		b.VMOVDQU(e.At(d.from, at), v)
		b.VMOVDQU(v, e.At(d.target, at))
	}
	b.Label("copied")
	b.LEAQ(e.Indexed(d.source, d.kind, 1).Offset(1), d.source)
	b.ADDQ(d.length, d.target)
	b.JMP(e.To("resume"))

	b.Label("pattern")
	b.SHLL(op.U8(6), d.offset.As32())
	b.JZ(e.To("done"))
	period := b.YMM()
	b.VBROADCASTI128(e.At(d.from, 0), period)
	for at := 0; at < 64; at += 32 {
		repeated := b.YMM()
		b.VPSHUFB(e.Indexed(d.tables, d.offset, 1).Offset(patterns+at), period, repeated)
		b.VMOVDQU(repeated, e.At(d.target, at))
	}
	b.JMP(e.To("copied"))
	d.literalElement()
}

func (d decoder) literalElement() {
	b.Label("literal")
	b.LEAQ(e.At(d.source, 1), d.from)
	b.LEAQ(e.At(d.literal, 1), d.length)
	b.SUBL(op.U8(longLiteral-1), d.literal.As32())
	b.JLE(e.To("measured"))
	b.ADDQ(d.literal, d.from)
	b.SHLL(op.U8(3), d.literal.As32())
	b.BZHIL(d.literal.As32(), e.At(d.source, 1), d.length.As32())
	b.INCQ(d.length)
	b.Comment("The runtime copies long runs faster.")
	b.CMPQ(d.length, op.U32(2048))
	b.JA(e.To("done"))
	for _, end := range [][2]reg.Register{{d.from, d.sourceLimit}, {d.target, d.targetLimit}} {
		b.LEAQ(e.Indexed(end[0], d.length, 1), d.literal)
		b.CMPQ(d.literal, end[1])
		b.JGT(e.To("done"))
	}
	b.Label("measured")
	b.XORL(d.literal.As32(), d.literal.As32())
	b.Label("copyLiteral")
	for at := 0; at < 64; at += 32 {
		e.Copy32(e.Indexed(d.from, d.literal, 1).Offset(at), e.Indexed(d.target, d.literal, 1).Offset(at))
	}
	b.ADDQ(op.U8(64), d.literal)
	b.CMPQ(d.literal, d.length)
	b.JB(e.To("copyLiteral"))
	b.LEAQ(e.Indexed(d.from, d.length, 1), d.source)
	b.ADDQ(d.length, d.target)
	b.JMP(e.To("resume"))
}
