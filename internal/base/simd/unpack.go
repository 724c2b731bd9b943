package simd

import "encoding/binary"

// UnpackWords fills out with values of up to 32 bits, packed from the low end of each
// byte. Zeros follow the end of src.
func UnpackWords(out []uint32, src []byte, width int) {
	done := unpackWordGroups(out, src, width)
	unpackPlainly(out[done:], src[done/8*width:], width)
}

// UnpackBytes is UnpackWords for values of up to 8 bits.
func UnpackBytes(out, src []byte, width int) {
	done := unpackByteGroups(out, src, width)
	unpackPlainly(out[done:], src[done/8*width:], width)
}

func unpackPlainly[T uint8 | uint32](out []T, src []byte, width int) {
	mask := uint64(1)<<width - 1
	if w := uint(width) & 31; width <= 16 {
		for ; len(out) >= 8 && len(src) >= 16; out, src = out[8:], src[width:] {
			low, high := binary.LittleEndian.Uint64(src), binary.LittleEndian.Uint64(src[w/2:])>>(w&1*4)
			out[0], out[4] = T(low&mask), T(high&mask)
			low, high = low>>w, high>>w
			out[1], out[5] = T(low&mask), T(high&mask)
			low, high = low>>w, high>>w
			out[2], out[6] = T(low&mask), T(high&mask)
			out[3], out[7] = T(low>>w&mask), T(high>>w&mask)
		}
	}
	for i := range out {
		out[i] = T(BitsAt(src, i*width) & mask)
	}
}

// BitsAt returns at least 57 bits from a bit position. Zeros follow the end.
func BitsAt(src []byte, position int) uint64 {
	if position>>3+8 <= len(src) {
		return binary.LittleEndian.Uint64(src[position>>3:]) >> (position & 7)
	}
	var last [8]byte
	copy(last[:], src[min(position>>3, len(src)):])
	return binary.LittleEndian.Uint64(last[:]) >> (position & 7)
}
