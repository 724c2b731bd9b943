package parquetio

import (
	"encoding/binary"
	"math/bits"
)

// The kinds of element in a Snappy block are the low bits of its tag.
const (
	snappyNearCopy             = 1
	literalWithThreeByteLength = 62 << 2
)

// appendSnappyLiteralHeader starts a block of size bytes, of which the first literalSize follow as they are.
func appendSnappyLiteralHeader(out []byte, size, literalSize int) []byte {
	return le.AppendUint32(binary.AppendUvarint(out, uint64(size)), uint32(literalSize-1)<<8|literalWithThreeByteLength)
}

// compressSteps makes a Snappy block of some levels and 64-bit words that each lie near the
// one before, as ids and times do. It copies their high bytes from there, and needs no search.
// It reports false if they are not such words, or repeat so that a search would do better.
func compressSteps(scratch, body []byte, words int) (_ []byte, suits bool) {
	const wordBytes, shortestCopy = 8, 4
	head := len(body) - wordBytes*(words-1)
	out := append(appendSnappyLiteralHeader(scratch[:0], len(body), head), body[:head]...)
	out, free := grow(out, (wordBytes+1)*words+2*wordBytes)
	used, repeats, previous := 0, 0, le.Uint64(body[head-wordBytes:])
	for rest := body[head:]; len(rest) >= wordBytes; rest = rest[wordBytes:] {
		word, element := le.Uint64(rest), (*[2 * wordBytes]byte)(free[used:])
		differing := (bits.Len64(word^previous|1) + 7) / 8
		le.PutUint64(element[1:], word)
		if differing > wordBytes-shortestCopy {
			element[0], used = (wordBytes-1)<<2, used+1+wordBytes
		} else {
			element[0], used = byte(differing-1)<<2, used+differing+3
			le.PutUint16(element[(1+differing)&7:], uint16(wordBytes<<8|(wordBytes-shortestCopy-differing)<<2|snappyNearCopy))
		}
		repeats, previous = repeats+int(oneIf(word == previous)), word
	}
	return out[:len(out)-len(free)+used], repeats < words/16 && used < words*wordBytes*7/8
}
