package rows

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/values/gotypes"
)

// encoded is a copy of a node's values in every form that a table may ask for.
type encoded struct {
	length, nulls int
	// buffers are those of an Arrow array.
	buffers [3]*memory.Buffer
	// children are in the order of a layout's.
	children []encoded
	plain    *encoded
	// err counts only if this form is chosen.
	err error
}

// encode copies values, and overwrites the slice. The zero reflect.Value stands for a null
// if the place is nullable, and for a member of a null struct. Buffers are filled directly,
// as Arrow's builders cost more to set up than ten rows do to copy.
func (n *node) encode(values []reflect.Value, nullable bool) (e encoded) {
	if e.length = len(values); n.plain != nil {
		e.plain = new(n.plain.encode(slices.Clone(values), nullable))
	}
	// No text would convert to every type, so a member of a null struct is null too.
	if nullable = nullable || n.nullable || n.text; n.inner != nil {
		if e.err = n.follow(values); e.err == nil {
			e.children = []encoded{n.inner.encode(values, nullable)}
		}
		return e
	}
	if nullable {
		e.buffers[0], e.nulls = n.resolveNulls(values)
	}
	switch kind := n.column.Kind; {
	case n.text, kind == schema.String, kind == schema.Binary:
		e.buffers[1], e.buffers[2], e.err = n.encodeBytes(values)
	case n.elem != nil:
		e.buffers[1], e.children, e.err = n.encodeCollections(values)
	case kind == schema.Struct:
		e.children = n.encodeMembers(values)
	default:
		e.buffers[1], e.err = n.encodeFixed(values)
	}
	return e
}

func (n *node) encodeFixed(values []reflect.Value) (*memory.Buffer, error) {
	switch n.column.Kind {
	case schema.Boolean:
		return bitmap(values, reflect.Value.Bool), nil
	case schema.Byte:
		return fixed(n, values, toInteger[int8])
	case schema.Short:
		return fixed(n, values, toInteger[int16])
	case schema.Integer:
		return fixed(n, values, toInteger[int32])
	case schema.Long:
		return fixed(n, values, toInteger[int64])
	case schema.Float:
		return fixed(n, values, toFloat[float32])
	case schema.Double:
		return fixed(n, values, toFloat[float64])
	case schema.Decimal:
		return fixed(n, values, toDecimal)
	case schema.Date:
		return fixed(n, values, toDays)
	}
	return fixed(n, values, toMicroseconds)
}

// resolveNulls replaces each nil slice or map with the zero reflect.Value.
func (n *node) resolveNulls(values []reflect.Value) (validity *memory.Buffer, nulls int) {
	for i, v := range values {
		if !v.IsValid() || n.nullable && v.IsNil() {
			values[i] = reflect.Value{}
			nulls++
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
			return nil, errs.AtRow(i, err)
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
	for i, v := range values {
		switch v.Kind() {
		case reflect.String:
			if !n.text && !utf8.ValidString(v.String()) {
				return nil, nil, errs.AtRow(i, n.mismatchf("%.40q is not UTF-8: use []byte", v.String()))
			}
			out = append(out, v.String()...)
		case reflect.Slice, reflect.Array:
			out = append(out, gotypes.Addressable(v).Bytes()...)
		}
	}
	return offsets, memory.NewBufferBytes(out), nil
}

func (n *node) encodeCollections(values []reflect.Value) (*memory.Buffer, []encoded, error) {
	offsets, total, err := n.offsets(values)
	switch {
	case err != nil:
		return nil, nil, err
	case n.key == nil && n.elem.goType == reflect.TypeFor[float32]():
		return offsets, copyVectors[float32](values, total), nil
	case n.key == nil && n.elem.goType == reflect.TypeFor[float64]():
		return offsets, copyVectors[float64](values, total), nil
	}
	var keys []reflect.Value
	elems := make([]reflect.Value, 0, total)
	for _, v := range values {
		switch v.Kind() {
		case reflect.Slice, reflect.Array:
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
	children := []encoded{n.elem.encode(elems, false)}
	if n.key != nil {
		children = append(children, n.key.encode(keys, false))
	}
	return offsets, children, nil
}

// copyVectors spares embeddings a reflect.Value for each number, which is six times its size.
func copyVectors[E float32 | float64](vectors []reflect.Value, total int) []encoded {
	numbers := make([]E, total)
	rest := reflect.ValueOf(numbers)
	for _, v := range vectors {
		if v.IsValid() {
			rest = rest.Slice(reflect.Copy(rest, gotypes.Addressable(v)), rest.Len())
		}
	}
	return []encoded{{length: total, buffers: [3]*memory.Buffer{1: memory.NewBufferBytes(arrow.GetBytes(numbers))}}}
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

func (n *node) encodeMembers(structs []reflect.Value) []encoded {
	columns, values := make([]encoded, len(n.members)), make([]reflect.Value, len(structs))
	for c, m := range n.members {
		clear(values)
		for i, s := range structs {
			if s.IsValid() {
				values[i] = s.FieldByIndex(m.index)
			}
		}
		columns[c] = m.encode(values, false)
	}
	return columns
}
