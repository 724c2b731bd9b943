package rows

import (
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values/gotypes"
)

// layout is a node with all choices made, for one table.
type layout struct {
	*node
	// isPlain says that the node is the plain of the planned one.
	isPlain bool
	at      place
	// typ is what the values are written as.
	typ   schema.Type
	arrow arrow.DataType
	// children belong to inner; to elem and then key; or to the members.
	children []*layout
}

// place is what a table has for a node.
type place struct {
	// typ is nil if it has nothing.
	typ          *schema.Type
	marked, open bool
}

func placeOf(f *schema.Field) place {
	return place{&f.Type, f.Metadata[gotypes.MarshaledKey] != nil, meta.IsOpen(*f)}
}

func tablePlace(columns schema.Schema) place {
	return place{typ: &schema.Type{Kind: schema.Struct, Fields: columns}}
}

// isSettled is false where the table leaves the type to the writer.
func (p place) isSettled() bool {
	return p.typ != nil && p.typ.Kind != schema.Void && (!p.open || p.typ.Elem != nil)
}

func (p place) stored() (t schema.Type) {
	if p.typ != nil {
		t = *p.typ
	}
	return t
}

// purpose says what a layout is for.
type purpose uint8

const (
	writing purpose = iota
	reading
	// holdingAll is for values that a new table would refuse, and an existing one may take.
	holdingAll
)

// lay fits a node to its place. Mentioned holds the names by which SQL calls its members.
func (n *node) lay(at place, use purpose, mentioned []string) *layout {
	l := &layout{node: n, at: at, isPlain: n.takesPlain(at, use)}
	if l.isPlain {
		l.node = n.plain
	}
	switch l.typ = l.column; {
	case l.inner != nil:
		l.children = []*layout{l.inner.lay(at, use, nil)}
		l.typ = l.children[0].typ
	case l.elem != nil:
		l.layCollection(use)
	case l.members != nil:
		l.layMembers(use, mentioned)
	case l.isInterval():
		l.typ = schema.Interval(schema.Day, schema.Second)
	case !l.text || l.declared:
	case at.isSettled() && !at.open:
		l.typ = *at.typ
	case use == holdingAll:
		l.typ = schema.Type{Kind: schema.Binary}
	}
	l.arrow = l.typ.Arrow()
	return l
}

func (n *node) takesPlain(at place, use purpose) bool {
	switch {
	case n.plain == nil:
		return false
	case use == holdingAll, use == writing && n.via == viaMethods && !gotypes.Marshals(n.goType):
		return true
	case !at.isSettled() || !gotypes.SameFamily(n.plain.column.Kind, at.typ.Kind):
		return false
	case n.via == viaWrapper && n.wrapper.Nullable:
		// The value in the wrapper may be a struct too.
		return at.typ.Fields.Index(n.goType.Field(0).Name) >= 0 && at.typ.Fields.Index("Valid") >= 0
	}
	return !n.marks || !at.marked || use == reading && !gotypes.Unmarshals(n.goType)
}

func (l *layout) layCollection(use purpose) {
	within := l.at
	within.typ = l.at.stored().Elem
	elem := l.elem.lay(within, use, nil)
	l.children, l.typ.Elem, l.typ.ContainsNull = []*layout{elem}, &elem.typ, elem.nullable
	if l.key != nil {
		key := l.key.lay(place{typ: l.at.stored().Key}, use, nil)
		l.children, l.typ.Key = append(l.children, key), &key.typ
	}
}

func (l *layout) layMembers(use purpose, mentioned []string) {
	stored := l.at.stored().Fields
	names, positions := l.match(stored)
	l.rename(names, mentioned)
	for i, m := range l.members {
		var at place
		if positions[i] >= 0 {
			at = placeOf(&stored[positions[i]])
		}
		child := m.lay(at, use, nil)
		l.children, l.typ.Fields = append(l.children, child), append(l.typ.Fields, child.asField(names[i]))
	}
}

// asField notes in a column what its type cannot say.
func (l *layout) asField(name string) schema.Field {
	field := schema.Field{Name: name, Type: l.typ, Nullable: l.nullable}
	var lengths []int
	for part := l; ; part = part.children[0] {
		if part.marks {
			field = field.With(gotypes.MarshaledKey, true)
		}
		switch {
		case part.inner != nil:
		case part.elem == nil:
			return meta.WithArrayLengths(field, lengths)
		case part.goType.Kind() == reflect.Array:
			lengths = append(lengths, part.goType.Len())
		default:
			lengths = append(lengths, 0)
		}
	}
}

// same reports whether two layouts of a node write the same.
func (l *layout) same(other *layout) bool {
	return l.node == other.node && l.typ.Kind == other.typ.Kind && (l.text && reflect.DeepEqual(l.typ, other.typ) ||
		!l.text && slices.Equal(l.typ.Fields.Names(), other.typ.Fields.Names()) && slices.EqualFunc(l.children, other.children, (*layout).same))
}

func (l *layout) allWithheld(path []string) (all []write.Withheld) {
	if l.inner != nil || l.elem != nil {
		return l.children[0].allWithheld(path)
	}
	for _, f := range l.withheld {
		if l.typ.Fields.Index(f.Name) < 0 {
			all = append(all, write.Withheld{Field: l.field + "." + f.Name, Path: append(slices.Clip(path), f.Name)})
		}
	}
	for i, child := range l.children {
		all = append(all, child.allWithheld(append(slices.Clip(path), l.typ.Fields[i].Name))...)
	}
	return all
}
