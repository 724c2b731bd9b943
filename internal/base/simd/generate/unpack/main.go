// Unpack writes the kernels that widen bit-packed values, eight at a time.
package main

import (
	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"

	e "github.com/delta/delta/internal/base/simd/generate/emit"
)

func main() {
	b.ConstraintExpr("amd64,!purego")
	words()
	bytes()
	b.Generate()
}

func words() {
	e.Function("unpackWordsAVX2", "func(out []uint32, src []byte, width int, layout *[3][8]uint32)",
		"fills whole groups. Layout has each lane's bytes, shift and mask.")
	out, left, src, width, layout := e.Base("out"), e.Len("out"), e.Base("src"), e.Word("width"), e.Word("layout")
	order, shifts, mask, v, half := b.YMM(), b.YMM(), b.YMM(), b.YMM(), b.GP64()
	b.VMOVDQU(e.At(layout, 0), order)
	b.VMOVDQU(e.At(layout, 32), shifts)
	b.VMOVDQU(e.At(layout, 64), mask)
	b.MOVQ(width, half)
	b.SHRQ(op.U8(1), half)
	b.Label("group")
	b.VMOVDQU(e.At(src, 0), v.AsX())
	b.VINSERTI128(op.U8(1), e.Indexed(src, half, 1), v, v)
	b.VPSHUFB(order, v, v)
	b.VPSRLVD(shifts, v, v)
	b.VPAND(mask, v, v)
	b.VMOVDQU(v, e.At(out, 0))
	b.ADDQ(width, src)
	b.ADDQ(op.U8(32), out)
	b.SUBQ(op.U8(8), left)
	b.JG(e.To("group"))
	e.Return()
}

func bytes() {
	e.Function("unpackBytesBMI2", "func(out, src []byte, width int, mask uint64)", "fills whole groups. Mask has the bits of each byte.")
	out, left, src, width, mask, v := e.Base("out"), e.Len("out"), e.Base("src"), e.Word("width"), e.Word("mask"), b.GP64()
	b.Label("group")
	b.MOVQ(e.At(src, 0), v)
	b.PDEPQ(mask, v, v)
	b.MOVQ(v, e.At(out, 0))
	b.ADDQ(width, src)
	b.ADDQ(op.U8(8), out)
	b.SUBQ(op.U8(8), left)
	b.JG(e.To("group"))
	b.RET()
}
