package parquetio

import (
	"bufio"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/poison"
)

// directBytes is the size from which a write is not gathered with others.
const directBytes = 16 << 10

// output takes a file's bytes in order, and can write them while more are encoded.
type output struct {
	guard poison.Guard
	sink  io.Writer
	small *bufio.Writer
	// queue waits for flush.
	queue []outgoing
	// flushing brings the result of a flush in the background.
	flushing  chan error
	abandoned atomic.Bool
}

// outgoing is some bytes, and the pooled memory that they lie in or nil.
type outgoing struct {
	bytes []byte
	held  *buffer
}

var outputs = sync.Pool{New: func() any { return &output{small: bufio.NewWriterSize(nil, 64<<10)} }}

var errAbandoned = errors.New("the Parquet file was abandoned")

func newOutput(w io.Writer) *output {
	o := outputs.Get().(*output)
	o.guard.Acquire()
	o.sink = w
	o.small.Reset(w)
	o.abandoned.Store(false)
	return o
}

// release returns once the sink is no longer in use.
func (o *output) release() {
	o.abandoned.Store(true)
	_ = o.wait() // whoever cares has waited before
	o.guard.Release()
	o.sink, o.queue = nil, nil
	o.small.Reset(nil)
	poison.Fill(o.small.AvailableBuffer())
	outputs.Put(o)
}

func (o *output) wait() error {
	if o.flushing == nil {
		return nil
	}
	err := <-o.flushing
	o.flushing = nil
	return err
}

// flush writes the queue. In the background, its error is that of the next flush.
func (o *output) flush(inBackground bool) error {
	if err := o.wait(); err != nil {
		return err
	}
	queue := o.queue
	if !inBackground {
		o.queue = queue[:0]
		return o.write(queue)
	}
	done := make(chan error, 1)
	o.queue, o.flushing = nil, done
	go func() {
		var err error
		defer func() { done <- err }()
		defer errs.Recover(&err)
		err = o.write(queue)
	}()
	return nil
}

func (o *output) write(queue []outgoing) (err error) {
	for i, next := range queue {
		switch {
		case o.abandoned.Load():
			err = errAbandoned
		case len(next.bytes) < directBytes:
			_, err = o.small.Write(next.bytes)
		default:
			if err = o.small.Flush(); err == nil {
				_, err = o.sink.Write(next.bytes)
			}
		}
		if err != nil {
			return err
		}
		next.held.release()
		queue[i] = outgoing{}
	}
	return nil
}
