// Command extremes generates the loops that find the least and the greatest of some numbers.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	vectorBytes = 32
	// Each step takes two vectors, so that the second need not wait for the first.
	stepVectors = 2
	unordered   = operand.U8(3)
)

// fold replaces the lanes of best that v improves on.
type fold func(v, best reg.VecVirtual)

type kernel struct {
	name, element   string
	size            uint8
	lower, raise    fold
	compareForFloat func(...operand.Op)
}

func main() {
	build.ConstraintExpr("amd64,!purego")
	// A floating-point minimum gives its first operand, which here is best, if the other is NaN.
	by := func(instruction func(...operand.Op)) fold {
		return func(v, best reg.VecVirtual) { instruction(best, v, best) }
	}
	for _, k := range []kernel{
		{"extremesInt32", "int32", 4, by(build.VPMINSD), by(build.VPMAXSD), nil},
		{"extremesInt64", "int64", 8, lowerInt64, raiseInt64, nil},
		{"extremesFloat32", "float32", 4, by(build.VMINPS), by(build.VMAXPS), build.VCMPPS},
		{"extremesFloat64", "float64", 8, by(build.VMINPD), by(build.VMAXPD), build.VCMPPD},
	} {
		k.generate()
	}
	build.Generate()
}

func lowerInt64(v, best reg.VecVirtual) { replaceWhereGreater(best, v, v, best) }

func raiseInt64(v, best reg.VecVirtual) { replaceWhereGreater(v, best, v, best) }

func replaceWhereGreater(left, right, v, best reg.VecVirtual) {
	greater := build.YMM()
	build.VPCMPGTQ(right, left, greater)
	build.VBLENDVPD(greater, v, best, best)
}

func (k kernel) generate() {
	build.TEXT(k.name, build.NOSPLIT, "func(numbers []"+k.element+", least, greatest "+k.element+", lanes *[8]uint64) (hasNaN bool)")
	build.Pragma("noescape")
	build.Doc(k.name + " takes whole steps of 64 bytes, and leaves a vector of minimums, then one of maximums, in lanes.")
	at, end := build.Load(build.Param("numbers").Base(), build.GP64()), build.Load(build.Param("numbers").Len(), build.GP64())
	build.LEAQ(operand.Mem{Base: at, Index: end, Scale: k.size}, end)
	// Both are loaded before any wide instruction, which a narrow one must not follow.
	low, high := k.load("least"), k.load("greatest")
	var least, greatest, loaded [stepVectors]reg.VecVirtual
	for i := range stepVectors {
		least[i], greatest[i], loaded[i] = k.broadcast(low), k.broadcast(high), build.YMM()
	}
	nans := build.YMM()
	build.VPXOR(nans, nans, nans)

	build.Label("step")
	build.CMPQ(at, end)
	build.JAE(operand.LabelRef("done"))
	for i, v := range loaded {
		build.VMOVDQU(operand.Mem{Base: at, Disp: i * vectorBytes}, v)
		k.lower(v, least[i])
		k.raise(v, greatest[i])
	}
	if k.compareForFloat != nil {
		k.compareForFloat(unordered, loaded[0], loaded[1], loaded[0])
		build.VPOR(loaded[0], nans, nans)
	}
	build.ADDQ(operand.U8(stepVectors*vectorBytes), at)
	build.JMP(operand.LabelRef("step"))

	build.Label("done")
	k.lower(least[1], least[0])
	k.raise(greatest[1], greatest[0])
	lanes, hasNaN := build.Load(build.Param("lanes"), build.GP64()), build.GP8()
	build.VMOVDQU(least[0], operand.Mem{Base: lanes})
	build.VMOVDQU(greatest[0], operand.Mem{Base: lanes, Disp: vectorBytes})
	build.VPTEST(nans, nans)
	build.SETNE(hasNaN)
	build.Store(hasNaN, build.ReturnIndex(0))
	build.VZEROUPPER()
	build.RET()
}

func (k kernel) load(parameter string) reg.VecVirtual {
	scalar := build.XMM()
	if k.compareForFloat != nil {
		build.Load(build.Param(parameter), scalar)
	} else {
		build.VMOVQ(build.Load(build.Param(parameter), build.GP64()), scalar)
	}
	return scalar
}

func (k kernel) broadcast(scalar reg.VecVirtual) reg.VecVirtual {
	v := build.YMM()
	if k.size == 4 {
		build.VPBROADCASTD(scalar, v)
	} else {
		build.VPBROADCASTQ(scalar, v)
	}
	return v
}
