package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// matchFields returns, for each field of to, its position in from or -1.
// CAST goes by position, Convert by name, and storing by name if it can.
func matchFields(from, to schema.Schema, mode castMode) ([]int, error) {
	if !mode.isExact() && len(from) != len(to) {
		return nil, fmt.Errorf("cannot convert a struct of %d fields to one of %d", len(from), len(to))
	}
	sources := slices.Repeat([]int{-1}, len(to))
	byName := mode.isExact() || mode == storeCast
	for i := 0; byName && i < len(from); i++ {
		switch j := to.Index(from[i].Name); {
		case j >= 0 && sources[j] < 0:
			sources[j] = i
		case mode == storeCast:
			byName = false
		case j >= 0:
			return nil, fmt.Errorf("the field %q is given twice", from[i].Name)
		default:
			return nil, fmt.Errorf("the field %q is not among %s", from[i].Name, strings.Join(to.Names(), ", "))
		}
	}
	for i := 0; !byName && i < len(sources); i++ {
		sources[i] = i
	}
	return sources, nil
}

func planStructCast(from, to schema.Type, mode castMode, path []string) (caster, error) {
	sources, err := matchFields(from.Fields, to.Fields, mode)
	if err != nil {
		return nil, atPath(path, err)
	}
	casters := make([]caster, len(sources))
	for i, f := range to.Fields {
		source := voidType
		if sources[i] >= 0 {
			source = from.Fields[sources[i]].Type
		}
		if casters[i], err = planCast(source, f.Type, mode, extend(path, f.Name)); err != nil {
			return nil, err
		}
	}
	return func(b batch, v vector) vector {
		a := b.array(from, v).(*array.Struct)
		b = b.only(b.and(b.active, v.valid))
		children := make([]arrow.ArrayData, len(sources))
		for i, source := range sources {
			var child arrow.Array = array.NewNull(b.rows)
			if source >= 0 {
				child = a.Field(source)
			}
			children[i] = casters[i].onArray(b, child, to.Fields[i].Type).Data()
		}
		return b.vectorOf(assemble(to, b.rows, v.valid, children))
	}, nil
}

// onArray converts an array that has an element for each row of the batch.
func (convert caster) onArray(b batch, a arrow.Array, to schema.Type) arrow.Array {
	defer b.release(b.mark())
	return b.array(to, convert(b, b.vectorOf(a)))
}

// elementCaster converts the elements of an array, or the entries of a map.
type elementCaster func(b batch, elements arrow.Array) arrow.ArrayData

func planElementCast(from, to schema.Type, mode castMode, path []string) (elementCaster, error) {
	if to.Kind == schema.Array {
		convert, err := planCast(*from.Elem, *to.Elem, mode, extend(path, "element"))
		return func(b batch, a arrow.Array) arrow.ArrayData { return convert.onArray(b, a, *to.Elem).Data() }, err
	}
	keyMode := mode
	if mode == tryCast { // a key cannot become null
		keyMode = explicitCast
	}
	castKeys, err := planCast(*from.Key, *to.Key, keyMode, extend(path, "key"))
	if err != nil {
		return nil, err
	}
	castItems, err := planCast(*from.Elem, *to.Elem, mode, extend(path, "value"))
	entryType := to.Arrow().(*arrow.MapType).Elem()
	return func(b batch, a arrow.Array) arrow.ArrayData {
		entries := a.(*array.Struct)
		keys, items := castKeys.onArray(b, entries.Field(0), *to.Key), castItems.onArray(b, entries.Field(1), *to.Elem)
		return array.NewData(entryType, b.rows, []*memory.Buffer{nil}, []arrow.ArrayData{keys.Data(), items.Data()}, 0, 0)
	}, err
}

func planListCast(from, to schema.Type, mode castMode, path []string) (caster, error) {
	castElements, err := planElementCast(from, to, mode, path)
	if err != nil {
		return nil, err
	}
	return func(b batch, v vector) vector {
		a := b.array(from, v)
		// Only the elements of live rows go on: the others may hold anything.
		valid, spans := b.copyOf(b.live(v)), values.Offsets(a)
		offsets, live := make([]int32, b.rows+1), make([]int32, 0, spans[b.rows]-spans[0])
		for i := range b.rows {
			for j := spans[i]; valid.has(i) && j < spans[i+1]; j++ {
				live = append(live, j)
			}
			offsets[i+1] = int32(len(live))
		}
		elements := a.(array.ListLike).ListValues()
		if len(live) != elements.Len() {
			elements = values.Take(elements, live)
		}
		converted := castElements(b.resized(len(live)), elements)
		if b.failure != nil {
			return b.repeated(values.Array(to, nil))
		}
		return b.vectorOf(assemble(to, b.rows, valid, []arrow.ArrayData{converted}, arrow.GetBytes(offsets)))
	}, nil
}
