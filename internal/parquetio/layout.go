package parquetio

import (
	"fmt"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// shape is a node seen as a value. A repeated node is two: a list, and that
// list's element.
type shape struct {
	*node
	isElement bool
}

func (s shape) isBareList() bool { return s.repetition == repeated && !s.isElement }

// repeatedChild returns the only child, if that repeats.
func (s shape) repeatedChild() *node {
	if len(s.children) == 1 && s.children[0].repetition == repeated {
		return s.children[0]
	}
	return nil
}

// list returns the node that repeats and the element, by the format's rules
// for old layouts, or nil if s is no list.
func (s shape) list() (*node, shape) {
	if s.isBareList() {
		return s.node, shape{s.node, true}
	}
	r := s.repeatedChild()
	if s.annotation != asList || r == nil {
		return nil, shape{}
	}
	if len(r.children) != 1 || r.children[0].repetition == repeated || r.name == "array" || r.name == s.name+"_tuple" {
		return r, shape{r, true}
	}
	return r, shape{node: r.children[0]}
}

// entries returns the group of a map's key and value, or nil if s is no map.
// The value may be missing.
func (s shape) entries() *node {
	r := s.repeatedChild()
	if s.isBareList() || s.annotation != asMap && s.annotation != asMapEntries || r == nil || len(r.children) == 0 || len(r.children) > 2 {
		return nil
	}
	return r
}

func (s shape) isStruct() bool {
	r, _ := s.list()
	return !s.isLeaf() && r == nil && s.entries() == nil
}

func fieldsOf(group *node, path []string) (schema.Schema, error) {
	fields := make(schema.Schema, len(group.children))
	for i, child := range group.children {
		t, err := shape{node: child}.deltaType(extend(path, child.name))
		if err != nil {
			return nil, err
		}
		fields[i] = schema.Field{Name: child.name, Type: t, Nullable: child.repetition == optional}
	}
	return fields, nil
}

func (s shape) deltaType(path []string) (schema.Type, error) {
	if r, element := s.list(); r != nil {
		elem, err := element.deltaType(path)
		return schema.Type{Kind: schema.Array, Elem: &elem, ContainsNull: element.repetition == optional}, err
	}
	if entries := s.entries(); entries != nil {
		pair, err := fieldsOf(entries, path)
		if err != nil {
			return schema.Type{}, err
		}
		pair = append(pair, schema.Field{Nullable: true})
		return schema.Type{Kind: schema.Map, Key: &pair[0].Type, Elem: &pair[1].Type, ContainsNull: pair[1].Nullable}, nil
	}
	if s.annotation == asVariant {
		return schema.Type{Kind: schema.Variant}, nil
	}
	if !s.isLeaf() {
		fields, err := fieldsOf(s.node, path)
		return schema.Type{Kind: schema.Struct, Fields: fields}, err
	}
	t, err := s.leafType()
	if err != nil {
		return t, inColumn(path, err)
	}
	return t, nil
}

// leafType returns the narrowest type that holds a leaf's values. An
// annotation that is unknown, or does not suit the physical type, is ignored.
func (n *node) leafType() (schema.Type, error) {
	switch {
	case n.annotation == asDecimal:
		t := schema.Type{Kind: schema.Decimal, Precision: n.precision, Scale: n.scale}
		if n.precision < 1 || n.precision > values.MaxPrecision || n.scale < 0 || n.scale > n.precision || !n.isInteger() && !n.isBytes() {
			return t, fmt.Errorf("the file's %s is not a decimal that a table can hold", t)
		}
		return t, nil
	case (n.annotation == asTimestamp || n.annotation == asTime) && (n.unit < millis || n.unit > nanos):
		return schema.Type{}, fmt.Errorf("time unit number %d is not supported", n.unit)
	case n.physical == typeInt64 && n.unsigned:
		return schema.Type{Kind: schema.Decimal, Precision: 20}, nil
	}
	return schema.Type{Kind: n.leafKind()}, nil
}

func (n *node) isInteger() bool { return n.physical == typeInt32 || n.physical == typeInt64 }

func (n *node) isBytes() bool { return n.physical == typeBytes || n.physical == typeFixed }

func (n *node) isFloat16() bool { return n.annotation == asFloat16 && n.width() == 2 }

func (n *node) leafKind() schema.Kind {
	switch {
	case n.annotation == asNull:
		return schema.Void
	case n.physical == typeBoolean:
		return schema.Boolean
	case n.physical == typeInt32:
		return n.int32Kind()
	case n.physical == typeInt96, n.physical == typeInt64 && n.annotation == asTimestamp && n.utc:
		return schema.Timestamp
	case n.physical == typeInt64 && n.annotation == asTimestamp:
		return schema.TimestampNTZ
	case n.physical == typeInt64:
		return schema.Long
	case n.physical == typeFloat, n.isFloat16():
		return schema.Float
	case n.physical == typeDouble:
		return schema.Double
	case n.annotation == asString, n.annotation == asEnum, n.annotation == asJSON:
		return schema.String
	}
	return schema.Binary
}

func (n *node) int32Kind() schema.Kind {
	kind := schema.Integer
	switch {
	case n.annotation == asDate:
		return schema.Date
	case n.bits == 8:
		kind = schema.Byte
	case n.bits == 16:
		kind = schema.Short
	}
	if n.unsigned {
		kind++ // the next wider integer
	}
	return kind
}
