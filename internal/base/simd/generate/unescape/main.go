// Unescape writes the kernel that takes the backslashes from the quotes in a JSON string.
package main

import (
	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	e "github.com/delta/delta/internal/base/simd/generate/emit"
)

func main() {
	b.ConstraintExpr("amd64,!purego")
	e.Function("unescapeQuotesAVX2", "func(out, in []byte) (read, written int)", "goes 32 bytes at a time. Out is as long as in.")
	out, in, last := e.Base("out"), e.Base("in"), e.Len("in")
	read, written, pending, ones := e.Zero(), e.Zero(), e.Zero(), b.GP64()
	backslash, quote, space := each('\\'), each('"'), each(' ')
	b.MOVQ(op.U64(0x0101010101010101), ones)
	b.SUBQ(op.U8(32), last)

	b.Label("vector")
	b.CMPQ(read, last)
	b.JGT(e.To("done"))
	v, found, slashes, quotes, others, called := b.YMM(), b.YMM(), b.GP64(), b.GP32(), b.GP32(), b.GP64()
	b.VMOVDQU(e.Indexed(in, read, 1), v)
	b.VPCMPEQB(v, backslash, found)
	b.VPMOVMSKB(found, slashes.As32())
	b.VPCMPEQB(v, quote, found)
	b.VPMOVMSKB(found, quotes)
	b.Comment("With a sign, control characters and all beyond ASCII are below a space.")
	b.VPCMPGTB(v, space, found)
	b.VPMOVMSKB(found, others)
	b.LEAQ(e.Indexed(pending, slashes, 2), called)
	b.XORL(called.As32(), quotes)
	b.ORL(others, quotes)
	b.JNZ(e.To("done"))
	b.MOVQ(called, pending)
	b.SHRQ(op.U8(32), pending)
	b.NOTL(slashes.As32())
	for word := range 4 {
		kept, bytes := b.GP64(), b.GP64()
		b.PDEPQ(ones, slashes, kept)
		b.SHRL(op.U8(8), slashes.As32())
		b.POPCNTQ(kept, called)
		b.IMUL3Q(op.U32(0xff), kept, kept)
		b.MOVQ(e.Indexed(in, read, 1).Offset(8*word), bytes)
		b.PEXTQ(kept, bytes, bytes)
		b.MOVQ(bytes, e.Indexed(out, written, 1))
		b.ADDQ(called, written)
	}
	b.ADDQ(op.U8(32), read)
	b.JMP(e.To("vector"))

	b.Label("done")
	b.SUBQ(pending, read)
	b.Store(read, b.Return("read"))
	b.Store(written, b.Return("written"))
	e.Return()
	b.Generate()
}

func each(c byte) reg.VecVirtual {
	r, v := b.GP32(), b.YMM()
	b.MOVL(op.U32(c), r)
	b.VMOVD(r, v.AsX())
	b.VPBROADCASTB(v.AsX(), v)
	return v
}
