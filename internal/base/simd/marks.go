package simd

import "math/bits"

// Marks are bits in words: bit i is bit i%64 of word i/64.

// MarkBytes marks the bytes from least to greatest. Marks has a word for every 64 of them,
// and its bits past the last are cleared.
func MarkBytes(marks []uint64, bytes []byte, least, greatest byte) {
	done := markByteWords(marks, bytes, least, greatest)
	markBytesPlainly(marks[done:], bytes[64*done:], least, greatest)
}

func markBytesPlainly(marks []uint64, bytes []byte, least, greatest byte) {
	for word := 0; len(bytes) > 0; word++ {
		n, marked := min(len(bytes), 64), uint64(0)
		for i, b := range bytes[:n] {
			marked |= (uint64(b-least) - uint64(greatest-least) - 1) >> 63 << (i & 63)
		}
		marks[word], bytes = marked, bytes[n:]
	}
}

// KeepMarks closes up the bits of marks that kept marks, in place, and clears the rest.
func KeepMarks(marks, kept []uint64) {
	extractBits(marks, kept[:len(marks)])
	at := 0
	for i, word := range marks {
		marks[i] = 0
		marks[at/64] |= word << (at % 64)
		if carried := word >> 1 >> (63 - at%64); carried != 0 {
			marks[at/64+1] = carried
		}
		at += bits.OnesCount64(kept[i])
	}
}

func extractBitsPlainly(words, masks []uint64) {
	for i, word := range words {
		var extracted uint64
		for mask, at := masks[i], 0; mask != 0; mask, at = mask&(mask-1), at+1 {
			extracted |= word >> bits.TrailingZeros64(mask) & 1 << at
		}
		words[i] = extracted
	}
}

// CountMarks returns how many bits are set.
func CountMarks(marks []uint64) (count int) {
	for _, word := range marks {
		count += bits.OnesCount64(word)
	}
	return count
}

// MarkedPositions returns the positions of the set bits, in the memory of spare if they fit.
func MarkedPositions(spare []int32, marks []uint64) []int32 {
	count := CountMarks(marks)
	if cap(spare) < count {
		spare = make([]int32, count)
	}
	positions, at := spare[:count], 0
	for i, word := range marks {
		for ; word != 0; word &= word - 1 {
			positions[at] = int32(64*i + bits.TrailingZeros64(word))
			at++
		}
	}
	return positions
}
