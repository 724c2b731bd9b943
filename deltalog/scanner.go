package deltalog

import (
	"iter"
	"runtime"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/bridge"
	"github.com/delta/delta/internal/fault"
)

// Scanner is a stream of rows, and an array.RecordReader. It is for one
// goroutine. Check Err after the last Next, and call Release to stop early.
// Batches are ordinary Go memory, so they stay valid for as long as they are used.
type Scanner struct {
	columns schema.Schema
	arrow   *arrow.Schema
	report  func() ScanReport

	next       func() (bridge.Rows, error, bool)
	stop       func()
	cleanup    runtime.Cleanup
	references atomic.Int64
	batch      arrow.RecordBatch
	err        error
}

var _ array.RecordReader = (*Scanner)(nil)

func newScanner(columns schema.Schema, batches iter.Seq2[bridge.Rows, error]) *Scanner {
	s := &Scanner{columns: columns, arrow: columns.Arrow()}
	s.next, s.stop = iter.Pull2(batches)
	s.references.Store(1)
	// A scanner that is dropped without Release must not keep its goroutines.
	s.cleanup = runtime.AddCleanup(s, func(stop func()) { go stop() }, s.stop)
	return s
}

// Columns returns the Delta schema of the rows.
func (s *Scanner) Columns() schema.Schema { return s.columns.Clone() }

// Schema returns the Arrow schema of the batches.
func (s *Scanner) Schema() *arrow.Schema { return s.arrow }

// Next moves to the next batch, and reports whether there is one.
func (s *Scanner) Next() bool {
	s.batch = nil
	if s.err == nil {
		s.batch, s.err = s.pull()
	}
	if s.batch == nil {
		s.finish()
	}
	return s.batch != nil
}

func (s *Scanner) pull() (_ arrow.RecordBatch, err error) {
	defer fault.Recover(&err)
	rows, err, more := s.next()
	if err != nil || !more {
		return nil, err
	}
	return array.NewRecordBatch(s.arrow, rows.Columns, int64(rows.Len)), nil
}

func (s *Scanner) finish() {
	s.cleanup.Stop()
	s.stop()
}

// RecordBatch returns the batch that Next moved to.
func (s *Scanner) RecordBatch() arrow.RecordBatch { return s.batch }

// Record is RecordBatch under the older name that array.RecordReader requires.
func (s *Scanner) Record() arrow.RecordBatch { return s.batch }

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
