package parquetio

import (
	"slices"

	"github.com/delta/delta/internal/values"
)

// The members of BoundaryOrder.
const (
	unorderedBounds int32 = iota
	ascendingBounds
	descendingBounds
)

// pageIndexes gathers a file's page indexes, which go just before its footer.
type pageIndexes struct {
	// Until they are written, the offsets in the chunks count from the start of these.
	columns, offsets []byte
	// locations are those of the chunk that is being written.
	locations []pageLocation
	// isUseful says that some chunk has more than one page.
	isUseful bool
}

func (x *pageIndexes) addPage(offset, size, firstRow int64) {
	x.locations = append(x.locations, pageLocation{offset, size, firstRow})
}

// endChunk takes the chunk's ColumnIndex, or nil.
func (x *pageIndexes) endChunk(c *chunk, columnIndex []byte) {
	w := thriftWriter{out: x.offsets}
	w.object(func() {
		w.list(1, wireStruct, len(x.locations))
		for _, page := range x.locations {
			w.object(func() {
				w.int64(1, page.offset)
				w.int32(2, int32(page.size))
				w.int64(3, page.firstRow)
			})
		}
	})
	c.offsetIndexOffset, c.offsetIndexSize = int64(len(x.offsets)), int64(len(w.out)-len(x.offsets))
	c.columnIndexOffset, c.columnIndexSize = int64(len(x.columns)), int64(len(columnIndex))
	x.offsets, x.columns = w.out, append(x.columns, columnIndex...)
	x.isUseful, x.locations = x.isUseful || len(x.locations) > 1, x.locations[:0]
}

// emitIndexes gives an OffsetIndex to every chunk or to none, as some readers refuse anything else.
func (w *Writer) emitIndexes() {
	x := &w.indexes
	for _, group := range w.footer.groups {
		for i := range group.chunks {
			c := &group.chunks[i]
			c.columnIndexOffset += w.offset
			c.offsetIndexOffset += w.offset + int64(len(x.columns))
			if !x.isUseful {
				c.columnIndexSize, c.offsetIndexSize = 0, 0
			}
		}
	}
	if x.isUseful {
		w.emit(x.columns, nil)
		w.emit(x.offsets, nil)
	}
}

func (p *writtenPage) isNull() bool { return p.nulls == p.header.values }

// columnIndex returns nil if some page has no bounds, or if no filter could tell the pages apart.
func (c *columnWriter) columnIndex() []byte {
	if len(c.pages) < 2 || c.leaf.rep > 0 {
		return nil
	}
	first := c.pages[0]
	isUnbounded := func(p *writtenPage) bool { return p.bounds.min == nil && !p.isNull() }
	differs := func(p *writtenPage) bool { return p.bounds != first.bounds || (p.nulls == 0) != (first.nulls == 0) }
	if slices.ContainsFunc(c.pages, isUnbounded) || !slices.ContainsFunc(c.pages, differs) {
		return nil
	}
	w := thriftWriter{}
	var bound []byte
	listBounds := func(id int, of func(bounds) any) {
		w.list(id, wireBinary, len(c.pages))
		for _, page := range c.pages {
			if bound = bound[:0]; !page.isNull() {
				bound = appendValue(bound, of(page.bounds), c.leaf)
			}
			w.text(string(bound))
		}
	}
	w.object(func() {
		w.list(1, wireTrue, len(c.pages))
		for _, page := range c.pages {
			w.out = append(w.out, wireFalse-oneIf(page.isNull()))
		}
		listBounds(2, func(b bounds) any { return b.min })
		listBounds(3, func(b bounds) any { return b.max })
		w.int32(4, boundaryOrderOf(c.pages))
		w.list(5, wireI64, len(c.pages))
		for _, page := range c.pages {
			w.varint(int64(page.nulls))
		}
	})
	return w.out
}

func boundaryOrderOf(pages []*writtenPage) int32 {
	rises, falls := false, false
	var previous bounds
	for _, page := range pages {
		if page.isNull() {
			continue
		}
		if previous.min != nil {
			low, high := values.Compare(page.bounds.min, previous.min), values.Compare(page.bounds.max, previous.max)
			rises, falls = rises || low > 0 || high > 0, falls || low < 0 || high < 0
		}
		previous = page.bounds
	}
	switch {
	case !falls:
		return ascendingBounds
	case !rises:
		return descendingBounds
	}
	return unorderedBounds
}
