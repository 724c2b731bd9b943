package split

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/delta/delta/cmd/deltactl/internal/formula"
)

// CSV is the dialect of delimited text. An empty cell is Null, unless it is in
// quotes where others are not.
type CSV struct {
	syntax
	// Header holds the names, and named their positions among a row's cells.
	Header []string
	named  []int
	// QuotesText says that all text is in quotes, as R writes it, so that a bare NA is none.
	QuotesText bool

	layout Layout
	// written is the header's line, to know it again. It is nil if there is none.
	written *sampleLine
	// rule is the line of dashes that database clients print below it, or "".
	rule string
	// quotesAll says that quotes tell nothing of a cell, and guards that they may tell a guard.
	quotesAll, guards bool
	// numbered says that the first cell of each row is its number.
	numbered bool
	// typed says which cells the sample's rows have only numbers and dates in.
	typed []bool
	// startsName is true for the first byte of each name, in either case.
	startsName [256]bool
}

// ErrEncoding is the fault of bytes that are not UTF-8.
var ErrEncoding = errors.New("the text is not UTF-8, or not what --encoding says: name its encoding, as in --encoding windows-1252")

func (d *CSV) width() int {
	if len(d.named) == 0 {
		return 0
	}
	return d.named[len(d.named)-1] + 1
}

// Split implements Dialect.
func (d *CSV) Split(chunk Chunk) Splitter {
	s := &csvSplitter{dialect: d, chunk: chunk, valid: utf8.Valid(chunk.Text)}
	s.scanner = newScanner(d.syntax, &s.block.Tape, chunk.Text, max(d.width(), 1))
	const blockCells = 16 << 10
	s.room = min(blockRows, blockCells/max(len(d.Header), 1)+1, chunk.Lines+1)
	s.cellsByColumn, s.block.Columns = make([]Cell, s.room*len(d.Header)), make([][]Cell, len(d.Header))
	return s
}

type csvSplitter struct {
	*scanner
	dialect    *CSV
	chunk      Chunk
	valid      bool
	firstBlank int

	block         Block
	room          int
	cellsByColumn []Cell
}

func (s *csvSplitter) Next() *Block {
	b := &s.block
	for b.reset(s.chunk); len(b.Records) < s.room && s.at < len(s.text); {
		record := s.line()
		if record.Err == nil && s.isLeftOut(record) {
			continue
		}
		if record.Err == nil {
			record.Repeats, record.Err = s.check(record)
		}
		if record.Err != nil && !s.backslash && !s.noQuotes && bytes.Contains(s.text[record.Start:record.End], []byte(`\"`)) {
			record.Err = fmt.Errorf("%w; %w", record.Err, ErrMayBeEscaped)
		}
		if b.Records = append(b.Records, record); record.IsRow() {
			s.addRow(record)
		}
	}
	if len(b.Records) == 0 {
		return nil
	}
	for i := range b.Columns {
		b.Columns[i] = s.cellsByColumn[i*s.room:][:b.Rows]
	}
	return b
}

func (s *csvSplitter) FirstBlank() int { return s.firstBlank }

func (s *csvSplitter) addRow(record Record) {
	if s.quoted > 0 {
		s.readQuotes(record)
	}
	at := s.block.Rows
	for _, position := range s.dialect.named {
		s.cellsByColumn[at] = s.cells[position]
		at += s.room
	}
	s.block.Rows++
}

// rowCount is the last line that database clients print.
var rowCount = regexp.MustCompile(`^\(\d+ rows?( affected)?\)$`)

// EndOfFile is the last line as DOS marks it.
const EndOfFile = "\x1a"

// isLeftOut is true of trailers, and of lines without a value.
func (s *csvSplitter) isLeftOut(record Record) bool {
	d, text := s.dialect, s.text[record.Start:record.End]
	if s.count == 1 && !d.layout.OnlyRows && (string(text) == EndOfFile || len(d.Header) > 1 && rowCount.Match(text)) {
		return true
	}
	if len(text) > 0 && text[0] > '"' && text[0] < utf8.RuneSelf && text[0] != s.Delimiter {
		return false
	}
	for _, cell := range s.cells {
		if !s.isBlank(cell) || cell.Kind == Quoted && (!d.quotesAll || s.count == 1) {
			return false
		}
	}
	switch {
	case s.overflows, s.count == 1 && len(d.Header) == 1 && len(text) > 0:
		return false
	case s.count == 1 && (len(d.Header) != 1 || s.chunk.Last && len(bytes.TrimLeft(s.text[record.Next:], "\r\n")) == 0):
		return true
	case d.layout.KeepBlankRows, s.count > 1 && s.isSignalled(record) && !d.layout.CountsRecords:
		return false
	}
	if s.firstBlank == 0 {
		s.firstBlank = s.chunk.LineAt(record.Start)
	}
	return true
}

// isSignalled reports whether a line ends as our own CSV ends those that would be misread.
func (s *csvSplitter) isSignalled(record Record) bool {
	return s.endsInCR(record) && s.dialect.written != nil && !s.dialect.written.endsInCR
}

func (s *csvSplitter) check(record Record) (repeats bool, err error) {
	d, text := s.dialect, s.text[record.Start:record.End]
	switch width := d.width(); {
	case !s.valid && !utf8.Valid(text):
		return false, ErrEncoding
	case s.count < width || s.overflows:
		return false, fmt.Errorf("the header names %d fields and this row has %d, split at %q; see --delimiter, --skip-lines and --skip-footer", width, s.count, s.Delimiter)
	case s.joins && !d.layout.QuotedNewlines && !s.isSignalled(record) && s.mayBeRows(text):
		return false, fmt.Errorf("quotes make one row of %d lines, each of which could be a row: give --no-quotes if they are, or else --quoted-newlines", CountLines(text)+1)
	}
	if repeats, err = s.repeatsHeader(record); repeats || err != nil || len(d.named) == len(s.cells) {
		return repeats, err
	}
	for position, cell := range s.cells {
		if _, isNamed := slices.BinarySearch(d.named, position); !isNamed && !s.isBlank(cell) && (position > 0 || !d.numbered || !isRowNumber(s.tape.Text(cell))) {
			return false, fmt.Errorf("field %d is %.64q, and the header has no name for it; --skip-lines and --header can give one", position+1, s.tape.Text(cell))
		}
	}
	return false, nil
}

// mayBeRows looks at a record of several lines. Where a writer never quotes, two
// stray quotes make one cell of all between them.
func (s *csvSplitter) mayBeRows(text []byte) bool {
	if s.count == 1 || s.quoted > 1 || s.escapes || s.dialect.QuotesText {
		return false
	}
	for line := range bytes.Lines(text) {
		if bytes.Count(line, []byte{s.Delimiter}) != s.count-1 {
			return false
		}
		for i, cell := range strings.Split(strings.TrimSpace(string(line)), string(s.Delimiter)) {
			if cell = strings.Trim(cell, `"`); i < len(s.dialect.typed) && s.dialect.typed[i] && cell != "" && !looksTyped(cell) {
				return false
			}
		}
	}
	return true
}

// repeatsHeader finds the headers of files that have been joined. Quotes that the header lacks make a row of it.
func (s *csvSplitter) repeatsHeader(record Record) (bool, error) {
	d := s.dialect
	if d.written == nil || len(d.named) == 0 || d.layout.OnlyRows {
		return false, nil
	}
	if d.rule != "" && string(s.text[record.Start:record.End]) == d.rule {
		return true, nil
	}
	if first := s.tape.Text(s.cells[d.named[0]]); first == "" || !d.startsName[first[0]] || s.quoted > 0 && s.isSignalled(record) {
		return false, nil
	}
	inOrder, isQuoted := true, false
	for i, position := range d.named {
		cell := s.cells[position]
		name := strings.TrimSpace(s.tape.Text(cell))
		if unmarked, marked := strings.CutPrefix(name, "\ufeff"); marked {
			name = strings.Trim(unmarked, `"`)
		} else if quoted := d.written.cells[position].quoted; quoted != (cell.Kind == Quoted) && (!quoted || LooksLikeValue(name)) {
			isQuoted = true
		}
		if !strings.EqualFold(name, strings.TrimSpace(d.Header[i])) {
			if inOrder = false; !slices.ContainsFunc(d.Header, func(other string) bool { return strings.EqualFold(name, other) }) {
				return false, nil
			}
		}
	}
	switch {
	case isQuoted && (len(d.layout.Columns) > 0 || !slices.Contains(d.typed, true)):
		return false, nil
	case isQuoted && inOrder:
		return false, errors.New("this line may be the header again, or a row: name the files one by one, or for a row give --skip-lines 1 and --header")
	case !inOrder && s.hasDistinctCells():
		return false, errors.New("this line is the header in another order: name the files one by one instead of joining them")
	case inOrder && d.width() == 1 && !d.typed[d.named[0]]:
		return false, errors.New("this line may be the header again, or a value: name the files one by one, or for a value give --skip-lines 1 and --header")
	}
	return inOrder, nil
}

func (s *csvSplitter) hasDistinctCells() bool {
	seen := map[string]bool{}
	for _, position := range s.dialect.named {
		seen[strings.ToLower(s.tape.Text(s.cells[position]))] = true
	}
	return len(seen) == len(s.dialect.named)
}

// readQuotes takes off our own guards, by the rules of package formula, and forgets quotes that tell nothing.
func (s *csvSplitter) readQuotes(record Record) {
	d := s.dialect
	if s.count == 1 && s.cells[0].start == s.cells[0].end && s.isSignalled(record) {
		s.cells[0].Kind = Null
	}
	for i := 0; d.quotesAll && i < len(s.cells); i++ {
		if cell := &s.cells[i]; cell.start == cell.end {
			cell.Kind = Null
		} else {
			cell.Kind = Text
		}
	}
	if !d.guards || slices.ContainsFunc(s.cells, func(cell Cell) bool { return cell.Kind == Text }) {
		return
	}
	if s.endsInCR(record) || slices.ContainsFunc(s.cells, func(cell Cell) bool { return cell.Kind == Quoted && !needsQuotes(s.tape.Text(cell)) }) {
		for i, cell := range s.cells {
			if formula.LooksGuarded(s.tape.Text(cell)) {
				s.cells[i].start++
			}
		}
	}
}

func needsQuotes(text string) bool {
	return text == "" || strings.ContainsAny(text, delimiters+"\"\r\n")
}
