package catalog

import (
	"cmp"
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/base/spill"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/query/source"
)

// Spool copies canonical rows that can be had only once to a temporary file. The stream's guess of their number is exact.
func Spool(dir string, columns schema.Schema, rows array.RecordReader) (_ *source.Stream, remove func(), err error) {
	file, err := spill.Create(dir, columns)
	if err != nil {
		return nil, nil, err
	}
	stream := &source.Stream{Columns: columns}
	for err == nil && rows.Next() {
		batch := rows.RecordBatch()
		stream.RowsGuess += float64(batch.NumRows())
		err = file.Write(spill.Rows{Columns: batch.Columns(), Len: int(batch.NumRows())})
	}
	if err == nil {
		err = rows.Err()
	}
	if err == nil {
		// The first read ends the writing, after which several can go on at once.
		for _, err = range file.Read() {
			break
		}
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	stream.Open = func(ctx context.Context) iter.Seq2[engine.Rows, error] {
		return parallel.Generate(func(emit func(engine.Rows) bool) error {
			for batch, err := range file.Read() {
				if err != nil || ctx.Err() != nil || !emit(engine.Rows{Columns: batch.Columns, Len: batch.Len}) {
					return cmp.Or(err, ctx.Err())
				}
			}
			return nil
		})
	}
	return stream, file.Close, nil
}
