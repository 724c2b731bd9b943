package split

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// Lines splits JSON Lines strictly: each line that is not blank is one record,
// so a broken line spoils no other.
type Lines struct {
	window
	fields []Field
}

// NewLines returns a splitter of r.
func NewLines(r io.Reader) *Lines { return &Lines{window: newWindow(r)} }

// Next returns the members of the next line's object.
func (l *Lines) Next() (Record, error) {
	for l.text != "" || !l.ended {
		record, err := l.takeUntil("\n")
		if err != nil {
			return record, err
		}
		l.consume(min(1, len(l.text)))
		text := strings.Trim(record.Text, " \t\r")
		if text == "" {
			continue
		}
		if text[0] != '{' {
			return record, &Error{record.Line, errors.New("expected a JSON object for each row")}
		}
		if l.fields, err = Members(l.fields[:0], text); err != nil {
			return record, &Error{record.Line, fmt.Errorf("invalid JSON: %w", err)}
		}
		record.Fields = l.fields
		return record, nil
	}
	return Record{}, io.EOF
}
