package emit

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The layout of a table of patterns: for each period, 64 positions within it, and then for each how many of 32 are whole periods.
const patternSteps = 16 * 64

// CopyMatch copies length bytes to target from offset before it, and goes on at the label copied.
// It may write 32 bytes too many, leaves target at the end, and spoils the other registers.
func CopyMatch(target, offset, length, spare reg.GPVirtual, patterns operand.Mem, copied string) {
	build.ADDQ(target, length)
	build.MOVQ(target, spare)
	build.SUBQ(offset, spare)
	build.CMPQ(offset, operand.U8(16))
	build.JB(To("pattern"))
	build.CMPQ(offset, operand.U8(32))
	build.JB(To("near"))
	for _, loop := range []struct {
		label string
		v     reg.VecVirtual
	}{{"far", build.YMM()}, {"near", build.XMM()}} {
		build.Label(loop.label)
		build.VMOVDQU(At(spare, 0), loop.v)
		build.VMOVDQU(loop.v, At(target, 0))
		build.ADDQ(operand.U8(loop.v.Size()), spare)
		build.ADDQ(operand.U8(loop.v.Size()), target)
		build.CMPQ(target, length)
		build.JB(To(loop.label))
		build.MOVQ(length, target)
		build.JMP(To(copied))
	}

	build.Label("pattern")
	repeated := build.YMM()
	build.VBROADCASTI128(At(spare, 0), repeated)
	build.MOVBLZX(patterns.Idx(offset, 1).Offset(patternSteps), spare.As32())
	build.SHLL(operand.U8(6), offset.As32())
	build.VPSHUFB(patterns.Idx(offset, 1), repeated, repeated)
	build.Label("repeat")
	build.VMOVDQU(repeated, At(target, 0))
	build.ADDQ(spare, target)
	build.CMPQ(target, length)
	build.JB(To("repeat"))
	build.MOVQ(length, target)
	build.JMP(To(copied))
}
