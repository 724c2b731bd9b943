//go:build !purego

package simd

func markByteWords(marks []uint64, bytes []byte, least, greatest byte) (done int) {
	if accelerated && len(bytes) >= 64 {
		done = len(bytes) / 64
		markBytesAVX2(marks[:done], bytes, uint64(least), uint64(greatest))
	}
	return done
}

func extractBits(words, masks []uint64) {
	if accelerated && len(words) > 0 {
		extractBitsBMI2(words, masks)
	} else {
		extractBitsPlainly(words, masks)
	}
}
