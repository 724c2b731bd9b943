package parquetio

import (
	"strings"

	"github.com/delta/delta/actions/schema"
)

// Original is a file whose columns have been matched with those of a plan. It is safe for concurrent use.
type Original struct {
	file *File
	plan *WriterPlan
	// columns has the node of each of the plan's top-level columns, or nil.
	columns []*node
	// twins has, for each of the plan's leaves, the leaf whose pages mean the same, or nil.
	twins []*node
}

// Match finds which of a file's columns are stored just as the plan would store them.
func (p *WriterPlan) Match(f *File) (*Original, error) {
	o := &Original{file: f, plan: p, columns: make([]*node, len(p.schema)), twins: make([]*node, len(p.columns))}
	// That library flagged some compressed pages as not so, and readers go by its name to tell.
	isTrusted := !strings.HasPrefix(f.createdBy, "parquet-cpp version")
	for i, field := range p.schema {
		var err error
		if o.columns[i], err = f.find(f.root, field); err != nil {
			return nil, err
		}
		for leaf := p.firstLeaf[i]; leaf < p.firstLeaf[i+1] && isTrusted; leaf++ {
			o.twins[leaf] = f.twinOf(p.columns[leaf], o.columns[i])
		}
	}
	return o, nil
}

// twinOf follows a leaf's steps down from a top-level node, for as long as they have the same levels.
func (f *File) twinOf(c *leafColumn, at *node) *node {
	for i, step := range c.steps {
		if at == nil || at.repetition != step.node.repetition || at.def != step.node.def || at.rep != step.node.rep {
			return nil
		}
		if i+1 < len(c.steps) {
			at = f.memberOf(shape{node: at}, step.typ, c.steps[i+1].child)
		}
	}
	if !at.isLeaf() || at.physical != c.leaf.physical || at.width() != c.leaf.width() || at.unsigned || at.unit != c.leaf.unit || f.julian.has(at) {
		return nil
	}
	if stored, err := at.leafType(); err != nil || stored.Kind != c.kind || stored.Precision != c.leaf.precision || stored.Scale != c.leaf.scale {
		return nil
	}
	return at
}

// memberOf returns the node that the reader would take a part of a nested type from, or nil.
func (f *File) memberOf(at shape, t schema.Type, child int) *node {
	list, element := at.list()
	switch entries := at.entries(); {
	case t.Kind == schema.Array && list != nil && !element.isElement:
		return element.node
	case t.Kind == schema.Map && entries != nil && len(entries.children) == 2:
		return entries.children[child]
	case t.Kind == schema.Variant && at.isStruct() && len(at.children) == len(variantFields):
		return at.child(variantFields[child].Name)
	case t.Kind == schema.Struct && at.isStruct():
		if member, err := f.find(at.node, t.Fields[child]); err == nil {
			return member
		}
	}
	return nil
}

// StoredBytes returns the size in the file of one of the plan's top-level columns in a row group.
func (o *Original) StoredBytes(group, column int) int64 {
	return storedBeneath(o.columns[column], o.file.groups[group].chunks)
}

func storedBeneath(n *node, chunks []chunk) (size int64) {
	switch {
	case n == nil:
		return 0
	case n.isLeaf():
		return chunks[n.column].size
	}
	for _, child := range n.children {
		size += storedBeneath(child, chunks)
	}
	return size
}

// MayCopy reports whether, by the footer, one of the plan's top-level columns can be taken from a row group without decoding.
func (o *Original) MayCopy(group, column int) bool {
	for leaf := o.plan.firstLeaf[column]; leaf < o.plan.firstLeaf[column+1]; leaf++ {
		if o.twins[leaf] == nil {
			return false
		}
		if _, known := o.boundsOf(group, leaf); !known || !o.suits(group, leaf) {
			return false
		}
	}
	return true
}

// suits reports whether a chunk has all that the plan would give it, besides bounds.
func (o *Original) suits(group, leaf int) bool {
	f, twin := o.file, o.twins[leaf]
	c, rows := &f.groups[group].chunks[twin.column], f.groups[group].rows
	isCommon := c.codec == codecSnappy || c.codec == codecZstd || c.codec == codecGzip
	switch {
	case c.codec != o.plan.codec && (!o.plan.opts.CopiesOtherCodecs || !isCommon):
		return false
	case c.elsewhere || !f.contains(c.start(), c.size) || o.plan.columns[leaf].wantsBloom && c.bloomOffset <= 0:
		return false
	case twin.rep > 0: // only an index says at which rows its pages start
		return c.values >= rows && c.nulls <= c.values && f.hasOffsetIndex(c)
	}
	return c.values == rows && (twin.def == 0 || c.nulls >= 0 && c.nulls <= rows)
}

// boundsOf returns a chunk's bounds if they are as sound as those that we would work out.
func (o *Original) boundsOf(group, leaf int) (found bounds, known bool) {
	f, twin, steps := o.file, o.twins[leaf], o.plan.columns[leaf].steps
	c, isFloat := &f.groups[group].chunks[twin.column], twin.physical == typeFloat || twin.physical == typeDouble
	if twin.def > 0 && c.nulls == c.values {
		return bounds{}, true
	}
	// Others leave a NaN out of their bounds without a word.
	if isFloat && f.createdBy != createdBy {
		return bounds{}, false
	}
	if found.min, found.max = f.bounds(c, twin, steps[len(steps)-1].typ); found.min == nil || found.max == nil {
		return bounds{hasNaN: isFloat}, isFloat
	}
	return found, true
}
