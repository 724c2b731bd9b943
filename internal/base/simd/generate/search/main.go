// Command search writes the kernel that looks for three bytes at fixed distances.
package main

import (
	"strconv"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	build.ConstraintExpr("amd64,!purego")
	build.TEXT("markProbesAVX2", build.NOSPLIT, "func(marks []uint64, text0, text1, text2 []byte, byte0, byte1, byte2 uint64)")
	build.Doc("markProbesAVX2 marks where each text has its byte. It reads 64 bytes of each for a word of marks.")
	build.Pragma("noescape")
	var texts, wanted [3]reg.Register
	for i := range texts {
		lane := build.XMM()
		texts[i], wanted[i] = build.Load(build.Param("text"+strconv.Itoa(i)).Base(), build.GP64()), build.YMM()
		build.VMOVQ(build.Load(build.Param("byte"+strconv.Itoa(i)), build.GP64()), lane)
		build.VPBROADCASTB(lane, wanted[i])
	}
	marks := build.Load(build.Param("marks").Base(), build.GP64())
	words := build.Load(build.Param("marks").Len(), build.GP64())
	position := build.GP64()
	build.XORQ(position, position)

	build.Label("next")
	build.SUBQ(operand.Imm(1), words)
	build.JCS(operand.LabelRef("done"))
	for half := range 2 {
		all, bits := build.YMM(), build.GP32()
		for i, text := range texts {
			at := operand.Mem{Base: text, Index: position, Scale: 1, Disp: 32 * half}
			if i == 0 {
				build.VPCMPEQB(at, wanted[i], all)
				continue
			}
			same := build.YMM()
			build.VPCMPEQB(at, wanted[i], same)
			build.VPAND(same, all, all)
		}
		build.VPMOVMSKB(all, bits)
		build.MOVL(bits, operand.Mem{Base: marks, Disp: 4 * half})
	}
	build.ADDQ(operand.Imm(8), marks)
	build.ADDQ(operand.Imm(64), position)
	build.JMP(operand.LabelRef("next"))
	build.Label("done")
	build.VZEROUPPER()
	build.RET()
	build.Generate()
}
