package ledger

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
)

// mask hides the sequence of a note, or shows it again. A sequence may tell of
// a person, and notes outlast an erasure, so only who has the key can read one.
func (h Hash) mask(sequence []byte, stamp uint64, position int) string {
	var seed [hashBytes + 16]byte
	copy(seed[:], h.secret[:])
	binary.BigEndian.PutUint64(seed[hashBytes:], stamp)
	binary.BigEndian.PutUint32(seed[hashBytes+8:], uint32(position))
	masked := make([]byte, len(sequence))
	for start := 0; start < len(sequence); start += sha256.Size {
		binary.BigEndian.PutUint32(seed[hashBytes+12:], uint32(start))
		pad := sha256.Sum256(seed[:])
		subtle.XORBytes(masked[start:], sequence[start:], pad[:])
	}
	return string(masked)
}
