package split

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// CSV splits delimited text with a header line. An empty cell is Null, unless
// it is in quotes where others are not. Blank rows are passed over.
type CSV struct {
	window
	layout    Layout
	delimiter byte
	endsCell  [256]bool
	// spaced says that a space follows each delimiter.
	spaced, quotesAll bool
	// mayHaveGuards says that the text is quoted as our own CSV is.
	mayHaveGuards bool
	// numbered says that the first cell of each row is its number.
	numbered bool
	// header holds the names, and named their positions among a row's cells.
	header  []string
	named   []int
	fields  []Field
	afterCR bool // the last line ended in a carriage return, whose line feed may follow

	// nextRow is the line after the last row.
	nextRow        int
	passedBlankRow bool
	warnedOfHeader bool
	warnedOfJoin   bool
	// total is the line of the last row, if that looks like a sum of the others.
	total int
}

// NewCSV reads the header. Empty text has no header and no records.
func NewCSV(r io.Reader, layout Layout) (*CSV, error) {
	if layout.Warn == nil {
		layout.Warn = func(string, ...any) {}
	}
	c := &CSV{window: newWindow(r), layout: layout}
	if err := c.findLayout(); err != nil {
		return nil, err
	}
	if layout.Header != nil {
		for position, name := range layout.Header {
			c.header, c.named = append(c.header, strings.TrimSpace(name)), append(c.named, position)
		}
		c.nextRow = c.line
		return c, nil
	}
	record, err := c.nextLine()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	c.nextRow = c.line + 1
	c.unguardHeader(record.Fields)
	for position, field := range record.Fields {
		name := field.Text
		if !c.isColumn(name) {
			name = strings.TrimSpace(name)
		}
		if name != "" {
			c.header, c.named = append(c.header, strings.Clone(name)), append(c.named, position)
		}
	}
	return c, nil
}

func (c *CSV) isColumn(name string) bool {
	return slices.ContainsFunc(c.layout.Columns, func(column string) bool { return strings.EqualFold(column, name) })
}

func (c *CSV) setDelimiter(delimiter byte) {
	c.delimiter = delimiter
	c.endsCell[delimiter], c.endsCell['\n'], c.endsCell['\r'] = true, true, true
}

// Header returns the names of the columns.
func (c *CSV) Header() []string { return c.header }

// Delimiter returns what divides the cells.
func (c *CSV) Delimiter() byte { return c.delimiter }

// Next returns a record with one field for each name of the header.
func (c *CSV) Next() (Record, error) {
	for {
		if len(c.header) == 1 {
			if blank, err := c.blankLine(); blank.Line > 0 || err != nil {
				return blank, err
			}
		}
		record, err := c.nextLine()
		if c.nextRow = c.line + 1; errors.Is(err, io.EOF) && c.total > 0 {
			c.layout.Warn("line %d looks like a total, and is read as a row like the others", c.total)
		}
		if err != nil {
			return record, err
		}
		if c.isBlank(record) {
			continue
		}
		if c.line > record.Line {
			c.warnOfJoinedRows(record)
		}
		c.unguardRow(record.Fields)
		if c.total = 0; isTotal(record.Fields[0].Text) {
			c.total = record.Line
		}
		if record.Fields, err = c.name(record.Fields); err != nil {
			return record, &Error{record.Line, err}
		}
		if !c.warnedOfHeader && repeatsHeader(record.Fields) {
			c.warnedOfHeader = true
			c.layout.Warn("line %d repeats the header, and is read as a row like the others; name files one by one instead of joining them", c.line)
		}
		if c.layout.MayGrow && c.text == "" && c.ended {
			c.layout.Warn("line %d has no line end, and is taken as it is: what is added to it later will not be read", c.line)
		}
		return record, nil
	}
}

// repeatsHeader finds the headers of files that have been joined. In a single column, one is more likely a value.
func repeatsHeader(cells []Field) bool {
	return len(cells) > 1 && !slices.ContainsFunc(cells, func(cell Field) bool {
		return !strings.EqualFold(strings.Trim(strings.TrimPrefix(cell.Text, "\ufeff"), ` "`), cell.Name)
	})
}

// warnOfJoinedRows looks at a record of several lines. Where a writer never quotes,
// two stray quotes make one cell of all between them.
func (c *CSV) warnOfJoinedRows(record Record) {
	if c.warnedOfJoin || len(record.Fields) == 1 {
		return
	}
	for line := range strings.Lines(record.Text) {
		if strings.Count(line, string(c.delimiter)) != len(record.Fields)-1 {
			return
		}
	}
	c.warnedOfJoin = true
	c.layout.Warn("quotes make one row of lines %d to %d, each of which could be a row; give --no-quotes if they are", record.Line, c.line)
}

// blankLine returns a null for a blank line before the next row of a single
// column, if such rows are kept. Otherwise its record has no line.
func (c *CSV) blankLine() (Record, error) {
	for c.skipLineEnds(); c.text == "" && !c.ended; c.skipLineEnds() {
		if err := c.extend(); err != nil {
			return Record{}, err
		}
	}
	if c.text == "" || c.line <= c.nextRow || c.passOver(c.nextRow) {
		return Record{}, nil
	}
	c.fields, c.nextRow = append(c.fields[:0], Field{Name: c.header[0]}), c.nextRow+1
	return Record{Line: c.nextRow - 1, Fields: c.fields}, nil
}

// rowCount is the last line that database clients print.
var rowCount = regexp.MustCompile(`^\(\d+ rows?( affected)?\)$`)

const endOfFile = "\x1a" // as DOS marks it

func isEmpty(cell Field) bool { return strings.TrimSpace(cell.Text) == "" }

func (c *CSV) isBlank(record Record) bool {
	if len(record.Fields) == 1 && (record.Text == endOfFile || len(c.header) > 1 && rowCount.MatchString(record.Text)) {
		return true
	}
	for _, cell := range record.Fields {
		if !isEmpty(cell) || cell.quoted && (!c.quotesAll || len(record.Fields) == 1) {
			return false
		}
	}
	if len(record.Fields) == 1 {
		return len(c.header) != 1
	}
	return c.passOver(record.Line)
}

// passOver reports whether a row without a value is left out.
func (c *CSV) passOver(line int) bool {
	if !c.layout.KeepBlankRows && !c.passedBlankRow {
		c.passedBlankRow = true
		c.layout.Warn("line %d has no value, and such rows are passed over; --keep-blank-rows makes them nulls", line)
	}
	return !c.layout.KeepBlankRows
}

func isTotal(text string) bool {
	text = strings.TrimSuffix(text, ":")
	return len(text) >= len("sum") && text[0] > '9' && slices.ContainsFunc(totalWords, func(word string) bool {
		return len(text) == len(word) && strings.EqualFold(text, word)
	})
}

var totalWords = []string{"total", "totals", "grand total", "sum"}

// name keeps the cells that the header names. The others must be empty.
func (c *CSV) name(cells []Field) ([]Field, error) {
	width := 0
	if len(c.named) > 0 {
		width = c.named[len(c.named)-1] + 1
	}
	if len(cells) < width || slices.ContainsFunc(cells[width:], func(cell Field) bool { return !isEmpty(cell) }) {
		return cells, fmt.Errorf("the header names %d fields and this row has %d, split at %q; see --delimiter and --skip-lines", width, len(cells), c.delimiter)
	}
	kept := 0
	for position := range width {
		switch cell := cells[position]; {
		case c.named[kept] == position:
			cell.Name = c.header[kept]
			cells[kept], kept = cell, kept+1
		case position == 0 && c.numbered && isRowNumber(cell):
		case !isEmpty(cell):
			return cells, fmt.Errorf("field %d is %.64q, and the header has no name for it; --skip-lines and --header can give one", position+1, cell.Text)
		}
	}
	return cells[:kept], nil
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
		if c.spaced && i > 0 && i < len(text) && text[i] == ' ' {
			i++
		}
		if start := i; i < len(text) && text[i] == '"' && !c.layout.NoQuotes {
			var closed bool
			if field.Text, i, closed = scanQuoted(text, i); !closed {
				return 0, errShort
			}
			if field.quoted = true; field.Text == "" && c.quotesAll {
				field.Kind = Null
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
			return 0, fmt.Errorf(`field %d goes on after its closing quote: a quote inside quotes is written "", or give --no-quotes`, len(c.fields))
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
