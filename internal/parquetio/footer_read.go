package parquetio

import "math"

// maxNodeDepth keeps levels within a byte.
const maxNodeDepth = 250

// element is a node as the footer lists it, before its children.
type element struct {
	*node
	childCount int
}

func decodeFooter(data []byte) (*footer, error) {
	f := &footer{metadata: map[string][]byte{}}
	var elements []element
	r := &thriftReader{rest: data, wire: wireStruct}
	r.fields(func(id int) {
		switch id {
		case 2:
			r.list(func() { elements = append(elements, decodeElement(r)) })
		case 3:
			f.rows = r.int64()
		case 4:
			r.list(func() { f.groups = append(f.groups, decodeRowGroup(r, len(elements))) })
		case 5:
			r.list(func() {
				key, value := decodeKeyValue(r)
				f.metadata[string(key)] = value
				f.julian.note(key, value)
			})
		case 6:
			f.createdBy = string(r.binary())
		case 7:
			r.list(func() { f.ordered = append(f.ordered, decodeChoice(r) == 1) })
		}
	})
	if r.err != nil {
		return nil, r.err
	}
	if len(elements) == 0 {
		return nil, corrupt("it has no schema")
	}
	f.root = elements[0].node
	f.root.physical, f.root.repetition = typeGroup, required
	rest, err := f.adopt(elements[0], elements[1:], 0)
	if err != nil {
		return nil, err
	}
	if len(rest) > 0 {
		return nil, corrupt("its schema has fields outside the root")
	}
	return f, f.checkGroups()
}

// adopt gives parent its descendants, and returns the elements after them.
func (f *footer) adopt(parent element, rest []element, depth int) (_ []element, err error) {
	if depth > maxNodeDepth {
		return nil, corrupt("its schema is nested more than %d deep", maxNodeDepth)
	}
	for range parent.childCount {
		if len(rest) == 0 {
			return nil, corrupt("its schema ends too soon")
		}
		child := rest[0]
		if child.repetition < required || child.repetition > repeated || child.physical < typeGroup || child.physical > typeFixed ||
			child.physical == typeFixed && child.length <= 0 {
			return nil, corrupt("field %q has an impossible type", child.name)
		}
		child.setLevels(parent.node)
		parent.children = append(parent.children, child.node)
		if child.isLeaf() {
			child.column, f.leaves = len(f.leaves), append(f.leaves, child.node)
		}
		if rest, err = f.adopt(child, rest[1:], depth+1); err != nil {
			return nil, err
		}
	}
	parent.indexChildren()
	return rest, nil
}

func (f *footer) checkGroups() error {
	var total int64
	for i, group := range f.groups {
		if group.rows < 0 || group.rows > math.MaxInt64-total || len(group.chunks) != len(f.leaves) {
			return corrupt("row group %d has %d rows and %d of %d columns", i, group.rows, len(group.chunks), len(f.leaves))
		}
		total += group.rows
	}
	// Some writers leave the file's count at zero.
	if f.rows != total && f.rows != 0 {
		return corrupt("it claims %d rows, but its row groups have %d", f.rows, total)
	}
	f.rows = total
	return nil
}

func decodeKeyValue(r *thriftReader) (key, value []byte) {
	r.fields(func(id int) {
		switch id {
		case 1:
			key = r.binary()
		case 2:
			value = r.binary()
		}
	})
	return key, value
}

// decodeChoice reads which member a union has.
func decodeChoice(r *thriftReader) (choice int) {
	r.fields(func(id int) { choice = id })
	return choice
}

func decodeElement(r *thriftReader) element {
	e := element{node: &node{physical: typeGroup}}
	var converted logicalType
	named := false
	r.fields(func(id int) {
		switch id {
		case 1:
			e.physical = physicalType(r.int32())
		case 2:
			e.length = r.int()
		case 3:
			e.repetition = repetition(r.int32())
		case 4:
			e.name, named = string(r.binary()), true
		case 5:
			e.childCount = r.int()
		case 6:
			if number := r.int(); number >= 0 && number < len(convertedTypes) {
				converted = convertedTypes[number]
			}
		case 7:
			converted.scale = r.int32()
		case 8:
			converted.precision = r.int32()
		case 9:
			e.id, e.hasID = r.int32(), true
		case 10:
			r.fields(func(choice int) { e.logicalType = decodeLogicalType(r, annotation(choice)) })
		}
	})
	if !named {
		r.fail(errBadThrift)
	}
	if e.annotation == 0 {
		e.logicalType = converted
	}
	if e.childCount > 0 {
		e.physical = typeGroup
	}
	return e
}

func decodeLogicalType(r *thriftReader, a annotation) logicalType {
	t := logicalType{annotation: a}
	isTime := a == asTime || a == asTimestamp
	r.fields(func(id int) {
		switch {
		case a == asDecimal && id == 1:
			t.scale = r.int32()
		case a == asDecimal && id == 2:
			t.precision = r.int32()
		case isTime && id == 1:
			t.utc = r.bool()
		case isTime && id == 2:
			t.unit = timeUnit(decodeChoice(r))
		case a == asInteger && id == 1:
			t.bits = r.int()
		case a == asInteger && id == 2:
			t.unsigned = !r.bool()
		}
	})
	return t
}

func decodeRowGroup(r *thriftReader, maxColumns int) (g rowGroup) {
	r.fields(func(id int) {
		switch id {
		case 1:
			const smallestChunk = 16
			g.chunks = make([]chunk, 0, min(maxColumns, len(r.rest)/smallestChunk))
			r.list(func() { g.chunks = append(g.chunks, decodeChunk(r)) })
			if len(g.chunks) == 0 {
				g.chunks = nil
			}
		case 3:
			g.rows = r.int64()
		}
	})
	return g
}

func decodeChunk(r *thriftReader) chunk {
	c := chunk{nulls: -1, indexedPages: -1}
	described := false
	r.fields(func(id int) {
		switch id {
		case 1:
			c.elsewhere = len(r.binary()) > 0
		case 3:
			described = true
			r.fields(func(id int) { c.decodeField(r, id) })
		case 4:
			c.offsetIndexOffset = r.int64()
		case 5:
			c.offsetIndexSize = r.int64()
		case 6:
			c.columnIndexOffset = r.int64()
		case 7:
			c.columnIndexSize = r.int64()
		case 8:
			c.elsewhere = true
		}
	})
	if !described && !c.elsewhere {
		r.fail(errBadThrift)
	}
	return c
}

func (c *chunk) decodeField(r *thriftReader, id int) {
	switch id {
	case 4:
		c.codec = codec(r.int32())
	case 5:
		c.values = r.int64()
	case 6:
		c.rawSize = r.int64()
	case 7:
		c.size = r.int64()
	case 9:
		c.dataOffset = r.int64()
	case 11:
		c.dictionaryOffset = r.int64()
	case 12:
		r.fields(func(id int) { c.decodeStatistic(r, id) })
	case 13:
		c.indexedPages = decodeIndexedPages(r)
	case 14:
		c.bloomOffset = r.int64()
	case 15:
		// One early writer kept a list under this id.
		if r.wire == wireI32 {
			c.bloomSize = r.int64()
		}
	}
}

func (c *chunk) decodeStatistic(r *thriftReader, id int) {
	switch id {
	case 1:
		c.signedMax = r.binary()
	case 2:
		c.signedMin = r.binary()
	case 3:
		c.nulls = r.int64()
	case 5:
		c.max = r.binary()
	case 6:
		c.min = r.binary()
	}
}

func decodePageHeader(r *thriftReader) (h pageHeader) {
	r.fields(func(id int) {
		switch id {
		case 1:
			h.kind = pageKind(r.int32())
		case 2:
			h.rawSize = r.int()
		case 3:
			h.size = r.int()
		case 4:
			h.crc, h.hasCRC = uint32(r.int32()), true
		case 5, 7:
			r.fields(func(id int) { h.decodeField(r, id) })
		case 8:
			r.fields(func(id int) { h.decodeFieldV2(r, id) })
		}
	})
	if min(h.rawSize, h.size, h.values, h.defSize, h.repSize) < 0 || h.defSize+h.repSize > min(h.size, h.rawSize) {
		r.fail(corrupt("a page has impossible sizes"))
	}
	return h
}

func (h *pageHeader) decodeField(r *thriftReader, id int) {
	switch {
	case id == 1:
		h.values = r.int()
	case id == 2:
		h.encoding = encoding(r.int32())
	case id == 3 && h.kind == pageData:
		h.defEncoding = encoding(r.int32())
	case id == 4 && h.kind == pageData:
		h.repEncoding = encoding(r.int32())
	}
}

func (h *pageHeader) decodeFieldV2(r *thriftReader, id int) {
	switch id {
	case 1:
		h.values = r.int()
	case 4:
		h.encoding = encoding(r.int32())
	case 5:
		h.defSize = r.int()
	case 6:
		h.repSize = r.int()
	case 7:
		h.uncompressed = !r.bool()
	}
}
