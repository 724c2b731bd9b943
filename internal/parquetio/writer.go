package parquetio

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/budget"
	"github.com/delta/delta/internal/base/poison"
	"github.com/delta/delta/internal/values"
)

const (
	defaultGroupRows  = 1 << 20
	defaultGroupBytes = 128 << 20
	// Fewer rows than parallelRows are not worth starting goroutines for.
	parallelRows = 1024
)

// WriterOptions are a Writer's settings. The zero value is usable.
type WriterOptions struct {
	Mapping Mapping
	// Codec is a name that CheckCodec accepts. The default is snappy.
	Codec string
	// A row group ends at RowGroupRows rows, or about RowGroupBytes compressed.
	RowGroupRows, RowGroupBytes int64
	// Bloom has the logical paths of the columns that get Bloom filters. A path
	// that leads to no primitive column of the file is ignored.
	Bloom [][]string
	// MarkVariants annotates VARIANT columns, for a file that has no table to say what
	// they are. Spark 4.0 cannot open such a file.
	MarkVariants bool
	// KeepVoids stores VOID columns, for such a file too.
	KeepVoids bool
	// Parallel is how many goroutines encode columns, if the process's budget has them.
	Parallel int
}

// Writer writes one file. After an error it only repeats that error.
type Writer struct {
	out     *output
	offset  int64
	schema  schema.Schema
	opts    WriterOptions
	columns []*columnWriter
	// order holds the positions of the columns, as they are worked on.
	order     []int
	footer    footer
	groupRows int64
	closed    bool
	err       error
}

// output gathers small writes.
type output struct {
	guard poison.Guard
	*bufio.Writer
}

var outputs = sync.Pool{New: func() any { return &output{Writer: bufio.NewWriterSize(nil, 64<<10)} }}

func newOutput(w io.Writer) *output {
	o := outputs.Get().(*output)
	o.guard.Acquire()
	o.Reset(w)
	return o
}

func (o *output) release() {
	o.guard.Release()
	o.Reset(nil)
	poison.Fill(o.AvailableBuffer())
	outputs.Put(o)
}

// NewWriter starts a file of the given columns on w, which it never closes.
func NewWriter(w io.Writer, columns schema.Schema, opts WriterOptions) (*Writer, error) {
	codec, err := parseCodec(opts.Codec)
	if err != nil {
		return nil, err
	}
	if err := columns.Validate(); err != nil {
		return nil, err
	}
	root := &node{name: "schema", physical: typeGroup}
	builder := schemaBuilder{mapping: opts.Mapping, markVariants: opts.MarkVariants, keepVoids: opts.KeepVoids}
	if err := builder.addFields(place{parent: root}, columns); err != nil {
		return nil, err
	}
	opts.RowGroupRows = cmp.Or(max(opts.RowGroupRows, 0), defaultGroupRows)
	opts.RowGroupBytes = cmp.Or(max(opts.RowGroupBytes, 0), defaultGroupBytes)
	writer := &Writer{
		out: newOutput(w), schema: columns, opts: opts, columns: builder.columns, footer: footer{root: root},
	}
	for i, c := range writer.columns {
		c.codec, c.overlaps, writer.order = codec, opts.Parallel > 1, append(writer.order, i)
		c.wantsBloom = c.kind != schema.Boolean && slices.ContainsFunc(opts.Bloom, func(path []string) bool {
			return slices.EqualFunc(path, c.path(), strings.EqualFold)
		})
		writer.footer.leaves = append(writer.footer.leaves, c.leaf)
	}
	writer.emit([]byte(magic))
	return writer, nil
}

func (w *Writer) emit(b []byte) {
	if w.err == nil {
		_, w.err = w.out.Write(b)
		w.offset += int64(len(b))
	}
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
	rowBytes := int64(1)
	for _, a := range columns {
		if a != nil {
			rowBytes += values.Bytes(a) / int64(rows)
		}
	}
	for from := 0; from < rows && w.err == nil; {
		room := max(w.opts.RowGroupBytes-w.Buffered(), w.opts.RowGroupBytes/8)
		n := int(min(int64(rows-from), w.opts.RowGroupRows-w.groupRows, room/rowBytes+1))
		w.err = w.eachColumn(int64(n), func(c *columnWriter, scratch *workspace) error {
			return c.write(scratch, columns, from, from+n)
		})
		from, w.groupRows = from+n, w.groupRows+int64(n)
		if w.groupRows == w.opts.RowGroupRows || w.Buffered() >= w.opts.RowGroupBytes {
			w.flushGroup()
		}
	}
	return w.err
}

func (w *Writer) checkShape(columns []arrow.Array, rows int) error {
	if w.closed {
		return errors.New("the Parquet file is closed")
	}
	if len(columns) != len(w.schema) {
		return fmt.Errorf("got %d columns for a file of %d", len(columns), len(w.schema))
	}
	for i, a := range columns {
		if a == nil && !isVoid(w.schema[i]) || a != nil && a.Len() != rows {
			return fmt.Errorf("column %q does not have %d rows", w.schema[i].Name, rows)
		}
	}
	return nil
}

// eachColumn returns the error of the first column whose job fails.
func (w *Writer) eachColumn(rows int64, job func(*columnWriter, *workspace) error) error {
	errs := make([]error, len(w.columns))
	var next atomic.Int64
	work := func() {
		scratch := newWorkspace()
		defer scratch.release()
		for i := next.Add(1) - 1; i < int64(len(errs)); i = next.Add(1) - 1 {
			errs[w.order[i]] = w.columns[w.order[i]].run(job, scratch)
		}
	}
	var helpers sync.WaitGroup
	if rows >= parallelRows {
		// Starting with the largest columns lets the goroutines finish together.
		slices.SortFunc(w.order, func(a, b int) int { return cmp.Compare(w.columns[b].rawBytes, w.columns[a].rawBytes) })
		encoders := budget.Workers.NewShare()
		defer encoders.Release()
		for range encoders.Take(1, int64(max(min(w.opts.Parallel, len(w.columns)), 1))) - 1 {
			helpers.Go(work)
		}
	}
	work()
	helpers.Wait()
	return cmp.Or(errs...)
}

func (c *columnWriter) run(job func(*columnWriter, *workspace) error, scratch *workspace) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = inColumn(c.path(), fmt.Errorf("invalid Arrow array: %v", cause))
		}
	}()
	return job(c, scratch)
}

func (w *Writer) flushGroup() {
	if w.err != nil || w.groupRows == 0 {
		return
	}
	if w.err = w.eachColumn(w.groupRows, (*columnWriter).finishChunk); w.err != nil {
		return
	}
	for _, c := range w.columns {
		if c.dictionaryPage != nil {
			c.chunk.dictionaryOffset = w.offset
			w.emit(c.dictionaryPage.bytes)
			c.dictionaryPage.release()
		}
		c.chunk.dataOffset = w.offset
		for _, page := range c.pages {
			w.emit(page.bytes)
			page.release()
		}
	}
	group := rowGroup{rows: w.groupRows, chunks: make([]chunk, len(w.columns))}
	for i, c := range w.columns {
		if c.bloom != nil {
			c.chunk.bloomOffset, c.chunk.bloomSize = w.offset, int64(len(c.bloom))
			w.emit(c.bloom)
		}
		group.chunks[i], c.chunkState = c.chunk, chunkState{}
	}
	w.footer.groups = append(w.footer.groups, group)
	w.footer.rows, w.groupRows = w.footer.rows+w.groupRows, 0
}

// EndRowGroup writes out what is buffered.
func (w *Writer) EndRowGroup() error {
	w.flushGroup()
	return w.err
}

// Buffered estimates the bytes of the row group that is still in memory.
func (w *Writer) Buffered() (size int64) {
	for _, c := range w.columns {
		size += c.buffered()
	}
	return size
}

// Size estimates the size of the file so far. After Close it is exact.
func (w *Writer) Size() int64 { return w.offset + w.Buffered() }

// Close writes what is buffered and the footer.
func (w *Writer) Close() error {
	if w.closed {
		return w.err
	}
	w.closed = true
	if w.flushGroup(); w.err == nil {
		tail := w.footer.encode(w.out.AvailableBuffer())
		w.emit(append(le.AppendUint32(tail, uint32(len(tail))), magic...))
	}
	if w.err == nil {
		w.err = w.out.Flush()
	}
	w.out.release()
	w.out = nil
	return w.err
}

// Stats describes, after Close, a column that is reached through structs. Nulls
// counts the rows where it or a parent is null. Bounds are exact, and only a
// primitive column has them.
func (w *Writer) Stats(path []string) ColumnStats {
	for _, c := range w.columns {
		if len(path) == 0 || len(path) > len(c.steps) {
			continue
		}
		step := c.steps[len(path)-1]
		if step.node.rep > 0 || !slices.EqualFunc(path, step.path, strings.EqualFold) {
			continue
		}
		stats := ColumnStats{Nulls: c.nulls[len(path)-1]}
		if step.node == c.leaf {
			stats.Min, stats.Max, stats.HasNaN = c.bounds.min, c.bounds.max, c.bounds.hasNaN
		}
		return stats
	}
	field := schema.Field{Type: schema.Type{Kind: schema.Struct, Fields: w.schema}}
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
