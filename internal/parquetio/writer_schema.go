package parquetio

import (
	"errors"
	"math"
	"slices"

	"github.com/delta/delta/actions/schema"
)

// step is one array on the way from a top-level column down to a leaf.
type step struct {
	// child is the array's position in its struct, in its map's entries or
	// among the columns.
	child int
	path  []string // logical
	typ   schema.Type
	node  *node
}

func (s step) repeats() bool { return s.typ.Kind == schema.Array || s.typ.Kind == schema.Map }

// leafColumn is what all files of a plan have in common about one leaf.
type leafColumn struct {
	steps        []step
	leaf         *node
	kind         schema.Kind
	physicalPath []string
	wantsBloom   bool
}

func (c *leafColumn) path() []string { return c.steps[len(c.steps)-1].path }

// schemaBuilder lays out a table's columns as Parquet nodes.
type schemaBuilder struct {
	mapping      Mapping
	markVariants bool
	keepVoids    bool
	columns      []*leafColumn
}

// place is where a node goes.
type place struct {
	parent   *node
	steps    []step
	logical  []string
	physical []string
	// nestedIDs come from the nearest field, and idKey is this place in them.
	nestedIDs map[string]int32
	idKey     string
}

var variantFields = schema.Schema{
	{Name: "metadata", Type: schema.Type{Kind: schema.Binary}},
	{Name: "value", Type: schema.Type{Kind: schema.Binary}},
}

func isVoid(f schema.Field) bool { return f.Type.Kind == schema.Void }

func (b *schemaBuilder) addFields(at place, fields schema.Schema) error {
	// Parquet has no empty group, so voids stay where nothing else would.
	dropVoids := !b.keepVoids && slices.ContainsFunc(fields, func(f schema.Field) bool { return !isVoid(f) })
	for i, f := range fields {
		if dropVoids && isVoid(f) {
			continue
		}
		n := &node{name: b.mapping.physicalName(f)}
		n.id, n.hasID = b.mapping.fieldID(f)
		at.nestedIDs, at.idKey = nil, n.name
		if b.mapping != NoMapping {
			f.Lookup(nestedIDsKey, &at.nestedIDs)
		}
		if err := b.add(at, n, i, f); err != nil {
			return err
		}
	}
	return nil
}

// addMember adds a list's element, or a map's key or value.
func (b *schemaBuilder) addMember(at place, child int, f schema.Field) error {
	n := &node{name: f.Name}
	at.idKey += "." + f.Name
	n.id, n.hasID = at.nestedIDs[at.idKey]
	return b.add(at, n, child, f)
}

func (at place) enter(n *node) place {
	n.physical = typeGroup
	n.setLevels(at.parent)
	at.parent.children = append(at.parent.children, n)
	at.parent, at.physical = n, extend(at.physical, n.name)
	return at
}

func (b *schemaBuilder) add(at place, n *node, child int, f schema.Field) error {
	if f.Nullable || isVoid(f) {
		n.repetition = optional
	}
	at = at.enter(n)
	at.logical = extend(at.logical, f.Name)
	at.steps = append(slices.Clip(at.steps), step{child: child, path: at.logical, typ: f.Type, node: n})
	switch t := f.Type; t.Kind {
	case schema.Struct:
		if len(t.Fields) == 0 {
			return inColumn(at.logical, errors.New("a struct without fields cannot be stored in Parquet"))
		}
		return b.addFields(at, t.Fields)
	case schema.Variant:
		if b.markVariants {
			n.annotation = asVariant
		}
		return b.addFields(at, variantFields)
	case schema.Array:
		n.annotation = asList
		at = at.enter(&node{name: "list", repetition: repeated})
		return b.addMember(at, 0, schema.Field{Name: "element", Type: *t.Elem, Nullable: t.ContainsNull})
	case schema.Map:
		n.annotation = asMap
		at = at.enter(&node{name: "key_value", repetition: repeated})
		if err := b.addMember(at, 0, schema.Field{Name: "key", Type: *t.Key}); err != nil {
			return err
		}
		return b.addMember(at, 1, schema.Field{Name: "value", Type: *t.Elem, Nullable: t.ContainsNull})
	}
	n.storeAs(f.Type)
	b.columns = append(b.columns, &leafColumn{steps: at.steps, leaf: n, kind: f.Type.Kind, physicalPath: at.physical})
	return nil
}

func (n *node) storeAs(t schema.Type) {
	switch t.Kind {
	case schema.Void:
		n.physical, n.annotation = typeInt32, asNull
	case schema.Boolean:
		n.physical = typeBoolean
	case schema.Byte:
		n.physical, n.annotation, n.bits = typeInt32, asInteger, 8
	case schema.Short:
		n.physical, n.annotation, n.bits = typeInt32, asInteger, 16
	case schema.Integer, schema.YearMonthInterval:
		n.physical = typeInt32
	case schema.Long, schema.DayTimeInterval:
		n.physical = typeInt64
	case schema.Float:
		n.physical = typeFloat
	case schema.Double:
		n.physical = typeDouble
	case schema.String:
		n.physical, n.annotation = typeBytes, asString
	case schema.Binary:
		n.physical = typeBytes
	case schema.Date:
		n.physical, n.annotation = typeInt32, asDate
	case schema.Timestamp, schema.TimestampNTZ:
		n.physical, n.annotation, n.unit, n.utc = typeInt64, asTimestamp, micros, t.Kind == schema.Timestamp
	case schema.Decimal:
		n.annotation, n.precision, n.scale = asDecimal, t.Precision, t.Scale
		switch {
		case t.Precision <= 9:
			n.physical = typeInt32
		case t.Precision <= 18:
			n.physical = typeInt64
		default:
			n.physical, n.length = typeFixed, int(math.Ceil((float64(t.Precision)*math.Log2(10)+1)/8))
		}
	}
}
