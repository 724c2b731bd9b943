// Package storeio connects stores to the paths in a log and to Parquet files.
package storeio

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"sync/atomic"

	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/logstore"
)

// IsRemote reports whether a request to the store costs a round trip.
func IsRemote(store logstore.Store) bool {
	return !logstore.CapabilitiesOf(store).CheapRequests
}

// Workers is how many small requests to the store are worth making at once.
func Workers(store logstore.Store) int {
	if IsRemote(store) {
		return 32
	}
	return runtime.GOMAXPROCS(0) + 1
}

// ReadAt fills p from offset. A file that ends first gives io.ErrUnexpectedEOF.
func ReadAt(ctx context.Context, store logstore.Store, name string, p []byte, offset int64) error {
	if len(p) == 0 {
		return nil
	}
	body, err := store.Get(ctx, name, offset, int64(len(p)))
	if err != nil {
		return FromStore(err)
	}
	defer func() { _ = body.Close() }()
	// Not io.ReadFull, which gives a short file the same error as net/http gives a broken connection.
	for filled := 0; filled < len(p); {
		n, err := body.Read(p[filled:])
		switch filled += n; {
		case filled == len(p):
		case err == io.EOF: // a wrapped one is a connection that has closed
			return fmt.Errorf("the file ends before byte %d: %w", offset+int64(len(p)), io.ErrUnexpectedEOF)
		case err != nil:
			return FromStore(err)
		}
	}
	return nil
}

// OpenParquet reads the footer of a file, and adds what is read of the file to
// bytesRead if that is not nil. Some writers record wrong sizes, so after a
// failure the store is asked for the true one.
func OpenParquet(ctx context.Context, store logstore.Store, name string, size int64, mapping parquetio.Mapping, bytesRead *atomic.Int64) (*parquetio.File, error) {
	source := parquetio.Source{
		Size:   size,
		Remote: IsRemote(store),
		ReadAt: func(ctx context.Context, p []byte, offset int64) error {
			if bytesRead != nil {
				bytesRead.Add(int64(len(p)))
			}
			return ReadAt(ctx, store, name, p, offset)
		},
	}
	file, err := parquetio.Open(ctx, source, mapping)
	if err == nil || ctx.Err() != nil {
		return file, err
	}
	object, statErr := store.Stat(ctx, name)
	if statErr != nil {
		return nil, FromStore(statErr)
	}
	if object.Size == size {
		return nil, err
	}
	source.Size = object.Size
	if file, err = parquetio.Open(ctx, source, mapping); err != nil && size > 0 {
		return nil, fmt.Errorf("the file has %d bytes where %d are recorded: %w", object.Size, size, err)
	}
	return file, err
}

// Slice is a run of rows within one row group: a unit of parallel work.
type Slice struct {
	Group       int
	Start, Rows int64
}

// Slices cuts a row group into units of at most limit rows. A remote group
// stays whole, as each unit would fetch the same column chunks.
func Slices(store logstore.Store, file *parquetio.File, group int, limit int64) []Slice {
	rows := file.GroupRows(group)
	// The cap bounds what a damaged row count can make us allocate.
	limit = max(limit, rows/1024)
	if IsRemote(store) {
		limit = rows
	}
	var slices []Slice
	for start := int64(0); start < rows; start += limit {
		slices = append(slices, Slice{Group: group, Start: start, Rows: min(limit, rows-start)})
	}
	return slices
}
