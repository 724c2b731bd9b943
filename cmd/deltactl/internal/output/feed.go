package output

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
)

// Feed is Rows that have no end in sight, and whose columns may change. Its
// format is not Parquet or XLSX, which are unreadable until they are closed.
type Feed struct {
	sink    Sink
	columns schema.Schema
	rows    Rows
}

// Feed starts a feed. Call SetColumns before Write.
func (s Sink) Feed() *Feed { return &Feed{sink: s} }

// SetColumns gives the columns of the rows that follow. Flush first.
func (f *Feed) SetColumns(columns schema.Schema) (err error) {
	same := func(a, b schema.Field) bool {
		return a.Name == b.Name && (f.sink.Format == CSV || a.Type.Equal(b.Type))
	}
	json, isJSON := f.rows.(*jsonRows)
	switch {
	case f.rows == nil, f.sink.Format == Table && !slices.EqualFunc(f.columns, columns, same):
		// Arrow's schema must hold even if a NOT NULL is lifted later.
		nullable := slices.Clone(columns)
		for i := range nullable {
			nullable[i].Nullable, nullable[i].Metadata = true, nil
		}
		f.rows, err = f.sink.Rows(nullable)
	case isJSON:
		next := newJSONRows(f.sink.W, f.sink.Format, columns)
		next.jsonSequence, f.rows = json.jsonSequence, next
	case !slices.EqualFunc(f.columns, columns, same):
		return fmt.Errorf("the table's columns changed, which %s output cannot show", f.sink.Format)
	case f.sink.Format == CSV:
		f.rows.(*csvRows).columns = columns
	}
	f.columns = columns
	return err
}

func (f *Feed) Write(columns []arrow.Array, rows int) error { return f.rows.Write(columns, rows) }

// Flush prints every row that has been written.
func (f *Feed) Flush() error {
	if table, ok := f.rows.(*tableRows); ok && len(table.held) > 0 {
		table.release()
	}
	if text, ok := f.rows.(interface{ flush() error }); ok {
		return text.flush()
	}
	return nil
}

// Close is as for Rows.
func (f *Feed) Close() error {
	switch {
	case f.rows != nil:
		return f.rows.Close()
	case f.sink.Format.IsJSON():
		return newJSONSequence(f.sink.W, f.sink.Format).Close()
	}
	return nil
}
