package parquetio

import (
	"context"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// This much of a chunk is read at a time.
const (
	localCopyBytes  = 512 << 10
	remoteCopyBytes = 8 << 20
)

// chunkCopy is a chunk of another file, on its way into this one.
type chunkCopy struct {
	file *File
	// window has, from unread on, the bytes before next.
	window    pile[byte]
	unread    int
	next, end int64
	// firstRows and columnIndex are from the chunk's page index. The former goes by a page's offset.
	firstRows   map[int64]int64
	columnIndex []byte
}

// Copy takes a column, for which CanCopy is true, from the original's row group.
func (g *ColumnGroup) Copy(ctx context.Context, column int) (err error) {
	defer recoverCorrupt(&err)
	if g.rows != g.source.file.GroupRows(g.group) || !g.source.CanCopy(g.group, column) {
		return errors.New("internal error: a column that cannot be copied")
	}
	leaves := g.leavesOf(column)
	for i := range leaves {
		if err := g.copyLeaf(ctx, &leaves[i], g.writer.plan.firstLeaf[column]+i); err != nil {
			return inColumn(leaves[i].path(), err)
		}
	}
	return nil
}

func (g *ColumnGroup) copyLeaf(ctx context.Context, c *columnWriter, leaf int) error {
	f, twin := g.source.file, g.source.twins[leaf]
	from := &f.groups[g.group].chunks[twin.column]
	c.chunkBounds, _ = g.source.boundsOf(g.group, leaf)
	c.describeChunk()
	c.chunk.codec, c.chunk.values, c.chunk.nulls, c.chunk.inexact = from.codec, from.values, from.nulls, true
	if twin.def == 0 {
		c.chunk.nulls = 0
	}
	c.copied = &chunkCopy{file: f, next: from.start(), end: from.start() + from.size}
	if err := c.copied.readIndexes(ctx, from, twin); err != nil {
		return err
	}
	if c.wantsBloom {
		filter, err := f.bloomFilter(ctx, from)
		if err != nil {
			return err
		}
		if filter != nil {
			var empty []byte
			c.bloom, empty = newBloom(len(filter))
			copy(empty, filter)
		}
	}
	if f.source.Remote && len(g.leavesOf(c.steps[0].child)) == 1 { // while other columns are being flushed
		if _, err := c.copied.peek(ctx, 1); err != nil {
			return err
		}
	}
	return g.countNulls(ctx, c, leaf)
}

func (k *chunkCopy) readIndexes(ctx context.Context, from *chunk, twin *node) error {
	if from.offsetIndexSize <= 0 {
		return nil
	}
	stored, err := k.file.bytesAt(ctx, from.offsetIndexOffset, from.offsetIndexSize)
	if err != nil {
		return err
	}
	k.firstRows = map[int64]int64{}
	r := &thriftReader{rest: stored, wire: wireStruct}
	r.fields(func(id int) {
		if id == 1 {
			r.list(func() {
				var location [4]int64
				r.fields(func(id int) {
					if id == 1 || id == 3 {
						location[id] = r.int64()
					}
				})
				k.firstRows[location[1]] = location[3]
			})
		}
	})
	isOrdered := twin.column < len(k.file.ordered) && k.file.ordered[twin.column]
	if r.err != nil || from.columnIndexSize <= 0 || len(k.firstRows) < 2 || twin.rep > 0 || !isOrdered {
		return r.err
	}
	k.columnIndex, err = k.file.bytesAt(ctx, from.columnIndexOffset, from.columnIndexSize)
	return err
}

// countNulls adds a copied chunk's to those of the fields on the way to its leaf.
func (g *ColumnGroup) countNulls(ctx context.Context, c *columnWriter, leaf int) error {
	const unknown = math.MinInt64 / 2
	for i, step := range c.steps {
		switch {
		case step.node.rep > 0 || step.node.def == 0:
		case c.leaf.rep == 0 && (step.node.def == c.leaf.def || c.chunk.nulls == 0):
			c.nulls[i] += c.chunk.nulls
		case step.repeats() && g.writer.plan.byPath[pathKey(step.path)] == leaf:
			nulls, err := g.readNulls(ctx, c.steps[:i+1])
			if c.nulls[i] += nulls; err != nil {
				return err
			}
		default:
			c.nulls[i] = unknown
		}
	}
	return nil
}

// readNulls counts the rows without a list or map, which the footer does not tell from those with an empty one.
func (g *ColumnGroup) readNulls(ctx context.Context, steps []step) (nulls int64, err error) {
	t := steps[len(steps)-1].typ
	t.Elem, t.ContainsNull = &schema.Type{Kind: schema.Void}, true
	for i, step := range slices.Backward(steps) {
		field := g.writer.plan.schema[steps[0].child]
		if i > 0 {
			field = steps[i-1].typ.Fields[step.child]
		}
		field.Type = t
		t = schema.Type{Kind: schema.Struct, Fields: schema.Schema{field}}
	}
	r, err := g.source.file.Reader(g.group, t.Fields)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	for {
		var lease Lease
		read, err := r.ReadLeased(ctx, pageRows/4, &lease)
		if errors.Is(err, io.EOF) {
			return nulls, nil
		} else if err != nil {
			return 0, err
		}
		nulls += nullsWithin(read[0])
		lease.End()
	}
}

// nullsWithin counts the rows where some struct on the way to its only member is null, or that member.
func nullsWithin(a arrow.Array) (nulls int64) {
	chain := []arrow.Array{a}
	for parent, isStruct := a.(*array.Struct); isStruct; parent, isStruct = parent.Field(0).(*array.Struct) {
		chain = append(chain, parent.Field(0))
	}
	chain = slices.DeleteFunc(chain, func(a arrow.Array) bool { return !values.MayHaveNulls(a) })
	for row := 0; row < a.Len() && len(chain) > 0; row++ {
		nulls += int64(oneIf(slices.ContainsFunc(chain, func(a arrow.Array) bool { return a.IsNull(row) })))
	}
	return nulls
}

// peek returns at least size unread bytes, or all that the chunk has left.
func (k *chunkCopy) peek(ctx context.Context, size int) ([]byte, error) {
	if have := len(k.window.items) - k.unread; have < size && k.next < k.end {
		step := localCopyBytes
		if k.file.source.Remote {
			step = remoteCopyBytes
		}
		k.window.items, k.unread = k.window.items[:copy(k.window.items, k.window.items[k.unread:])], 0
		more := k.window.extend(int(min(int64(max(size, step)-have), k.end-k.next)))
		if k.next >= k.file.tailStart {
			copy(more, k.file.tail[k.next-k.file.tailStart:])
		} else if err := k.file.source.ReadAt(ctx, more, k.next); err != nil {
			return nil, err
		}
		k.next += int64(len(more))
	}
	return k.window.items[k.unread:], nil
}

// nextPage returns a page as it is stored, which is valid until the next call, and where it lay.
func (k *chunkCopy) nextPage(ctx context.Context) (h pageHeader, stored []byte, offset int64, err error) {
	headerSize := 0
	for want := 1; headerSize == 0; want = 2*len(stored) + 1 {
		if stored, err = k.peek(ctx, want); err != nil {
			return h, nil, 0, err
		}
		r := thriftReader{rest: stored, wire: wireStruct}
		if h = decodePageHeader(&r); r.err == nil {
			headerSize = len(stored) - len(r.rest)
		} else if !r.endedEarly() || k.next == k.end {
			return h, nil, 0, r.err
		}
	}
	switch stored, err = k.peek(ctx, headerSize+h.size); {
	case err != nil:
		return h, nil, 0, err
	case len(stored) < headerSize+h.size:
		return h, nil, 0, corrupt("a page ends outside its column")
	case h.hasCRC && crc32.ChecksumIEEE(stored[headerSize:][:h.size]) != h.crc:
		return h, nil, 0, corrupt("a page does not match its checksum")
	case uint32(h.encoding|h.defEncoding|h.repEncoding) >= 32:
		return h, nil, 0, corrupt("a page has an impossible encoding")
	}
	k.unread += headerSize + h.size
	return h, stored[:headerSize+h.size], k.next - int64(len(stored)), nil
}

// emitCopy writes a copied chunk's pages, as far as they are sound.
func (w *Writer) emitCopy(ctx context.Context, c *columnWriter) error {
	k, to := c.copied, &c.chunk
	defer k.window.release()
	for seen := int64(0); seen < to.values; {
		h, stored, offset, err := k.nextPage(ctx)
		if err != nil {
			return inColumn(c.path(), err)
		}
		switch isData := h.kind == pageData || h.kind == pageDataV2; {
		case h.kind == pageDictionary && to.size == 0:
			to.dictionaryOffset = w.offset
		case h.kind == pageDictionary || isData && int64(h.values) > to.values-seen:
			return inColumn(c.path(), corrupt("its pages are not those that the footer describes"))
		case !isData || h.values == 0:
			continue
		default:
			if err := w.indexCopiedPage(c, offset, len(stored), seen); err != nil {
				return inColumn(c.path(), err)
			}
			seen += int64(h.values)
		}
		to.size, to.rawSize = to.size+int64(len(stored)), to.rawSize+int64(len(stored)-h.size+h.rawSize)
		to.encodings |= 1<<h.encoding | 1<<h.defEncoding | 1<<h.repEncoding
		w.emit(stored, nil)
		if err := w.out.flush(false); err != nil {
			return err
		}
	}
	if len(w.indexes.locations) != len(k.firstRows) {
		k.columnIndex = nil
	}
	w.indexes.endChunk(to, k.columnIndex)
	return nil
}

// indexCopiedPage takes a data page that lay at an offset, after so many values.
func (w *Writer) indexCopiedPage(c *columnWriter, offset int64, size int, seen int64) error {
	firstRow, isListed := c.copied.firstRows[offset]
	switch earlier := w.indexes.locations; {
	case c.leaf.rep == 0 && (!isListed || firstRow != seen):
		firstRow, c.copied.columnIndex = seen, nil
	case !isListed || firstRow > seen || firstRow < 0 || len(earlier) > 0 && firstRow <= earlier[len(earlier)-1].firstRow:
		return corrupt("its page index does not match its pages")
	}
	if seen == 0 {
		c.chunk.dataOffset = w.offset
	}
	w.indexes.addPage(w.offset, size, firstRow)
	return nil
}
