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
	var group int
	var rowsLeft int64
	fitting := int64(firstBatchRows)
	return &typedFile{columns: columns, meanings: file.Meanings(), pandas: file.Pandas(), next: readAhead(s.reuseMemory, func(lease *parquetio.Lease) (arrays []arrow.Array, rows int, err error) {
		for ; rowsLeft == 0; group++ {
			if reader != nil {
				reader.Close()
			}
			if group == file.NumRowGroups() {
				return nil, 0, nil
			}
			if reader, err = file.Reader(group, columns); err != nil {
				return nil, 0, err
			}
			rowsLeft = file.GroupRows(group)
		}
		rows = int(min(rowsLeft, fitting))
		rowsLeft -= int64(rows)
		arrays, err = reader.ReadLeased(ctx, rows, lease)
		fitting = min(max(parquetBatchBytes*int64(rows)/(values.BytesOfAll(arrays)+1), 1), batchRows)
		return arrays, rows, err
	})}, nil
}

const (
	// batchesAhead lets decoding go on while the writer stores a row group.
	batchesAhead = 8
	// Each batch is sized by the rows of the one before.
	firstBatchRows, batchRows, parquetBatchBytes = 1024, 16 << 10, 4 << 20
)

// readAhead decodes batches while the caller works on earlier ones. Read must
// not block for ever, as nothing waits for its last calls.
func readAhead(reuse bool, read func(*parquetio.Lease) ([]arrow.Array, int, error)) func() ([]arrow.Array, int, error) {
	type batch struct {
		arrays []arrow.Array
		rows   int
		err    error
		lease  *parquetio.Lease
		done   chan struct{}
	}
	fetch := func(previous *batch) *batch {
		b := &batch{done: make(chan struct{})}
		if reuse {
			b.lease = new(parquetio.Lease)
		}
		go func() {
			defer close(b.done)
			defer errs.Recover(&b.err)
			if previous != nil {
				<-previous.done
				if b.err = previous.err; b.err != nil || previous.rows == 0 {
					return
				}
			}
			b.arrays, b.rows, b.err = read(b.lease)
		}()
		return b
	}
	var queue []*batch
	return func() ([]arrow.Array, int, error) {
		if queue == nil {
			queue = append(queue, fetch(nil))
		} else {
			queue[0].lease.End()
			queue = slices.Delete(queue, 0, 1)
		}
		for len(queue) <= batchesAhead {
			queue = append(queue, fetch(queue[len(queue)-1]))
		}
		<-queue[0].done
		return queue[0].arrays, queue[0].rows, queue[0].err
	}
}
