// Marks writes the kernels that make and squeeze bitmaps.
package main

import (
	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"

	e "github.com/delta/delta/internal/base/simd/generate/emit"
)

func main() {
	b.ConstraintExpr("amd64,!purego")
	within()
	extract()
	b.Generate()
}

func within() {
	e.Function("markBytesAVX2", "func(marks []uint64, bytes []byte, least, greatest uint64)", "fills every word of marks.")
	marks, left, bytes := e.Base("marks"), e.Len("marks"), e.Base("bytes")
	least, greatest := b.YMM(), b.YMM()
	b.VMOVQ(e.Word("least"), least.AsX())
	b.VPBROADCASTB(least.AsX(), least)
	b.VMOVQ(e.Word("greatest"), greatest.AsX())
	b.VPBROADCASTB(greatest.AsX(), greatest)
	b.Label("word")
	for half := range 2 {
		v, clamped, bits := b.YMM(), b.YMM(), b.GP32()
		b.VMOVDQU(e.At(bytes, 32*half), v)
		b.VPMAXUB(least, v, clamped)
		b.VPMINUB(greatest, clamped, clamped)
		b.VPCMPEQB(v, clamped, v)
		b.VPMOVMSKB(v, bits)
		b.MOVL(bits, e.At(marks, 4*half))
	}
	b.ADDQ(op.U8(64), bytes)
	b.ADDQ(op.U8(8), marks)
	b.DECQ(left)
	b.JNZ(e.To("word"))
	e.Return()
}

func extract() {
	e.Function("extractBitsBMI2", "func(words, masks []uint64)", "moves the masked bits of each word to its low end.")
	words, left, masks, v := e.Base("words"), e.Len("words"), e.Base("masks"), b.GP64()
	b.Label("word")
	b.MOVQ(e.Indexed(words, left, 8).Offset(-8), v)
	b.PEXTQ(e.Indexed(masks, left, 8).Offset(-8), v, v)
	b.MOVQ(v, e.Indexed(words, left, 8).Offset(-8))
	b.DECQ(left)
	b.JNZ(e.To("word"))
	b.RET()
}
