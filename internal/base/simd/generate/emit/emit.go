// Package emit holds what the generators of decoding kernels share.
package emit

import (
	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Function starts a kernel that keeps no pointer and needs no stack.
func Function(name, signature, doc string) {
	build.TEXT(name, attr.NOSPLIT, signature)
	build.Pragma("noescape")
	build.Doc(name + " " + doc)
}

// Base loads the address of a slice parameter.
func Base(name string) reg.GPVirtual {
	r := build.GP64()
	build.Load(build.Param(name).Base(), r)
	return r
}

// Len loads the length of a slice parameter.
func Len(name string) reg.GPVirtual {
	r := build.GP64()
	build.Load(build.Param(name).Len(), r)
	return r
}

// Word loads a parameter of 64 bits.
func Word(name string) reg.GPVirtual {
	r := build.GP64()
	build.Load(build.Param(name), r)
	return r
}

// Zero returns a new register that holds 0.
func Zero() reg.GPVirtual {
	r := build.GP64()
	build.XORL(r.As32(), r.As32())
	return r
}

// At is the memory at a register and a displacement.
func At(base reg.Register, displacement int) operand.Mem {
	return operand.Mem{Base: base, Disp: displacement}
}

// Indexed is the memory of an array's element.
func Indexed(base, index reg.Register, size uint8) operand.Mem {
	return operand.Mem{Base: base, Index: index, Scale: size}
}

// To is the target of a jump.
func To(label string) operand.LabelRef { return operand.LabelRef(label) }

// Copy32 copies 32 bytes.
func Copy32(from, to operand.Mem) {
	v := build.YMM()
	build.VMOVDQU(from, v)
	build.VMOVDQU(v, to)
}

// Return ends a kernel that has used the wide registers.
func Return() {
	build.VZEROUPPER()
	build.RET()
}
