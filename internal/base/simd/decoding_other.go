//go:build !amd64 || purego

package simd

// DecodeWordRuns leaves every run to the caller.
func DecodeWordRuns([]uint32, []byte, int) (written, read int) { return 0, 0 }

// DecodeByteRuns leaves every run to the caller.
func DecodeByteRuns(_, _ []byte, _ int) (written, read int) { return 0, 0 }

func unpackWordGroups([]uint32, []byte, int) (done int)             { return 0 }
func unpackByteGroups(_, _ []byte, _ int) (done int)                { return 0 }
func markByteWords(_ []uint64, _ []byte, _, _ byte) int             { return 0 }
func extractBits(words, masks []uint64)                             { extractBitsPlainly(words, masks) }
func copySizedQuickly([]int32, []byte, int, []byte) (_, _ int)      { return 0, 0 }
func gatherSizedQuickly([]int32, []byte, int, []byte, []uint32) int { return 0 }

func spreadGroups[T Spreadable](values []T, count int, _ []byte, _ bool) (placesLeft, countLeft int) {
	return len(values), count
}

// UnescapeQuotes leaves all to the caller.
func UnescapeQuotes(_, _ []byte) (read, written int) { return 0, 0 }
