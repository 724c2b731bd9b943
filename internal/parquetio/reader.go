package parquetio

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
)

// Reader reads some columns of one row group, for one goroutine at a time.
// After an error it only repeats that error.
type Reader struct {
	source  Source
	fields  []*field
	columns []*columnReader
	fetcher *fetcher
	started bool
	// left rows come after the skipped ones, which the columns have yet to pass.
	left, skipped int64
	err           error
}

// Reader prepares to read a row group. Structs may leave out fields, at any
// depth. A field that the file lacks reads as null, and one that it holds in a
// narrower type is widened.
func (f *File) Reader(group int, columns schema.Schema) (_ *Reader, err error) {
	defer recoverCorrupt(&err)
	if err := f.checkGroup(group); err != nil {
		return nil, err
	}
	p := planner{file: f, chunks: f.groups[group].chunks}
	r := &Reader{source: f.source, left: f.groups[group].rows}
	if r.fields, err = p.planFields(position{shape: shape{node: f.root}}, columns); err != nil {
		return nil, err
	}
	if r.left == 0 {
		return r, nil
	}
	for _, c := range p.columns {
		if err := p.attach(c, r.left); err != nil {
			return nil, inColumn(c.path, err)
		}
	}
	r.columns = p.columns
	return r, nil
}

// Read returns the next rows, fewer only at the end of the group, and io.EOF
// after that. The arrays stay valid for ever.
func (r *Reader) Read(ctx context.Context, rows int) ([]arrow.Array, error) {
	return r.ReadLeased(ctx, rows, nil)
}

// ReadLeased is Read for arrays that are valid until a lease ends.
func (r *Reader) ReadLeased(ctx context.Context, rows int, lease *Lease) (arrays []arrow.Array, err error) {
	switch {
	case r.err != nil:
		return nil, r.err
	case r.left == 0:
		return nil, io.EOF
	case rows <= 0:
		return nil, fmt.Errorf("cannot read %d rows", rows)
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	arrays, r.err = r.read(ctx, int(min(int64(rows), r.left)), lease)
	return arrays, r.err
}

func (r *Reader) read(ctx context.Context, rows int, lease *Lease) (_ []arrow.Array, err error) {
	defer recoverCorrupt(&err)
	if !r.started && r.source.Remote {
		r.startFetching(ctx)
	}
	skip := r.skipped
	r.started, r.skipped, r.left = true, 0, r.left-int64(rows)
	for _, c := range r.columns {
		err := c.read(ctx, skip, rows, lease)
		if err == nil && r.left == 0 && !c.exhausted() {
			err = corrupt("it has more rows than its row group")
		}
		// Callers would take a source's EOF for the end of the rows.
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a connection that was closed.
			err = corrupt("it is shorter than its %d bytes", r.source.Size)
		} else if errors.Is(err, io.EOF) {
			err = withoutEOF{err}
		}
		if err != nil {
			return nil, inColumn(c.path, err)
		}
	}
	arrays := make([]arrow.Array, len(r.fields))
	for i, f := range r.fields {
		data, err := f.build(rows)
		if err != nil {
			return nil, err
		}
		arrays[i] = array.MakeFromData(data)
	}
	return arrays, nil
}

// withoutEOF is of every kind that its error is, except io.EOF.
type withoutEOF struct{ error }

func (e withoutEOF) Is(target error) bool {
	return !errors.Is(target, io.EOF) && errors.Is(e.error, target)
}
func (e withoutEOF) As(target any) bool { return errors.As(e.error, target) }

func (r *Reader) startFetching(ctx context.Context) {
	var streams []*chunkStream
	for _, c := range r.columns {
		if c.stream.window == nil {
			streams = append(streams, &c.stream)
		}
	}
	if len(streams) > 0 {
		r.fetcher = startFetching(ctx, r.source, streams)
	}
}

// Skip passes over rows, at the next Read. Outside lists and maps, whole pages
// are passed without being decompressed.
func (r *Reader) Skip(rows int64) {
	rows = min(max(rows, 0), r.left)
	r.skipped, r.left = r.skipped+rows, r.left-rows
}

// Close stops any reads in the background, and gives back memory.
func (r *Reader) Close() {
	if r.fetcher != nil {
		r.fetcher.stop()
	}
	for _, c := range r.columns {
		c.close()
	}
	*r = Reader{err: errors.New("the Parquet reader is closed")}
}
