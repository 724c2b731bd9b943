package input

import (
	"context"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
)

const (
	// A chunk is cut at about this much memory, however few its rows.
	chunkBytes = 32 << 20
	// Reading goes on this long after an interrupt, for what is already in the pipe.
	drainTime = 100 * time.Millisecond
)

// Target is the table that a stream is for.
type Target interface {
	// Schema returns its columns, or none if it has none yet.
	Schema() (schema.Schema, error)
	// Checker returns a test that fails if it would refuse any of some rows.
	Checker(columns schema.Schema) (func(arrays []arrow.Array, rows int) error, error)
}

// StreamOptions says how to read a stream. Options.Table helps to find the header.
type StreamOptions struct {
	Options
	Target Target
	// A chunk has at most MaxRows records, and waits at most MaxWait for them.
	MaxRows int
	MaxWait time.Duration
	// Skip is how many records to pass over at the start.
	Skip int64
	// Fingerprints makes chunks have one. IsSkipped, if not nil, then tests that of the skipped records.
	Fingerprints bool
	IsSkipped    func(fingerprint uint64) bool
	// KeepGoing hands out bad rows as rejects. Otherwise the first ends the stream.
	KeepGoing bool
	// Guessed is filled with the names, in lower case, of the columns whose types
	// are inferred, and may be handed on to the next stream. It must not be nil.
	Guessed map[string]bool
}

// Chunk is a run of records, each of which is a row or a reject.
type Chunk struct {
	// Rows is nil while there are no columns to give it.
	Rows    arrow.RecordBatch
	Rejects []Reject
	// End counts the records of the input up to and including these.
	End int64
	// Fingerprint is a hash of all those records, which stays the same in every release.
	Fingerprint uint64
}

// Reject is a bad row.
type Reject struct {
	File   string
	Record int64 // its place among the input's records, from 1
	Line   int   // 0 in Arrow and Parquet
	Text   string
	Reason error
}

// Stream cuts an input that may never end into chunks.
type Stream struct {
	opts   StreamOptions
	reader *streamReader
	abort  func()

	pending      []piece
	pendingRows  int
	pendingBytes int
	position     int64
	ended        bool
	err          error
	// inferred holds columns that earlier chunks had, and the table may not have yet.
	inferred schema.Schema
}

// OpenStream starts reading. When the context ends, so does the stream, without
// an error, after the last whole record that has arrived. The caller closes it.
func OpenStream(ctx context.Context, path string, opts StreamOptions) *Stream {
	reading, stop := context.WithCancel(context.WithoutCancel(ctx))
	unwatch := context.AfterFunc(ctx, func() { time.AfterFunc(drainTime, stop) })
	r := &streamReader{
		interrupted: ctx.Err, ctx: reading, skip: opts.Skip, fingerprints: opts.Fingerprints, expected: opts.IsSkipped,
		opened: make(chan struct{}), aborted: make(chan struct{}), pieces: make(chan piece, 1),
	}
	go r.run(path, opts.Options)
	return &Stream{opts: opts, reader: r, position: opts.Skip, abort: sync.OnceFunc(func() {
		unwatch()
		close(r.aborted)
		stop()
	})}
}

// Close makes the stream end at once. Any goroutine may call it.
func (s *Stream) Close() { s.abort() }

// Missing returns how many records the input had too few to skip, once it has ended.
func (s *Stream) Missing() int64 {
	if !s.ended || s.reader.interrupted() != nil {
		return 0
	}
	return s.reader.skip
}

// Next waits for a chunk. At the end it returns nil.
func (s *Stream) Next() (*Chunk, error) {
	if s.err != nil || !s.gather() {
		return nil, s.err
	}
	if s.pendingRows == 0 {
		return nil, s.reader.err
	}
	chunk, err := s.nextChunk()
	if err != nil {
		s.err = s.reader.source.blame(err)
	}
	if chunk == nil {
		return nil, s.err
	}
	s.position = chunk.End
	return chunk, nil
}

// gather waits until a chunk is due, or reports that the stream was cut off.
func (s *Stream) gather() bool {
	// Opening a named pipe waits for its writer, and cannot be interrupted.
	select {
	case <-s.reader.opened:
	case <-s.reader.ctx.Done():
		if !parallel.IsClosed(s.reader.opened) {
			return false
		}
	}
	var due <-chan time.Time
	for !s.ended && s.pendingRows < s.opts.MaxRows && s.pendingBytes < chunkBytes {
		if due == nil && s.pendingRows > 0 {
			due = time.After(s.opts.MaxWait)
		}
		select {
		case p, ok := <-s.reader.pieces:
			if s.ended = !ok; ok {
				s.pending = append(s.pending, p)
				s.pendingRows, s.pendingBytes = s.pendingRows+p.rows, s.pendingBytes+p.rows*p.rowBytes
			}
		case <-due:
			return true
		case <-s.reader.aborted:
			return false
		}
	}
	return !parallel.IsClosed(s.reader.aborted)
}

// take removes the records of one chunk from those that are pending.
func (s *Stream) take() (taken []piece, rows int) {
	for bytes := 0; len(s.pending) > 0 && rows < s.opts.MaxRows && bytes < chunkBytes; {
		p := s.pending[0]
		if n := min(s.opts.MaxRows-rows, chunkBytes/p.rowBytes+1); n < p.rows {
			p, s.pending[0] = p.slice(0, n), p.slice(n, p.rows)
		} else {
			s.pending[0], s.pending = piece{}, s.pending[1:]
		}
		taken, rows, bytes = append(taken, p), rows+p.rows, bytes+p.rows*p.rowBytes
		s.pendingRows, s.pendingBytes = s.pendingRows-p.rows, s.pendingBytes-p.rows*p.rowBytes
	}
	return taken, rows
}
