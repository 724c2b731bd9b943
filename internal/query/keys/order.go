package keys

import (
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// Order says how one column sorts.
type Order struct {
	Type                  schema.Type
	Descending, NullsLast bool
}

// Ordered returns bytes for each row that sort as the rows do. None is a prefix of another.
func Ordered(orders []Order, columns []arrow.Array, rows int) (*array.Binary, error) {
	appenders := make([]func(dst []byte, row int) []byte, len(orders))
	for i, order := range orders {
		appenders[i] = order.appender(Plain(order.Type, columns[i]))
	}
	offsets, content := make([]int32, rows+1), make([]byte, 0, 9*rows*len(orders))
	for row := range rows {
		for _, appendKey := range appenders {
			content = appendKey(content, row)
		}
		offsets[row+1] = int32(len(content))
	}
	if len(content) > math.MaxInt32 {
		return nil, errors.New("the sort keys of one batch of rows are longer than 2 GiB")
	}
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(offsets)), memory.NewBufferBytes(content)}
	return array.NewBinaryData(array.NewData(arrow.BinaryTypes.Binary, rows, buffers, nil, 0, 0)), nil
}

func (o Order) appender(a arrow.Array) func(dst []byte, row int) []byte {
	// A key starts with 0 for a null and with 1 for a value.
	const afterValues = 2
	return func(dst []byte, row int) []byte {
		start := len(dst)
		dst = values.AppendKey(dst, a, row)
		if dst[start] == 0 && o.NullsLast {
			dst[start] = afterValues
		}
		for i := start + 1; o.Descending && i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
		return dst
	}
}
