package parquetio

import (
	"errors"
	"fmt"
	"slices"

	"github.com/delta/delta/actions/schema"
)

// CheckIceberg says why an Iceberg reader would misread a table's columns in the file,
// or fail on them. Such a reader goes by field ids if the file has any, and else by
// exact names. It converts little, and knows one calendar.
func (f *File) CheckIceberg(columns schema.Schema) error {
	return icebergCheck{f}.fields(f.root, nil, columns)
}

type icebergCheck struct{ *File }

func (c icebergCheck) fields(group *node, path []schema.Field, fields schema.Schema) error {
	for _, field := range fields {
		within := append(slices.Clip(path), field)
		stored, err := c.find(group, field)
		if err == nil {
			err = c.identity(group, stored, field)
		}
		if err != nil {
			return inColumn(schema.Schema(within).Names(), err)
		}
		if stored == nil {
			continue
		}
		var ids map[string]int32
		field.Lookup(nestedIDsKey, &ids)
		if err := c.value(shape{node: stored}, within, ids, c.mapping.physicalName(field)); err != nil {
			return err
		}
	}
	return nil
}

// identity checks that an Iceberg reader finds the node that we do, which may be none.
func (c icebergCheck) identity(group, stored *node, field schema.Field) error {
	id, _ := c.mapping.fieldID(field)
	byID := group.childWhere(func(n *node) bool { return n.hasID && n.id == id })
	switch {
	case c.hasIDs && byID != stored:
		return errors.New("the file has field ids of its own, which are not the table's")
	case !c.hasIDs && stored != nil && stored.name != c.mapping.physicalName(field):
		return fmt.Errorf("the file spells it %s, in another letter case", stored.name)
	}
	return nil
}

// value checks the last field of a path. Key is its place among the nested ids of the nearest column.
func (c icebergCheck) value(at shape, path []schema.Field, ids map[string]int32, key string) error {
	names, t := schema.Schema(path).Names(), path[len(path)-1].Type
	member := func(at shape, name string, t schema.Type) error {
		if id, numbered := ids[key+"."+name]; !numbered || !at.hasID || at.id != id {
			return inColumn(names, errors.New("the file lacks the field ids that Iceberg needs within arrays and maps"))
		}
		return c.value(at, append(slices.Clip(path), schema.Field{Name: name, Type: t}), ids, key+"."+name)
	}
	switch list, element := at.list(); {
	case t.Kind == schema.Struct && at.isStruct():
		return c.fields(at.node, path, t.Fields)
	case t.Kind == schema.Array && list != nil:
		return member(element, "element", *t.Elem)
	case t.Kind == schema.Map && at.entries() != nil && len(at.entries().children) == 2:
		pair := at.entries().children
		if err := member(shape{node: pair[0]}, "key", *t.Key); err != nil {
			return err
		}
		return member(shape{node: pair[1]}, "value", *t.Elem)
	case !t.Kind.IsScalar() || !at.isLeaf():
		return inColumn(names, fmt.Errorf("the file does not store it as %s", t))
	}
	if fault := c.leafFault(at.node, t); fault != "" {
		return inColumn(names, errors.New("the file stores it "+fault))
	}
	return nil
}

func (c icebergCheck) leafFault(leaf *node, want schema.Type) string {
	stored, err := leaf.leafType()
	switch {
	case leaf.physical == typeInt96:
		return "as INT96"
	case leaf.unsigned:
		return "without a sign"
	case leaf.annotation == asTimestamp && leaf.unit != micros:
		return "in another unit than microseconds"
	case err != nil || !icebergPromotes(stored, want):
		return fmt.Sprintf("as %s, not %s", stored, want)
	case leaf.physical == typeFixed && leaf.annotation != asDecimal,
		slices.Contains([]annotation{asEnum, asJSON, asTime}, leaf.annotation):
		return "in a Parquet type that is not Iceberg's for " + want.String()
	case c.mayHoldRebased(leaf, want):
		return "by the Julian calendar"
	}
	return ""
}

func icebergPromotes(from, to schema.Type) bool {
	switch {
	case isIntegerKind(from.Kind) && isIntegerKind(to.Kind):
		return from.Kind != schema.Long || to.Kind == schema.Long
	case from.Kind == schema.Decimal && to.Kind == schema.Decimal:
		return from.Scale == to.Scale && from.Precision <= to.Precision
	}
	return from.Kind == to.Kind || from.Kind == schema.Float && to.Kind == schema.Double
}

func (c icebergCheck) mayHoldRebased(leaf *node, want schema.Type) bool {
	return c.julian.has(leaf) && slices.ContainsFunc(c.groups, func(group rowGroup) bool {
		chunk := &group.chunks[leaf.column]
		least, _ := c.bounds(chunk, leaf, want)
		return least == nil && chunk.nulls != chunk.values
	})
}
