// Spread writes the kernels that move values to the places that a bitmap marks.
//
// They work in place from the end. Each step loads the last 32 bytes of values that
// are left, and a table says which of those goes to each place.
package main

import (
	"fmt"

	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"

	e "github.com/delta/delta/internal/base/simd/generate/emit"
)

func main() {
	b.ConstraintExpr("amd64,!purego")
	for _, size := range []int{4, 8, 16} {
		spread(size)
	}
	spreadSmall(1)
	spreadSmall(2)
	b.Generate()
}

func spread(size int) {
	e.Function(fmt.Sprintf("spread%dAVX2", 8*size), "func(values, bitmap *byte, groups, count int, table *[8]int8, gapMask int64) (groupsLeft, countLeft int)",
		"fills groups of eight places while eight values are left. It clears the bits of gapMask in a gap.")
	values, bitmap, groups, count, table := e.Word("values"), e.Word("bitmap"), e.Word("groups"), e.Word("count"), e.Word("table")
	gapMask, marks, from, to := b.YMM(), b.GP64(), b.GP64(), b.GP64()
	b.VMOVQ(e.Word("gapMask"), gapMask.AsX())
	b.VPBROADCASTQ(gapMask.AsX(), gapMask)
	b.IMUL3Q(op.U32(8*size), groups, to)
	b.ADDQ(values, to)

	b.Label("group")
	b.CMPQ(count, op.U8(8))
	b.JLT(e.To("done"))
	b.MOVBLZX(e.Indexed(bitmap, groups, 1).Offset(-1), marks.As32())
	lanes := 32 / size
	for first := 8 - lanes; first >= 0; first -= lanes {
		part, order, v := b.GP64(), b.YMM(), b.YMM()
		b.RORXL(op.U8(first), marks.As32(), part.As32())
		b.ANDL(op.U32(1<<lanes-1), part.As32())
		b.VPMOVSXBD(e.Indexed(table, part, 8), order)
		b.IMUL3Q(op.U32(size), count, from)
		b.VPERMD(e.Indexed(values, from, 1).Offset(-32), order, v)
		b.VPSRAD(op.U8(31), order, order)
		b.VPAND(gapMask, order, order)
		b.VPANDN(v, order, v)
		b.SUBQ(op.U8(32), to)
		b.VMOVDQU(v, e.At(to, 0))
		b.POPCNTL(part.As32(), part.As32())
		b.SUBQ(part, count)
	}
	b.DECQ(groups)
	b.JNZ(e.To("group"))

	b.Label("done")
	b.Store(groups, b.Return("groupsLeft"))
	b.Store(count, b.Return("countLeft"))
	e.Return()
}

// spreadSmall deposits the bytes of values in a word, and so always clears gaps.
func spreadSmall(size int) {
	e.Function(fmt.Sprintf("spread%dBMI2", 8*size), "func(values, bitmap *byte, groups, count int, lowBits uint64) (groupsLeft, countLeft int)",
		"fills groups of eight places. LowBits has the lowest bit of each value in a word.")
	values, bitmap, groups, count, lowBits := e.Word("values"), e.Word("bitmap"), e.Word("groups"), e.Word("count"), e.Word("lowBits")
	marks, to := b.GP64(), b.GP64()
	b.IMUL3Q(op.U32(8*size), groups, to)
	b.ADDQ(values, to)
	b.Label("group")
	b.MOVBLZX(e.Indexed(bitmap, groups, 1).Offset(-1), marks.As32())
	lanes := 8 / size
	b.CMPQ(count, op.U8(8))
	b.JLT(e.To("done"))
	for first := 8 - lanes; first >= 0; first -= lanes {
		mask, taken, word := b.GP64(), b.GP64(), b.GP64()
		b.RORXL(op.U8(first), marks.As32(), mask.As32())
		b.PDEPQ(lowBits, mask, mask)
		b.POPCNTQ(mask, taken)
		b.SUBQ(taken, count)
		b.IMUL3Q(op.U32(1<<(8*size)-1), mask, mask)
		b.MOVQ(e.Indexed(values, count, uint8(size)), word)
		b.PDEPQ(mask, word, word)
		b.SUBQ(op.U8(8), to)
		b.MOVQ(word, e.At(to, 0))
	}
	b.DECQ(groups)
	b.JNZ(e.To("group"))
	b.Label("done")
	b.Store(groups, b.Return("groupsLeft"))
	b.Store(count, b.Return("countLeft"))
	b.RET()
}
