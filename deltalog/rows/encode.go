package rows

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
)

// encode turns values into a column, and overwrites them. The zero reflect.Value
// stands for a null, or for a member of a null struct. Buffers are filled directly,
// as Arrow's builders cost more to set up than ten rows do to copy.
func (n *node) encode(values []reflect.Value) (_ arrow.ArrayData, err error) {
	validity, nulls := n.resolveNulls(values)
	buffers := append(make([]*memory.Buffer, 0, 3), validity, nil)
	var children []arrow.ArrayData
	switch n.column.Kind {
	case schema.Boolean:
		buffers[1] = bitmap(values, reflect.Value.Bool)
	case schema.Byte:
		buffers[1], err = fixed(n, values, toInteger[int8])
	case schema.Short:
		buffers[1], err = fixed(n, values, toInteger[int16])
	case schema.Integer:
		buffers[1], err = fixed(n, values, toInteger[int32])
	case schema.Long:
		buffers[1], err = fixed(n, values, toInteger[int64])
	case schema.Float:
		buffers[1], err = fixed(n, values, toFloat[float32])
	case schema.Double:
		buffers[1], err = fixed(n, values, toFloat[float64])
	case schema.Decimal:
		buffers[1], err = fixed(n, values, toDecimal)
	case schema.Date:
		buffers[1], err = fixed(n, values, toDays)
	case schema.Timestamp, schema.TimestampNTZ:
		buffers[1], err = fixed(n, values, toMicroseconds)
	case schema.String, schema.Binary:
		buffers = buffers[:3]
		buffers[1], buffers[2], err = n.encodeBytes(values)
	case schema.Array, schema.Map:
		children = make([]arrow.ArrayData, 1)
		buffers[1], children[0], err = n.encodeCollections(values)
	default:
		buffers = buffers[:1]
		children, err = n.encodeMembers(values)
	}
	if err != nil {
		return nil, err
	}
	return array.NewData(n.arrow, len(values), buffers, children, nulls, 0), nil
}

// resolveNulls follows pointers, and replaces each nil with the zero reflect.Value.
func (n *node) resolveNulls(values []reflect.Value) (validity *memory.Buffer, nulls int) {
	if !n.nullable {
		return nil, 0
	}
	for i, v := range values {
		if !v.IsValid() || v.IsNil() {
			values[i] = reflect.Value{}
			nulls++
		} else if n.pointer {
			values[i] = v.Elem()
		}
	}
	if nulls == 0 {
		return nil, 0
	}
	return bitmap(values, reflect.Value.IsValid), nulls
}

func bitmap(values []reflect.Value, isSet func(reflect.Value) bool) *memory.Buffer {
	bits := make([]byte, (len(values)+7)/8)
	for i, v := range values {
		if v.IsValid() && isSet(v) {
			bitutil.SetBit(bits, i)
		}
	}
	return memory.NewBufferBytes(bits)
}

func fixed[E arrow.FixedWidthType](n *node, values []reflect.Value, convert func(*node, reflect.Value) (E, error)) (_ *memory.Buffer, err error) {
	out := make([]E, len(values))
	for i, v := range values {
		if !v.IsValid() {
			continue
		}
		if out[i], err = convert(n, v); err != nil {
			return nil, err
		}
	}
	return memory.NewBufferBytes(arrow.GetBytes(out)), nil
}

// offsets returns where each value starts, and their total length.
func (n *node) offsets(values []reflect.Value) (*memory.Buffer, int, error) {
	offsets, total := make([]int32, len(values)+1), 0
	for i, v := range values {
		if v.IsValid() {
			if v.Len() > math.MaxInt32-total {
				return nil, 0, n.errorf("its values are too long for one batch: send fewer rows at a time")
			}
			total += v.Len()
		}
		offsets[i+1] = int32(total)
	}
	return memory.NewBufferBytes(arrow.GetBytes(offsets)), total, nil
}

func (n *node) encodeBytes(values []reflect.Value) (offsets, data *memory.Buffer, err error) {
	offsets, total, err := n.offsets(values)
	if err != nil {
		return nil, nil, err
	}
	out := make([]byte, 0, total)
	for _, v := range values {
		switch v.Kind() {
		case reflect.String:
			if !utf8.ValidString(v.String()) {
				return nil, nil, n.mismatchf("%.40q is not UTF-8: use []byte", v.String())
			}
			out = append(out, v.String()...)
		case reflect.Slice, reflect.Array:
			out = append(out, addressable(v).Bytes()...)
		}
	}
	return offsets, memory.NewBufferBytes(out), nil
}

// addressable copies a value that came out of a map.
func addressable(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return v
	}
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

func (n *node) encodeCollections(values []reflect.Value) (*memory.Buffer, arrow.ArrayData, error) {
	offsets, total, err := n.offsets(values)
	if err != nil {
		return nil, nil, err
	}
	var keys []reflect.Value
	elems := make([]reflect.Value, 0, total)
	for _, v := range values {
		switch v.Kind() {
		case reflect.Slice:
			for i := range v.Len() {
				elems = append(elems, v.Index(i))
			}
		case reflect.Map:
			// Sorted, so that equal rows make equal files.
			own := v.MapKeys()
			slices.SortFunc(own, compareKeys)
			for _, key := range own {
				keys, elems = append(keys, key), append(elems, v.MapIndex(key))
			}
		}
	}
	elemData, err := n.elem.encode(elems)
	if err != nil || n.key == nil {
		return offsets, elemData, err
	}
	keyData, err := n.key.encode(keys)
	if err != nil {
		return nil, nil, err
	}
	entry := n.arrow.(*arrow.MapType).Elem()
	return offsets, array.NewData(entry, total, []*memory.Buffer{nil}, []arrow.ArrayData{keyData, elemData}, 0, 0), nil
}

func compareKeys(a, b reflect.Value) int {
	switch {
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	}
	return cmp.Compare(a.String(), b.String())
}

func (n *node) encodeMembers(structs []reflect.Value) (_ []arrow.ArrayData, err error) {
	columns, values := make([]arrow.ArrayData, len(n.members)), make([]reflect.Value, len(structs))
	for c, m := range n.members {
		clear(values)
		for i, s := range structs {
			if s.IsValid() {
				values[i] = s.FieldByIndex(m.index)
			}
		}
		if columns[c], err = m.encode(values); err != nil {
			return nil, err
		}
	}
	return columns, nil
}
