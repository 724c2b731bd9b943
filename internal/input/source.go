package input

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/input/split"
)

// source is one input, which can be read from its start more than once.
type source struct {
	name   string // for messages
	format Format
	origin

	table       schema.Schema
	dialect     dialect
	habits      *habits
	reuseMemory bool
	mayGrow     bool
	warner      warner
}

func newSource(ctx context.Context, path string, opts Options) (_ *source, err error) {
	s := &source{name: path, format: opts.Format, table: opts.Table, reuseMemory: opts.ReuseMemory, mayGrow: opts.MayGrow, warner: opts.warner()}
	s.ctx = ctx
	s.habits = newHabits(&s.dialect, s.warn)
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

// text returns the characters from their start, as UTF-8.
func (s *source) text() (*bufio.Reader, error) {
	r, err := s.stream()
	if err != nil {
		return nil, err
	}
	return decodeText(r, s.dialect.encoding, s.warn), nil
}

func (s *source) splitter() (split.Splitter, error) {
	r, err := s.text()
	if err != nil {
		return nil, err
	}
	if s.format == JSON {
		return split.NewJSON(r), nil
	}
	return s.csv(r, false)
}

func (s *source) csv(r io.Reader, live bool) (*split.CSV, error) {
	layout := split.Layout{
		Delimiter: s.dialect.delimiter, SkipLines: s.dialect.SkipLines, KeepBlankRows: s.dialect.KeepBlankRows,
		Header: s.dialect.Header, NoQuotes: s.dialect.NoQuotes, DecimalComma: s.dialect.given&comma != 0,
		KeepGuards: s.dialect.KeepGuards, Live: live, MayGrow: s.mayGrow, Warn: s.warn, Columns: s.table.Names(),
	}
	if layout.Delimiter == 0 && s.format == TSV {
		layout.Delimiter = '\t'
	}
	csv, err := split.NewCSV(r, layout)
	if err == nil {
		s.habits.delimiter = csv.Delimiter()
	}
	return csv, err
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
