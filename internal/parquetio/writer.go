package parquetio

import (
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// Writer writes one file. After an error it only repeats that error.
type Writer struct {
	plan    *WriterPlan
	out     *output // nil once it is closed
	offset  int64
	columns []columnWriter
	footer  footer
	indexes pageIndexes
	// groupRows and load describe the open row group.
	groupRows int64
	load      groupLoad
	err       error
}

// NewWriter starts a file of the given columns on w, which it never closes.
func NewWriter(w io.Writer, columns schema.Schema, opts WriterOptions) (*Writer, error) {
	plan, err := NewWriterPlan(columns, opts)
	if err != nil {
		return nil, err
	}
	return plan.NewWriter(w, Habits{}), nil
}

// Habits are what a file has shown about the encodings that suit its columns. The zero value knows nothing.
type Habits struct{ columns []habits }

// NewWriter starts a file on w, which it never closes. The habits are those of a file of the same plan.
func (p *WriterPlan) NewWriter(w io.Writer, known Habits) *Writer {
	writer := &Writer{plan: p, out: newOutput(w), columns: make([]columnWriter, len(p.columns)), footer: footer{root: p.root, leaves: p.leaves, metadata: p.opts.Metadata}}
	nulls := make([]int64, p.steps)
	for i, leaf := range p.columns {
		c := &writer.columns[i]
		c.leafColumn, c.plan, c.nulls, nulls = leaf, p, nulls[:len(leaf.steps)], nulls[len(leaf.steps):]
	}
	for i, h := range known.columns {
		writer.columns[i].habits = h
	}
	writer.emit([]byte(magic), nil)
	return writer
}

// Habits returns what the file has shown so far.
func (w *Writer) Habits() Habits {
	known := Habits{make([]habits, len(w.columns))}
	for i := range w.columns {
		known.columns[i] = w.columns[i].habits
	}
	return known
}

// emit queues the file's next bytes, and releases held once they are written.
func (w *Writer) emit(b []byte, held *buffer) {
	w.out.queue, w.offset = append(w.out.queue, outgoing{b, held}), w.offset+int64(len(b))
}

// Write adds the rows of one canonical array for each column. It keeps no
// reference to them.
func (w *Writer) Write(columns []arrow.Array, rows int) error {
	if w.err == nil {
		w.err = w.checkShape(columns, rows)
	}
	if w.err != nil || rows == 0 {
		return w.err
	}
	var size int64
	for _, a := range columns {
		if a != nil {
			size += values.Bytes(a)
		}
	}
	opts, rowBytes := &w.plan.opts, size/int64(rows)+1
	// Until a row group has shown better, rows are taken to shrink to a quarter.
	likelyRows := min(opts.RowGroupRows, 4*opts.RowGroupBytes/rowBytes)
	for from := 0; from < rows && w.err == nil; {
		// Dictionaries can make rows take four times their size.
		room := max(min(opts.RowGroupBytes-w.load.stored, (w.plan.groupMemory-w.load.memory)/4), opts.RowGroupBytes/16)
		n := min(int64(rows-from), opts.RowGroupRows-w.groupRows, room/rowBytes+1)
		w.err = eachColumn(w.columns, n*rowBytes+w.bytesToSeal(int(n)), opts.Parallel, func(c *columnWriter, scratch *workspace) error {
			return c.write(scratch, columns[c.steps[0].child], from, from+int(n), likelyRows)
		})
		from, w.groupRows = from+int(n), w.groupRows+n
		if w.weigh(); w.groupIsFull() {
			w.flushGroup(true)
		}
	}
	return w.err
}

func (w *Writer) weigh() {
	w.load = groupLoad{}
	for i := range w.columns {
		w.columns[i].addLoad(&w.load)
	}
}

func (w *Writer) groupIsFull() bool {
	// Each row group repeats the dictionaries, so they should be a small part of it.
	isLarge := w.load.stored >= w.plan.opts.RowGroupBytes && w.load.dictionaries <= w.load.stored/16
	return isLarge || w.groupRows == w.plan.opts.RowGroupRows || w.load.memory >= w.plan.groupMemory
}

func (w *Writer) checkShape(columns []arrow.Array, rows int) error {
	if w.out == nil {
		return errors.New("the Parquet file is closed")
	}
	fields := w.plan.schema
	if len(columns) != len(fields) {
		return fmt.Errorf("got %d columns for a file of %d", len(columns), len(fields))
	}
	for i, a := range columns {
		if a == nil && !isVoid(fields[i]) || a != nil && a.Len() != rows {
			return fmt.Errorf("column %q does not have %d rows", fields[i].Name, rows)
		}
	}
	return nil
}

func (w *Writer) flushGroup(isFull bool) {
	if w.err != nil || w.groupRows == 0 {
		return
	}
	opts := &w.plan.opts
	if w.err = eachColumn(w.columns, w.load.memory, opts.Parallel, (*columnWriter).finishChunk); w.err != nil {
		return
	}
	for i := range w.columns {
		if isFull {
			w.columns[i].learn()
		}
		w.emitPages(&w.columns[i])
	}
	// Two row groups are then in memory at worst, so this one must not be of the largest.
	inBackground := isFull && opts.Background && w.load.stored <= opts.RowGroupBytes/4*5
	w.endGroup(w.groupRows)
	w.err = w.out.flush(inBackground)
}

func (w *Writer) emitPages(c *columnWriter) {
	if page := c.dictionaryPage; page != nil {
		c.chunk.dictionaryOffset = w.offset
		c.chunk.notePage(page.header)
		w.emit(page.bytes, page.held)
	}
	c.chunk.dataOffset = w.offset
	for _, page := range c.pages {
		w.indexes.addPage(w.offset, int64(len(page.bytes)), page.firstRow)
		c.chunk.notePage(page.header)
		w.emit(page.bytes, page.held)
	}
	w.indexes.endChunk(&c.chunk, c.columnIndex())
	c.pages, c.dictionaryPage, c.counted = nil, nil, 0
}

// endGroup follows the pages of all columns.
func (w *Writer) endGroup(rows int64) {
	group := rowGroup{rows: rows, chunks: make([]chunk, len(w.columns))}
	for i := range w.columns {
		c := &w.columns[i]
		if c.bloom != nil {
			c.chunk.bloomOffset, c.chunk.bloomSize = w.offset, int64(len(c.bloom))
			w.emit(c.bloom, nil)
		}
		group.chunks[i], c.chunkState = c.chunk, chunkState{}
	}
	w.footer.groups = append(w.footer.groups, group)
	w.footer.rows, w.groupRows, w.load = w.footer.rows+rows, 0, groupLoad{}
}

// EndRowGroup writes out what is buffered.
func (w *Writer) EndRowGroup() error {
	w.flushGroup(false)
	return w.err
}

// bytesToSeal is about the size of the pages that some more rows will fill. With small batches, compressing those is most of the work.
func (w *Writer) bytesToSeal(rows int) (bytes int64) {
	for i := range w.columns {
		page := &w.columns[i].open
		if size := page.size(); page.rows > 0 && (page.rows+rows >= pageRows || size+size*rows/page.rows >= w.plan.openPageBytes) {
			bytes += int64(size)
		}
	}
	return bytes
}

// Buffered returns the memory of the open row group.
func (w *Writer) Buffered() int64 { return w.load.memory }

// Size estimates the size of the file so far. After Close it is exact.
func (w *Writer) Size() int64 { return w.offset + w.load.stored }

// Reaches reports whether the file has about so many bytes. Where a guess could be far off, it encodes some pages to know.
func (w *Writer) Reaches(size int64) bool {
	if w.err == nil && w.load.guessed > size/4 && w.Size() >= size/3*2 {
		w.err = eachColumn(w.columns, w.load.memory, w.plan.opts.Parallel, (*columnWriter).flushFirstPage)
		w.weigh()
	}
	return w.Size() >= size
}

// NumRows returns the number of rows so far.
func (w *Writer) NumRows() int64 { return w.footer.rows + w.groupRows }

// Close writes what is buffered, the page indexes and the footer.
func (w *Writer) Close() error {
	if w.out == nil {
		return w.err
	}
	defer w.Abandon()
	if w.flushGroup(false); w.err != nil {
		return w.err
	}
	w.emitIndexes()
	scratch := newWorkspace()
	defer scratch.release()
	tail := w.footer.encode(scratch.packed[:0])
	scratch.packed = append(le.AppendUint32(tail, uint32(len(tail))), magic...)
	w.emit(scratch.packed, nil)
	if w.err = w.out.flush(false); w.err == nil {
		w.err = w.out.small.Flush()
	}
	return w.err
}

// Abandon leaves the file unfinished, and returns once nothing writes to it. After Close it has no effect.
func (w *Writer) Abandon() {
	if w.out != nil {
		w.out.release()
		w.out, w.groupRows = nil, 0
	}
}

// Stats describes, after Close, a column that is reached through structs. Nulls
// counts the rows where it or a parent is null. Only a primitive column has
// bounds. They are exact, except that those of a copied string may be cut short.
func (w *Writer) Stats(path []string) ColumnStats {
	if i, found := w.plan.byPath[pathKey(path)]; found && len(path) > 0 && len(path) <= len(w.columns[i].steps) {
		c := &w.columns[i]
		stats := ColumnStats{Nulls: max(c.nulls[len(path)-1], -1)}
		if len(path) == len(c.steps) {
			stats.Min, stats.Max, stats.HasNaN = c.bounds.min, c.bounds.max, c.bounds.hasNaN
		}
		return stats
	}
	field := schema.Field{Type: schema.Type{Kind: schema.Struct, Fields: w.plan.schema}}
	for _, name := range path {
		i := field.Type.Fields.Index(name)
		if i < 0 {
			return ColumnStats{Nulls: -1}
		}
		field = field.Type.Fields[i]
	}
	if isVoid(field) {
		return ColumnStats{Nulls: w.footer.rows}
	}
	return ColumnStats{Nulls: -1}
}
