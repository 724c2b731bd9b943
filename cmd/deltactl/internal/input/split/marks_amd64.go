//go:build !purego

package split

// markQuickly marks whole runs of 16 bytes with SSE2, and returns how far it got.
//
//go:noescape
func markQuickly(m marks, text []byte, char byte) int
