package input

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/values"
)

func openParquet(ctx context.Context, s *source) (*typedFile, error) {
	data, err := s.seekableFile("PAR1")
	if err != nil {
		return nil, err
	}
	file, err := parquetio.Open(ctx, parquetio.Source{
		Size: data.Size(), Remote: s.isReadInRanges(),
		ReadAt: func(_ context.Context, p []byte, offset int64) error {
			n, err := data.ReadAt(p, offset)
			if n == len(p) {
				return nil
			}
			if errors.Is(err, io.EOF) {
				return io.ErrUnexpectedEOF
			}
			return err
		},
	}, parquetio.NoMapping)
	if err != nil {
		return nil, err
	}
	file.ExactTimes = !s.dialect.TruncateTimes
	columns, err := file.Schema()
	if err != nil {
		return nil, err
	}
	if len(columns) == 0 {
		return nil, errors.New("the file has no columns")
	}
	var reader *parquetio.Reader
	group := 0
	return &typedFile{columns: columns, meanings: file.Meanings(), pandas: file.Pandas(), next: readAhead(func() (batch parquetio.Batch, err error) {
		for ; ; group++ {
			if reader != nil {
				if batch, err = reader.Next(ctx, s.reuseMemory); !errors.Is(err, io.EOF) {
					return batch, err
				}
				reader.Close()
			}
			if group == file.NumRowGroups() {
				return parquetio.Batch{}, nil
			}
			if reader, err = file.Reader(group, columns); err != nil {
				return batch, err
			}
			if err := reader.Expect(ctx, []parquetio.RowRange{{End: file.GroupRows(group)}}); err != nil {
				return batch, err
			}
		}
	})}, nil
}

// Decoding goes on, so far ahead, while the writer stores a row group.
const batchesAhead, bytesAhead = 16, 24 << 20

// readAhead decodes batches while the caller works on earlier ones. Read must
// not block for ever, as nothing waits for its last calls.
func readAhead(read func() (parquetio.Batch, error)) func() ([]arrow.Array, int, error) {
	type batch struct {
		parquetio.Batch
		err  error
		done chan struct{}
	}
	fetch := func(previous *batch) *batch {
		b := &batch{done: make(chan struct{})}
		go func() {
			defer close(b.done)
			defer errs.Recover(&b.err)
			if previous != nil {
				<-previous.done
				if b.err = previous.err; b.err != nil || previous.Rows.Len() == 0 {
					return
				}
			}
			b.Batch, b.err = read()
		}()
		return b
	}
	var queue []*batch
	return func() ([]arrow.Array, int, error) {
		if queue == nil {
			queue = append(queue, fetch(nil))
		} else {
			queue[0].Lease.End()
			queue = slices.Delete(queue, 0, 1)
		}
		next := queue[0]
		<-next.done
		for ahead := min(max(bytesAhead/(values.BytesOfAll(next.Columns)+1), 1), batchesAhead); int64(len(queue)) <= ahead; {
			queue = append(queue, fetch(queue[len(queue)-1]))
		}
		return next.Columns, next.Rows.Len(), next.err
	}
}
