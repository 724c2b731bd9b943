package rows

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
)

// decoder stores one row of a column in a target that holds its zero value.
type decoder func(row int, target reflect.Value) error

func (n *node) decoder(column arrow.Array) (decoder, error) {
	if column.DataType().ID() == arrow.NULL {
		return func(int, reflect.Value) error { return n.acceptNull() }, nil
	}
	read, err := n.valueDecoder(column)
	if err != nil {
		return nil, err
	}
	return func(row int, target reflect.Value) error {
		if column.IsNull(row) {
			return n.acceptNull()
		}
		if n.pointer {
			target.Set(reflect.New(n.goType))
			target = target.Elem()
		}
		return read(row, target)
	}, nil
}

func (n *node) acceptNull() error {
	if n.nullable {
		return nil
	}
	return n.mismatchf("%s cannot hold a null: use a pointer", n.goType)
}

func (n *node) valueDecoder(column arrow.Array) (decoder, error) {
	switch column := column.(type) {
	case *array.Struct:
		if n.column.Kind == schema.Struct {
			return n.structDecoder(column)
		}
	case *array.List:
		if n.column.Kind == schema.Array {
			return n.sliceDecoder(column)
		}
	case *array.Map:
		if n.column.Kind == schema.Map {
			return n.mapDecoder(column)
		}
	default:
		if read, kinds := n.scalarDecoder(column); slices.Contains(kinds, n.column.Kind) {
			return read, nil
		}
	}
	found, err := schema.FromArrow(arrow.NewSchema([]arrow.Field{{Name: n.field, Type: column.DataType()}}, nil))
	if err != nil {
		return nil, err
	}
	return nil, n.mismatchf("it is for %s, but the column is %s", n.column, found[0].Type)
}

// scalarDecoder also returns the kinds of field that the decoder may be used on.
func (n *node) scalarDecoder(column arrow.Array) (decoder, []schema.Kind) {
	integers := []schema.Kind{schema.Byte, schema.Short, schema.Integer, schema.Long}
	floats := []schema.Kind{schema.Float, schema.Double}
	switch c := column.(type) {
	case *array.Int8:
		return func(i int, v reflect.Value) error { return n.setInteger(v, int64(c.Value(i))) }, integers
	case *array.Int16:
		return func(i int, v reflect.Value) error { return n.setInteger(v, int64(c.Value(i))) }, integers
	case *array.Int32:
		return func(i int, v reflect.Value) error { return n.setInteger(v, int64(c.Value(i))) }, integers
	case *array.Int64:
		return func(i int, v reflect.Value) error { return n.setInteger(v, c.Value(i)) }, integers
	case *array.Float32:
		return func(i int, v reflect.Value) error { return n.setFloat(v, float64(c.Value(i))) }, floats
	case *array.Float64:
		return func(i int, v reflect.Value) error { return n.setFloat(v, c.Value(i)) }, floats
	case *array.Binary:
		return func(i int, v reflect.Value) error { return n.setBytes(v, c.Value(i)) }, []schema.Kind{schema.Binary}
	case *array.Boolean:
		return infallible(schema.Boolean, func(i int, v reflect.Value) { v.SetBool(c.Value(i)) })
	case *array.String:
		// A copy, or one kept item would hold on to its whole batch.
		return infallible(schema.String, func(i int, v reflect.Value) { v.SetString(strings.Clone(c.Value(i))) })
	case *array.Decimal128:
		scale := c.DataType().(*arrow.Decimal128Type).Scale
		return infallible(schema.Decimal, func(i int, v reflect.Value) { setDecimal(v, c.Value(i), scale) })
	case *array.Date32:
		return infallible(schema.Date, func(i int, v reflect.Value) { setTime(v, time.Unix(int64(c.Value(i))*secondsPerDay, 0)) })
	case *array.Timestamp:
		kind := schema.Timestamp
		if c.DataType().(*arrow.TimestampType).TimeZone == "" {
			kind = schema.TimestampNTZ
		}
		return infallible(kind, func(i int, v reflect.Value) { setTime(v, time.UnixMicro(int64(c.Value(i)))) })
	}
	return nil, nil
}

func infallible(kind schema.Kind, set func(row int, target reflect.Value)) (decoder, []schema.Kind) {
	return func(row int, target reflect.Value) error {
		set(row, target)
		return nil
	}, []schema.Kind{kind}
}

func (n *node) setBytes(target reflect.Value, data []byte) error {
	switch {
	case target.Kind() == reflect.Slice:
		target.SetBytes(append([]byte{}, data...))
	case target.Len() == len(data):
		copy(target.Bytes(), data)
	default:
		return n.mismatchf("%d bytes do not fit %s", len(data), n.goType)
	}
	return nil
}

func (n *node) structDecoder(column *array.Struct) (_ decoder, err error) {
	var stored schema.Schema
	for _, f := range column.DataType().(*arrow.StructType).Fields() {
		stored = append(stored, schema.Field{Name: f.Name})
	}
	readers := make([]decoder, len(n.members))
	for i, m := range n.members {
		at := stored.Index(m.name)
		if at < 0 {
			return nil, m.mismatchf("the table has no %q there", m.name)
		}
		if readers[i], err = m.decoder(column.Field(at)); err != nil {
			return nil, err
		}
	}
	return func(row int, target reflect.Value) error {
		for i, read := range readers {
			if err := read(row, target.FieldByIndex(n.members[i].index)); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func (n *node) sliceDecoder(column *array.List) (decoder, error) {
	read, err := n.elem.decoder(column.ListValues())
	if err != nil {
		return nil, err
	}
	return func(row int, target reflect.Value) error {
		start, end := column.ValueOffsets(row)
		length := int(end - start)
		target.Set(reflect.MakeSlice(n.goType, length, length))
		for i := range length {
			if err := read(int(start)+i, target.Index(i)); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func (n *node) mapDecoder(column *array.Map) (decoder, error) {
	readKey, err := n.key.decoder(column.Keys())
	if err != nil {
		return nil, err
	}
	readElem, err := n.elem.decoder(column.Items())
	if err != nil {
		return nil, err
	}
	key, elem := reflect.New(n.goType.Key()).Elem(), reflect.New(n.goType.Elem()).Elem()
	return func(row int, target reflect.Value) error {
		start, end := column.ValueOffsets(row)
		target.Set(reflect.MakeMapWithSize(n.goType, int(end-start)))
		for i := range int(end - start) {
			elem.SetZero()
			if err := readKey(int(start)+i, key); err != nil {
				return err
			}
			if err := readElem(int(start)+i, elem); err != nil {
				return err
			}
			if target.SetMapIndex(key, elem); target.Len() != i+1 {
				return n.errorf("the key %v occurs twice", key)
			}
		}
		return nil
	}, nil
}
