// Package input reads data files as one stream of Arrow batches.
//
// Text passes through four stages that know little of each other: decoding
// (decompression and character sets), splitting into untyped records (package
// split), respelling by each column's habit, and typing. A survey of the rows
// finds the habits. A column has the table's type if the table has it, and a value
// that does not fit is an error. Any other column gets a type that holds all of
// its values, which takes two more passes over the whole input.
package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/fault"
	"github.com/delta/delta/internal/input/split"
)

// Options says how to read.
type Options struct {
	// Format is that of every file. If empty, it is detected for each.
	Format Format
	// Table is the schema that the rows are for. If empty, all types are inferred.
	Table schema.Schema
	// NewColumns allows columns and struct fields that Table lacks.
	NewColumns bool
	// TextTypes gives types to some of those columns, where only text has them.
	TextTypes schema.Schema
	// MarkAbsent tells what a row does not give from its nulls, as package absent says.
	// That is always done for a table with columns that fill themselves.
	MarkAbsent bool
	// Replaces is set by commands that remove the rows that the input lacks.
	Replaces *Replacement
	// MayGrow says that the input may be read again, from where it now ends.
	MayGrow bool
	// ReuseMemory lets a batch be overwritten after the next call of Next.
	ReuseMemory bool
	// Places reaches stores and tables. If nil, they are opened with the defaults, each time.
	Places *Places
	// MayBeNone makes a directory or pattern without files no error for Expand.
	MayBeNone bool
	// Stdin is what the path "-" reads.
	Stdin   io.Reader
	Dialect Dialect
	// Warn is told of guesses, and of what is passed over. It may be nil.
	Warn func(format string, args ...any)
}

func (o Options) warner() warner {
	if o.Warn == nil {
		return ignoreWarning
	}
	return WarnOnce(o.Warn)
}

// Reader is an array.RecordReader of the rows of several files, in order. It
// has each column that any of them has, in a canonical type.
type Reader struct {
	ctx     context.Context
	columns schema.Schema
	schema  *arrow.Schema
	sources []*source // those not yet finished
	next    nextBatch // of sources[0], once started
	batch   arrow.RecordBatch
	// text has built the batch, or else it follows rowsBefore others of a typed file.
	text        *batchBuilder
	rowsBefore  int
	err         error
	marksAbsent bool
	// ifEmpty is the error at the end of the input, until a row has been read.
	ifEmpty error
}

// nextBatch returns batches, then nil. The end is not io.EOF, which decoders
// also wrap in their errors for a file that is cut short.
type nextBatch func() (arrow.RecordBatch, error)

// Open settles the schema of some files, directories and patterns. The caller closes the Reader.
func Open(ctx context.Context, paths []string, opts Options) (_ *Reader, err error) {
	r := &Reader{ctx: ctx, marksAbsent: opts.MarkAbsent || slices.ContainsFunc(opts.Table, fillsItself)}
	defer func() {
		if err != nil {
			r.Close()
		}
	}()
	if paths, err = Expand(ctx, paths, opts); err != nil {
		return nil, err
	}
	opts.Table = slices.Concat(opts.Table, opts.TextTypes)
	for _, path := range paths {
		s, err := newSource(ctx, path, opts)
		if err != nil {
			return nil, err
		}
		r.sources = append(r.sources, s)
	}
	var seen evidence
	if r.columns, err = plan(ctx, r.sources, opts, &seen); err != nil {
		return nil, err
	}
	r.schema, r.ifEmpty = r.columns.Arrow(), opts.Replaces.checkHeader(seen.declared)
	return r, nil
}

// Columns returns the schema in the table's terms.
func (r *Reader) Columns() schema.Schema { return r.columns }

// Schema returns the schema of every batch.
func (r *Reader) Schema() *arrow.Schema { return r.schema }

// Next moves to the next batch. Earlier batches stay valid, unless memory is reused.
func (r *Reader) Next() bool {
	for r.err == nil && len(r.sources) > 0 {
		if r.err = r.ctx.Err(); r.err != nil {
			break
		}
		s := r.sources[0]
		if r.err = s.blame(r.read(s)); r.err == nil && r.batch != nil {
			if r.batch.NumRows() > 0 {
				r.ifEmpty = nil
			}
			return true
		}
		s.close()
		r.sources, r.next = r.sources[1:], nil
	}
	r.batch, r.err = nil, cmp.Or(r.err, r.ifEmpty)
	return false
}

func (r *Reader) read(s *source) (err error) {
	defer recoverDamage(&err)
	if r.next == nil {
		if r.next, err = r.start(s); err != nil {
			return err
		}
	} else {
		r.rowsBefore += int(r.batch.NumRows())
	}
	r.batch, err = r.next()
	return err
}

func (r *Reader) start(s *source) (nextBatch, error) {
	s.lastPass()
	if r.text, r.rowsBefore = nil, 0; s.format.isText() {
		records, err := s.splitter()
		r.text = newBatchBuilder(r.columns, r.schema, s.habits, r.marksAbsent)
		return textBatches(records, r.text), err
	}
	file, err := openTyped(r.ctx, s)
	return typedBatches(file, r.columns, r.schema, r.marksAbsent), err
}

// Blame adds the file and line to an error about a row of the current batch.
func (r *Reader) Blame(err error) error {
	at, ok := errors.AsType[*fault.RowError](err)
	switch {
	case !ok || r.batch == nil || at.Row >= int(r.batch.NumRows()):
		return err
	case r.text != nil:
		return r.sources[0].blame(&split.Error{Line: r.text.lines[at.Row], Err: err})
	}
	return r.sources[0].blame(fmt.Errorf("row %d: %w", r.rowsBefore+at.Row+1, err))
}

// RecordBatch returns the current batch.
func (r *Reader) RecordBatch() arrow.RecordBatch { return r.batch }

// Record is RecordBatch, under the older name that the interface still has.
func (r *Reader) Record() arrow.RecordBatch { return r.batch }

// Err returns what made Next stop, if not the end of the input.
func (r *Reader) Err() error { return r.err }

// Retain does nothing: the garbage collector owns the batches.
func (r *Reader) Retain() {}

// Release does nothing: see Close.
func (r *Reader) Release() {}

// Close closes the files and removes any temporary copy.
func (r *Reader) Close() {
	for _, s := range r.sources {
		s.close()
	}
	r.sources = nil
}

// recoverDamage stands between the user and decoders that panic on bad bytes.
func recoverDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the data is damaged: %v", cause)
	}
}
