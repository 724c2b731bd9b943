package tabletest

import "testing"

// Seeds is how many of a property test's seeds to draw. The race detector's run is short, and takes a sixth.
func Seeds(all uint64) uint64 {
	if testing.Short() {
		return all/6 + 1
	}
	return all
}
