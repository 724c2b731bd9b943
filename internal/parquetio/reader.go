package parquetio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
)

// Reader reads some columns of one row group, forwards only, for one goroutine at a time.
// After an error it only repeats that error.
type Reader struct {
	file    *File
	fields  []*field
	columns []*columnReader
	// leaves holds the columns of each field.
	leaves [][]*columnReader
	// position is the next row that can be read, of the group's rows.
	position, rows int64
	expecting      bool
	fetcher        *fetcher
	sizes
	columnMajor bool
	// made holds batches for Next.
	made []Batch
	err  error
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
	r := &Reader{file: f, rows: f.groups[group].rows, fields: make([]*field, len(columns)), leaves: make([][]*columnReader, len(columns))}
	for i, column := range columns {
		first := len(p.columns)
		if r.fields[i], err = p.planField(position{shape: shape{node: f.root}}, column); err != nil {
			return nil, err
		}
		r.leaves[i] = p.columns[first:]
	}
	if r.rows == 0 {
		return r, nil
	}
	for _, c := range p.columns {
		if err := p.attach(c, r.rows); err != nil {
			return nil, inColumn(c.path, err)
		}
	}
	r.columns = p.columns
	r.estimateSizes()
	r.chooseOrder()
	return r, nil
}

// Expect says which rows may be asked for, so that only their pages are fetched, and
// those ahead of need. Only a call before any reading counts. It is a hint: other rows can be read too.
func (r *Reader) Expect(ctx context.Context, ranges []RowRange) error {
	if r.err == nil && !r.expecting {
		r.err = r.expect(ctx, ranges)
		for _, c := range r.columns {
			isHeavy := c.chunk.rawSize*2*int64(runtime.GOMAXPROCS(0)) > r.rawBytes && runtime.GOMAXPROCS(0) > 1 && !r.columnMajor
			// A page between those that are fetched would cost a round trip.
			c.pages.readsAhead = isHeavy && c.pages.codec != codecNone && (c.pages.locations == nil || !r.file.source.Remote)
		}
	}
	return r.err
}

func (r *Reader) expect(ctx context.Context, ranges []RowRange) (err error) {
	defer recoverCorrupt(&err)
	r.expecting = true
	isWhole := len(ranges) == 1 && ranges[0] == RowRange{0, r.rows}
	var needs []need
	for _, c := range r.columns {
		if isWhole {
			c.pages.inARow, c.pages.stream.allWanted = pagesInEarnest, true
		} else if c.chunk.size > smallestWindow && (c.leaf.rep > 0 || !c.pages.stream.isInHand()) {
			if c.pages.locations, err = r.file.pageLocations(ctx, c.chunk, r.rows); err != nil {
				return r.failed(c, err)
			}
		}
		// On a disk too, many small chunks are better read together.
		if !c.pages.stream.isInHand() && (r.file.source.Remote || c.chunk.size <= smallestWindow && len(r.columns) > manyColumns) {
			needs = append(needs, c.needs(ranges)...)
		}
	}
	if len(needs) > 0 {
		r.fetcher = startFetching(ctx, r.file.source, needs, len(r.columns))
	}
	return nil
}

// Read returns the next rows, fewer only at the end of the group, and io.EOF
// after that. The arrays stay valid for ever.
func (r *Reader) Read(ctx context.Context, rows int) ([]arrow.Array, error) {
	return r.ReadLeased(ctx, rows, nil)
}

// ReadLeased is Read for arrays that are valid until a lease ends.
func (r *Reader) ReadLeased(ctx context.Context, rows int, lease *Lease) (arrays []arrow.Array, err error) {
	if r.err == nil && r.position == r.rows {
		return nil, io.EOF
	}
	return r.ReadRows(ctx, RowSet{Start: r.position, Span: int(min(int64(rows), r.rows-r.position))}, lease)
}

// Skip passes over rows. Outside lists and maps, whole pages are passed without being decompressed.
func (r *Reader) Skip(rows int64) { r.position += min(max(rows, 0), r.rows-r.position) }

// ReadRows returns some rows, at least one, that come after those already read. It decodes no others.
func (r *Reader) ReadRows(ctx context.Context, set RowSet, lease *Lease) ([]arrow.Array, error) {
	if err := r.moveOver(ctx, set); err != nil {
		return nil, err
	}
	arrays := make([]arrow.Array, len(r.fields))
	for i := range arrays {
		if arrays[i], r.err = r.readField(ctx, i, set, lease); r.err != nil {
			return nil, r.err
		}
	}
	r.observe(arrays, set.Len())
	return arrays, nil
}

// moveOver checks that some rows can be read next, and takes them as read.
func (r *Reader) moveOver(ctx context.Context, set RowSet) error {
	switch {
	case r.err != nil:
		return r.err
	case set.Len() <= 0:
		return fmt.Errorf("cannot read %d rows", set.Len())
	case set.At(0) < r.position || set.At(set.Len()-1) >= r.rows:
		return fmt.Errorf("cannot read rows %d to %d at row %d of %d", set.At(0), set.At(set.Len()-1), r.position, r.rows)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	if r.position = set.At(set.Len()-1) + 1; !r.expecting {
		r.err = r.expect(ctx, []RowRange{{0, r.rows}})
	}
	return r.err
}

// readField may run beside the reading of other fields.
func (r *Reader) readField(ctx context.Context, i int, set RowSet, lease *Lease) (_ arrow.Array, err error) {
	defer recoverCorrupt(&err)
	for _, c := range r.leaves[i] {
		if err := c.read(ctx, set, lease); err != nil {
			return nil, r.failed(c, err)
		}
	}
	data, err := r.fields[i].build(set.Len())
	if err != nil {
		return nil, err
	}
	for _, c := range r.leaves[i] {
		c.endBatch()
	}
	return array.MakeFromData(data), nil
}

func (r *Reader) failed(c *columnReader, err error) error {
	// Callers would take a source's EOF for the end of the rows.
	if err == io.EOF { //nolint:errorlint // A wrapped EOF is a connection that was closed.
		err = corrupt("it is shorter than its %d bytes", r.file.source.Size)
	} else if errors.Is(err, io.EOF) {
		err = withoutEOF{err}
	}
	return inColumn(c.path, err)
}

// withoutEOF is of every kind that its error is, except io.EOF.
type withoutEOF struct{ error }

func (e withoutEOF) Is(target error) bool {
	return !errors.Is(target, io.EOF) && errors.Is(e.error, target)
}
func (e withoutEOF) As(target any) bool { return errors.As(e.error, target) }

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
