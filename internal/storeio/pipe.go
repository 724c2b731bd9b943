package storeio

import (
	"cmp"
	"errors"
	"io"
	"sync"

	"github.com/delta/delta/internal/base/poison"
)

const (
	pipeChunkBytes = 512 << 10
	pipeChunks     = 16
)

// chunk holds up to pipeChunkBytes on their way through a pipe.
type chunk struct {
	guard poison.Guard
	bytes []byte
}

var chunks = sync.Pool{New: func() any { return &chunk{bytes: make([]byte, 0, pipeChunkBytes)} }}

func newChunk() *chunk {
	c := chunks.Get().(*chunk)
	c.guard.Acquire()
	c.bytes = c.bytes[:0]
	return c
}

func (c *chunk) release() {
	c.guard.Release()
	poison.Fill(c.bytes)
	chunks.Put(c)
}

// pipe is like io.Pipe with a buffer, so that encoding goes on while a store writes.
type pipe struct {
	// filling is the writer's, and unread, which is the end of held, the reader's.
	filling, held *chunk
	unread        []byte
	full          chan *chunk
	// writeErr is set before full is closed, and readErr before stopped is.
	writeErr, readErr error
	stopped           chan struct{}
}

// newPipe returns a pipe that starts with some bytes.
func newPipe(start []byte) *pipe {
	return &pipe{unread: start, full: make(chan *chunk, pipeChunks), stopped: make(chan struct{})}
}

func (p *pipe) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		if p.filling == nil {
			p.filling = newChunk()
		}
		n := min(len(data)-written, pipeChunkBytes-len(p.filling.bytes))
		p.filling.bytes = append(p.filling.bytes, data[written:written+n]...)
		if written += n; len(p.filling.bytes) == pipeChunkBytes {
			err = p.flush()
		}
	}
	return written, err
}

func (p *pipe) flush() error {
	filled := p.filling
	p.filling = nil
	select {
	case p.full <- filled:
		return nil
	case <-p.stopped:
		return p.readErr
	}
}

// end gives the reader err after the bytes that were written.
func (p *pipe) end(err error) {
	if errors.Is(err, io.EOF) && p.filling != nil {
		_ = p.flush() // a reader that has stopped reports that itself
	}
	p.writeErr = err
	close(p.full)
}

// stopReading makes writes fail.
func (p *pipe) stopReading(err error) {
	p.readErr = cmp.Or(err, io.ErrClosedPipe)
	close(p.stopped)
}

// await returns once some bytes are unread.
func (p *pipe) await() error {
	if len(p.unread) > 0 {
		return nil
	}
	if p.held != nil {
		p.held.release()
	}
	if p.held = <-p.full; p.held == nil {
		return p.writeErr
	}
	p.unread = p.held.bytes
	return nil
}

func (p *pipe) Read(data []byte) (int, error) {
	err := p.await()
	n := copy(data, p.unread)
	p.unread = p.unread[n:]
	return n, err
}

// WriteTo spares io.Copy a copy.
func (p *pipe) WriteTo(w io.Writer) (written int64, err error) {
	for {
		if err := p.await(); errors.Is(err, io.EOF) {
			return written, nil
		} else if err != nil {
			return written, err
		}
		n, err := w.Write(p.unread)
		if p.unread, written = p.unread[n:], written+int64(n); err != nil {
			return written, err
		}
	}
}
