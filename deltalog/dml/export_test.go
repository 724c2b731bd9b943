package dml

import "testing"

// SetPatchBytes lets a test run short of memory for patches with few rows.
func SetPatchBytes(t *testing.T, bytes int64) {
	before := patchBytes
	patchBytes = bytes
	t.Cleanup(func() { patchBytes = before })
}
