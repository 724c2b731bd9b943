package parquetio

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// descend appends the array of each step.
func descend(arrays []arrow.Array, column arrow.Array, steps []step) ([]arrow.Array, error) {
	var a arrow.Array
	for _, step := range steps {
		switch parent := a.(type) {
		case *array.Struct:
			a = parent.Field(step.child)
		case *array.Map:
			a = parent.ListValues().(*array.Struct).Field(step.child)
		case *array.List:
			a = parent.ListValues()
		default:
			a = column
		}
		if !holds(a.DataType(), step.typ) {
			return nil, inColumn(step.path, fmt.Errorf("an Arrow array of %s cannot be written as %s", a.DataType(), step.typ))
		}
		arrays = append(arrays, a)
	}
	return arrays, nil
}

// holds compares only the outermost level of two types.
func holds(have arrow.DataType, want schema.Type) bool {
	switch have := have.(type) {
	case *arrow.StructType:
		return want.Kind == schema.Struct && have.NumFields() == len(want.Fields) ||
			want.Kind == schema.Variant && have.NumFields() == len(variantFields)
	case *arrow.MapType:
		return want.Kind == schema.Map
	case *arrow.ListType:
		return want.Kind == schema.Array
	}
	return arrow.TypeEqual(have, want.Arrow())
}

// weigh returns at most how many bytes rows from..to add to a page, given the array of each step.
func (c *leafColumn) weigh(arrays []arrow.Array, from, to int) (size int) {
	const levelBytes = 2
	for i, step := range c.steps {
		if step.repeats() && from < to {
			offsets := values.Offsets(arrays[i])
			size, from, to = size+levelBytes*(to-from), int(offsets[from]), int(offsets[to])
		}
	}
	if c.leaf.physical == typeBytes && from < to {
		offsets := values.Offsets(arrays[len(arrays)-1])
		size += int(offsets[to] - offsets[from])
	}
	return size + (to-from)*(max(c.leaf.width(), 4)+levelBytes)
}
