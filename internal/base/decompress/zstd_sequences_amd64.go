//go:build !purego

package decompress

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/delta/delta/internal/base/simd"
)

// A sequence has three codes, each with a state machine of its own.
const literalCode, matchCode, offsetCode = 0, 1, 2

// fseEntry says what a state stands for, and how to get the next.
type fseEntry struct {
	stateBits, extraBits uint8
	nextBase             uint16
	base                 uint32
}

const largestFSELog = 9

// sequenceDecoder is laid out for the assembly, up to its patterns.
type sequenceDecoder struct {
	states, recent [3]int
	// The stream is read backwards, from position down to streamStart, which count bits.
	left, position, written, literalsRead int
	streamStart, frameStart               int
	targetEnd, literalsEnd                int
	tables                                [3][1 << largestFSELog]fseEntry
	patterns                              patterns

	// logs holds the size of each table as a power of two, or -1 if the frame has given none.
	logs [3]int
}

// codeKind is what the format fixes for one of the three codes.
type codeKind struct {
	// symbols has the base and extra bits of each.
	symbols              []fseEntry
	largestLog, usualLog int
	// usual is the distribution that needs no description.
	usual []int16
}

var codeKinds = [3]codeKind{
	literalCode: {
		symbolsFrom(0, 16, 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16), 9, 6,
		slices.Concat([]int16{4, 3}, times(11, 2), times(3, 1), times(9, 2), []int16{3, 2}, times(5, 1), times(4, -1)),
	},
	matchCode: {
		symbolsFrom(3, 32, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16), 9, 6,
		slices.Concat([]int16{1, 4, 3}, times(6, 2), times(37, 1), times(7, -1)),
	},
	offsetCode: {
		symbolsFrom(1, 1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31), 8, 5,
		slices.Concat(times(6, 1), times(3, 2), times(15, 1), times(5, -1)),
	},
}

func times(n int, count int16) []int16 { return slices.Repeat([]int16{count}, n) }

// symbolsFrom numbers values from base on: some that each have a symbol, then ranges of so many extra bits.
func symbolsFrom(base uint32, single int, extraBits ...uint8) (symbols []fseEntry) {
	for _, extra := range append(make([]uint8, single), extraBits...) {
		symbols, base = append(symbols, fseEntry{extraBits: extra, base: base}), base+1<<extra
	}
	return symbols
}

func (s *sequenceDecoder) startFrame(size int) {
	s.recent, s.logs, s.written, s.frameStart, s.targetEnd = [3]int{1, 4, 8}, [3]int{-1, -1, -1}, 0, 0, size
}

// decodeSection carries out the sequences that src has from a byte to its end.
func (s *sequenceDecoder) decodeSection(dst, literals, src []byte, at int) bool {
	if at == len(src) {
		return false
	}
	switch first, next := int(src[at]), int(simd.BitsAt(src, 8*at+8)); {
	case first < 128:
		s.left, at = first, at+1
	case first < 255:
		s.left, at = (first-128)<<8+next&0xff, at+2
	default:
		s.left, at = next&0xffff+0x7f00, at+3
	}
	s.literalsRead, s.literalsEnd = 0, len(literals)
	if s.left == 0 && at != len(src) || s.left > 0 && (!s.startStream(src, at) || !s.runAll(dst, literals, src)) {
		return false
	}
	literals = literals[s.literalsRead:]
	copied := copy(dst[s.written:], literals)
	s.written += copied
	return copied == len(literals)
}

func (s *sequenceDecoder) startStream(src []byte, at int) (valid bool) {
	if at >= len(src) || src[at]&3 != 0 || src[len(src)-1] == 0 {
		return false
	}
	modes, order := src[at], [3]int{literalCode, offsetCode, matchCode}
	at++
	for i, code := range order {
		if at, valid = s.readTable(code, modes>>(6-2*i)&3, src, at); !valid || at >= len(src) {
			return false
		}
	}
	s.streamStart, s.position = 8*at, 8*len(src)-1-bits.LeadingZeros8(src[len(src)-1])
	for _, code := range order {
		s.states[code] = s.take(src, uint8(s.logs[code]))
	}
	return true
}

// take gives zeros once the stream has run out, which leaves position below streamStart.
func (s *sequenceDecoder) take(src []byte, count uint8) int {
	if s.position -= int(count); s.position < s.streamStart {
		return 0
	}
	return int(simd.BitsAt(src, s.position) & (1<<count - 1))
}

func (s *sequenceDecoder) runAll(dst, literals, src []byte) bool {
	for s.left > 0 {
		if s.position < s.streamStart || !runSequencesAVX2((*byte)(unsafe.Pointer(s)), dst, literals, src) || !s.runOne(dst, literals, src) {
			return false
		}
	}
	return s.position == s.streamStart
}

// runOne decodes and carries out the sequence that the assembly has stopped at.
func (s *sequenceDecoder) runOne(dst, literals, src []byte) (valid bool) {
	var numbers [3]int
	for _, code := range [3]int{offsetCode, matchCode, literalCode} {
		entry := s.tables[code][s.states[code]]
		numbers[code] = int(entry.base) + s.take(src, entry.extraBits)
	}
	s.left--
	for code := 0; code < 3 && s.left > 0; code++ {
		entry := s.tables[code][s.states[code]]
		s.states[code] = int(entry.nextBase) + s.take(src, entry.stateBits)
	}
	count := numbers[literalCode]
	if count > len(literals)-s.literalsRead || count > len(dst)-s.written {
		return false
	}
	copy(dst[s.written:], literals[s.literalsRead:][:count])
	s.literalsRead += count
	s.written, valid = copyMatch(dst, s.written+count, s.offsetOf(numbers[offsetCode], count), numbers[matchCode])
	return valid
}

// offsetOf takes the values 1 to 3 to name recent offsets.
func (s *sequenceDecoder) offsetOf(value, literals int) int {
	r, choice := s.recent, value
	if literals == 0 {
		choice++
	}
	switch {
	case value > 3:
		s.recent = [3]int{value - 3, r[0], r[1]}
	case choice == 2:
		s.recent = [3]int{r[1], r[0], r[2]}
	case choice == 3:
		s.recent = [3]int{r[2], r[0], r[1]}
	case choice == 4:
		s.recent = [3]int{r[0] - 1, r[0], r[1]}
	}
	return s.recent[0]
}
