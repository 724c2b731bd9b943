//go:build !purego

package simd

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

var spreadTables32, spreadTables64, spreadTables128 = spreadTable(8), spreadTable(4), spreadTable(2)

// spreadTable says, for each pattern of marks on a vector's values, which four bytes go
// where. A gap gets those of the value before it, and is negative.
func spreadTable(values int) [][8]int8 {
	table, parts := make([][8]int8, 1<<values), 8/values
	for marks := range table {
		for lane := range 8 {
			place := lane / parts
			table[marks][lane] = int8((values-1-bits.OnesCount(uint(marks>>(place+1))))*parts + lane%parts)
			if marks>>place&1 == 0 {
				table[marks][lane] |= math.MinInt8
			}
		}
	}
	return table
}

// spreadGroups fills places from the end, eight at a time, and returns how many places and values are left.
func spreadGroups[T Spreadable](values []T, count int, bitmap []byte, clearGaps bool) (placesLeft, countLeft int) {
	groups := len(values) / 8
	if !accelerated || groups == 0 || count > len(values) {
		return len(values), count
	}
	first, marks, gapMask := (*byte)(unsafe.Pointer(&values[0])), &bitmap[:groups][0], int64(0)
	if clearGaps {
		gapMask = -1
	}
	switch unsafe.Sizeof(values[0]) {
	case 1, 2:
		// These kernels read forwards from a value, which stays inside only if the counts agree.
		if bitutil.CountSetBits(bitmap, 0, len(values)) != count {
			break
		}
		if unsafe.Sizeof(values[0]) == 1 {
			groups, count = spread8BMI2(first, marks, groups, count, 0x0101010101010101)
		} else {
			groups, count = spread16BMI2(first, marks, groups, count, 0x0001000100010001)
		}
	case 4:
		groups, count = spread32AVX2(first, marks, groups, count, &spreadTables32[0], gapMask)
	case 8:
		groups, count = spread64AVX2(first, marks, groups, count, &spreadTables64[0], gapMask)
	case 16:
		groups, count = spread128AVX2(first, marks, groups, count, &spreadTables128[0], gapMask)
	}
	return 8 * groups, count
}
