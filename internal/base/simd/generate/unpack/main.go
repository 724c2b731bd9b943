// Unpack writes the kernels that widen bit-packed values, eight at a time, and
// that decode Parquet's hybrid of those and runs of one value.
package main

import (
	"fmt"

	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	e "github.com/delta/delta/internal/base/simd/generate/emit"
)

func main() {
	b.ConstraintExpr("amd64,!purego")
	for _, kind := range []struct {
		name, element, layout string
		size                  int
		prepare               func() unpacker
	}{{"Words", "uint32", "*[3][8]uint32", 4, words}, {"Bytes", "byte", "uint64", 1, bytes}} {
		parameters := fmt.Sprintf("func(out []%s, src []byte, width int, layout %s)", kind.element, kind.layout)
		e.Function("unpack"+kind.name+"AVX2", parameters, "fills whole groups.")
		groups(kind.size, kind.prepare())
		e.Function("decode"+kind.name+"RunsAVX2", parameters+" (written, read int)", "decodes runs until one is near an end or invalid.")
		runs(kind.size, kind.prepare())
	}
	b.Generate()
}

// unpacker emits the code for one group.
type unpacker func(src, out reg.Register)

// words has a layout of each lane's bytes, shift and mask.
func words() unpacker {
	layout, half, order, shifts, mask := e.Word("layout"), e.Word("width"), b.YMM(), b.YMM(), b.YMM()
	b.VMOVDQU(e.At(layout, 0), order)
	b.VMOVDQU(e.At(layout, 32), shifts)
	b.VMOVDQU(e.At(layout, 64), mask)
	b.SHRQ(op.U8(1), half)
	return func(src, out reg.Register) {
		v := b.YMM()
		b.VMOVDQU(e.At(src, 0), v.AsX())
		b.VINSERTI128(op.U8(1), e.Indexed(src, half, 1), v, v)
		b.VPSHUFB(order, v, v)
		b.VPSRLVD(shifts, v, v)
		b.VPAND(mask, v, v)
		b.VMOVDQU(v, e.At(out, 0))
	}
}

// bytes has a layout that masks the bits of each byte.
func bytes() unpacker {
	mask := e.Word("layout")
	return func(src, out reg.Register) {
		v := b.GP64()
		b.MOVQ(e.At(src, 0), v)
		b.PDEPQ(mask, v, v)
		b.MOVQ(v, e.At(out, 0))
	}
}

func groups(size int, unpack unpacker) {
	out, left, src, width := e.Base("out"), e.Len("out"), e.Base("src"), e.Word("width")
	b.Label("group")
	unpack(src, out)
	b.ADDQ(width, src)
	b.ADDQ(op.U8(8*size), out)
	b.SUBQ(op.U8(8), left)
	b.JG(e.To("group"))
	e.Return()
}

// A run may be read and written this many bytes too far.
const sourceSlack, targetSlack = 40, 64

func runs(size int, unpack unpacker) {
	out, outLimit, src, srcLimit, width := e.Base("out"), e.Len("out"), e.Base("src"), e.Len("src"), e.Word("width")
	header, body, outEnd, next := b.GP64(), b.GP64(), b.GP64(), b.GP64()
	b.LEAQ(e.Indexed(out, outLimit, uint8(size)).Offset(-targetSlack), outLimit)
	b.LEAQ(e.Indexed(src, srcLimit, 1).Offset(-sourceSlack), srcLimit)

	b.Label("run")
	b.CMPQ(src, srcLimit)
	b.JGT(e.To("done"))
	b.MOVBLZX(e.At(src, 0), header.As32())
	b.LEAQ(e.At(src, 1), body)
	b.TESTB(op.U8(0x80), header.As8())
	b.JZ(e.To("counted"))
	b.MOVBLZX(e.At(src, 1), next.As32())
	b.TESTB(op.U8(0x80), next.As8())
	b.JNZ(e.To("done"))
	b.SHLL(op.U8(7), next.As32())
	b.LEAQ(e.Indexed(header, next, 1).Offset(-0x80), header)
	b.INCQ(body)
	b.Label("counted")
	b.SHRQ(op.U8(1), header)
	b.JCC(e.To("repeated"))

	b.IMUL3Q(op.U32(8*size), header, outEnd)
	b.ADDQ(out, outEnd)
	b.IMULQ(width, header)
	b.ADDQ(body, header)
	b.CMPQ(outEnd, outLimit)
	b.JGT(e.To("done"))
	b.CMPQ(header, srcLimit)
	b.JGT(e.To("done"))
	b.MOVQ(header, src)
	b.Label("group")
	unpack(body, out)
	b.ADDQ(width, body)
	b.ADDQ(op.U8(8*size), out)
	b.CMPQ(out, outEnd)
	b.JLT(e.To("group"))
	b.MOVQ(outEnd, out)
	b.JMP(e.To("run"))

	b.Label("repeated")
	b.LEAQ(e.Indexed(out, header, uint8(size)), outEnd)
	b.CMPQ(outEnd, outLimit)
	b.JGT(e.To("done"))
	b.LEAQ(e.At(width, 7), next)
	b.ANDL(op.I8(-8), next.As32())
	b.BZHIQ(next, e.At(body, 0), header)
	value := b.YMM()
	b.VMOVD(header.As32(), value.AsX())
	b.SHRXQ(width, header, header)
	b.TESTQ(header, header)
	b.JNZ(e.To("done"))
	b.SHRL(op.U8(3), next.As32())
	b.LEAQ(e.Indexed(body, next, 1), src)
	if size == 1 {
		b.VPBROADCASTB(value.AsX(), value)
	} else {
		b.VPBROADCASTD(value.AsX(), value)
	}
	b.Label("fill")
	b.VMOVDQU(value, e.At(out, 0))
	b.VMOVDQU(value, e.At(out, 32))
	b.ADDQ(op.U8(targetSlack), out)
	b.CMPQ(out, outEnd)
	b.JLT(e.To("fill"))
	b.MOVQ(outEnd, out)
	b.JMP(e.To("run"))

	b.Label("done")
	b.SUBQ(e.Base("out"), out)
	b.SHRQ(op.U8(size/2), out)
	b.Store(out, b.Return("written"))
	b.SUBQ(e.Base("src"), src)
	b.Store(src, b.Return("read"))
	e.Return()
}
