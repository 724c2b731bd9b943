//go:build !amd64 || purego

package decompress

// Snappy declines on this processor.
func Snappy(_, _ []byte) bool { return false }

// Gzip declines on this processor.
func Gzip(_, _ []byte) bool { return false }

// Zstd declines on this processor.
func Zstd(_, _ []byte) bool { return false }
