//go:build !purego

package simd

func (t KeyTable) lookUpQuickly(indexes []uint32, data []byte, starts, ends []int32, shift int) bool {
	if !accelerated || len(data) < keyBytes {
		return false
	}
	const together = 64
	var sought [together]Key
	var tags [together]uint32
	for from := 0; from < len(indexes); from += together {
		lookUpKeysAVX2(indexes[from:min(from+together, len(indexes))], data, &starts[from], &ends[from], &t.Slots[0], &t.Keys[0][0],
			len(t.Keys), t.Multiplier, shift, len(t.Slots)-slotsSought, &keyShapes[0].keep[0], &keySalt[0], &sought[0][0], &tags[0])
	}
	return true
}
