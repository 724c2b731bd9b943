package parquetio

import (
	"context"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
)

// A page index is an offset index, which says where each page of a chunk lies, and
// maybe a column index, which bounds its values. One that makes no sense is ignored.

// A wrong index would lose rows without an error, so only these writers' are used.
var soundIndexWriters = []string{createdBy, "parquet-mr ", "parquet-rs ", "delta-rs ", "parquet-cpp-arrow "}

// Up to so much of a remote file's indexes is fetched at once, which saves round trips.
const indexesAtOnce = 4 << 20

type pageLocation struct{ offset, size, firstRow int64 }

func (f *File) hasOffsetIndex(c *chunk) bool {
	return c.offsetIndexSize > 0 && f.contains(c.offsetIndexOffset, c.offsetIndexSize) && !c.elsewhere &&
		slices.ContainsFunc(soundIndexWriters, func(writer string) bool { return strings.HasPrefix(f.createdBy, writer) })
}

func (f *File) indexBytes(ctx context.Context, offset, size int64) ([]byte, error) {
	if !f.source.Remote || offset >= f.tailStart {
		return f.bytesAt(ctx, offset, size)
	}
	if err := f.indexLock.Acquire(ctx); err != nil {
		return nil, err
	}
	defer f.indexLock.Release()
	if offset < f.indexStart || offset+size > f.indexStart+int64(len(f.indexes)) {
		start := max(f.firstIndex(), offset-indexesAtOnce/2)
		end := max(offset+size, min(f.tailStart+tailBytes, start+indexesAtOnce, f.source.Size))
		fetched, err := f.bytesAt(ctx, start, end-start)
		if err != nil {
			return nil, err
		}
		f.indexes, f.indexStart = fetched, start
	}
	return f.indexes[offset-f.indexStart:][:size], nil
}

func (f *File) firstIndex() int64 {
	first := f.tailStart
	for _, group := range f.groups {
		for i := range group.chunks {
			c := &group.chunks[i]
			if c.offsetIndexSize > 0 {
				first = min(first, c.offsetIndexOffset)
			}
			if c.columnIndexSize > 0 {
				first = min(first, c.columnIndexOffset)
			}
		}
	}
	return max(first, 0)
}

// pageLocations returns nil if the chunk, of so many rows, has no usable offset index.
func (f *File) pageLocations(ctx context.Context, c *chunk, rows int64) (pages []pageLocation, _ error) {
	if !f.hasOffsetIndex(c) {
		return nil, nil
	}
	data, err := f.indexBytes(ctx, c.offsetIndexOffset, c.offsetIndexSize)
	if err != nil {
		return nil, err
	}
	r := &thriftReader{rest: data, wire: wireStruct}
	r.fields(func(id int) {
		if id == 1 {
			r.list(func() { pages = append(pages, decodePageLocation(r)) })
		}
	})
	if r.err != nil || !locationsFit(pages, c, rows) {
		return nil, nil
	}
	return pages, nil
}

func decodePageLocation(r *thriftReader) (page pageLocation) {
	r.fields(func(id int) {
		switch id {
		case 1:
			page.offset = r.int64()
		case 2:
			page.size = int64(r.int32())
		case 3:
			page.firstRow = r.int64()
		}
	})
	return page
}

// locationsFit reports whether the pages fill the chunk after its dictionary, each with some rows.
func locationsFit(pages []pageLocation, c *chunk, rows int64) bool {
	if len(pages) == 0 || pages[0].firstRow != 0 || pages[0].offset < c.start() {
		return false
	}
	next := pageLocation{offset: c.start() + c.size, firstRow: rows}
	for _, page := range slices.Backward(pages) {
		if page.size <= 0 || page.offset != next.offset-page.size || page.firstRow >= next.firstRow {
			return false
		}
		next = page
	}
	return true
}

// needs returns the bytes that hold some rows, by the offset index if there is one.
func (c *columnReader) needs(ranges []RowRange) (needs []need) {
	s := &c.pages.stream
	add := func(start, end int64) {
		if last := len(needs) - 1; last >= 0 && start <= needs[last].end {
			needs[last].end = max(needs[last].end, end)
		} else if start < end {
			needs = append(needs, need{s, start, end})
		}
	}
	pages := c.pages.locations
	if pages == nil || len(ranges) == 0 {
		add(s.offset, s.end)
		return needs
	}
	// Pages use the dictionary until it is full.
	if indexed := c.chunk.indexedPages; indexed < 0 || pageOf(pages, ranges[0].Start) < indexed {
		add(s.offset, pages[0].offset)
	}
	for _, rows := range ranges {
		// Only the start of the next row shows that a list is whole.
		last := pages[pageOf(pages, rows.End-1+int64(min(c.leaf.rep, 1)))]
		add(pages[pageOf(pages, rows.Start)].offset, last.offset+last.size)
	}
	return needs
}

// PageStats bounds the values in some rows of a column.
type PageStats struct {
	RowRange
	ColumnStats
}

type columnIndex struct {
	onlyNulls   []bool
	least, most [][]byte
	nulls       []int64
}

// PageStats is Stats for each page of a column. It returns nil if the file does not say.
func (f *File) PageStats(ctx context.Context, group int, path []schema.Field) (_ []PageStats, err error) {
	defer recoverCorrupt(&err)
	leaf, _ := f.locate(path)
	if leaf == nil {
		return nil, nil
	}
	c, end := &f.groups[group].chunks[leaf.column], f.groups[group].rows
	if c.columnIndexSize <= 0 || !f.contains(c.columnIndexOffset, c.columnIndexSize) {
		return nil, nil
	}
	pages, err := f.pageLocations(ctx, c, end)
	if err != nil || len(pages) < 2 {
		return nil, err
	}
	data, err := f.indexBytes(ctx, c.columnIndexOffset, c.columnIndexSize)
	if err != nil {
		return nil, err
	}
	index, sound := decodeColumnIndex(data, len(pages))
	if !sound {
		return nil, nil
	}
	stats, hasNaN := make([]PageStats, len(pages)), f.Stats(group, path).HasNaN
	for i, page := range slices.Backward(pages) {
		column := ColumnStats{Nulls: -1, HasNaN: hasNaN}
		// Where the count and the flag disagree, neither is believed.
		if rows := end - page.firstRow; index.nulls != nil && index.nulls[i] >= 0 && index.nulls[i] <= rows && index.onlyNulls[i] == (index.nulls[i] == rows) {
			column.Nulls = index.nulls[i]
		}
		if !index.onlyNulls[i] {
			column.Min, column.Max = f.bounds(&chunk{min: index.least[i], max: index.most[i]}, leaf, path[len(path)-1].Type)
		}
		stats[i], end = PageStats{RowRange{page.firstRow, end}, column}, page.firstRow
	}
	return stats, nil
}

func decodeColumnIndex(data []byte, pages int) (index columnIndex, sound bool) {
	r := &thriftReader{rest: data, wire: wireStruct}
	r.fields(func(id int) {
		switch id {
		case 1:
			r.list(func() { index.onlyNulls = append(index.onlyNulls, r.int64() == int64(wireTrue)) })
		case 2:
			r.list(func() { index.least = append(index.least, r.binary()) })
		case 3:
			r.list(func() { index.most = append(index.most, r.binary()) })
		case 5:
			r.list(func() { index.nulls = append(index.nulls, r.int64()) })
		}
	})
	return index, r.err == nil && len(index.onlyNulls) == pages && len(index.least) == pages && len(index.most) == pages &&
		(index.nulls == nil || len(index.nulls) == pages)
}

// decodeIndexedPages reads a chunk's encoding statistics, and counts the data pages that use its dictionary.
func decodeIndexedPages(r *thriftReader) (indexed int) {
	r.list(func() {
		var page storedPage
		count := 0
		r.fields(func(id int) {
			switch id {
			case 1:
				page.kind = pageKind(r.int32())
			case 2:
				page.encoding = encoding(r.int32())
			case 3:
				count = r.int()
			}
		})
		if page.isData() && page.isIndexed() {
			indexed += count
		}
	})
	return indexed
}
