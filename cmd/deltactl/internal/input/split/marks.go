package split

import (
	"encoding/binary"
	"math/bits"
)

// marks has a bit for each byte of a text, which is set for line ends and one more
// character, and for the end itself.
type marks []byte

func newMarks(text []byte, char byte) marks {
	const room = 16 // for the last word that next loads
	m := make(marks, len(text)/8+room)
	markPlainly(m, text, markQuickly(m, text, char), char)
	m[len(text)/8] |= 1 << (len(text) % 8)
	return m
}

func markPlainly(m marks, text []byte, from int, char byte) {
	for i := from; i < len(text); i++ {
		if c := text[i]; c == char || c == '\n' || c == '\r' {
			m[i/8] |= 1 << (i % 8)
		}
	}
}

// next returns the first marked position from i on.
func (m marks) next(i int) int {
	for {
		if word := binary.LittleEndian.Uint64(m[i>>3:]) >> (i & 7); word != 0 {
			return i + bits.TrailingZeros64(word)
		}
		i += 56
	}
}

// equalBytes sets the top bit of each byte of a word that equals char.
func equalBytes(word uint64, char byte) uint64 {
	const ones, low = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	word ^= ones * uint64(char)
	return ^(word&low + low | word | low)
}
