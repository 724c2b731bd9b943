package split

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// CSV splits delimited text with a header line. An empty cell is Null, unless
// it is in quotes. Blank lines are passed over.
type CSV struct {
	window
	delimiter byte
	endsCell  [256]bool
	header    []string
	fields    []Field
	afterCR   bool // the last line ended in a carriage return, whose line feed may follow
}

// NewCSV reads the header. Empty text has no header and no records.
func NewCSV(r io.Reader, delimiter byte) (*CSV, error) {
	c := &CSV{window: newWindow(r), delimiter: delimiter}
	c.endsCell[delimiter], c.endsCell['\n'], c.endsCell['\r'] = true, true, true
	record, err := c.nextLine()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	for _, field := range record.Fields {
		c.header = append(c.header, strings.Clone(field.Text))
	}
	return c, nil
}

// Header returns the names of the columns.
func (c *CSV) Header() []string { return c.header }

// Next returns a record with one field for each name of the header.
func (c *CSV) Next() (Record, error) {
	record, err := c.nextLine()
	if err != nil {
		return record, err
	}
	if len(record.Fields) != len(c.header) {
		return record, &Error{record.Line, fmt.Errorf("the header has %d fields and this row has %d", len(c.header), len(record.Fields))}
	}
	for i, name := range c.header {
		record.Fields[i].Name = name
	}
	return record, nil
}

func (c *CSV) nextLine() (Record, error) {
	for {
		c.skipLineEnds()
		if c.text == "" && c.ended {
			return Record{}, io.EOF
		}
		end, err := c.scanLine()
		switch {
		case err == nil:
			record := Record{Line: c.line, Fields: c.fields, Text: c.text[:end]}
			c.consume(end)
			return record, nil
		case !errors.Is(err, errShort):
			return c.spoilLine(err)
		case c.ended:
			return c.spoilLine(fmt.Errorf("the quote that opens field %d is never closed", len(c.fields)+1))
		}
		if err := c.extend(); err != nil {
			return Record{}, err
		}
	}
}

// spoilLine gives up one line only, as a stray quote says nothing of the next.
func (c *CSV) spoilLine(cause error) (Record, error) {
	record, err := c.takeUntil("\r\n")
	if err != nil {
		return record, err
	}
	return record, &Error{record.Line, cause}
}

func (c *CSV) skipLineEnds() {
	for ; c.text != ""; c.text = c.text[1:] {
		char := c.text[0]
		if char == '\r' || char == '\n' && !c.afterCR {
			c.line++
		}
		if c.afterCR = char == '\r'; char != '\r' && char != '\n' {
			return
		}
	}
}

// scanLine fills c.fields, and returns where the last of them ends.
func (c *CSV) scanLine() (int, error) {
	text := c.text
	c.fields = c.fields[:0]
	for i := 0; ; i++ {
		field := Field{Kind: Text}
		if start := i; i < len(text) && text[i] == '"' {
			var closed bool
			if field.Text, i, closed = scanQuoted(text, i); !closed {
				return 0, errShort
			}
		} else {
			for i < len(text) && !c.endsCell[text[i]] {
				i++
			}
			if field.Text = text[start:i]; i == start {
				field.Kind = Null
			}
		}
		c.fields = append(c.fields, field)
		switch {
		case i == len(text) && !c.ended:
			return 0, errShort
		case i < len(text) && !c.endsCell[text[i]]:
			return 0, fmt.Errorf(`field %d goes on after its closing quote: a quote inside quotes is written ""`, len(c.fields))
		case i == len(text) || text[i] != c.delimiter:
			return i, nil
		}
	}
}

func scanQuoted(text string, open int) (content string, end int, closed bool) {
	doubled := false
	for end = open + 1; ; end, doubled = end+1, true {
		quote := strings.IndexByte(text[end:], '"')
		if quote < 0 {
			return "", 0, false
		}
		if end += quote + 1; end == len(text) || text[end] != '"' {
			break
		}
	}
	if content = text[open+1 : end-1]; doubled {
		content = strings.ReplaceAll(content, `""`, `"`)
	}
	return content, end, true
}
