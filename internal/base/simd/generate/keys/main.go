// Keys writes the loops that look short strings up in a hash table, without a branch.
//
// Each loop asks for the memory that the next will read, so that many misses of the cache overlap.
package main

import (
	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	e "github.com/delta/delta/internal/base/simd/generate/emit"
)

// These follow keys.go.
const keyBytes, keyShift, shapeShift, numberBits, slotsSought = 32, 5, 6, 20, 8

type kernel struct{ numbers, count, slots, sought, tags reg.GPVirtual }

func main() {
	b.ConstraintExpr("amd64,!purego")
	e.Function("lookUpKeysAVX2", "func(numbers []uint32, data []byte, starts, ends *int32, slots *uint32, keys *uint64, "+
		"keyCount int, multiplier uint64, shift, lastHome int, shapes, salt, sought *uint64, tags *uint32)",
		"is KeyTable.LookUp, for data of at least a key's size. Sought and tags have room for each string's.")
	k := kernel{e.Base("numbers"), e.Len("numbers"), e.Word("slots"), e.Word("sought"), e.Word("tags")}
	k.findHomes()
	k.findTags()
	k.compareKeys()
	e.Return()
	b.Generate()
}

// each runs body for each string, with its number and the address of its key.
func (k kernel) each(label string, body func(i reg.GPVirtual, key op.Mem)) {
	i, key := e.Zero(), b.GP64()
	b.MOVQ(k.sought, key)
	b.Label(label)
	body(i, e.At(key, 0))
	b.ADDQ(op.U8(keyBytes), key)
	b.INCQ(i)
	b.CMPQ(i, k.count)
	b.JB(e.To(label))
}

// parameter is where an argument lies, which spares a register.
func parameter(name string) op.Mem {
	resolved, err := b.Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return resolved.Addr
}

// findHomes leaves each string's first slot in numbers.
func (k kernel) findHomes() {
	salt, lastStart, shift := b.YMM(), e.Len("data"), e.Word("shift")
	b.VMOVDQU(e.At(e.Word("salt"), 0), salt)
	b.SUBQ(op.U8(keyBytes), lastStart)
	k.each("homes", func(i reg.GPVirtual, sought op.Mem) {
		key := loadKey(i, lastStart)
		b.VMOVDQU(key, sought)
		low, high, half, hash, spare := b.YMM(), b.YMM(), b.XMM(), b.GP64(), b.GP64()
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
		b.IMULQ(parameter("multiplier"), hash)
		b.MOVL(hash.As32(), e.Indexed(k.tags, i, 4))
		b.SHRXQ(shift, hash, hash)
		b.CMPQ(hash, parameter("lastHome"))
		b.CMOVQHI(parameter("lastHome"), hash)
		b.MOVL(hash.As32(), e.Indexed(k.numbers, i, 4))
		b.PREFETCHT0(e.Indexed(k.slots, hash, 4))
	})
}

func loadKey(i, lastStart reg.GPVirtual) reg.VecVirtual {
	start, size, none, key := e.Word("starts"), e.Word("ends"), b.GP64(), b.YMM()
	b.MOVL(e.Indexed(start, i, 4), start.As32())
	b.MOVL(e.Indexed(size, i, 4), size.As32())
	b.SUBL(start.As32(), size.As32())
	b.Comment("A value that is too long, or too near the end, gets a shape that matches nothing.")
	b.MOVL(op.U32(keyBytes), none.As32())
	b.CMPQ(size, none)
	b.CMOVQHI(none, size)
	b.CMPQ(start, lastStart)
	b.CMOVQHI(none, size)
	b.CMOVQHI(lastStart, start)
	b.SHLQ(op.U8(shapeShift), size)
	b.ADDQ(parameter("shapes"), size)
	b.VMOVDQU(e.Indexed(e.Base("data"), start, 1), key)
	b.VPAND(e.At(size, 0), key, key)
	b.VPOR(e.At(size, keyBytes), key, key)
	return key
}

// findTags leaves in numbers the position of the first key nearby that has each string's tag.
func (k kernel) findTags() {
	keys, none, zeros := e.Word("keys"), e.Zero(), b.YMM()
	b.VPXOR(zeros, zeros, zeros)
	k.each("tagged", func(i reg.GPVirtual, _ op.Mem) {
		number, nearest, tags := b.GP64(), b.GP64(), b.YMM()
		b.MOVL(e.Indexed(k.numbers, i, 4), number.As32())
		b.VPBROADCASTD(e.Indexed(k.tags, i, 4), tags)
		b.VPXOR(e.Indexed(k.slots, number, 4), tags, tags)
		b.VPSRLD(op.U8(numberBits), tags, tags)
		b.VPCMPEQD(zeros, tags, tags)
		b.VMOVMSKPS(tags, nearest.As32())
		b.TZCNTL(nearest.As32(), nearest.As32())
		b.ANDL(op.U8(slotsSought-1), nearest.As32())
		b.ADDQ(nearest, number)
		b.MOVL(e.Indexed(k.slots, number, 4), number.As32())
		b.ANDL(op.U32(1<<numberBits-1), number.As32())
		b.CMPQ(number, parameter("keyCount"))
		b.CMOVQCC(none, number)
		b.MOVL(number.As32(), e.Indexed(k.numbers, i, 4))
		b.SHLQ(op.U8(keyShift), number)
		b.PREFETCHT0(e.Indexed(keys, number, 1))
	})
}

func (k kernel) compareKeys() {
	keys, none := e.Word("keys"), e.Zero()
	k.each("compared", func(i reg.GPVirtual, sought op.Mem) {
		number, place, key := b.GP64(), b.GP64(), b.YMM()
		b.MOVL(e.Indexed(k.numbers, i, 4), number.As32())
		b.MOVQ(number, place)
		b.SHLQ(op.U8(keyShift), place)
		b.VMOVDQU(sought, key)
		b.VPXOR(e.Indexed(keys, place, 1), key, key)
		b.VPTEST(key, key)
		b.CMOVQNE(none, number)
		b.DECL(number.As32())
		b.MOVL(number.As32(), e.Indexed(k.numbers, i, 4))
	})
}
