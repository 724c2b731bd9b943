package expr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values/collation"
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
	if slices.ContainsFunc(parent.typ.Fields[i+1:], func(f schema.Field) bool { return f.Name == parent.typ.Fields[i].Name }) {
		return nil, fmt.Errorf("the struct has more than one field named %s: give each a name of its own", schema.QuoteName(name))
	}
	f := parent.typ.Fields[i]
	var n *node
	if ref := parent.ref; ref != nil {
		n = columnNode(f.Type, &reference{ref.relation, ref.column, append(slices.Clip(ref.fields), i), extend(ref.path, f.Name)})
	} else {
		n = finish(&node{op: fieldOp, typ: f.Type, args: []*node{parent}, attributes: attributes{field: i}})
	}
	n.declared = declaredOf(parent.declared, f)
	return n, nil
}

func subscript(parent, key *node) (*node, error) {
	if name, ok := key.value.(string); ok && parent.typ.Kind == schema.Struct {
		return field(parent, name)
	}
	return element(parent, key, elementFromZero)
}

func elementAt(c invocation) (*node, error) { return element(c.args[0], c.args[1], elementFromOne) }

// element looks in a map, or in an array with the given function.
func element(parent, key *node, ofArray *definition) (*node, error) {
	n, err := findElement(parent, key, ofArray)
	if err == nil {
		n.declared = parent.declared.Elem()
	}
	return n, err
}

func findElement(parent, key *node, ofArray *definition) (*node, error) {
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
	return ofArray.call(*parent.typ.Elem, parent, key), nil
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
	if !ok || !isOrdered(collation.KeyType(common)) {
		return nil, fmt.Errorf("cannot look for %s in %s", probe.typ, t)
	}
	*member = &common
	collection, err := coerce(collection, t)
	if err != nil {
		return nil, err
	}
	if probe, err = coerce(probe, common); err != nil {
		return nil, err
	}
	return searchedKeys(collection, probe)
}

func mapValue(parent, key *node) (*node, error) {
	args, err := searchable(parent, key)
	if err != nil {
		return nil, err
	}
	return mapLookup.call(*parent.typ.Elem, args...), nil
}

func arrayContains(c invocation) (*node, error) {
	if err := requireArray(c.args[0]); err != nil {
		return nil, err
	}
	args, err := searchable(c.args[0], c.args[1])
	if err != nil {
		return nil, err
	}
	return arraySearch.call(booleanType, args...), nil
}

func size(c invocation) (*node, error) {
	collection := c.args[0]
	if collection.typ.Kind != schema.Array && collection.typ.Kind != schema.Map {
		return nil, fmt.Errorf("expected an array or map but found %s", collection.typ)
	}
	return elementCount.call(intType, collection), nil
}

func makeArray(c invocation) (*node, error) {
	args, t, err := unify(c.args...)
	if err != nil {
		return nil, err
	}
	return newArray.call(listType(t), args...), nil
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
	return newMap.call(mapType(keyType, itemType), slices.Concat(keys, items)...), nil
}

// ownName returns the name that e gives to a field, or "".
func (e *Expr) ownName() string {
	if e.syntax == variableSyntax {
		return e.name
	}
	return e.FieldName()
}

func (e *Expr) structLabel(position int) string {
	return cmp.Or(e.ownName(), "col"+strconv.Itoa(position+1))
}

func makeStruct(c invocation) (*node, error) {
	names := make([]string, len(c.args))
	for i, e := range c.written {
		names[i] = e.structLabel(i)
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
	return newStruct.call(t, members...)
}
