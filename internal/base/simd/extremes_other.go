//go:build !amd64 || purego

package simd

func (e *Extremes[T]) widenByVectors([]T) int { return 0 }
