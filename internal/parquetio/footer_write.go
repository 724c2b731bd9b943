package parquetio

import (
	"maps"
	"math/bits"
	"slices"
)

// writtenChunk is the part of a chunk that only writing needs.
type writtenChunk struct {
	path []string
	// inexact says that the bounds may have been cut short.
	inexact bool
	// pageCounts has an entry for each kind of page, and encodings a bit for each one of values or levels.
	pageCounts []pageCount
	encodings  uint32
}

type pageCount struct {
	kind     pageKind
	encoding encoding
	count    int32
}

func (c *writtenChunk) notePage(h pageHeader) {
	c.encodings |= 1<<h.encoding | 1<<h.defEncoding | 1<<h.repEncoding
	if last := len(c.pageCounts) - 1; last >= 0 && c.pageCounts[last].kind == h.kind && c.pageCounts[last].encoding == h.encoding {
		c.pageCounts[last].count++
	} else {
		c.pageCounts = append(c.pageCounts, pageCount{h.kind, h.encoding, 1})
	}
}

// encodePageCounts lets a reader tell which pages need the dictionary. It is left out where there is little to spare.
func (c *chunk) encodePageCounts(w *thriftWriter) {
	if c.dictionaryOffset == 0 || c.offsetIndexSize == 0 {
		return
	}
	w.list(13, wireStruct, len(c.pageCounts))
	for _, pages := range c.pageCounts {
		w.object(func() {
			w.int32(1, int32(pages.kind))
			w.int32(2, int32(pages.encoding))
			w.int32(3, pages.count)
		})
	}
}

func (f *footer) encode(out []byte) []byte {
	w := &thriftWriter{out: out}
	w.object(func() {
		w.int32(1, 1)
		w.list(2, wireStruct, f.root.count())
		f.root.encode(w, true)
		w.int64(3, f.rows)
		w.list(4, wireStruct, len(f.groups))
		for _, group := range f.groups {
			w.object(func() { group.encode(w, f.leaves) })
		}
		w.list(5, wireStruct, 1+len(f.metadata))
		w.object(func() {
			w.string(1, sparkVersionKey)
			w.string(2, gregorianSparkVersion)
		})
		for _, key := range slices.Sorted(maps.Keys(f.metadata)) {
			w.object(func() {
				w.string(1, key)
				w.string(2, string(f.metadata[key]))
			})
		}
		w.string(6, createdBy)
		w.list(7, wireStruct, len(f.leaves))
		for range f.leaves {
			w.object(func() { w.tag(1) })
		}
	})
	return w.out
}

func (n *node) count() int {
	total := 1
	for _, child := range n.children {
		total += child.count()
	}
	return total
}

func (n *node) encode(w *thriftWriter, isRoot bool) {
	w.object(func() {
		if n.isLeaf() {
			w.int32(1, int32(n.physical))
		}
		if n.physical == typeFixed {
			w.int32(2, int32(n.length))
		}
		if !isRoot {
			w.int32(3, int32(n.repetition))
		}
		w.string(4, n.name)
		if !n.isLeaf() {
			w.int32(5, int32(len(n.children)))
		}
		n.encodeConverted(w)
		if n.hasID {
			w.int32(9, n.id)
		}
		if n.annotation != 0 {
			w.nested(10, func() { w.nested(int(n.annotation), func() { n.encodeParameters(w) }) })
		}
	})
	for _, child := range n.children {
		child.encode(w, false)
	}
}

func (t logicalType) encodeConverted(w *thriftWriter) {
	bare := t
	bare.precision, bare.scale = 0, 0
	// The format asks for the older annotation on a timestamp without a zone too.
	bare.utc = t.annotation == asTimestamp
	if number := slices.Index(convertedTypes, bare); number >= 0 && t.annotation != 0 {
		w.int32(6, int32(number))
	}
	if t.annotation == asDecimal {
		w.int32(7, t.scale)
		w.int32(8, t.precision)
	}
}

func (t logicalType) encodeParameters(w *thriftWriter) {
	switch t.annotation {
	case asDecimal:
		w.int32(1, t.scale)
		w.int32(2, t.precision)
	case asTimestamp:
		w.bool(1, t.utc)
		w.nested(2, func() { w.tag(int(t.unit)) })
	case asInteger:
		w.byte(1, byte(t.bits))
		w.bool(2, !t.unsigned)
	case asVariant:
		w.byte(1, 1)
	}
}

func (g *rowGroup) encode(w *thriftWriter, leaves []*node) {
	var size, rawSize int64
	w.list(1, wireStruct, len(g.chunks))
	for i := range g.chunks {
		c := &g.chunks[i]
		size, rawSize = size+c.size, rawSize+c.rawSize
		w.object(func() {
			w.int64(2, 0)
			w.nested(3, func() { c.encode(w, leaves[i]) })
			if c.offsetIndexSize > 0 {
				w.int64(4, c.offsetIndexOffset)
				w.int32(5, int32(c.offsetIndexSize))
			}
			if c.columnIndexSize > 0 {
				w.int64(6, c.columnIndexOffset)
				w.int32(7, int32(c.columnIndexSize))
			}
		})
	}
	w.int64(2, rawSize)
	w.int64(3, g.rows)
	if len(g.chunks) > 0 {
		w.int64(5, g.chunks[0].start())
		w.int64(6, size)
	}
}

func (c *chunk) encode(w *thriftWriter, leaf *node) {
	w.int32(1, int32(leaf.physical))
	encodings := c.encodings | 1<<encodingPlain | 1<<encodingRLE
	w.list(2, wireI32, bits.OnesCount32(encodings))
	for ; encodings != 0; encodings &= encodings - 1 {
		w.varint(int64(bits.TrailingZeros32(encodings)))
	}
	w.list(3, wireBinary, len(c.path))
	for _, name := range c.path {
		w.text(name)
	}
	w.int32(4, int32(c.codec))
	w.int64(5, c.values)
	w.int64(6, c.rawSize)
	w.int64(7, c.size)
	w.int64(9, c.dataOffset)
	if c.dictionaryOffset > 0 {
		w.int64(11, c.dictionaryOffset)
	}
	w.nested(12, func() {
		if c.nulls >= 0 {
			w.int64(3, c.nulls)
		}
		if c.min != nil && c.max != nil {
			w.string(5, string(c.max))
			w.string(6, string(c.min))
			w.bool(7, leaf.physical != typeBytes || !c.inexact && len(c.max) < boundPrefix/2)
			w.bool(8, leaf.physical != typeBytes || !c.inexact && len(c.min) < boundPrefix/2)
		}
	})
	c.encodePageCounts(w)
	if c.bloomOffset > 0 {
		w.int64(14, c.bloomOffset)
		w.int32(15, int32(c.bloomSize))
	}
}

const maxWrittenHeader = 64

func (h *pageHeader) encode(out []byte) []byte {
	w := thriftWriter{out: out}
	w.object(func() {
		w.int32(1, int32(h.kind))
		w.int32(2, int32(h.rawSize))
		w.int32(3, int32(h.size))
		w.int32(4, int32(h.crc))
		id := 5
		if h.kind == pageDictionary {
			id = 7
		}
		w.nested(id, func() {
			w.int32(1, int32(h.values))
			w.int32(2, int32(h.encoding))
			if h.kind == pageData {
				w.int32(3, int32(encodingRLE))
				w.int32(4, int32(encodingRLE))
			}
		})
	})
	return w.out
}
