//go:build !purego

package decompress

import (
	"bytes"
	"encoding/binary"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/huff0"

	"github.com/delta/delta/internal/base/simd"
)

// The format is that of RFC 8878.

const largestZstdBlock = 128 << 10

type zstdDecoder struct {
	sequences sequenceDecoder
	// huffman is the table of the frame's latest literals, if hasHuffman.
	huffman    *huff0.Scratch
	hasHuffman bool
	literals   [largestZstdBlock + Slack]byte
}

var zstdDecoders = sync.Pool{New: func() any {
	d := new(zstdDecoder)
	d.sequences.patterns.fill()
	return d
}}

// Zstd decodes one frame that needs no dictionary. Dst must have Slack.
func Zstd(dst, src []byte) bool {
	const hasChecksum, isOneSegment, dictionaryOrReserved = 1 << 2, 1 << 5, 0b1011
	if !simd.Accelerated() || cap(dst)-len(dst) < Slack || len(src) < 9 || !bytes.HasPrefix(src, []byte{0x28, 0xb5, 0x2f, 0xfd}) || src[4]&dictionaryOrReserved != 0 {
		return false
	}
	flags, at := src[4], 6
	sizeBytes := [4]int{0, 2, 4, 8}[flags>>6]
	if flags&isOneSegment != 0 {
		at, sizeBytes = 5, max(sizeBytes, 1)
	}
	if at+sizeBytes > len(src) {
		return false
	}
	stated := littleEndian(src[at:][:sizeBytes])
	if sizeBytes == 2 {
		stated += 256
	}
	if sizeBytes > 0 && stated != len(dst) {
		return false
	}
	d := zstdDecoders.Get().(*zstdDecoder)
	defer zstdDecoders.Put(d)
	end, valid := d.blocks(dst, src, at+sizeBytes)
	if valid && flags&hasChecksum != 0 {
		return len(src)-end == 4 && binary.LittleEndian.Uint32(src[end:]) == uint32(xxhash.Sum64(dst))
	}
	return valid && end == len(src)
}

func (d *zstdDecoder) blocks(dst, src []byte, at int) (end int, valid bool) {
	const raw, repeated, compressed = 0, 1, 2
	s := &d.sequences
	s.startFrame(len(dst))
	d.hasHuffman = false
	for last := false; !last; {
		if len(src)-at < 3 {
			return 0, false
		}
		header := littleEndian(src[at : at+3])
		kind, size := header>>1&3, header>>3
		stored := size
		if kind == repeated {
			stored = 1
		}
		if at, last = at+3, header&1 == 1; stored > len(src)-at || size > largestZstdBlock {
			return 0, false
		}
		switch fits := size <= len(dst)-s.written; {
		case kind == raw && fits:
			s.written += copy(dst[s.written:], src[at:at+size])
		case kind == repeated && fits:
			repeat(dst[s.written:][:size], src[at])
			s.written += size
		case kind != compressed:
			return 0, false
		default:
			literals, rest, valid := d.readLiterals(src[at : at+size])
			if !valid || !s.decodeSection(dst, literals, src[:at+size], at+size-len(rest)) {
				return 0, false
			}
		}
		at += stored
	}
	return at, s.written == len(dst)
}

func repeat(out []byte, value byte) {
	if len(out) > 0 {
		out[0] = value
		copyMatch(out, 1, 1, len(out)-1)
	}
}

// readLiterals returns literals that have Slack after them, and the rest of the block.
func (d *zstdDecoder) readLiterals(block []byte) (literals, rest []byte, valid bool) {
	const raw, repeated, withTable = 0, 1, 2
	if len(block) == 0 {
		return nil, nil, false
	}
	kind, format, fields := block[0]&3, block[0]>>2&3, simd.BitsAt(block, 4)
	var header, size, stored int
	if kind > repeated {
		width := [4]int{10, 10, 14, 18}[format]
		header, size, stored = (4+2*width)/8, int(fields&(1<<width-1)), int(fields>>width&(1<<width-1))
	} else {
		if header, size = 1, int(block[0]>>3); format&1 == 1 {
			header = 2 + int(format>>1)
			size = int(fields & (1<<(8*header-4) - 1))
		}
		stored = [2]int{raw: size, repeated: 1}[kind]
	}
	if header+stored > len(block) || size > largestZstdBlock {
		return nil, nil, false
	}
	content, literals, rest := block[header:header+stored], d.literals[:size], block[header+stored:]
	switch kind {
	case raw:
		if len(rest) >= Slack {
			return content, rest, true
		}
		copy(literals, content)
		return literals, rest, true
	case repeated:
		repeat(literals, content[0])
		return literals, rest, true
	case withTable:
		var err error
		if d.huffman, content, err = huff0.ReadTable(content, d.huffman); err != nil {
			return nil, nil, false
		}
		d.hasHuffman = true
	}
	return literals, rest, d.hasHuffman && d.decodeLiterals(literals, content, format > 0)
}

func (d *zstdDecoder) decodeLiterals(literals, content []byte, inFourStreams bool) bool {
	decode := d.huffman.Decoder().Decompress1X
	if inFourStreams {
		decode = d.huffman.Decoder().Decompress4X
	}
	decoded, err := decode(literals[:0:len(literals)], content)
	if err != nil || len(decoded) != len(literals) || len(decoded) == 0 {
		return false
	}
	if &decoded[0] != &literals[0] {
		copy(literals, decoded)
	}
	return true
}
