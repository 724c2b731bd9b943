//go:build !amd64 || purego

package simd

func markProbeWords([]uint64, []byte, [3]Probe, int) int { return 0 }

func wholeDifferences([]int32, []int32) int { return 0 }
