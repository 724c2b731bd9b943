package split

import (
	"errors"
	"fmt"
	"io"
)

// JSON splits objects that follow one another, as in JSON Lines, or that are
// the elements of an array.
type JSON struct {
	window
	position position
	fields   []Field
}

// position is where the splitter stands relative to an outer array.
type position uint8

const (
	outsideArray position = iota
	afterBracket
	afterElement
	afterComma
)

// NewJSON returns a splitter of r.
func NewJSON(r io.Reader) *JSON { return &JSON{window: newWindow(r)} }

// Next returns the members of the next object.
func (j *JSON) Next() (Record, error) {
	if err := j.findObject(); err != nil {
		return Record{}, err
	}
	for {
		s := scanner{text: j.text}
		j.fields = j.fields[:0]
		switch err := s.container(&j.fields); {
		case err == nil:
			record := Record{Line: j.line, Fields: j.fields, Text: j.text[:s.at]}
			j.consume(s.at)
			if j.position != outsideArray {
				j.position = afterElement
			}
			return record, nil
		case !errors.Is(err, errShort) || j.ended:
			return Record{}, j.fail(fmt.Errorf("invalid JSON: %w", err))
		}
		if err := j.extend(); err != nil {
			return Record{}, err
		}
	}
}

// findObject consumes spaces and the punctuation of an outer array.
func (j *JSON) findObject() error {
	for {
		s := scanner{text: j.text}
		char, err := s.peek()
		j.consume(s.at)
		switch {
		case err != nil && !j.ended:
			if err := j.extend(); err != nil {
				return err
			}
			continue
		case err != nil && j.position == outsideArray:
			return io.EOF
		case err != nil:
			return j.fail(errors.New("invalid JSON: the array is never closed"))
		case char == '{' && j.position != afterElement:
			return nil
		case char == '[' && j.position == outsideArray:
			j.position = afterBracket
		case char == ',' && j.position == afterElement:
			j.position = afterComma
		case char == ']' && (j.position == afterBracket || j.position == afterElement):
			j.position = outsideArray
		case j.position == afterElement:
			return j.fail(fmt.Errorf("invalid JSON: expected , or ] at %.20q", j.text))
		default:
			return j.fail(fmt.Errorf("expected a JSON object for each row, not %.20q", j.text))
		}
		j.consume(1)
	}
}

// Members appends the members of a JSON object to fields, or the nameless
// elements of an array.
func Members(fields []Field, text string) ([]Field, error) {
	s := scanner{text: text}
	if char, _ := s.peek(); char != '{' && char != '[' {
		return nil, s.expected("{ or [")
	}
	if err := s.container(&fields); err != nil {
		return nil, err
	}
	if _, err := s.peek(); err == nil {
		return nil, s.expected("nothing more")
	}
	return fields, nil
}
