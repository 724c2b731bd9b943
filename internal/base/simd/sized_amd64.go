//go:build !purego

package simd

func copySizedQuickly(ends []int32, data []byte, end int, src []byte) (copied, read int) {
	if !accelerated || len(ends) == 0 || end < 0 {
		return 0, 0
	}
	return copySizedAVX2(ends, data, end, src)
}

func gatherSizedQuickly(ends []int32, data []byte, end int, src []byte, starts []uint32) (copied int) {
	if !accelerated || len(ends) == 0 || end < 0 {
		return 0
	}
	return gatherSizedAVX2(ends, data, end, src, starts[:len(ends)])
}
