package output

import (
	"io"
	"runtime"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/values"
)

// Rows prints rows as they come.
type Rows interface {
	// Write takes one canonical array for each column, and keeps no reference to them.
	Write(columns []arrow.Array, rows int) error
	// Close finishes the output. After a failure leave it out, so that what was
	// printed does not look whole.
	Close() error
}

// Sink is where and how rows are printed.
type Sink struct {
	W      io.Writer
	Format Format
	// Width is what a table must fit, if it is not 0.
	Width  int
	Colour bool
	// Guarded, if not nil, keeps a spreadsheet from taking a text of CSV for a
	// formula, and counts the cells that this changes.
	Guarded *int64
	// Sheet names that of a workbook, if it is not empty.
	Sheet string
	// origin goes into the footer of Parquet.
	origin map[string][]byte
}

// From returns a sink that records, in Parquet, where its rows are from.
func (s Sink) From(tableID string, version int64) Sink {
	s.origin = map[string][]byte{"delta.tableId": []byte(tableID), "delta.version": strconv.AppendInt(nil, version, 10)}
	return s
}

// Rows starts printing rows of the given columns.
func (s Sink) Rows(columns schema.Schema) (Rows, error) {
	w, format := s.W, s.Format
	switch format {
	case JSON, JSONL:
		return newJSONRows(w, format, columns), nil
	case CSV:
		return newCSVRows(s, columns), nil
	case XLSX:
		return newXLSXRows(s, columns)
	case Parquet:
		footer, err := parquetio.DeclareIntervals(s.origin, columns)
		if err != nil {
			return nil, err
		}
		return parquetio.NewWriter(w, columns, parquetio.WriterOptions{MarkVariants: true, KeepVoids: true, Metadata: footer, Parallel: runtime.GOMAXPROCS(0)})
	case Arrow:
		fields := columns.Arrow()
		return &arrowRows{schema: fields, stream: ipc.NewWriter(w, ipc.WithSchema(fields))}, nil
	}
	return newTableRows(s, columns), nil
}

type arrowRows struct {
	schema *arrow.Schema
	stream *ipc.Writer
}

func (a *arrowRows) Write(columns []arrow.Array, rows int) error {
	return a.stream.Write(array.NewRecordBatch(a.schema, columns, int64(rows)))
}

func (a *arrowRows) Close() error { return a.stream.Close() }

const listBatch = 1024

// List prints entries that are whole objects in JSON, and a few chosen columns
// in the other formats.
type List struct {
	objects *jsonSequence
	rows    Rows
	columns schema.Schema
	pending [][]any // by column
}

// List starts printing entries.
func (s Sink) List(columns schema.Schema) (*List, error) {
	if s.Format.IsJSON() {
		return &List{objects: newJSONSequence(s.W, s.Format)}, nil
	}
	rows, err := s.Rows(columns)
	return &List{rows: rows, columns: columns, pending: make([][]any, len(columns))}, err
}

// Add prints one entry. Row returns a table value for each column.
func (l *List) Add(object any, row func() []any) error {
	if l.objects != nil {
		text, err := marshal(object)
		if err != nil {
			return err
		}
		l.objects.begin()
		l.objects.text = append(l.objects.text, text...)
		l.objects.end()
		return l.objects.flushIfFull()
	}
	for i, v := range row() {
		l.pending[i] = append(l.pending[i], v)
	}
	if len(l.pending[0]) < listBatch {
		return nil
	}
	return l.flush()
}

func (l *List) flush() error {
	arrays := make([]arrow.Array, len(l.columns))
	for i, column := range l.columns {
		arrays[i] = values.Array(column.Type, l.pending[i]...)
		l.pending[i] = l.pending[i][:0]
	}
	return l.rows.Write(arrays, arrays[0].Len())
}

// Close is as for Rows.
func (l *List) Close() error {
	if l.objects != nil {
		return l.objects.Close()
	}
	if err := l.flush(); err != nil {
		return err
	}
	return l.rows.Close()
}
