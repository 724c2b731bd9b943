package parquetio

import (
	"slices"

	"github.com/delta/delta/actions/schema"
)

// widenedKinds are those that a widening can lead to.
var widenedKinds = []schema.Kind{schema.Short, schema.Integer, schema.Long, schema.Double, schema.Decimal, schema.TimestampNTZ}

// NeedsWidening reports whether the file stores a part of some columns in another type
// than the one that it may have been widened to.
func (f *File) NeedsWidening(columns schema.Schema) (bool, error) {
	return f.anyField(f.root, columns, func(at shape, want schema.Type) bool {
		if !at.isLeaf() || !slices.Contains(widenedKinds, want.Kind) {
			return false
		}
		stored, err := at.leafType()
		return err != nil || !stored.Equal(want)
	})
}

// HasShredded reports whether the file stores a variant within some columns shredded.
func (f *File) HasShredded(columns schema.Schema) (bool, error) {
	return f.anyField(f.root, columns, func(at shape, want schema.Type) bool {
		return want.Kind == schema.Variant && at.child("typed_value") != nil
	})
}

// anyField reports whether a value that a group stores for some fields, at any depth, passes a test.
func (f *File) anyField(group *node, fields schema.Schema, test func(shape, schema.Type) bool) (found bool, _ error) {
	for _, field := range fields {
		stored, err := f.find(group, field)
		if err == nil && stored != nil {
			found, err = f.anyValue(shape{node: stored}, field.Type, test)
		}
		if found || err != nil {
			return found, err
		}
	}
	return false, nil
}

func (f *File) anyValue(at shape, t schema.Type, test func(shape, schema.Type) bool) (bool, error) {
	switch list, element := at.list(); {
	case t.Kind == schema.Struct && at.isStruct():
		return f.anyField(at.node, t.Fields, test)
	case t.Kind == schema.Array && list != nil:
		return f.anyValue(element, *t.Elem, test)
	case t.Kind == schema.Map && at.entries() != nil && len(at.entries().children) == 2:
		pair := at.entries().children
		if found, err := f.anyValue(shape{node: pair[0]}, *t.Key, test); found || err != nil {
			return found, err
		}
		return f.anyValue(shape{node: pair[1]}, *t.Elem, test)
	}
	return test(at, t), nil
}
