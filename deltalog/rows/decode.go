package rows

import (
	"reflect"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/gotypes"
)

// decoder stores one row of a column in a target that holds its zero value.
type decoder func(row int, target reflect.Value) error

func (l *layout) decoder(column arrow.Array) (decoder, error) {
	if column.DataType().ID() == arrow.NULL {
		return func(_ int, target reflect.Value) error { return l.setNull(target) }, nil
	}
	read, err := l.valueDecoder(column)
	if err != nil && !l.at.open {
		return nil, err
	} else if err != nil {
		// A stand-in for a type has held only nulls, unless another engine has written to it.
		read = func(int, reflect.Value) error { return err }
	}
	return func(row int, target reflect.Value) error {
		if column.IsNull(row) {
			return l.setNull(target)
		}
		return read(row, target)
	}, nil
}

func (l *layout) setNull(target reflect.Value) error {
	if !l.nullable {
		return l.mismatchf("%s cannot hold a null: use a pointer", l.goType)
	}
	if l.via == viaMethods && !gotypes.CanBeNil(l.goType) {
		if err := gotypes.Unmarshal(target, nil, nil); err != nil {
			return l.mismatchf("%s cannot hold a null: %w", l.goType, err)
		}
	}
	return nil
}

func (l *layout) valueDecoder(column arrow.Array) (decoder, error) {
	switch {
	case l.inner != nil:
		return l.indirectDecoder(column)
	case l.isInterval():
		return l.durationDecoder(column.(*array.Duration)), nil
	case l.column.Kind == schema.String && l.at.typ.Kind.IsInterval():
		spell := values.TextSpeller(*l.at.typ, column)
		return infallible(func(row int, target reflect.Value) { target.SetString(string(spell(nil, row))) }), nil
	case !gotypes.SameFamily(l.column.Kind, l.at.typ.Kind):
		return nil, l.mismatchf("it is for %s, but the column is %s", l.typ, l.at.typ)
	}
	switch column := column.(type) {
	case *array.Struct:
		return l.structDecoder(column)
	case *array.List:
		return l.listDecoder(column)
	case *array.Map:
		return l.mapDecoder(column)
	}
	return l.scalarDecoder(column), nil
}

func (n *node) scalarDecoder(column arrow.Array) decoder {
	switch c := column.(type) {
	case *array.Int8:
		return func(i int, v reflect.Value) error { return n.setInteger(v, int64(c.Value(i))) }
	case *array.Int16:
		return func(i int, v reflect.Value) error { return n.setInteger(v, int64(c.Value(i))) }
	case *array.Int32:
		return func(i int, v reflect.Value) error { return n.setInteger(v, int64(c.Value(i))) }
	case *array.Int64:
		return func(i int, v reflect.Value) error { return n.setInteger(v, c.Value(i)) }
	case *array.Float32:
		return func(i int, v reflect.Value) error { return n.setFloat(v, float64(c.Value(i))) }
	case *array.Float64:
		return func(i int, v reflect.Value) error { return n.setFloat(v, c.Value(i)) }
	case *array.Binary:
		return func(i int, v reflect.Value) error { return n.setBytes(v, c.Value(i)) }
	case *array.Boolean:
		return infallible(func(i int, v reflect.Value) { v.SetBool(c.Value(i)) })
	case *array.String:
		// A copy, or one kept item would hold on to its whole batch.
		return infallible(func(i int, v reflect.Value) { v.SetString(strings.Clone(c.Value(i))) })
	case *array.Decimal128:
		scale := c.DataType().(*arrow.Decimal128Type).Scale
		return infallible(func(i int, v reflect.Value) { setDecimal(v, c.Value(i), scale) })
	case *array.Date32:
		return infallible(func(i int, v reflect.Value) { setTime(v, time.Unix(int64(c.Value(i))*secondsPerDay, 0)) })
	}
	times := column.(*array.Timestamp)
	return infallible(func(i int, v reflect.Value) { setTime(v, time.UnixMicro(int64(times.Value(i)))) })
}

func infallible(set func(row int, target reflect.Value)) decoder {
	return func(row int, target reflect.Value) error {
		set(row, target)
		return nil
	}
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

func (l *layout) structDecoder(column *array.Struct) (_ decoder, err error) {
	var scanned schema.Schema
	for _, f := range column.DataType().(*arrow.StructType).Fields() {
		scanned = append(scanned, schema.Field{Name: f.Name})
	}
	readers := make([]decoder, len(l.members))
	for i, child := range l.children {
		if child.at.typ == nil {
			continue
		}
		if readers[i], err = child.decoder(column.Field(scanned.Index(l.typ.Fields[i].Name))); err != nil {
			return nil, err
		}
	}
	return func(row int, target reflect.Value) error {
		for i, read := range readers {
			if read == nil {
				continue
			}
			if err := read(row, target.FieldByIndex(l.members[i].index)); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func (l *layout) listDecoder(column *array.List) (decoder, error) {
	read, err := l.children[0].decoder(column.ListValues())
	if err != nil {
		return nil, err
	}
	return func(row int, target reflect.Value) error {
		start, end := column.ValueOffsets(row)
		length := int(end - start)
		if target.Kind() == reflect.Slice {
			target.Set(reflect.MakeSlice(l.goType, length, length))
		} else if target.Len() != length {
			return l.mismatchf("%d elements do not fit %s", length, l.goType)
		}
		for i := range length {
			if err := read(int(start)+i, target.Index(i)); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func (l *layout) mapDecoder(column *array.Map) (decoder, error) {
	readKey, err := l.children[1].decoder(column.Keys())
	if err != nil {
		return nil, err
	}
	readElem, err := l.children[0].decoder(column.Items())
	if err != nil {
		return nil, err
	}
	key, elem := reflect.New(l.goType.Key()).Elem(), reflect.New(l.goType.Elem()).Elem()
	return func(row int, target reflect.Value) error {
		start, end := column.ValueOffsets(row)
		target.Set(reflect.MakeMapWithSize(l.goType, int(end-start)))
		for i := range int(end - start) {
			elem.SetZero()
			if err := readKey(int(start)+i, key); err != nil {
				return err
			}
			if err := readElem(int(start)+i, elem); err != nil {
				return err
			}
			if target.SetMapIndex(key, elem); target.Len() != i+1 {
				return l.errorf("the key %v occurs twice", key)
			}
		}
		return nil
	}, nil
}
