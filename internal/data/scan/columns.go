package scan

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/values"
)

// columnReader reads some columns of a task, forwards only. It touches the file
// only once a row is wanted.
type columnReader struct {
	task
	columns  schema.Schema
	reader   *parquetio.Reader
	position int64
}

func (r *columnReader) read(ctx context.Context, rows selection, lease *parquetio.Lease) ([]arrow.Array, error) {
	stored, err := r.readStored(ctx, rows, lease)
	if err != nil {
		return nil, err
	}
	columns := make([]arrow.Array, len(r.columns))
	for i, field := range r.columns {
		if value, isPartition := r.partitions[field.Name]; isPartition {
			columns[i] = values.Repeat(field.Type, value, rows.len())
		} else {
			columns[i], stored = stored[0], stored[1:]
		}
	}
	return columns, nil
}

func (r *columnReader) readStored(ctx context.Context, rows selection, lease *parquetio.Lease) (arrays []arrow.Array, err error) {
	if r.reader == nil {
		stored := slices.DeleteFunc(slices.Clone(r.columns), func(field schema.Field) bool {
			_, isPartition := r.partitions[field.Name]
			return isPartition
		})
		if len(stored) == 0 {
			return nil, nil
		}
		if r.reader, err = r.parquet.Reader(r.Group, stored); err != nil {
			return nil, err
		}
	}
	r.reader.Skip(rows.start - r.position)
	r.position = rows.start + int64(rows.span)
	arrays, err = r.reader.ReadLeased(ctx, rows.span, lease)
	if errors.Is(err, io.EOF) || err == nil && arrays[0].Len() != rows.span {
		return nil, errs.Mark(errs.ErrDamagedFile, io.ErrUnexpectedEOF)
	}
	if err == nil && rows.len() < rows.span {
		arrays = values.TakeAll(arrays, rows.rows)
	}
	return arrays, err
}

func (r *columnReader) close() {
	if r.reader != nil {
		r.reader.Close()
	}
}
