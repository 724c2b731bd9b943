package input

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
)

const (
	spoolInMemory = 8 << 20
	pipeBlock     = 64 << 10
)

// replay lets a pipe be read again, by keeping what it has given.
type replay struct {
	ctx       context.Context
	pipe      io.Reader
	block     []byte
	err       error // once set, the pipe is not read again
	seen      spool
	recording bool
}

func newReplay(ctx context.Context, pipe io.Reader) *replay {
	return &replay{ctx: ctx, pipe: pipe, block: make([]byte, pipeBlock), recording: true}
}

func (r *replay) fromStart() io.Reader { return io.MultiReader(r.seen.reader(), r) }

// Read returns when the context ends, though the pipe may stay silent for ever.
func (r *replay) Read(p []byte) (int, error) {
	if r.err == nil {
		r.err = r.ctx.Err()
	}
	if r.err != nil {
		return 0, r.err
	}
	var n int
	done := make(chan error, 1)
	block := r.block[:min(len(p), len(r.block))]
	go func() {
		var err error
		n, err = r.pipe.Read(block)
		done <- err
	}()
	select {
	case r.err = <-done:
	case <-r.ctx.Done():
		r.err = r.ctx.Err()
		return 0, r.err
	}
	if r.recording {
		if _, err := r.seen.Write(block[:n]); err != nil {
			r.err = err
			return 0, err
		}
	}
	return copy(p, block[:n]), r.err
}

// spool keeps bytes in memory, or in a temporary file once they are many.
type spool struct {
	memory []byte
	file   *os.File
	size   int64
}

func (s *spool) Write(p []byte) (n int, err error) {
	if s.file == nil && len(s.memory)+len(p) <= spoolInMemory {
		s.memory = append(s.memory, p...)
		s.size += int64(len(p))
		return len(p), nil
	}
	if s.file == nil {
		err = s.moveToFile()
	}
	if err == nil {
		n, err = s.file.Write(p)
		s.size += int64(n)
	}
	if err != nil {
		err = fmt.Errorf("keep a temporary copy (TMPDIR says where): %w", err)
	}
	return n, err
}

func (s *spool) moveToFile() (err error) {
	if s.file, err = os.CreateTemp("", "deltactl-input-"); err != nil {
		return err
	}
	// Where an open file can lose its name, not even a crash leaves it behind.
	_ = os.Remove(s.file.Name())
	_, err = s.file.Write(s.memory)
	s.memory = nil
	return err
}

func (s *spool) reader() *io.SectionReader {
	if s.file != nil {
		return io.NewSectionReader(s.file, 0, s.size)
	}
	return io.NewSectionReader(bytes.NewReader(s.memory), 0, s.size)
}

func (s *spool) close() {
	if s != nil && s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}
