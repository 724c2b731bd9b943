// Command search writes the kernels that find texts: by three bytes at fixed distances, and by their lengths.
package main

import (
	"strconv"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	build.ConstraintExpr("amd64,!purego")
	probes()
	differences()
	build.Generate()
}

func differences() {
	build.TEXT("differencesAVX2", build.NOSPLIT, "func(sizes, offsets []int32)")
	build.Doc("differencesAVX2 takes a multiple of eight sizes, and one offset more.")
	build.Pragma("noescape")
	sizes := build.Load(build.Param("sizes").Base(), build.GP64())
	left := build.Load(build.Param("sizes").Len(), build.GP64())
	offsets := build.Load(build.Param("offsets").Base(), build.GP64())
	build.Label("next")
	build.SUBQ(operand.Imm(8), left)
	build.JCS(operand.LabelRef("done"))
	lanes := build.YMM()
	build.VMOVDQU(operand.Mem{Base: offsets, Disp: 4}, lanes)
	build.VPSUBD(operand.Mem{Base: offsets}, lanes, lanes)
	build.VMOVDQU(lanes, operand.Mem{Base: sizes})
	build.ADDQ(operand.Imm(32), offsets)
	build.ADDQ(operand.Imm(32), sizes)
	build.JMP(operand.LabelRef("next"))
	build.Label("done")
	build.VZEROUPPER()
	build.RET()
}

func probes() {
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
}
