//go:build !purego

package decompress

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"sync"
	"unsafe"

	"github.com/delta/delta/internal/base/simd"
)

// The formats are those of RFC 1951 and RFC 1952.

// An entry has, from its low end: a byte with the bits to consume, the length of its code,
// flags, and a value from bit 16 on. That of a link is where a table for longer codes starts.
const (
	isLiteral, isMatch, isLink, isEnd = 1 << 31, 1 << 15, 1 << 14, 1 << 13

	lengthBits, distanceBits, codeLengthBits, longestCode = 11, 8, 7, 15
)

type huffmanTable [8192]uint32

// inflater has the tables first, where the assembly finds them.
type inflater struct {
	lengths, distances huffmanTable
	patterns           patterns

	dst, src []byte
	// position counts bits of src.
	written, position int
}

var inflaters = sync.Pool{New: func() any {
	f := new(inflater)
	f.patterns.fill()
	return f
}}

// What each symbol means, as an entry that lacks its code's length.
var lengthSymbols, distanceSymbols, codeLengthSymbols = func() (lengths [288]uint32, distances [32]uint32, codeLengths [19]uint32) {
	for literal := range uint32(256) {
		lengths[literal] = isLiteral | literal<<16
	}
	lengths[256], lengths[285] = isEnd, isMatch|258<<16
	for symbol, base := 0, 3; symbol < 28; symbol++ {
		extra := max(symbol/4-1, 0)
		lengths[257+symbol], base = uint32(isMatch|base<<16|extra), base+1<<extra
	}
	for symbol, base := 0, 1; symbol < 30; symbol++ {
		extra := max(symbol/2-1, 0)
		distances[symbol], base = uint32(isMatch|base<<16|extra), base+1<<extra
	}
	for symbol := range codeLengths {
		codeLengths[symbol] = uint32(isMatch | symbol<<16)
	}
	return lengths, distances, codeLengths
}()

// Gzip decodes one member that has no optional headers.
func Gzip(dst, src []byte) bool {
	const header, trailer = 10, 8
	if !simd.Accelerated() || len(src) < header+trailer || !bytes.HasPrefix(src, []byte{0x1f, 0x8b, 8, 0}) {
		return false
	}
	f := inflaters.Get().(*inflater)
	defer inflaters.Put(f)
	f.dst, f.src, f.written, f.position = dst, src, 0, 8*header
	valid := true
	for last := false; valid && !last; {
		last = f.take(1) == 1
		valid = f.block() && f.position <= 8*len(src)
	}
	f.dst, f.src = nil, nil
	sums := src[len(src)-trailer:]
	return valid && f.written == len(dst) && (f.position+7)/8 == len(src)-trailer &&
		binary.LittleEndian.Uint32(sums) == crc32.ChecksumIEEE(dst) && binary.LittleEndian.Uint32(sums[4:]) == uint32(len(dst))
}

func (f *inflater) take(count int) int {
	value := int(simd.BitsAt(f.src, f.position) & (1<<count - 1))
	f.position += count
	return value
}

func (f *inflater) block() bool {
	const stored, fixed, dynamic = 0, 1, 2
	switch f.take(2) {
	case stored:
		f.position = (f.position + 7) &^ 7
		size, inverse := f.take(16), f.take(16)
		if size^inverse != 0xffff || size > len(f.src)-f.position/8 || size > len(f.dst)-f.written {
			return false
		}
		f.written += copy(f.dst[f.written:], f.src[f.position/8:][:size])
		f.position += 8 * size
		return true
	case fixed:
		return f.lengths.build(fixedLengths, lengthSymbols[:], lengthBits) && f.distances.build(fixedDistances, distanceSymbols[:], distanceBits) && f.symbols()
	case dynamic:
		return f.readTables() && f.symbols()
	}
	return false
}

var (
	fixedLengths   = bytes.Join([][]byte{bytes.Repeat([]byte{8}, 144), bytes.Repeat([]byte{9}, 112), bytes.Repeat([]byte{7}, 24), bytes.Repeat([]byte{8}, 8)}, nil)
	fixedDistances = bytes.Repeat([]byte{5}, 32)
)

func (f *inflater) readTables() bool {
	lengthCodes, distanceCodes, stated := 257+f.take(5), 1+f.take(5), 4+f.take(4)
	var ofCodeLengths [19]uint8
	for _, symbol := range []uint8{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}[:stated] {
		ofCodeLengths[symbol] = uint8(f.take(3))
	}
	if !f.distances.build(ofCodeLengths[:], codeLengthSymbols[:], codeLengthBits) {
		return false
	}
	var room [288 + 32]uint8
	codes := room[:0]
	for len(codes) < lengthCodes+distanceCodes {
		entry, symbol := f.next(&f.distances, codeLengthBits)
		length, times := uint8(0), 1
		switch {
		case entry&isMatch == 0 || symbol == 16 && len(codes) == 0:
			return false
		case symbol < 16:
			length = uint8(symbol)
		case symbol == 16:
			length, times = codes[len(codes)-1], 3+f.take(2)
		case symbol == 17:
			times = 3 + f.take(3)
		default:
			times = 11 + f.take(7)
		}
		if times > lengthCodes+distanceCodes-len(codes) {
			return false
		}
		for range times {
			codes = append(codes, length)
		}
	}
	return f.lengths.build(codes[:lengthCodes], lengthSymbols[:], lengthBits) && f.distances.build(codes[lengthCodes:], distanceSymbols[:], distanceBits)
}

// build makes the table of the canonical code with some lengths. Bits that are no code get an entry without flags.
func (t *huffmanTable) build(codeLengths []uint8, symbols []uint32, tableBits int) bool {
	var starts [longestCode + 2]int
	for _, length := range codeLengths {
		starts[length+1]++
	}
	longest := 0
	for length := range longestCode + 1 {
		if starts[length+1] > 0 {
			longest = length
		}
		starts[length+1] += starts[length]
	}
	var sorted [len(lengthSymbols)]uint16
	ends := starts
	for symbol, length := range codeLengths {
		sorted[ends[length]] = uint16(symbol)
		ends[length]++
	}

	t[0] = 0
	code, linkBits, free := 0, longest-tableBits, 1<<tableBits
	for length := 1; length <= max(longest, tableBits); length, code = length+1, code<<1 {
		if length <= tableBits {
			copy(t[1<<(length-1):1<<length], t[:])
		}
		if code+ends[length]-starts[length] > 1<<length {
			return false
		}
		for _, symbol := range sorted[starts[length]:ends[length]] {
			entry, at := symbols[symbol]+uint32(length<<8|length), int(bits.Reverse16(uint16(code))>>(16-length))
			if code++; length <= tableBits {
				t[at] = entry
				continue
			}
			link := &t[at&(1<<tableBits-1)]
			if *link == 0 {
				*link = uint32(isLink | free<<16 | linkBits)
				clear(t[free:][:1<<linkBits])
				free += 1 << linkBits
			}
			for at >>= tableBits; at < 1<<linkBits; at += 1 << (length - tableBits) {
				t[int(*link>>16)+at] = entry
			}
		}
	}
	return true
}

// next consumes a symbol, and returns its entry and its value with the extra bits added.
func (f *inflater) next(t *huffmanTable, tableBits int) (entry uint32, value int) {
	ahead := simd.BitsAt(f.src, f.position)
	if entry = t[ahead&(1<<tableBits-1)]; entry&isLink != 0 {
		entry = t[uint64(entry>>16)+ahead>>tableBits&(1<<uint8(entry)-1)]
	}
	f.position += int(uint8(entry))
	return entry, int(entry&^isLiteral>>16) + int(ahead&(1<<uint8(entry)-1)>>(entry>>8&longestCode))
}

func (f *inflater) symbols() bool {
	const worthACall = 400
	for valid := true; valid && f.position <= 8*len(f.src); {
		if f.position/8+32 < len(f.src) && f.written+worthACall < len(f.dst) {
			if f.written, f.position = inflateAVX2(f.dst, f.src, f.written, f.position, (*byte)(unsafe.Pointer(f))); f.position < 0 {
				return false
			}
		}
		switch entry, value := f.next(&f.lengths, lengthBits); {
		case entry&isLiteral != 0 && f.written < len(f.dst):
			f.dst[f.written] = byte(value)
			f.written++
		case entry&isMatch != 0:
			entry, distance := f.next(&f.distances, distanceBits)
			if entry&isMatch == 0 {
				return false
			}
			f.written, valid = copyMatch(f.dst, f.written, distance, value)
		default:
			return entry&isEnd != 0
		}
	}
	return false
}
