//go:build !purego

package simd

func (t KeyTable) lookUpQuickly(indexes []uint32, data []byte, starts, ends []int32, shift int) bool {
	if !accelerated || len(indexes) == 0 || len(data) < keyBytes {
		return false
	}
	lookUpKeysAVX2(indexes, data, starts, ends, t.Slots, &t.Keys[0][0], len(t.Keys), t.Multiplier, shift, &keyShapes[0].keep[0], &keySalt[0])
	return true
}
