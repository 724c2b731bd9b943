//go:build !purego

package simd

// markProbeWords fills the words whose probes all lie within the text, and returns how many they are.
func markProbeWords(marks []uint64, text []byte, p [3]Probe, reach int) int {
	words := (len(text) - reach) / 64
	if !accelerated || words <= 0 {
		return 0
	}
	markProbesAVX2(marks[:words:len(marks)], text[p[0].Distance:], text[p[1].Distance:], text[p[2].Distance:],
		uint64(p[0].Byte), uint64(p[1].Byte), uint64(p[2].Byte))
	return words
}

// wholeDifferences computes the sizes that fill vectors, and returns how many they are.
func wholeDifferences(sizes, offsets []int32) int {
	count := len(sizes) &^ 7
	if !accelerated || count == 0 {
		return 0
	}
	differencesAVX2(sizes[:count], offsets[:count+1:len(offsets)])
	return count
}
