package expr

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

var mapFunctions = map[string]function{
	"map_keys":         ofMap(1, 1, mapKeys),
	"map_values":       ofMap(1, 1, mapValues),
	"map_entries":      ofMap(1, 1, mapEntries),
	"map_contains_key": ofMap(2, 2, mapContainsKey),
	"map_from_arrays":  ofArray(2, 2, mapFromArrays),
	"map_from_entries": ofArray(1, 1, mapFromEntries),
	"map_concat":       {0, many, mapConcat},
	"str_to_map":       {1, 3, stringToMap},
}

// ofMap is like ofArray.
func ofMap(least, most int, bind func(invocation, schema.Type) (*node, error)) function {
	return function{least, most, func(c invocation) (*node, error) {
		if c.args[0].typ.Kind != schema.Map {
			return nil, fmt.Errorf("expected a map but found %s", c.args[0].typ)
		}
		return bind(c, c.args[0].typ)
	}}
}

func preparePart(position int) preparer {
	return withCall(func(b batch, call *node, args []vector) vector {
		l := listsOf(args[0])
		all := b.sideBySide(b.live(args...), l)
		return b.listsWith(call.typ, all, all.elementsOf(l.part(position)))
	})
}

var (
	keyListing, itemListing = partial("map_keys", preparePart(0)), partial("map_values", preparePart(1))
	entryListing            = partial("map_entries", withCall(func(b batch, call *node, args []vector) vector {
		l := listsOf(args[0])
		return b.zipped(call, b.live(args...), l.part(0), l.part(1))
	}))
)

func mapKeys(c invocation, t schema.Type) (*node, error) {
	return keyListing.call(listType(*t.Key), c.args[0]), nil
}

func mapValues(c invocation, t schema.Type) (*node, error) {
	return itemListing.call(listType(*t.Elem), c.args[0]), nil
}

func mapEntries(c invocation, t schema.Type) (*node, error) {
	fields := schema.Schema{{Name: "key", Type: *t.Key, Nullable: true}, {Name: "value", Type: *t.Elem, Nullable: true}}
	return entryListing.call(listType(schema.Type{Kind: schema.Struct, Fields: fields}), c.args...), nil
}

func mapContainsKey(c invocation, t schema.Type) (*node, error) {
	keys := keyListing.call(listType(*t.Key), c.args[0])
	position, err := arrayPosition(invocation{args: []*node{keys, c.args[1]}}, keys.typ)
	if err != nil {
		return nil, err
	}
	return compareExactly(greater, position, constant(longType, int64(0))), nil
}

var pairing = partial("map_from_arrays", withCall(func(b batch, call *node, args []vector) vector {
	keys, items := listsOf(args[0]), listsOf(args[1])
	all := b.list(b.live(args...), func(out *listing, row int32) error {
		if keys.size(row) != items.size(row) {
			return fmt.Errorf("there are %d keys and %d values", keys.size(row), items.size(row))
		}
		out.add(0, 0, keys.size(row))
		return nil
	})
	return b.checkedMaps(call.typ, all, all.elementsOf(keys), all.elementsOf(items))
}))

func mapFromArrays(c invocation, t schema.Type) (*node, error) {
	if err := cmp.Or(requireArray(c.args[1]), requireOrdered(*t.Elem)); err != nil {
		return nil, err
	}
	return pairing.call(mapType(*t.Elem, *c.args[1].typ.Elem), c.args...), nil
}

// entryCollection is null for an array that has a null entry.
var entryCollection = partial("map_from_entries", withCall(func(b batch, call *node, args []vector) vector {
	l := listsOf(args[0])
	all := b.sideBySide(b.where(b.live(args...), func(row int) bool { return !l.hasNull(int32(row)) }), l)
	return b.checkedMaps(call.typ, all, all.elementsOf(l.part(0)), all.elementsOf(l.part(1)))
}))

func mapFromEntries(c invocation, t schema.Type) (*node, error) {
	fields := t.Elem.Fields
	if len(fields) != 2 {
		return nil, fmt.Errorf("expected an array of structs of a key and a value but found %s", t)
	}
	if err := requireOrdered(fields[0].Type); err != nil {
		return nil, err
	}
	return entryCollection.call(mapType(fields[0].Type, fields[1].Type), c.args...), nil
}

var mapConcatenation = partial("map_concat", withCall(func(b batch, call *node, args []vector) vector {
	all, sources := b.endToEnd(args)
	entries := values.Gather(sources, all.refs).(*array.Struct)
	return b.checkedMaps(call.typ, all, entries.Field(0), entries.Field(1))
}))

var stringMapType = mapType(stringType, stringType)

func mapConcat(c invocation) (*node, error) {
	if len(c.args) == 0 {
		return constant(stringMapType, []values.Entry{}), nil
	}
	args, t, err := unify(c.args...)
	if err != nil {
		return nil, err
	}
	if t.Kind != schema.Map {
		return nil, fmt.Errorf("expected a map but found %s", t)
	}
	return mapConcatenation.call(t, args...), nil
}

var mapParsing = partial("str_to_map", func(call *node) routine {
	betweenPairs, _ := regexpArgument(call.args[1]) // binding has tried them
	withinPair, _ := regexpArgument(call.args[2])
	return boxedStrict(func(_ *node, args []any) (any, error) {
		var entries []values.Entry
		seen := map[any]bool{}
		for _, pair := range betweenPairs.split(args[0].(string), 0) {
			parts := append(withinPair.split(pair.(string), 2), nil)
			if seen[parts[0]] {
				return nil, repeatedKey(stringType, parts[0])
			}
			seen[parts[0]], entries = true, append(entries, values.Entry{Key: parts[0], Value: parts[1]})
		}
		return entries, nil
	})(call)
})

func stringToMap(c invocation) (*node, error) {
	c.args = slices.Concat(c.args, []*node{constant(stringType, ","), constant(stringType, ":")}[len(c.args)-1:])
	for _, pattern := range c.args[1:] {
		if _, err := regexpArgument(pattern); err != nil {
			return nil, err
		}
	}
	return simple(mapParsing, stringMapType, stringType, stringType, stringType).bind(c)
}
