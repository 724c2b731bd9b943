package input

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/fault"
	"github.com/delta/delta/internal/parquetio"
)

func openParquet(ctx context.Context, s *source) (*typedFile, error) {
	data, err := s.seekable()
	if err != nil {
		return nil, err
	}
	file, err := parquetio.Open(ctx, parquetio.Source{
		Size: data.Size(),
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
	file.ExactTimes = true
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
	return &typedFile{columns: columns, next: oneAhead(func() (arrays []arrow.Array, rows int, err error) {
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
		rows = int(min(rowsLeft, batchRows))
		rowsLeft -= int64(rows)
		arrays, err = reader.Read(ctx, rows)
		return arrays, rows, err
	})}, nil
}

// oneAhead decodes the next batch while the caller works on this one. Read must
// not block for ever, as nothing waits for its last call.
func oneAhead(read func() ([]arrow.Array, int, error)) func() ([]arrow.Array, int, error) {
	type result struct {
		arrays []arrow.Array
		rows   int
		err    error
	}
	pending := make(chan result, 1)
	fetch := func() {
		var r result
		defer func() { pending <- r }()
		defer fault.Recover(&r.err)
		r.arrays, r.rows, r.err = read()
	}
	start := sync.OnceFunc(fetch)
	return func() ([]arrow.Array, int, error) {
		start()
		r := <-pending
		if r.err == nil && r.rows > 0 {
			go fetch()
		} else {
			pending <- r
		}
		return r.arrays, r.rows, r.err
	}
}
