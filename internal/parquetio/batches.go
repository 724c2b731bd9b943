package parquetio

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
)

// Batches yields all rows of some columns. Each batch is valid until the next.
func (f *File) Batches(ctx context.Context, columns schema.Schema) iter.Seq2[[]arrow.Array, error] {
	return func(yield func([]arrow.Array, error) bool) {
		for group := 0; group < len(f.groups) && len(columns) > 0; group++ {
			if !f.yieldGroup(ctx, group, columns, yield) {
				return
			}
		}
	}
}

func (f *File) yieldGroup(ctx context.Context, group int, columns schema.Schema, yield func([]arrow.Array, error) bool) (more bool) {
	const batchRows = 8192
	reader, err := f.Reader(group, columns)
	if err != nil {
		yield(nil, err)
		return false
	}
	defer reader.Close()
	for lease := new(Lease); ; lease.End() {
		arrays, err := reader.ReadLeased(ctx, batchRows, lease)
		if errors.Is(err, io.EOF) {
			return true
		}
		if !yield(arrays, err) || err != nil {
			return false
		}
	}
}

// Verify decodes every value of some columns, and returns the first error that a reader would meet.
func (f *File) Verify(ctx context.Context, columns schema.Schema) error {
	for _, err := range f.Batches(ctx, columns) {
		if err != nil {
			return err
		}
	}
	return nil
}
