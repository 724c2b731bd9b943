package output

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

const flushSize = 64 << 10

// lineBuffer writes whole rows, so that no write splits a character.
type lineBuffer struct {
	w    io.Writer
	text []byte
}

func (b *lineBuffer) flushIfFull() error {
	if len(b.text) < flushSize {
		return nil
	}
	return b.flush()
}

func (b *lineBuffer) flush() error {
	_, err := b.w.Write(b.text)
	b.text = b.text[:0]
	return err
}

// jsonSequence lays out objects one to a line, inside an array unless as JSON Lines.
type jsonSequence struct {
	lineBuffer
	inArray bool
	started bool
}

func newJSONSequence(w io.Writer, format Format) *jsonSequence {
	return &jsonSequence{lineBuffer: lineBuffer{w: w}, inArray: format == JSON}
}

func (s *jsonSequence) begin() {
	switch {
	case s.inArray && s.started:
		s.text = append(s.text, ",\n"...)
	case s.inArray:
		s.text = append(s.text, "[\n"...)
	}
	s.started = true
}

func (s *jsonSequence) end() {
	if !s.inArray {
		s.text = append(s.text, '\n')
	}
}

func (s *jsonSequence) Close() error {
	switch {
	case s.inArray && s.started:
		s.text = append(s.text, "\n]\n"...)
	case s.inArray:
		s.text = append(s.text, "[]\n"...)
	}
	return s.flush()
}

type jsonRows struct {
	*jsonSequence
	columns schema.Schema
}

func newJSONRows(w io.Writer, format Format, columns schema.Schema) *jsonRows {
	return &jsonRows{jsonSequence: newJSONSequence(w, format), columns: columns}
}

func (j *jsonRows) Write(columns []arrow.Array, rows int) error {
	spell, started := values.ObjectSpeller(j.columns, columns), j.started
	j.started = started || rows > 0
	return j.writeRows(rows, func(text []byte, from, to int) []byte {
		run := jsonSequence{lineBuffer: lineBuffer{text: text}, inArray: j.inArray, started: started || from > 0}
		for row := from; row < to; row++ {
			run.begin()
			run.text = spell(run.text, row)
			run.end()
		}
		return run.text
	})
}
