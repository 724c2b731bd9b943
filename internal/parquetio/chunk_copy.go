package parquetio

import (
	"context"
	"hash/crc32"
)

// localCopyBytes of a chunk on a disk are read at a time.
const localCopyBytes = 512 << 10

// chunkCopy is a chunk of another file, on its way into this one.
type chunkCopy struct {
	stream  chunkStream
	fetcher *fetcher
	// locations and columnIndex are from the chunk's page index, or nil.
	locations   []pageLocation
	columnIndex []byte
	// filter is its Bloom filter, if one is wanted.
	filter []byte
}

func (k *chunkCopy) close() {
	if k.fetcher != nil {
		k.fetcher.stop()
	}
	k.stream.close()
}

// Copy takes a column from the original's row group as it is. If it cannot, it changes nothing.
func (g *ColumnGroup) Copy(ctx context.Context, column int) (copied bool, err error) {
	defer recoverCorrupt(&err)
	if g.rows != g.source.file.GroupRows(g.group) || !g.source.MayCopy(g.group, column) {
		return false, nil
	}
	leaves, first := g.leavesOf(column), g.writer.plan.firstLeaf[column]
	copies := make([]chunkCopy, len(leaves))
	for i := range leaves {
		if isComplete, err := g.readExtras(ctx, &copies[i], first+i); err != nil {
			return false, inColumn(leaves[i].path(), err)
		} else if !isComplete {
			return false, nil
		}
	}
	for i := range leaves {
		g.adopt(ctx, &leaves[i], &copies[i], first+i)
		if err := g.countNulls(ctx, &leaves[i], first+i); err != nil {
			return false, err
		}
	}
	return true, nil
}

// readExtras reads a chunk's indexes and filter, and reports whether it has those that it needs.
func (g *ColumnGroup) readExtras(ctx context.Context, k *chunkCopy, leaf int) (isComplete bool, err error) {
	f, twin := g.source.file, g.source.twins[leaf]
	from := &f.groups[g.group].chunks[twin.column]
	if g.writer.plan.columns[leaf].wantsBloom {
		if k.filter, err = f.bloomFilter(ctx, from); k.filter == nil || err != nil {
			return false, err
		}
	}
	if k.locations, err = f.pageLocations(ctx, from, g.rows); err != nil {
		return false, err
	}
	isOrdered := twin.column < len(f.ordered) && f.ordered[twin.column]
	if len(k.locations) > 1 && twin.rep == 0 && isOrdered && from.columnIndexSize > 0 && f.contains(from.columnIndexOffset, from.columnIndexSize) {
		k.columnIndex, err = f.indexBytes(ctx, from.columnIndexOffset, from.columnIndexSize)
		if _, isSound := decodeColumnIndex(k.columnIndex, len(k.locations)); !isSound {
			k.columnIndex = nil
		}
	}
	return twin.rep == 0 || k.locations != nil, err
}

func (g *ColumnGroup) adopt(ctx context.Context, c *columnWriter, k *chunkCopy, leaf int) {
	f, twin := g.source.file, g.source.twins[leaf]
	from := &f.groups[g.group].chunks[twin.column]
	c.chunkBounds, _ = g.source.boundsOf(g.group, leaf)
	c.describeChunk()
	c.chunk.codec, c.chunk.values, c.chunk.nulls, c.chunk.inexact = from.codec, from.values, from.nulls, true
	if twin.def == 0 {
		c.chunk.nulls = 0
	}
	if k.filter != nil {
		var empty []byte
		c.bloom, empty = newBloom(len(k.filter))
		copy(empty, k.filter)
	}
	if c.copied, k.stream = k, f.stream(from.start(), from.start()+from.size); f.source.Remote && !k.stream.isInHand() {
		// The first parts arrive while earlier columns are flushed.
		const columnsUnderWay = 16
		k.fetcher = startFetching(ctx, f.source, []need{{&k.stream, k.stream.offset, k.stream.end}}, columnsUnderWay*len(g.leavesOf(c.steps[0].child)))
	}
}

// nextPage returns a page's header, and all of it as it is stored, which is valid until the next call.
func (k *chunkCopy) nextPage(ctx context.Context) (page *storedPage, whole []byte, err error) {
	s := &k.stream
	if page, err = s.peekPage(ctx); err != nil {
		return nil, nil, err
	}
	size := page.wholeSize()
	if size > int64(len(s.window)) && k.fetcher == nil {
		size = max(size, min(localCopyBytes, s.left()))
	}
	if whole, err = s.peek(ctx, int(size)); err != nil {
		return nil, nil, err
	}
	switch whole = whole[:page.wholeSize()]; {
	case page.hasCRC && crc32.ChecksumIEEE(whole[page.headerSize:]) != page.crc:
		return nil, nil, corrupt("a page does not match its checksum")
	case uint32(page.encoding|page.defEncoding|page.repEncoding) >= 32:
		return nil, nil, corrupt("a page has an impossible encoding")
	}
	s.advance(page.wholeSize())
	return page, whole, nil
}

// emitCopy writes a copied chunk's pages, as far as they are sound.
func (w *Writer) emitCopy(ctx context.Context, c *columnWriter) error {
	k, to := c.copied, &c.chunk
	for seen := int64(0); seen < to.values; {
		page, whole, err := k.nextPage(ctx)
		if err != nil {
			return inColumn(c.path(), err)
		}
		switch {
		case page.kind == pageDictionary && to.size == 0:
			to.dictionaryOffset = w.offset
		case page.kind == pageDictionary || page.isData() && (int64(page.values) > to.values-seen || page.isIndexed() && to.dictionaryOffset == 0):
			return inColumn(c.path(), corrupt("its pages are not those that the footer describes"))
		case !page.isData() || page.values == 0:
			continue
		default:
			if err := w.indexCopiedPage(c, page, seen); err != nil {
				return inColumn(c.path(), err)
			}
			seen += int64(page.values)
		}
		to.size, to.rawSize = to.size+page.wholeSize(), to.rawSize+int64(page.headerSize+page.rawSize)
		to.notePage(page.pageHeader)
		w.emit(whole, nil)
		if err := w.out.flush(false); err != nil {
			return err
		}
	}
	if len(w.indexes.locations) != len(k.locations) {
		k.columnIndex = nil
	}
	w.indexes.endChunk(to, k.columnIndex)
	return nil
}

// indexCopiedPage takes a data page that comes after so many values.
func (w *Writer) indexCopiedPage(c *columnWriter, page *storedPage, seen int64) error {
	k, firstRow, number := c.copied, seen, len(w.indexes.locations)
	isListed := number < len(k.locations) && k.locations[number].offset == page.offset
	switch {
	case c.leaf.rep > 0 && !isListed:
		return corrupt("its page index does not match its pages")
	case c.leaf.rep > 0:
		firstRow = k.locations[number].firstRow
	case !isListed || k.locations[number].firstRow != seen:
		k.columnIndex = nil
	}
	if seen == 0 {
		c.chunk.dataOffset = w.offset
	}
	w.indexes.addPage(w.offset, page.wholeSize(), firstRow)
	return nil
}
