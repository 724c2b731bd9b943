// Package poison makes the misuse of pooled memory show in tests. Under the build
// tag poison, released memory is overwritten, and a second release panics.
// Without the tag, its calls compile to nothing.
package poison

// Byte repeated is no UTF-8, and as an offset it is negative.
const Byte = 0xdb

// Fill overwrites s up to its capacity.
func Fill[T uint8 | int32 | uint32](s []T) {
	if Enabled && cap(s) > 0 {
		word := uint32(Byte * 0x01010101)
		s = s[:cap(s)]
		s[0] = T(word)
		for done := 1; done < len(s); done *= 2 {
			copy(s[done:], s[:done])
		}
	}
}
