package exec

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"
)

var allocator = arrowmemory.DefaultAllocator

// integersOrNull makes an INT column that is null where a number is negative.
func integersOrNull(numbers []int64) arrow.Array {
	b := array.NewInt32Builder(allocator)
	b.Reserve(len(numbers))
	for _, n := range numbers {
		if n < 0 {
			b.AppendNull()
		} else {
			b.UnsafeAppend(int32(n))
		}
	}
	return b.NewArray()
}

func doubles(numbers []float64) arrow.Array {
	b := array.NewFloat64Builder(allocator)
	b.AppendValues(numbers, nil)
	return b.NewArray()
}

func booleans(truths []bool) arrow.Array {
	b := array.NewBooleanBuilder(allocator)
	b.AppendValues(truths, nil)
	return b.NewArray()
}
