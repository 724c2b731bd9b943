package values

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
)

// Constant is a column of one value, whose batches share their memory. It is for one goroutine.
type Constant struct {
	Type  schema.Type
	Value any
	last  arrow.ArrayData
}

// Data returns the value n times.
func (c *Constant) Data(n int) arrow.ArrayData {
	if c.last == nil || c.last.Len() != n {
		c.last = Repeat(c.Type, c.Value, n).Data()
	}
	return sharingBuffers(c.last)
}

// sharingBuffers copies all but the bytes. Arrow writes to the description of a
// void whenever it makes an array of it, so batches cannot share that.
func sharingBuffers(data arrow.ArrayData) arrow.ArrayData {
	var children []arrow.ArrayData
	for _, child := range data.Children() {
		children = append(children, sharingBuffers(child))
	}
	return array.NewData(data.DataType(), data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}
