// Keys writes the loop that looks short strings up in a hash table, without a branch.
package main

import (
	b "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	op "github.com/mmcloughlin/avo/operand"

	e "github.com/delta/delta/internal/base/simd/generate/emit"
)

// These follow keys.go.
const keyBytes, keyShift, shapeShift = 32, 5, 6

func main() {
	b.ConstraintExpr("amd64,!purego")
	e.Function("lookUpKeysAVX2", "func(numbers []uint32, data []byte, starts, ends []int32, slots []uint32, keys *uint64, keyCount int, multiplier uint64, shift int, shapes, salt *uint64)",
		"is KeyTable.LookUp, for data of at least a key's size.")
	numbers, data, starts, ends, lastStart := e.Base("numbers"), e.Base("data"), e.Base("starts"), e.Base("ends"), e.Len("data")
	slots, keys, shift, shapes, i := e.Base("slots"), e.Word("keys"), e.Word("shift"), e.Word("shapes"), e.Zero()
	salt := b.YMM()
	b.VMOVDQU(e.At(e.Word("salt"), 0), salt)
	b.SUBQ(op.U8(keyBytes), lastStart)

	b.Label("value")
	start, size, spare, key := b.GP64(), b.GP64(), b.GP64(), b.YMM()
	b.MOVL(e.Indexed(starts, i, 4), start.As32())
	b.MOVL(e.Indexed(ends, i, 4), size.As32())
	b.SUBL(start.As32(), size.As32())
	b.Comment("A value that is too long, or too near the end, gets a shape that matches nothing.")
	b.MOVL(op.U32(keyBytes), spare.As32())
	b.CMPQ(size, spare)
	b.CMOVQHI(spare, size)
	b.CMPQ(start, lastStart)
	b.CMOVQHI(spare, size)
	b.CMOVQHI(lastStart, start)
	b.SHLQ(op.U8(shapeShift), size)
	b.VMOVDQU(e.Indexed(data, start, 1), key)
	b.VPAND(e.Indexed(shapes, size, 1), key, key)
	b.VPOR(e.Indexed(shapes, size, 1).Offset(keyBytes), key, key)

	low, high, half, hash := b.YMM(), b.YMM(), b.XMM(), b.GP64()
	b.VPADDD(salt, key, low)
	b.VPSRLQ(op.U8(32), low, high)
	b.VPMULUDQ(high, low, low)
	b.VEXTRACTI128(op.U8(1), low, half)
	b.VPADDQ(low.AsX(), half, half)
	b.VPSHUFD(op.U8(0b1110), half, high.AsX())
	b.VPADDQ(high.AsX(), half, half)
	b.VMOVQ(half, hash)
	b.MOVQ(hash, spare)
	b.SHRQ(op.U8(32), spare)
	b.XORQ(spare, hash)
	b.IMULQ(parameter(b.Param("multiplier")), hash)
	b.SHRXQ(shift, hash, hash)

	number := b.GP64()
	b.MOVL(e.Indexed(slots, hash, 4), number.As32())
	b.XORL(spare.As32(), spare.As32())
	b.CMPQ(number, parameter(b.Param("keyCount")))
	b.CMOVQCC(spare, number)
	b.MOVQ(number, hash)
	b.SHLQ(op.U8(keyShift), hash)
	b.VPXOR(e.Indexed(keys, hash, 1), key, key)
	b.VPTEST(key, key)
	b.CMOVQNE(spare, number)
	b.DECL(number.As32())
	b.MOVL(number.As32(), e.Indexed(numbers, i, 4))
	b.INCQ(i)
	b.CMPQ(i, parameter(b.Param("numbers").Len()))
	b.JB(e.To("value"))
	e.Return()
	b.Generate()
}

// parameter is where an argument lies, which spares a register.
func parameter(c gotypes.Component) op.Mem {
	resolved, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return resolved.Addr
}
