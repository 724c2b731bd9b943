package deltalog

import (
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/engine"
)

// Scanner is a stream of rows, and an array.RecordReader. It is for one
// goroutine. Check Err after the last Next, and call Release to stop early.
// Batches are ordinary Go memory, so they stay valid for as long as they are used,
// unless ScanOptions.ReuseMemory is set.
type Scanner engine.Scanner

var _ array.RecordReader = (*Scanner)(nil)

func (s *Scanner) engine() *engine.Scanner { return (*engine.Scanner)(s) }

// All yields the remaining batches, and then the error if there is one. It
// releases the scanner when the loop ends, early or not.
func (s *Scanner) All() iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		defer s.Release()
		for s.Next() {
			if !yield(s.RecordBatch(), nil) {
				return
			}
		}
		if err := s.Err(); err != nil {
			yield(nil, err)
		}
	}
}

// Columns returns the Delta schema of the rows.
func (s *Scanner) Columns() schema.Schema { return s.engine().Columns() }

// Schema returns the Arrow schema of the batches.
func (s *Scanner) Schema() *arrow.Schema { return s.engine().Schema() }

// Next moves to the next batch, and reports whether there is one.
func (s *Scanner) Next() bool { return s.engine().Next() }

// RecordBatch returns the batch that Next moved to.
func (s *Scanner) RecordBatch() arrow.RecordBatch { return s.engine().RecordBatch() }

// Record is RecordBatch under the older name that array.RecordReader requires.
func (s *Scanner) Record() arrow.RecordBatch { return s.RecordBatch() }

// Err returns the error that ended the stream, if any.
func (s *Scanner) Err() error { return s.engine().Err() }

// Explain reports on the work done so far.
func (s *Scanner) Explain() ScanReport { return ScanReport(s.engine().Explain()) }

// Retain adds a reference, which needs its own Release.
func (s *Scanner) Retain() { s.engine().Retain() }

// Release drops a reference. The last one ends the stream and its reads, and Next then fails.
func (s *Scanner) Release() { s.engine().Release() }

// reusingMemory puts a scan that a write consumes on the faster path.
func reusingMemory(rows array.RecordReader) array.RecordReader {
	if scanner, is := rows.(*Scanner); is {
		scanner.engine().ReuseMemory()
	}
	return rows
}
