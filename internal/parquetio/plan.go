package parquetio

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// field says how to build the array of one requested value from leaf columns.
type field struct {
	typ   schema.Type
	arrow arrow.DataType
	path  []string
	// column is the leaf itself, or any leaf below, whose levels show where the
	// value is null. It is nil if the file lacks the value.
	column *columnReader
	// absent makes the nulls for a value that the file lacks.
	absent values.Constant
	// The array has an entry for each slot with levels of at least slotDef and at
	// most rep. The entry is valid from def on.
	slotDef, def, rep uint8
	// children are a struct's fields, or the one element of a list or map.
	children []*field
	// shredded has a variant's parts, if they need putting together.
	shredded *field
}

// planner matches requested types against the file's schema.
type planner struct {
	file    *File
	chunks  []chunk
	columns []*columnReader
}

// position is where a value sits: in the file, and in the innermost list.
type position struct {
	shape
	path    []string
	slotDef uint8
	// byName is set inside a variant, whose parts have no mapping.
	byName bool
}

func (at position) child(n *node, name string) position {
	at.shape, at.path = shape{node: n}, extend(at.path, name)
	return at
}

func (p *planner) plan(at position, t schema.Type) (*field, error) {
	f := &field{typ: t, arrow: t.Arrow(), path: at.path, slotDef: at.slotDef, absent: values.Constant{Type: t}}
	if at.node == nil || t.Kind == schema.Void || !at.isBareList() && (at.annotation == asNull || p.standsIn(at.node, t)) {
		return f, nil
	}
	if f.def, f.rep = at.def, at.rep; at.isBareList() {
		f.def, f.rep = f.def-1, f.rep-1
	}
	first := len(p.columns)
	if err := p.planParts(f, at); err != nil {
		return nil, err
	}
	if len(p.columns) == first {
		if leaf := p.smallestLeaf(at.node); leaf != nil {
			p.addColumn(leaf, at.path).levelsOnly = true
		}
	}
	if len(p.columns) > first {
		f.column = p.columns[first]
	}
	return f, nil
}

// standsIn reports whether a leaf is text without any value, where the table has since taken another type.
func (p *planner) standsIn(n *node, t schema.Type) bool {
	return n.isLeaf() && n.annotation == asString && !isBytesKind(t.Kind) && p.chunks[n.column].nulls == p.chunks[n.column].values
}

func (p *planner) planParts(f *field, at position) (err error) {
	list, element := at.list()
	switch kind := f.typ.Kind; {
	case kind == schema.Struct && at.isStruct():
		f.children, err = p.planFields(at, f.typ.Fields)
		return err
	case kind == schema.Variant && at.isStruct():
		return p.planVariant(f, at)
	case kind == schema.Array && list != nil:
		at = at.child(element.node, "element")
		at.shape, at.slotDef = element, list.def
		child, err := p.plan(at, *f.typ.Elem)
		f.children = []*field{child}
		return err
	case kind == schema.Map && at.entries() != nil:
		return p.planEntries(f, at)
	case kind.IsScalar() && at.isLeaf() && list == nil:
		return p.planLeaf(f, at)
	}
	stored, err := at.deltaType(at.path)
	if err != nil {
		return err
	}
	return inColumn(at.path, mismatch(stored, f.typ))
}

func (p *planner) planLeaf(f *field, at position) error {
	convert, err := conversionFor(at.node, f.typ)
	if err != nil {
		return inColumn(at.path, err)
	}
	if p.file.ExactTimes && isTimestampKind(f.typ.Kind) && (at.physical == typeInt96 || at.unit == nanos) {
		convert = wholeMicros(convert)
	}
	if !at.byName && p.file.julian.has(at.node) {
		convert = rebased(convert, f.typ, p.file.julian.zoneOf(at.node))
	}
	if at.byName && at.unit == nanos {
		convert = nil // a variant keeps its nanoseconds
	}
	if c := p.addColumn(at.node, at.path); convert != nil {
		c.convert, c.values.width = convert, f.arrow.(arrow.FixedWidthDataType).Bytes()
	}
	return nil
}

func (p *planner) planFields(at position, fields schema.Schema) (_ []*field, err error) {
	planned := make([]*field, len(fields))
	for i, want := range fields {
		if planned[i], err = p.planField(at, want); err != nil {
			return nil, err
		}
	}
	return planned, nil
}

func (p *planner) planField(at position, want schema.Field) (_ *field, err error) {
	var n *node
	if at.byName {
		n = at.node.child(want.Name)
	} else if n, err = p.file.find(at.node, want); err != nil {
		return nil, inColumn(extend(at.path, want.Name), err)
	}
	return p.plan(at.child(n, want.Name), want.Type)
}

func (p *planner) planEntries(f *field, at position) error {
	group := at.entries()
	at.slotDef = group.def
	key, err := p.plan(at.child(group.children[0], "key"), *f.typ.Key)
	if err != nil {
		return err
	}
	if key.column == nil {
		return inColumn(at.path, errors.New("the keys of a map cannot be void"))
	}
	var stored *node
	if len(group.children) == 2 {
		stored = group.children[1]
	}
	value, err := p.plan(at.child(stored, "value"), *f.typ.Elem)
	f.children = []*field{{
		typ: schema.Type{Kind: schema.Struct}, arrow: f.arrow.(*arrow.MapType).Elem(), path: at.path, column: key.column,
		slotDef: group.def, def: group.def, rep: group.rep, children: []*field{key, value},
	}}
	return err
}

func (p *planner) smallestLeaf(n *node) (smallest *node) {
	if n.isLeaf() {
		return n
	}
	for _, child := range n.children {
		leaf := p.smallestLeaf(child)
		if leaf != nil && (smallest == nil || p.chunks[leaf.column].size < p.chunks[smallest.column].size) {
			smallest = leaf
		}
	}
	return smallest
}

func (p *planner) addColumn(leaf *node, path []string) *columnReader {
	c := &columnReader{leaf: leaf, path: path, values: vector{width: leaf.width()}}
	p.columns = append(p.columns, c)
	return c
}

// attach points a column at its chunk in a row group of the given rows.
func (p *planner) attach(c *columnReader, rows int64) error {
	chunk := &p.chunks[c.leaf.column]
	switch {
	case chunk.elsewhere:
		return errors.New("it is encrypted or kept in another file, which is not supported")
	case !p.file.contains(chunk.start(), chunk.size):
		return corrupt("its pages lie outside the file")
	case chunk.values < rows || c.leaf.rep == 0 && chunk.values != rows:
		return corrupt("it has %d values for %d rows", chunk.values, rows)
	}
	c.chunk, c.groupRows = chunk, rows
	c.pages = pageReader{codec: chunk.codec, stream: p.file.stream(chunk.start(), chunk.start()+chunk.size), unopened: chunk.values}
	return nil
}
