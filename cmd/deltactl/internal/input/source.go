package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/delta/delta/cmd/deltactl/internal/input/split"
)

// source is one input, which can be read from its start more than once.
type source struct {
	name   string // for messages
	format Format
	origin

	opts        Options
	dialect     dialect
	reuseMemory bool
	warner      warner

	// survey is what its text has shown so far, and surveyedAll says that this is all.
	survey                    *survey
	surveyedAll, hasBlankRows bool
}

func newSource(ctx context.Context, path string, opts Options) (_ *source, err error) {
	s := &source{name: path, format: opts.Format, opts: opts, reuseMemory: opts.ReuseMemory, warner: opts.warner()}
	s.ctx = ctx
	if s.dialect, err = opts.Dialect.parse(); err != nil {
		return s, err
	}
	if path == "-" {
		s.name, s.pipe = "standard input", newReplay(ctx, opts.Stdin)
		return s, nil
	}
	return s, s.blame(s.open(opts))
}

// blame puts the source's name before err.
func (s *source) blame(err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == s.name {
		err = pathErr.Err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("the data is cut short: %w", err)
	}
	if _, ok := errors.AsType[*split.Error](err); ok {
		return fmt.Errorf("%s, %w", s.name, err)
	}
	return fmt.Errorf("%s: %w", s.name, err)
}

// warner tells the user of something that does not stop the reading.
type warner func(format string, args ...any)

func ignoreWarning(string, ...any) {}

// WarnOnce returns a warn that repeats nothing, as a file is read several times.
func WarnOnce(warn func(format string, args ...any)) func(format string, args ...any) {
	var said sync.Map
	return func(format string, args ...any) {
		if _, repeated := said.LoadOrStore(fmt.Sprintf(format, args...), true); !repeated {
			warn(format, args...)
		}
	}
}

// warn puts the source's name before a warning.
func (s *source) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); strings.HasPrefix(text, "line ") {
		s.warner("%s, %s", s.name, text)
	} else {
		s.warner("%s: %s", s.name, text)
	}
}

func (s *source) noteBlankRow(line int) {
	s.hasBlankRows = true
	s.warn("line %d has no value, and such rows are passed over; --keep-blank-rows makes them nulls", line)
}
