package storeio

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/logstore"
)

// streamAbove is the size from which a file is sent while it is being written.
const streamAbove = 4 << 20

var errAborted = errors.New("the upload was abandoned")

// Upload is a file being written. It appears, whole, at Close.
type Upload struct {
	put      func(io.Reader) error
	buffer   []byte
	pipe     *pipe
	finished chan struct{}
	err      error
	// ended is set by Close and Abort, whichever comes first.
	ended bool
}

// NewUpload starts a file. Close or Abort must follow.
func NewUpload(ctx context.Context, store logstore.Store, name string) *Upload {
	return &Upload{put: func(r io.Reader) (err error) {
		defer errs.Recover(&err)
		return store.Put(ctx, name, r)
	}}
}

func (u *Upload) Write(p []byte) (int, error) {
	if u.ended {
		return 0, io.ErrClosedPipe
	}
	if u.pipe == nil {
		if len(u.buffer)+len(p) <= streamAbove {
			u.buffer = append(u.buffer, p...)
			return len(p), nil
		}
		u.startStream()
	}
	return u.pipe.Write(p)
}

func (u *Upload) startStream() {
	u.buffer, u.pipe, u.finished = nil, newPipe(u.buffer), make(chan struct{})
	go func() {
		defer close(u.finished)
		u.err = u.put(u.pipe)
		u.pipe.stopReading(u.err)
	}()
}

// Close publishes the file. After Abort it fails.
func (u *Upload) Close() error {
	switch {
	case u.ended:
	case u.pipe == nil:
		u.err = u.put(bytes.NewReader(u.buffer))
	default:
		u.pipe.end(io.EOF)
		<-u.finished
	}
	u.ended, u.buffer = true, nil
	return u.err
}

// Abort publishes nothing. After Close it has no effect.
func (u *Upload) Abort() {
	if u.ended {
		return
	}
	if u.pipe != nil {
		u.pipe.end(errAborted)
		<-u.finished
	}
	u.ended, u.buffer, u.err = true, nil, errAborted
}
