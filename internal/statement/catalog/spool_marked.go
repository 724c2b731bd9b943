package catalog

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/source"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/absent"
)

// MarkedSpool is a Spool that keeps the marks of package absent, in a last column.
type MarkedSpool struct {
	*source.Stream
	Remove func()
}

// SpoolMarked is Spool for rows that may have marks.
func SpoolMarked(columns schema.Schema, rows array.RecordReader) (*MarkedSpool, error) {
	columns = slices.Concat(columns, schema.Schema{{Type: absent.Type, Nullable: true}})
	stored := columns.Arrow()
	withMarks := array.ReaderFromIter(stored, func(yield func(arrow.RecordBatch, error) bool) {
		for rows.Next() {
			batch := rows.RecordBatch()
			marks := absent.Of(batch)
			if marks == nil {
				marks = values.Repeat(absent.Type, nil, int(batch.NumRows()))
			}
			if !yield(array.NewRecordBatch(stored, append(slices.Clip(batch.Columns()), marks), batch.NumRows()), nil) {
				return
			}
		}
		if rows.Err() != nil {
			yield(nil, rows.Err())
		}
	})
	defer withMarks.Release()
	stream, remove, err := Spool("", columns, withMarks)
	if err != nil {
		return nil, err
	}
	return &MarkedSpool{stream, remove}, nil
}

// Read gives consume the rows as they were given. Their columns stay valid.
func (s *MarkedSpool) Read(ctx context.Context, consume func(array.RecordReader) error) error {
	last := len(s.Columns) - 1
	given := s.Columns[:last].Arrow()
	rows := array.ReaderFromIter(given, func(yield func(arrow.RecordBatch, error) bool) {
		for rows, err := range s.Open(ctx) {
			if err != nil {
				yield(nil, err)
				return
			}
			batch := array.NewRecordBatch(given, rows.Columns[:last], int64(rows.Len))
			batch.Retain() // the reader releases each, which would take its columns away
			if marks := rows.Columns[last]; marks.NullN() < rows.Len {
				batch = absent.With(batch, marks)
			}
			if !yield(batch, nil) {
				return
			}
		}
	})
	defer rows.Release()
	return consume(rows)
}
