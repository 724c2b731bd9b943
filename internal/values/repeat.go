package values

import (
	"bytes"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// repeatFirst returns the only row of one, n times.
func repeatFirst(one arrow.Array, n int) arrow.Array {
	buffers, nulls := []*memory.Buffer{nil}, 0
	if one.IsNull(0) {
		buffers[0], nulls = memory.NewBufferBytes(make([]byte, (n+7)/8)), n
	}
	switch t := one.DataType().(type) {
	case *arrow.BooleanType:
		return Take(one, make([]int32, n))
	case arrow.FixedWidthDataType:
		value := one.Data().Buffers()[1].Bytes()[:t.Bytes()]
		// Allocating as int64 keeps the values aligned.
		data := arrow.GetBytes(make([]int64, (n*len(value)+7)/8))[:n*len(value)]
		for filled := copy(data, value); filled < len(data); {
			filled += copy(data[filled:], data[:filled])
		}
		buffers = append(buffers, memory.NewBufferBytes(data))
	case arrow.BinaryDataType:
		value := Content(one)[:Offsets(one)[1]]
		if int64(n)*int64(len(value)) > math.MaxInt32 {
			panic(errTooLarge)
		}
		offsets := make([]int32, n+1)
		for i := range offsets {
			offsets[i] = int32(i * len(value))
		}
		buffers = append(buffers, bufferOf(offsets), memory.NewBufferBytes(bytes.Repeat(value, n)))
	default:
		return Take(one, make([]int32, n))
	}
	return array.MakeFromData(array.NewData(one.DataType(), n, buffers, nil, nulls, 0))
}
