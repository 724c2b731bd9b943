package parquetio

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
)

func appendHybrid[T packable](out []byte, values []T, width int) []byte {
	// A shorter run saves less than the headers that it costs.
	minRun := 8
	if width < 4 {
		minRun = 32
	}
	literal := 0
	for i := nextEqualGroup(values, 0); i < len(values); {
		first, end := values[i], i+8
		for end < len(values) && values[end] == first {
			end++
		}
		if end-i < minRun {
			i = nextEqualGroup(values, i+(end-i)&^7)
			continue
		}
		out = appendRun(appendPacked(out, values[literal:i], width), uint32(first), end-i, width)
		i, literal = nextEqualGroup(values, end), end
	}
	return appendPacked(out, values[literal:], width)
}

func appendRun(out []byte, value uint32, count, width int) []byte {
	out = binary.AppendUvarint(out, uint64(count)<<1)
	return le.AppendUint32(out, value)[:len(out)+(width+7)/8]
}

// nextEqualGroup goes in steps of eight values until they are all equal, or else returns len(values).
func nextEqualGroup[T packable](values []T, from int) int {
	size, data := int(unsafe.Sizeof(T(0))), arrow.GetBytes(values)
	for ; from+8 <= len(values); from += 8 {
		group := data[from*size:]
		first := le.Uint64(group)
		differences := first ^ bits.RotateLeft64(first, 8*size)
		if size == 4 {
			rest := (*[32]byte)(group)
			differences |= (first ^ le.Uint64(rest[8:])) | (first ^ le.Uint64(rest[16:])) | (first ^ le.Uint64(rest[24:]))
		}
		if differences == 0 {
			return from
		}
	}
	return len(values)
}

func appendPacked[T packable](out []byte, values []T, width int) []byte {
	if len(values) == 0 {
		return out
	}
	return appendBits(binary.AppendUvarint(out, uint64(len(values)+7)/8<<1|1), values, width)
}

// appendBits packs values, padded with zeros to a multiple of eight.
func appendBits[T packable](out []byte, values []T, width int) []byte {
	const slack = 16
	out, dst := grow(out, (len(values)+7)/8*width+slack)
	whole := len(values) &^ 7
	switch bytes := arrow.GetBytes(values[:whole]); {
	case unsafe.Sizeof(T(0)) == 1:
		packBytes(dst, bytes, width)
	case width <= 16:
		packShorts(dst, bytes, width)
	default:
		whole = 0
	}
	values, dst = values[whole:], dst[whole/8*width:]
	var pending uint64
	filled := 0
	for _, v := range values {
		pending |= uint64(v) << (filled & 63)
		if filled += width; filled >= 32 {
			le.PutUint32(dst, uint32(pending))
			dst, pending, filled = dst[4:], pending>>32, filled-32
		}
	}
	clear(dst)
	le.PutUint32(dst, uint32(pending))
	return out[:len(out)-slack]
}

// packBytes packs groups of eight bytes, by joining neighbours three times.
func packBytes(dst, src []byte, width int) {
	for w := uint(width) & 15; len(src) >= 8; src, dst = src[8:], dst[width:] {
		v := le.Uint64(src)
		v = v&0x00ff00ff00ff00ff | v&0xff00ff00ff00ff00>>((8-w)&63)
		v = v&0x0000ffff0000ffff | v&0xffff0000ffff0000>>((16-2*w)&63)
		le.PutUint64(dst, v&0xffffffff|v>>32<<(4*w))
	}
}

// packShorts packs groups of eight 32-bit values that have at most 16 bits.
func packShorts(dst, src []byte, width int) {
	w := uint(width) & 31
	four := func(a, b uint64) uint64 {
		return uint64(uint32(a)|uint32(a>>32)<<w) | uint64(uint32(b)|uint32(b>>32)<<w)<<(2*w)
	}
	for ; len(src) >= 32; src, dst = src[32:], dst[width:] {
		low, high := four(le.Uint64(src), le.Uint64(src[8:])), four(le.Uint64(src[16:]), le.Uint64(src[24:]))
		both := (*[16]byte)(dst)
		le.PutUint64(both[:], low|high<<1<<((4*w-1)&63))
		le.PutUint64(both[8:], high>>((64-4*w)&63))
	}
}
