// Package input reads data files as one stream of Arrow batches.
//
// Text takes one path. Its dialect is settled from the first lines, and its types
// from a survey of the first rows. It is then cut into chunks, which are parsed side
// by side, straight into columns. A clean cell is one that a quick parser takes, and
// it can show nothing new. Every other cell is respelt on a slow path, and added to
// the survey. If that changes a type, or how rows already given out are read, all of
// the text is surveyed and the load starts again. So the result is always that of
// surveying everything first.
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
	"github.com/delta/delta/cmd/deltactl/internal/input/split"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/table/meta"
)

// Options says how to read.
type Options struct {
	// Format is that of every file. If empty, it is detected for each.
	Format Format
	// Table is the schema that the rows are for. If empty, all types are inferred, as are those that are VOID.
	Table schema.Schema
	// NewColumns allows columns and struct fields that Table lacks.
	NewColumns bool
	// Widens lets the types of Table widen to those of the input.
	Widens bool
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
	// SurveysAll makes Load settle the columns on all of the text, so that it never starts again.
	SurveysAll bool
	// ChunkBytes, if not 0, is about how much text is parsed at a time.
	ChunkBytes int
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

func (o Options) inference() inference {
	return inference{newFields: o.NewColumns, widens: o.Widens, truncatesTimes: o.Dialect.TruncateTimes}
}

func (o Options) chunkBytes() int { return cmp.Or(o.ChunkBytes, chunkSize) }

func (o Options) marksAbsent() bool {
	return o.MarkAbsent || slices.ContainsFunc(o.Table, meta.FillsItself)
}

// Reader is an array.RecordReader of the rows of several files, in order. It
// has each column that any of them has, in a canonical type.
type Reader struct {
	ctx     context.Context
	cancel  context.CancelFunc
	sources []*source
	plan    *planner
	schema  *arrow.Schema

	// done counts the sources that have ended. The next has text or typed, once it has started.
	done  int
	text  *textLoad
	typed nextBatch
	batch arrow.RecordBatch
	// rowsBefore counts those of a typed file before the batch.
	rowsBefore int
	// rowCounts has the rows that each source has given.
	rowCounts []int64
	err       error
	// ifEmpty is the error at the end of the input, until a row has been read.
	ifEmpty error
}

// nextBatch returns batches, then nil. The end is not io.EOF, which decoders
// also wrap in their errors for a file that is cut short.
type nextBatch func() (arrow.RecordBatch, error)

// Load gives the rows of some files, directories and patterns to consume. If their
// sample has misled, reading fails, and consume is called once more. So it must
// change nothing until it has read them all.
func Load(ctx context.Context, paths []string, opts Options, consume func(*Reader) error) error {
	r, err := newReader(ctx, paths, opts)
	if err != nil {
		return err
	}
	defer r.Close()
	if err = r.start(opts, opts.SurveysAll); err != nil {
		return err
	}
	err = r.Blame(consume(r))
	misjudged := errors.Is(r.err, errMisjudged) && r.plan.mayRestart
	// What consume has refused may have been a type or a missing column.
	if !misjudged && (err == nil || r.err != nil || r.done == len(r.sources) || !r.plan.mayRetype || ctx.Err() != nil) {
		return err
	}
	sampled := r.Columns()
	if surveyErr := r.start(opts, true); surveyErr != nil && misjudged {
		return surveyErr
	} else if surveyErr != nil || !misjudged && meta.SameTypes(sampled, r.Columns()) {
		return err
	}
	return r.Blame(consume(r))
}

// Open is Load with SurveysAll, for a caller that closes the Reader itself.
func Open(ctx context.Context, paths []string, opts Options) (*Reader, error) {
	r, err := newReader(ctx, paths, opts)
	if err == nil {
		if err = r.start(opts, true); err == nil {
			return r, nil
		}
		r.Close()
	}
	return nil, err
}

func newReader(ctx context.Context, paths []string, opts Options) (_ *Reader, err error) {
	opts.Warn, opts.Table = opts.warner(), slices.Concat(opts.Table, opts.TextTypes)
	if paths, err = Expand(ctx, paths, opts); err != nil {
		return nil, err
	}
	r := &Reader{}
	r.ctx, r.cancel = context.WithCancel(ctx)
	for _, path := range paths {
		s, err := newSource(r.ctx, path, opts)
		if r.sources = append(r.sources, s); err != nil {
			r.Close()
			return nil, err
		}
	}
	return r, nil
}

// start settles the columns, and goes to the first row.
func (r *Reader) start(opts Options, exhaustive bool) error {
	r.endSource()
	opts.Table = slices.Concat(opts.Table, opts.TextTypes)
	r.plan, r.done, r.err, r.rowCounts = newPlanner(opts), 0, nil, make([]int64, len(r.sources))
	r.plan.exhaustive = exhaustive
	if err := r.plan.plan(r.ctx, r.sources); err != nil {
		return err
	}
	r.schema, r.ifEmpty = r.Columns().Arrow(), opts.Replaces.checkHeader(r.plan.seen.declared)
	return nil
}

// Columns returns the schema in the table's terms.
func (r *Reader) Columns() schema.Schema { return r.plan.columns }

// Schema returns the schema of every batch.
func (r *Reader) Schema() *arrow.Schema { return r.schema }

// Next moves to the next batch. Earlier batches stay valid, unless memory is reused.
func (r *Reader) Next() bool {
	for r.err == nil && r.done < len(r.sources) {
		if r.err = r.ctx.Err(); r.err != nil {
			break
		}
		s := r.sources[r.done]
		if r.err = s.blame(r.read(s)); r.err != nil {
			break
		}
		if r.batch != nil {
			if r.rowCounts[r.done] += r.batch.NumRows(); r.batch.NumRows() > 0 {
				r.ifEmpty = nil
			}
			return true
		}
		if r.text != nil {
			r.plan.explainTypes(s, s.survey)
		}
		r.endSource()
		s.rest()
		r.done++
	}
	r.batch, r.err = nil, cmp.Or(r.err, r.ifEmpty)
	return false
}

func (r *Reader) read(s *source) (err error) {
	defer recoverDamage(&err)
	if r.text == nil && r.typed == nil {
		if err := r.startSource(s); err != nil {
			return err
		}
	} else {
		r.rowsBefore += int(r.batch.NumRows())
	}
	if r.text != nil {
		r.batch, err = r.text.next()
	} else {
		r.batch, err = r.typed()
	}
	return err
}

func (r *Reader) startSource(s *source) (err error) {
	if r.rowsBefore = 0; !r.plan.mayRestart {
		s.lastPass()
	}
	if s.format.isText() {
		r.text, err = r.plan.startText(r.ctx, s)
		return err
	}
	file, err := openTyped(r.ctx, s)
	r.typed = typedBatches(file, r.Columns(), r.schema, r.plan.opts.marksAbsent())
	return err
}

func (r *Reader) endSource() {
	if r.text != nil {
		r.text.stop()
	}
	r.text, r.typed, r.batch = nil, nil, nil
}

// Blame adds the file and line to an error about a row of the current batch, and the file and record to one about any row.
func (r *Reader) Blame(err error) error {
	if at, ok := errors.AsType[*errs.RecordError](err); ok {
		return r.blameRecord(at.Record, err)
	}
	at, ok := errors.AsType[*errs.RowError](err)
	switch {
	case !ok || r.batch == nil || at.Row >= int(r.batch.NumRows()):
		return err
	case r.text != nil:
		current := r.text.current
		return r.sources[r.done].blame(&split.Error{Line: current.chunk.LineAt(int(current.starts[at.Row])), Err: err})
	}
	return r.sources[r.done].blame(fmt.Errorf("row %d: %w", r.rowsBefore+at.Row+1, err))
}

func (r *Reader) blameRecord(before int64, err error) error {
	for i, rows := range r.rowCounts {
		if before < rows {
			return fmt.Errorf("%s, record %d: %w", r.sources[i].name, before+1, err)
		}
		before -= rows
	}
	return err
}

// IsEmpty reports whether the input is known to have no rows.
func (r *Reader) IsEmpty() bool { return !r.plan.seen.hasRows }

// InfersTypes reports whether some of the input is text, which has no types of its own.
func (r *Reader) InfersTypes() bool {
	return slices.ContainsFunc(r.sources, func(s *source) bool { return s.format.isText() })
}

// DeclaresColumns reports whether a header or a schema names the columns. Those of JSON are only the ones that its records happen to have.
func (r *Reader) DeclaresColumns() bool { return len(r.plan.seen.declared) > 0 }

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
	r.cancel()
	r.endSource()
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
