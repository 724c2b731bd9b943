// Zstd writes the loop that decodes and carries out the sequences of a block.
package main

import (
	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	e "github.com/delta/delta/internal/base/simd/generate/emit"
)

// The layout of sequenceDecoder, and of an entry of its tables.
const (
	literalState, matchState, offsetState = 0, 8, 16
	recent                                = 24
	left, position, written, literalsRead = 48, 56, 64, 72
	streamStart, frameStart               = 80, 88
	targetEnd, literalsEnd                = 96, 104
	literalTable                          = 112
	matchTable                            = literalTable + 4096
	offsetTable                           = matchTable + 4096
	patterns                              = offsetTable + 4096

	stateBits, extraBits, nextBase, base = 0, 1, 2, 4
	// windowBits can be had from one load.
	windowBits = 56
)

type stream struct {
	state        reg.GPVirtual
	saved, table int
}

type decoder struct {
	context, target, literals, position, latest reg.GPVirtual
	literal, match, offset                      stream
}

func (d decoder) at(field int) op.Mem { return e.At(d.context, field) }

func (d decoder) entry(s stream, field int) op.Mem {
	return e.Indexed(d.context, s.state, 8).Offset(s.table + field)
}

func main() {
	b.ConstraintExpr("amd64,!purego")
	e.Function("runSequencesAVX2", "func(context *byte, dst, literals, src []byte) (valid bool)",
		"stops before the last sequence, and before one of very many bits. Eight bytes must come before the stream.")
	d := decoder{context: e.Word("context"), target: e.Base("dst"), literals: e.Base("literals"), position: e.Base("src"), latest: b.GP64()}
	d.literal, d.match, d.offset = stream{b.GP64(), literalState, literalTable}, stream{b.GP64(), matchState, matchTable}, stream{b.GP64(), offsetState, offsetTable}
	b.Comment("Positions become addresses, that of the stream in bits.")
	b.SHLQ(op.U8(3), d.position)
	d.eachPosition(b.ADDQ)
	moving := map[int]reg.GPVirtual{
		literalState: d.literal.state, matchState: d.match.state, offsetState: d.offset.state,
		recent: d.latest, position: d.position, written: d.target, literalsRead: d.literals,
	}
	fields := []int{literalState, matchState, offsetState, recent, position, written, literalsRead}
	for _, field := range fields {
		b.MOVQ(d.at(field), moving[field])
	}

	d.sequences()

	b.Label("done")
	for _, field := range fields {
		b.MOVQ(moving[field], d.at(field))
	}
	d.target, d.literals, d.position = e.Base("dst"), e.Base("literals"), e.Base("src")
	b.SHLQ(op.U8(3), d.position)
	d.eachPosition(b.SUBQ)
	result := b.GP8()
	b.MOVB(op.U8(1), result)
	b.Store(result, b.Return("valid"))
	e.Return()
	b.Label("invalid")
	b.MOVB(op.U8(0), result)
	b.Store(result, b.Return("valid"))
	e.Return()
	b.Generate()
}

func (d decoder) eachPosition(change func(_, _ op.Op)) {
	for _, field := range []int{written, frameStart, targetEnd} {
		change(d.target, d.at(field))
	}
	change(d.literals, d.at(literalsRead))
	change(d.literals, d.at(literalsEnd))
	change(d.position, d.at(position))
	change(d.position, d.at(streamStart))
}

func (d decoder) sequences() {
	b.Label("sequence")
	b.CMPQ(d.at(left), op.U8(1))
	b.JLE(e.To("done"))
	literalLength, matchLength, offset := d.decode()
	b.DECQ(d.at(left))
	d.resolve(offset, literalLength)
	d.execute(literalLength, matchLength, offset)
}

// decode takes all six fields of a sequence from one window of bits.
func (d decoder) decode() (literalLength, matchLength, offset reg.GPVirtual) {
	window, total, spare := b.GP64(), b.GP64(), b.GP64()
	b.MOVWLZX(d.entry(d.literal, stateBits), total.As32())
	b.ADDL(d.entry(d.match, stateBits), total.As32())
	b.ADDL(d.entry(d.offset, stateBits), total.As32())
	b.RORXL(op.U8(8), total.As32(), spare.As32())
	b.ADDL(spare.As32(), total.As32())
	b.MOVBLZX(total.As8(), total.As32())
	b.CMPL(total.As32(), op.U8(windowBits))
	b.JA(e.To("done"))
	b.MOVQ(d.position, window)
	b.SHRQ(op.U8(3), window)
	b.MOVL(d.position.As32(), spare.As32())
	b.ORL(op.U8(windowBits), spare.As32())
	b.SUBL(total.As32(), spare.As32())
	b.SHRXQ(spare, e.At(window, -7), window)
	b.SUBQ(total, d.position)
	b.CMPQ(d.position, d.at(streamStart))
	b.JLT(e.To("invalid"))

	b.Comment("From the low end: the next states, then the extra bits.")
	entries := map[int]reg.GPVirtual{}
	for _, s := range []stream{d.offset, d.match, d.literal} {
		entry := b.GP64()
		entries[s.table] = entry
		b.MOVQ(d.entry(s, 0), entry)
		b.MOVWLZX(d.entry(s, nextBase), s.state.As32())
		b.BZHIQ(entry, window, spare)
		b.SHRXQ(entry, window, window)
		b.ADDL(spare.As32(), s.state.As32())
	}
	for i, s := range []stream{d.literal, d.match, d.offset} {
		entry := entries[s.table]
		b.SHRQ(op.U8(8*extraBits), entry)
		b.BZHIQ(entry, window, spare)
		if i < 2 {
			b.SHRXQ(entry, window, window)
		}
		b.SHRQ(op.U8(8*(base-extraBits)), entry)
		b.ADDQ(spare, entry)
	}
	return entries[literalTable], entries[matchTable], entries[offsetTable]
}

// resolve turns an offset's value into the offset, by the three recent ones, without a branch.
func (d decoder) resolve(value, literalLength reg.GPVirtual) {
	choice, second, third := b.GP64(), b.GP64(), b.GP64()
	b.MOVQ(value, choice)
	b.CMPQ(literalLength, op.U8(1))
	b.ADCQ(op.U8(0), choice)
	b.MOVQ(d.at(recent+8), second)
	b.CMPQ(choice, op.U8(2))
	b.MOVQ(d.latest, third)
	b.CMOVQCS(second, third)
	b.MOVQ(third, d.at(recent+8))
	b.LEAQ(e.At(d.latest, -1), third)
	b.CMOVQEQ(second, d.latest)
	b.CMOVQHI(third, d.latest)
	b.MOVQ(d.at(recent+16), third)
	b.CMPQ(choice, op.U8(3))
	b.CMOVQEQ(third, d.latest)
	b.CMOVQCC(second, third)
	b.MOVQ(third, d.at(recent+16))
	b.SUBQ(op.U8(3), value)
	b.CMOVQHI(value, d.latest)
	b.MOVQ(d.latest, value)
}

func (d decoder) execute(literalLength, matchLength, offset reg.GPVirtual) {
	spare := b.GP64()
	b.LEAQ(e.Indexed(d.target, literalLength, 1), spare)
	b.ADDQ(matchLength, spare)
	b.CMPQ(spare, d.at(targetEnd))
	b.JGT(e.To("invalid"))
	e.Copy32(e.At(d.literals, 0), e.At(d.target, 0))
	b.ADDQ(literalLength, d.literals)
	b.ADDQ(literalLength, d.target)
	b.CMPQ(d.literals, d.at(literalsEnd))
	b.JGT(e.To("invalid"))
	b.CMPQ(literalLength, op.U8(32))
	b.JA(e.To("longLiteral"))

	b.Label("match")
	b.MOVQ(d.target, spare)
	b.SUBQ(offset, spare)
	b.CMPQ(spare, d.at(frameStart))
	b.JLT(e.To("invalid"))
	b.CMPQ(matchLength, op.U8(32))
	b.JA(e.To("longMatch"))
	b.CMPQ(offset, matchLength)
	b.JB(e.To("longMatch"))
	e.Copy32(e.At(spare, 0), e.At(d.target, 0))
	b.ADDQ(matchLength, d.target)
	b.JMP(e.To("sequence"))

	b.Label("longLiteral")
	b.NEGQ(literalLength)
	b.ADDQ(op.U8(32), literalLength)
	b.Label("moreLiteral")
	e.Copy32(e.Indexed(d.literals, literalLength, 1), e.Indexed(d.target, literalLength, 1))
	b.ADDQ(op.U8(32), literalLength)
	b.JS(e.To("moreLiteral"))
	b.JMP(e.To("match"))

	b.Label("longMatch")
	b.TESTQ(offset, offset)
	b.JZ(e.To("invalid"))
	e.CopyMatch(d.target, offset, matchLength, spare, d.at(patterns), "sequence")
}
