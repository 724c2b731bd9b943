//go:build !amd64 || purego

package split

import "encoding/binary"

// markQuickly marks whole words, and returns how far it got.
func markQuickly(m marks, text []byte, char byte) (done int) {
	const gather = 0x0102040810204080 // moves the low bit of each byte into the top byte
	for ; done+8 <= len(text); done += 8 {
		word := binary.LittleEndian.Uint64(text[done:])
		m[done/8] = byte((equalBytes(word, char) | equalBytes(word, '\n') | equalBytes(word, '\r')) >> 7 * gather >> 56)
	}
	return done
}
