package expr

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

var nestedFunctions = map[string]function{
	"array":          {0, many, makeArray},
	"map":            {0, many, makeMap},
	"struct":         {0, many, makeStruct},
	"named_struct":   {0, many, makeNamedStruct},
	"element_at":     {2, 2, elementAt},
	"size":           {1, 1, size},
	"cardinality":    {1, 1, size},
	"array_contains": {2, 2, arrayContains},
	"parse_json": simple(schema.Type{Kind: schema.Variant}, func(a []any) (any, error) {
		return values.Parse(schema.Type{Kind: schema.Variant}, a[0].(string))
	}, stringType),
}

func field(parent *node, name string) (*node, error) {
	switch parent.typ.Kind {
	case schema.Struct:
	case schema.Map:
		return subscript(parent, constant(stringType, name))
	default:
		return nil, fmt.Errorf("%s has no field %s", parent.typ, schema.QuoteName(name))
	}
	i := parent.typ.Fields.Index(name)
	if i < 0 {
		return nil, unknown("field", schema.QuoteName(name), name, parent.typ.Fields.Names())
	}
	f := parent.typ.Fields[i]
	n := computed(f.Type, []*node{parent}, func(b batch) arrow.Array {
		a := parent.array(b).(*array.Struct)
		// A child may hold values where its parent is null.
		valid := columnVector(a).valid(b.rows)
		if columnVector(a.Field(i)).valid(b.rows).without(valid).isEmpty() {
			return a.Field(i)
		}
		rows := make([]int32, b.rows)
		for row := range rows {
			if rows[row] = int32(row); !valid.has(row) {
				rows[row] = -1
			}
		}
		return values.Take(a.Field(i), rows)
	})
	n.declared = declaredOf(parent.declared, f)
	if ref, ok := parent.value.(*reference); ok {
		n.op, n.value = columnOp, &reference{ref.relation, ref.column, extend(ref.path, f.Name)}
	}
	return n, nil
}

func subscript(parent, key *node) (*node, error) {
	if name, ok := key.value.(string); ok && parent.typ.Kind == schema.Struct {
		return field(parent, name)
	}
	return element(parent, key, func(index, _ int64) int64 { return index })
}

func elementAt(c invocation) (*node, error) {
	return element(c.args[0], c.args[1], func(index, length int64) int64 {
		if index < 0 {
			return length + index
		}
		return index - 1
	})
}

// element looks in a map, or in an array at the offset that position gives.
func element(parent, key *node, position func(index, length int64) int64) (*node, error) {
	n, err := findElement(parent, key, position)
	if err == nil {
		n.declared = parent.declared.Elem()
	}
	return n, err
}

func findElement(parent, key *node, position func(index, length int64) int64) (*node, error) {
	switch {
	case parent.typ.Kind == schema.Map:
		return mapValue(parent, key)
	case parent.typ.Kind != schema.Array:
		return nil, fmt.Errorf("expected an array or map but found %s", parent.typ)
	case isNumeric(key.typ) && !isInteger(key.typ):
		return nil, fmt.Errorf("an array index must be an integer, not %s", key.typ)
	}
	key, err := coerce(key, longType)
	if err != nil {
		return nil, err
	}
	return computed(*parent.typ.Elem, []*node{parent, key}, func(b batch) arrow.Array {
		lists, k := parent.vector(b), key.vector(b)
		offsets, indexes := values.Offsets(lists.Array), values.Fixed[int64](k.Array)
		rows, valid := slices.Repeat([]int32{-1}, b.rows), lists.valid(b.rows).and(k.valid(b.rows))
		for i := range rows {
			if !valid.has(i) || !b.wants(i) {
				continue
			}
			start, index := offsets[i&lists.mask], indexes[i&k.mask]
			length := int64(offsets[i&lists.mask+1] - start)
			if offset := position(index, length); offset >= 0 && offset < length {
				rows[i] = start + int32(offset)
			} else {
				b.fail(fmt.Errorf("index %d is outside an array of %d elements", index, length))
			}
		}
		return values.Take(lists.Array.(*array.List).ListValues(), rows)
	}), nil
}

// searchable casts a collection and a probe so that the elements of an array,
// or the keys of a map, compare with the probe.
func searchable(collection, probe *node) ([]*node, error) {
	t := collection.typ
	member := &t.Elem
	if t.Kind == schema.Map {
		member = &t.Key
	}
	common, ok := commonType(**member, probe.typ)
	if !ok || !isOrdered(common) {
		return nil, fmt.Errorf("cannot look for %s in %s", probe.typ, t)
	}
	*member = &common
	collection, err := coerce(collection, t)
	if err != nil {
		return nil, err
	}
	probe, err = coerce(probe, common)
	return []*node{collection, probe}, err
}

func mapValue(parent, key *node) (*node, error) {
	args, err := searchable(parent, key)
	if err != nil {
		return nil, err
	}
	return strictCall(*parent.typ.Elem, args, func(a []any) (any, error) {
		for _, entry := range a[0].([]values.Entry) {
			if values.Compare(entry.Key, a[1]) == 0 {
				return entry.Value, nil
			}
		}
		return nil, nil
	}), nil
}

func arrayContains(c invocation) (*node, error) {
	if c.args[0].typ.Kind != schema.Array {
		return nil, fmt.Errorf("expected an array but found %s", c.args[0].typ)
	}
	args, err := searchable(c.args[0], c.args[1])
	if err != nil {
		return nil, err
	}
	return strictCall(booleanType, args, func(a []any) (any, error) {
		var absent any = false
		for _, element := range a[0].([]any) {
			if element == nil {
				absent = nil
			} else if values.Compare(element, a[1]) == 0 {
				return true, nil
			}
		}
		return absent, nil
	}), nil
}

func size(c invocation) (*node, error) {
	collection := c.args[0]
	if collection.typ.Kind != schema.Array && collection.typ.Kind != schema.Map {
		return nil, fmt.Errorf("expected an array or map but found %s", collection.typ)
	}
	return computed(intType, c.args, func(b batch) arrow.Array {
		a := collection.array(b)
		offsets, sizes := values.Offsets(a), make([]int32, b.rows)
		for i := range sizes {
			sizes[i] = offsets[i+1] - offsets[i]
		}
		return fixedArray(intType, sizes, columnVector(a).valid(b.rows))
	}), nil
}

func makeArray(c invocation) (*node, error) {
	args, t, err := unify(c.args...)
	if err != nil {
		return nil, err
	}
	return call(schema.Type{Kind: schema.Array, Elem: &t, ContainsNull: true}, args, func(a []any) (any, error) {
		return a, nil
	}), nil
}

func splitPairs(args []*node) (firsts, seconds []*node, err error) {
	if len(args)%2 != 0 {
		return nil, nil, errors.New("the arguments must come in pairs")
	}
	for pair := range slices.Chunk(args, 2) {
		firsts, seconds = append(firsts, pair[0]), append(seconds, pair[1])
	}
	return firsts, seconds, nil
}

func makeMap(c invocation) (*node, error) {
	keys, items, err := splitPairs(c.args)
	if err != nil {
		return nil, err
	}
	keys, keyType, keyErr := unify(keys...)
	items, itemType, itemErr := unify(items...)
	if err := errors.Join(keyErr, itemErr); err != nil {
		return nil, err
	}
	t := schema.Type{Kind: schema.Map, Key: &keyType, Elem: &itemType, ContainsNull: true}
	return call(t, slices.Concat(keys, items), func(a []any) (any, error) {
		entries := make([]values.Entry, len(keys))
		for i, key := range a[:len(keys)] {
			if key == nil {
				return nil, errors.New("a map key is null")
			}
			if slices.ContainsFunc(a[:i], func(other any) bool { return values.Compare(key, other) == 0 }) {
				return nil, fmt.Errorf("the map key %.64s is repeated", shown(keyType, key))
			}
			entries[i] = values.Entry{Key: key, Value: a[len(keys)+i]}
		}
		return entries, nil
	}), nil
}

func makeStruct(c invocation) (*node, error) {
	names := make([]string, len(c.args))
	for i, e := range c.written {
		switch e.syntax {
		case columnSyntax:
			names[i] = e.path[len(e.path)-1]
		case fieldSyntax:
			names[i] = e.name
		default:
			names[i] = "col" + strconv.Itoa(i+1)
		}
	}
	return structOf(names, c.args), nil
}

func makeNamedStruct(c invocation) (*node, error) {
	labels, members, err := splitPairs(c.args)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(labels))
	for i, label := range labels {
		if names[i], err = constantText(label, "a field name"); err != nil {
			return nil, err
		}
	}
	return structOf(names, members), nil
}

func structOf(names []string, members []*node) *node {
	t := schema.Type{Kind: schema.Struct}
	for i, member := range members {
		t.Fields = append(t.Fields, schema.Field{Name: names[i], Type: member.typ, Nullable: true})
	}
	return computed(t, members, func(b batch) arrow.Array {
		children := make([]arrow.ArrayData, len(members))
		for i, member := range members {
			children[i] = member.array(b).Data()
		}
		return assemble(t, b.rows, allRows(b.rows), children)
	})
}
