//go:build !purego

package simd

// UnescapeQuotes copies a start of in, maybe an empty one, that holds nothing but printable
// ASCII and escaped quotes, without the backslashes. Out must be as long as in.
func UnescapeQuotes(out, in []byte) (read, written int) {
	if !accelerated {
		return 0, 0
	}
	return unescapeQuotesAVX2(out[:len(in)], in)
}
