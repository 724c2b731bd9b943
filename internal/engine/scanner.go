package engine

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"runtime"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/parquetio"
)

// Rows is a batch of canonical columns.
type Rows struct {
	Columns []arrow.Array
	Len     int
	// Lease, if not nil, holds the memory of the columns.
	Lease *parquetio.Lease
}

// Scanner turns a sequence of Rows into a stream of Arrow batches, for one goroutine.
type Scanner struct {
	columns schema.Schema
	arrow   *arrow.Schema
	report  func() ScanReport
	// newest is nil if the rows' table is not known.
	newest func() (schema.Schema, error)
	// reuseMemory is nil if the rows cannot be read that way.
	reuseMemory func()

	// start begins reading. A goroutine does that, not iter.Pull, which kills the
	// process when it is resumed from a thread that is locked, as in a cgo callback.
	start      func()
	batches    <-chan scanned
	cancel     context.CancelFunc
	cleanup    runtime.Cleanup
	references atomic.Int64
	batch      arrow.RecordBatch
	lease      *parquetio.Lease
	// retained says that the caller keeps the batch, whose memory may then not be reused.
	retained *atomic.Bool
	err      error
}

var errReleased = errors.New("the scanner has been released: scan again to read the rows again")

// leasedBatch lets a caller such as an appender keep a batch of a scan that reuses memory.
type leasedBatch struct {
	arrow.RecordBatch
	retained *atomic.Bool
}

func (b leasedBatch) Retain() {
	b.retained.Store(true)
	b.RecordBatch.Retain()
}

func (b leasedBatch) NewSlice(from, to int64) arrow.RecordBatch {
	return leasedBatch{b.RecordBatch.NewSlice(from, to), b.retained}
}

type scanned struct {
	batch arrow.RecordBatch
	lease *parquetio.Lease
	err   error
}

// NewScanner calls read at the first Next.
func NewScanner(ctx context.Context, columns schema.Schema, read func(context.Context) iter.Seq2[Rows, error]) *Scanner {
	abandoned, cancel := context.WithCancel(context.Background())
	batches, arrowSchema := make(chan scanned), columns.Arrow()
	send := func(item scanned) bool {
		select {
		case batches <- item:
			return true
		case <-abandoned.Done():
			return false
		}
	}
	produce := func() (err error) {
		defer errs.Recover(&err)
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		context.AfterFunc(abandoned, stop)
		for rows, err := range read(ctx) {
			if err != nil || !send(scanned{batch: array.NewRecordBatch(arrowSchema, rows.Columns, int64(rows.Len)), lease: rows.Lease}) {
				return err
			}
		}
		return nil
	}
	s := &Scanner{columns: columns, arrow: arrowSchema, batches: batches, cancel: cancel, retained: &atomic.Bool{}, start: func() {
		defer close(batches)
		if abandoned.Err() == nil {
			send(scanned{err: produce()})
		}
	}}
	s.references.Store(1)
	// A scanner that is dropped without Release must not keep its goroutines.
	s.cleanup = runtime.AddCleanup(s, func(cancel context.CancelFunc) { cancel() }, cancel)
	return s
}

// NewScanner is the function of that name, for rows of the snapshot's table.
func (s *Snapshot) NewScanner(ctx context.Context, columns schema.Schema, read func(context.Context) iter.Seq2[Rows, error]) *Scanner {
	scanner := NewScanner(ctx, columns, read)
	scanner.newest = func() (schema.Schema, error) { return s.NewestColumns(ctx) }
	return scanner
}

// NewestColumns returns those of the latest version of the rows' table, or none if that is not known.
func (s *Scanner) NewestColumns() (schema.Schema, error) {
	if s.newest == nil {
		return nil, nil
	}
	return s.newest()
}

// Columns returns the Delta schema of the rows.
func (s *Scanner) Columns() schema.Schema { return s.columns.Clone() }

// Schema returns the Arrow schema of the batches.
func (s *Scanner) Schema() *arrow.Schema { return s.arrow }

// ReuseMemory is for a consumer of ours that takes all the batches, and is done with each by the next.
// Once reading has begun it has no effect.
func (s *Scanner) ReuseMemory() {
	if s != nil && s.start != nil && s.reuseMemory != nil {
		s.reuseMemory()
	}
}

// Next moves to the next batch, and reports whether there is one.
func (s *Scanner) Next() bool {
	if s.references.Load() <= 0 {
		s.batch, s.err = nil, cmp.Or(s.err, errReleased)
		return false
	}
	if s.start != nil {
		go s.start()
		s.start = nil
	}
	if !s.retained.Swap(false) {
		s.lease.End()
	}
	item := <-s.batches
	if s.batch, s.lease = item.batch, item.lease; s.batch == nil {
		s.err = cmp.Or(s.err, item.err)
		s.finish()
	} else if s.lease != nil {
		s.batch = leasedBatch{s.batch, s.retained}
	}
	return s.batch != nil
}

// finish returns once nothing is being read any more.
func (s *Scanner) finish() {
	s.cleanup.Stop()
	s.cancel()
	if s.start == nil {
		for range s.batches {
		}
	}
}

// RecordBatch returns the batch that Next moved to.
func (s *Scanner) RecordBatch() arrow.RecordBatch { return s.batch }

// Err returns the error that ended the stream, if any.
func (s *Scanner) Err() error { return s.err }

// Explain reports on the work done so far.
func (s *Scanner) Explain() ScanReport {
	if s.report == nil {
		return ScanReport{}
	}
	return s.report()
}

// Retain adds a reference, which needs its own Release.
func (s *Scanner) Retain() { s.references.Add(1) }

// Release drops a reference. The last one ends the stream and its reads.
func (s *Scanner) Release() {
	if s.references.Add(-1) == 0 {
		s.finish()
	}
}
