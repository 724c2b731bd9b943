// Command compare writes the kernels that mark the values within a range.
package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const vectorBytes = 32

type instruction func(...operand.Op)

// test compares the values at an address. It returns a bit for each, and how many they are.
type test func(at operand.Mem) (bits reg.GPVirtual, count int)

func main() {
	build.ConstraintExpr("amd64,!purego")
	integers(1, build.VPBROADCASTB, build.VPSUBB, build.VPCMPGTB)
	integers(2, build.VPBROADCASTW, build.VPSUBW, build.VPCMPGTW)
	integers(4, build.VPBROADCASTD, build.VPSUBD, build.VPCMPGTD)
	integers(8, build.VPBROADCASTQ, build.VPSUBQ, build.VPCMPGTQ)
	floats(4, build.VPBROADCASTD, build.VCMPPS)
	floats(8, build.VPBROADCASTQ, build.VCMPPD)
	wideIntegers()
	build.Generate()
}

func broadcast(spread instruction, parameter string) reg.VecVirtual {
	lane, all := build.XMM(), build.YMM()
	build.VMOVQ(build.Load(build.Param(parameter), build.GP64()), lane)
	spread(lane, all)
	return all
}

// signs returns the top bit of each lane of 1, 4 or 8 bytes.
func signs(lanes reg.VecVirtual, width int) (reg.GPVirtual, int) {
	bits := build.GP64()
	switch width {
	case 1:
		build.VPMOVMSKB(lanes, bits.As32())
	case 4:
		build.VMOVMSKPS(lanes, bits.As32())
	default:
		build.VMOVMSKPD(lanes, bits.As32())
	}
	return bits, vectorBytes / width
}

// eachWord fills every word of marks from 64 values, with the bits that outside leaves clear.
func eachWord(width int, outside test) {
	marks := build.Load(build.Param("marks").Base(), build.GP64())
	words := build.Load(build.Param("marks").Len(), build.GP64())
	values := build.Load(build.Param("values").Base(), build.GP64())
	build.Label("next")
	build.SUBQ(operand.Imm(1), words)
	build.JCS(operand.LabelRef("done"))
	word, done := outside(operand.Mem{Base: values})
	for done < 64 {
		bits, count := outside(operand.Mem{Base: values, Disp: done * width})
		build.SHLQ(operand.Imm(uint64(done)), bits)
		build.ORQ(bits, word)
		done += count
	}
	build.NOTQ(word)
	build.MOVQ(word, operand.Mem{Base: marks})
	build.ADDQ(operand.Imm(8), marks)
	build.ADDQ(operand.U32(64*width), values)
	build.JMP(operand.LabelRef("next"))
	build.Label("done")
	build.VZEROUPPER()
	build.RET()
}

func integers(width int, spread, subtract, greater instruction) {
	name := fmt.Sprintf("markInt%dRangeAVX2", 8*width)
	build.TEXT(name, build.NOSPLIT, "func(marks []uint64, values []byte, base, limit int64)")
	build.Doc(name + " marks where value - base, wrapped and signed, is at most limit.")
	build.Pragma("noescape")
	base, limit := broadcast(spread, "base"), broadcast(spread, "limit")
	exceeds := func(at operand.Mem) reg.VecVirtual {
		lanes := build.YMM()
		build.VMOVDQU(at, lanes)
		subtract(base, lanes, lanes)
		greater(limit, lanes, lanes)
		return lanes
	}
	eachWord(width, func(at operand.Mem) (reg.GPVirtual, int) {
		lanes := exceeds(at)
		if width != 2 {
			return signs(lanes, width)
		}
		// Packing interleaves the halves of the two vectors.
		build.VPACKSSWB(exceeds(at.Offset(vectorBytes)), lanes, lanes)
		build.VPERMQ(operand.Imm(0b11_01_10_00), lanes, lanes)
		return signs(lanes, 1)
	})
}

func floats(width int, spread, compare instruction) {
	const ordered, notAtLeast, notAtMost = 0x07, 0x19, 0x16
	name := fmt.Sprintf("markFloat%dRangeAVX2", 8*width)
	build.TEXT(name, build.NOSPLIT, "func(marks []uint64, values []byte, low, high, omitNaN uint64)")
	build.Doc(name + " takes the bits of its bounds. It also marks NaN, unless omitNaN is all ones.")
	build.Pragma("noescape")
	low, high, omitNaN := broadcast(spread, "low"), broadcast(spread, "high"), broadcast(spread, "omitNaN")
	eachWord(width, func(at operand.Mem) (reg.GPVirtual, int) {
		lanes, below, above := build.YMM(), build.YMM(), build.YMM()
		build.VMOVUPS(at, lanes)
		compare(operand.Imm(notAtLeast), low, lanes, below)
		compare(operand.Imm(notAtMost), high, lanes, above)
		compare(operand.Imm(ordered), lanes, lanes, lanes)
		build.VORPS(below, above, above)
		build.VORPS(omitNaN, lanes, lanes)
		build.VANDPS(above, lanes, lanes)
		return signs(lanes, width)
	})
}

// halves holds four 128-bit integers. The low halves have their top bit flipped, to compare as signed.
type halves struct{ low, high reg.VecVirtual }

func (x halves) exceeds(y halves) reg.VecVirtual {
	byLow, tied, byHigh := build.YMM(), build.YMM(), build.YMM()
	build.VPCMPGTQ(y.low, x.low, byLow)
	build.VPCMPEQQ(y.high, x.high, tied)
	build.VPCMPGTQ(y.high, x.high, byHigh)
	build.VPAND(tied, byLow, byLow)
	build.VPOR(byLow, byHigh, byHigh)
	return byHigh
}

func wideIntegers() {
	build.TEXT("markInt128RangeAVX2", build.NOSPLIT, "func(marks []uint64, values []byte, least0, least1, greatest0, greatest1 uint64)")
	build.Doc("markInt128RangeAVX2 takes each bound as its low and its high half.")
	build.Pragma("noescape")
	topBit := build.YMM()
	build.VPCMPEQQ(topBit, topBit, topBit)
	build.VPSLLQ(operand.Imm(63), topBit, topBit)
	bound := func(name string) halves {
		x := halves{broadcast(build.VPBROADCASTQ, name+"0"), broadcast(build.VPBROADCASTQ, name+"1")}
		build.VPXOR(topBit, x.low, x.low)
		return x
	}
	least, greatest := bound("least"), bound("greatest")
	eachWord(16, func(at operand.Mem) (reg.GPVirtual, int) {
		first, x := build.YMM(), halves{build.YMM(), build.YMM()}
		build.VMOVDQU(at, first)
		build.VPUNPCKLQDQ(at.Offset(vectorBytes), first, x.low)
		build.VPUNPCKHQDQ(at.Offset(vectorBytes), first, x.high)
		build.VPXOR(topBit, x.low, x.low)
		outside := least.exceeds(x)
		build.VPOR(x.exceeds(greatest), outside, outside)
		// Unpacking has left the values in the order 0, 2, 1, 3.
		build.VPERMQ(operand.Imm(0b11_01_10_00), outside, outside)
		return signs(outside, 8)
	})
}
