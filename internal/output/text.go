package output

import (
	"bytes"
	"io"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

const flushSize = 64 << 10

var stringType = schema.Type{Kind: schema.String}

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

// appendText appends a value that is not null, without boxing the commonest types.
func appendText(dst []byte, t schema.Type, a arrow.Array, row int) []byte {
	switch a := a.(type) {
	case *array.String:
		return append(dst, a.Value(row)...)
	case *array.Int64:
		return strconv.AppendInt(dst, a.Value(row), 10)
	}
	return values.AppendText(dst, t, values.At(a, row))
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

func (s *jsonSequence) end() error {
	if !s.inArray {
		s.text = append(s.text, '\n')
	}
	return s.flushIfFull()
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
	keys    [][]byte // each with the punctuation around it
}

func newJSONRows(w io.Writer, format Format, columns schema.Schema) *jsonRows {
	j := &jsonRows{jsonSequence: newJSONSequence(w, format), columns: columns}
	for i, column := range columns {
		var key []byte
		if i > 0 {
			key = append(key, ',')
		}
		j.keys = append(j.keys, append(values.AppendJSON(key, stringType, column.Name), ':'))
	}
	return j
}

func (j *jsonRows) Write(columns []arrow.Array, rows int) error {
	for row := range rows {
		j.begin()
		text := append(j.text, '{')
		for i, a := range columns {
			text = values.AppendJSON(append(text, j.keys[i]...), j.columns[i].Type, values.At(a, row))
		}
		j.text = append(text, '}')
		if err := j.end(); err != nil {
			return err
		}
	}
	return nil
}

// csvRows writes null as nothing and the empty string as "".
type csvRows struct {
	lineBuffer
	columns schema.Schema
}

func newCSVRows(w io.Writer, columns schema.Schema) *csvRows {
	var header []byte
	for i, column := range columns {
		if i > 0 {
			header = append(header, ',')
		}
		header = quoteCell(append(header, column.Name...), len(header))
	}
	return &csvRows{lineBuffer: lineBuffer{w: w, text: append(header, '\n')}, columns: columns}
}

func (c *csvRows) Write(columns []arrow.Array, rows int) error {
	for row := range rows {
		text := c.text
		for i, a := range columns {
			if i > 0 {
				text = append(text, ',')
			}
			if t := c.columns[i].Type; a.IsValid(row) && t.Kind != schema.Void {
				text = quoteCell(appendText(text, t, a, row), len(text))
			}
		}
		if len(text) == len(c.text) { // readers pass over a blank line, and would lose the row
			text = append(text, `""`...)
		}
		c.text = append(text, '\n')
		if err := c.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
}

func (c *csvRows) Close() error { return c.flush() }

// quoteCell puts text[start:] in quotes if it needs them.
func quoteCell(text []byte, start int) []byte {
	plain := start < len(text)
	for _, char := range text[start:] {
		if char == ',' || char == '"' || char == '\n' || char == '\r' {
			plain = false
			break
		}
	}
	if plain {
		return text
	}
	cell := bytes.ReplaceAll(text[start:], []byte(`"`), []byte(`""`))
	return append(append(append(text[:start], '"'), cell...), '"')
}
