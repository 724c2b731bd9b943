//go:build !amd64 || purego

package simd

func (t KeyTable) lookUpQuickly([]uint32, []byte, []int32, []int32, int) bool { return false }
