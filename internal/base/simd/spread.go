package simd

// Spreadable is a value of 1 to 16 bytes.
type Spreadable interface {
	uint8 | uint16 | uint32 | uint64 | [2]uint64
}

// Spread moves the first count values to the places that the bitmap marks, of which
// there must be as many, and clears the other places.
func Spread[T Spreadable](values []T, count int, bitmap []byte) {
	whole := len(values) &^ 7
	count = spreadPlainly(values, whole, count, bitmap)
	whole, count = spreadGroups(values[:whole], count, bitmap, true)
	spreadPlainly(values[:whole], 0, count, bitmap)
}

// spreadPlainly fills the places from first on, and returns how many values are left.
func spreadPlainly[T Spreadable](values []T, first, count int, bitmap []byte) int {
	// Gaps come unforeseeably, so a choice by index is quicker than a branch.
	var gapOrValue [2]T
	at := len(values) - 1
	for ; at >= first && count > 0; at-- {
		marked := int(bitmap[at>>3] >> (at & 7) & 1)
		gapOrValue[1] = values[count-1]
		values[at] = gapOrValue[marked]
		count -= marked
	}
	clear(values[first : at+1])
	return count
}

// SpreadEnds is Spread for where values end: a gap ends where the value before it does, or at 0.
func SpreadEnds(ends []uint32, count int, bitmap []byte) {
	whole := len(ends) &^ 7
	count = spreadEndsPlainly(ends, whole, count, bitmap)
	whole, count = spreadGroups(ends[:whole], count, bitmap, false)
	spreadEndsPlainly(ends[:whole], 0, count, bitmap)
}

func spreadEndsPlainly(ends []uint32, first, count int, bitmap []byte) int {
	at := len(ends) - 1
	for ; at >= first && count > 0; at-- {
		ends[at] = ends[count-1]
		count -= int(bitmap[at>>3] >> (at & 7) & 1)
	}
	clear(ends[first : at+1])
	return count
}
