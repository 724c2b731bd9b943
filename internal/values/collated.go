package values

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values/collation"
)

// Collated returns an array whose rows are identical, and ordered byte by byte, just as those of a
// are under the collations of t. Its type is collation.KeyType(t); without a collation it is a itself.
// The caller has passed t through collation.CheckType.
func Collated(t schema.Type, a arrow.Array) arrow.Array {
	if collation.In(t) == "" {
		return a
	}
	want := collation.KeyType(t).Arrow()
	switch a := a.(type) {
	case *array.String:
		return collationKeys(collation.NewKeyer(t.Collation), a)
	case *array.Struct:
		children := make([]arrow.ArrayData, len(t.Fields))
		for i, field := range t.Fields {
			children[i] = Collated(field.Type, a.Field(i)).Data()
		}
		return reshape(a, want, children)
	}
	element := *t.Elem
	if t.Kind == schema.Map {
		element = schema.Type{Kind: schema.Struct, Fields: schema.Schema{
			{Name: "key", Type: *t.Key}, {Name: "value", Type: *t.Elem, Nullable: t.ContainsNull},
		}}
	}
	given, offsets := Offsets(a), make([]int32, a.Len()+1)
	for i, offset := range given {
		offsets[i] = offset - given[0]
	}
	elements := array.NewSlice(a.(array.ListLike).ListValues(), int64(given[0]), int64(given[a.Len()]))
	return reshape(a, want, []arrow.ArrayData{Collated(element, elements).Data()}, bufferOf(offsets))
}

func collationKeys(key collation.Keyer, a *array.String) arrow.Array {
	offsets, keys := make([]int32, a.Len()+1), make([]byte, 0, Offsets(a)[a.Len()]-Offsets(a)[0])
	for row := range a.Len() {
		if a.IsValid(row) {
			keys = key(keys, a.Value(row))
		}
		if offsets[row+1] = int32(len(keys)); int(offsets[row+1]) != len(keys) {
			panic(errTooLarge)
		}
	}
	return reshape(a, arrow.BinaryTypes.Binary, nil, bufferOf(offsets), memory.NewBufferBytes(keys))
}
