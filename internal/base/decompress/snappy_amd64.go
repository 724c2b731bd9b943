//go:build !purego

package decompress

import (
	"encoding/binary"
	"sync"
	"unsafe"

	"github.com/delta/delta/internal/base/simd"
)

// snappyTables says what each tag means. The generator knows its layout.
type snappyTables struct {
	offsetMasks, offsetHighs [256]uint32
	lengths                  [256]uint8
	patterns                 patterns
}

// A tag's low bits give the kind of its element.
const snappyLiteral, snappyShortCopy, snappyCopy, snappyFarCopy = 0, 1, 2, 3

var snappyTags = sync.OnceValue(func() *snappyTables {
	const unusual = 255
	t := new(snappyTables)
	for tag := range 256 {
		switch tag & 3 {
		case snappyLiteral:
			// With this offset, a short literal passes the tests that a copy must.
			t.lengths[tag], t.offsetHighs[tag] = uint8(tag>>2+1), 32
		case snappyShortCopy:
			t.lengths[tag], t.offsetHighs[tag], t.offsetMasks[tag] = uint8(tag>>2&7+4), uint32(tag>>5<<8), 0xff
		case snappyCopy:
			t.lengths[tag], t.offsetMasks[tag] = uint8(tag>>2+1), 0xffff
		case snappyFarCopy:
			t.lengths[tag] = unusual
		}
	}
	t.patterns.fill()
	return t
})

// Snappy decodes a block.
func Snappy(dst, block []byte) bool {
	size, read := binary.Uvarint(block)
	if !simd.Accelerated() || read <= 0 || size != uint64(len(dst)) {
		return false
	}
	tables, written, valid := snappyTags(), 0, true
	// The assembly stops short of the ends, so it is shown the spare capacity after them.
	const sourceSlack = 80
	target, source := dst[:min(cap(dst), len(dst)+Slack)], block[:min(cap(block), len(block)+sourceSlack)]
	for valid && read < len(block) && len(dst) > 0 {
		written, read = decodeSnappyAVX2(target, source, written, read, (*byte)(unsafe.Pointer(tables)))
		if valid = written <= len(dst); valid && read < len(block) {
			written, read, valid = tables.decodeElement(dst, block, written, read)
		}
	}
	return valid && written == len(dst) && read == len(block)
}

// decodeElement decodes the one element that the assembly has stopped at.
func (t *snappyTables) decodeElement(dst, block []byte, written, read int) (nowWritten, nowRead int, valid bool) {
	const longLiteral = 60
	tag := block[read]
	length, extra := int(tag>>2)+1, [4]int{max(int(tag>>2)-longLiteral+1, 0), 1, 2, 4}[tag&3]
	if read++; extra > len(block)-read {
		return 0, 0, false
	}
	number := littleEndian(block[read : read+extra])
	read += extra
	switch tag & 3 {
	case snappyLiteral:
		if extra > 0 {
			length = number + 1
		}
		if length > len(block)-read || length > len(dst)-written {
			return 0, 0, false
		}
		return written + copy(dst[written:], block[read:read+length]), read + length, true
	case snappyShortCopy:
		length, number = int(t.lengths[tag]), number+int(t.offsetHighs[tag])
	}
	written, valid = copyMatch(dst, written, number, length)
	return written, read, valid
}
