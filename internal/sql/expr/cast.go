package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/casts"
)

type castMode uint8

const (
	explicitCast castMode = iota // CAST
	tryCast                      // TRY_CAST: a value that fails is null
	storeCast                    // ANSI store assignment
	exactCast                    // Convert: no value may change
	alikeCast                    // nor may its meaning
)

var uses = [...]casts.Use{explicitCast: casts.Cast, tryCast: casts.Cast, storeCast: casts.Assign, exactCast: casts.Load, alikeCast: casts.Alike}

func (m castMode) isExact() bool { return m == exactCast || m == alikeCast }

func cast(n *node, to schema.Type, mode castMode) (*node, error) {
	if mode == tryCast {
		to = nullable(to)
	}
	if identical(n.typ, to) {
		return n, nil
	}
	convert, err := planCast(n.typ, to, mode, nil)
	if err != nil {
		return nil, err
	}
	if !isVariable(n) && n.value == nil {
		return constant(to, nil), nil
	}
	if !isVariable(n) && isScalar(n.typ) {
		if v, err := castValue(n.value, n.typ, to); err == nil {
			return constant(to, v), nil
		}
	}
	result := &node{typ: to, op: castOp, args: []*node{n}}
	if mode == tryCast { // its nulls are not those of the column
		result.op = opaqueOp
	}
	result.compute = func(b batch) vector { return columnVector(convert(b, n.array(b))) }
	return finish(result), nil
}

// nullable returns t with room for null in each element and field.
func nullable(t schema.Type) schema.Type {
	if t.Elem != nil {
		t.Elem, t.ContainsNull = new(nullable(*t.Elem)), true
	}
	t.Fields = slices.Clone(t.Fields)
	for i := range t.Fields {
		t.Fields[i].Type, t.Fields[i].Nullable = nullable(t.Fields[i].Type), true
	}
	return t
}

// caster converts an array that has an element for each row of the batch.
type caster func(b batch, a arrow.Array) arrow.Array

func atPath(path []string, err error) error {
	if len(path) == 0 {
		return err
	}
	return fmt.Errorf("field %s: %w", quotePath(path), err)
}

func extend(path []string, name string) []string { return append(slices.Clip(path), name) }

func planCast(from, to schema.Type, mode castMode, path []string) (caster, error) {
	switch {
	case identical(from, to):
		return func(_ batch, a arrow.Array) arrow.Array { return a }, nil
	case from.Kind == schema.Void:
		return func(b batch, _ arrow.Array) arrow.Array { return values.Repeat(to, nil, b.rows) }, nil
	case from.Kind == to.Kind && to.Kind == schema.Struct:
		return planStructCast(from, to, mode, path)
	case from.Kind == to.Kind && (to.Kind == schema.Array || to.Kind == schema.Map):
		return planListCast(from, to, mode, path)
	case castsScalar(from, to, mode):
		return scalarCaster(from, to, mode, path), nil
	case mode == storeCast && castsScalar(from, to, explicitCast):
		return nil, atPath(path, fmt.Errorf("cannot store %s as %s without a CAST", from, to))
	}
	return nil, atPath(path, fmt.Errorf("cannot convert %s to %s", from, to))
}

func castsScalar(from, to schema.Type, mode castMode) bool { return uses[mode].Allows(from, to) }

func scalarCaster(from, to schema.Type, mode castMode, path []string) caster {
	convert := castValue
	if mode.isExact() {
		convert = convertValue
	}
	return func(b batch, a arrow.Array) arrow.Array {
		if out := castArray(a, from, to); out != nil {
			return out
		}
		return rowByRow(b, to, func(i int) (any, error) {
			v := values.At(a, i)
			if v == nil {
				return nil, nil
			}
			switch v, err := convert(v, from, to); {
			case err == nil:
				return v, nil
			case mode != tryCast:
				return nil, atPath(path, err)
			}
			return nil, nil
		})
	}
}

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
	return func(b batch, a arrow.Array) arrow.Array {
		valid := columnVector(a).valid(b.rows)
		b = b.only(b.active.and(valid))
		children := make([]arrow.ArrayData, len(sources))
		for i, source := range sources {
			var child arrow.Array = array.NewNull(b.rows)
			if source >= 0 {
				child = a.(*array.Struct).Field(source)
			}
			children[i] = casters[i](b, child).Data()
		}
		return assemble(to, b.rows, valid, children)
	}, nil
}

func planElementCast(from, to schema.Type, mode castMode, path []string) (caster, error) {
	if to.Kind == schema.Array {
		return planCast(*from.Elem, *to.Elem, mode, extend(path, "element"))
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
	return func(b batch, a arrow.Array) arrow.Array {
		entries := a.(*array.Struct)
		children := []arrow.ArrayData{castKeys(b, entries.Field(0)).Data(), castItems(b, entries.Field(1)).Data()}
		return assembleArrow(entryType, b.rows, allRows(b.rows), children)
	}, err
}

func planListCast(from, to schema.Type, mode castMode, path []string) (caster, error) {
	castElements, err := planElementCast(from, to, mode, path)
	if err != nil {
		return nil, err
	}
	return func(b batch, a arrow.Array) arrow.Array {
		// Only the elements of live rows go on: the others may hold anything.
		valid, spans := columnVector(a).valid(b.rows).and(b.active), values.Offsets(a)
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
		elements = castElements(batch{rows: len(live), active: allRows(len(live)), failure: b.failure}, elements)
		if *b.failure != nil {
			return values.Repeat(to, nil, b.rows)
		}
		return assemble(to, b.rows, valid, []arrow.ArrayData{elements.Data()}, arrow.GetBytes(offsets))
	}, nil
}
