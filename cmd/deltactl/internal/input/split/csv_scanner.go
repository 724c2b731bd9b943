package split

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

// syntax is how cells are told apart.
type syntax struct {
	Delimiter byte
	noQuotes  bool
	// backslash escapes a quote, which otherwise is doubled.
	backslash bool
	// spaced says that a space follows each delimiter.
	spaced bool
}

// ErrMayBeEscaped marks the fault of a line that has a backslash before a quote.
var ErrMayBeEscaped = errors.New("if a backslash escapes quotes, give --escape backslash")

// ErrOpenQuote marks the fault of a quote that the text ends within.
var ErrOpenQuote = errors.New("never closed")

func isLineEnd(char byte) bool { return char == '\n' || char == '\r' }

// closing returns where the quote that is opened at some position closes, or -1.
func (x syntax) closing(text []byte, open int) (end int, escaped bool) {
	for end = open + 1; end < len(text); end, escaped = end+2, true {
		found := bytes.IndexByte(text[end:], '"')
		if found < 0 {
			break
		}
		if x.backslash {
			if slash := bytes.IndexByte(text[end:end+found], '\\'); slash >= 0 {
				end += slash
				continue
			}
		}
		if end += found; x.backslash || end+1 == len(text) || text[end+1] != '"' {
			return end, escaped
		}
	}
	return -1, false
}

func (x syntax) appendUnescaped(dst, text []byte) []byte {
	escape := byte('"')
	if x.backslash {
		escape = '\\'
	}
	for i := 0; i < len(text); i++ {
		if text[i] == escape && (text[i+1] == '"' || text[i+1] == escape) {
			i++
		}
		dst = append(dst, text[i])
	}
	return dst
}

// cut goes from quote to quote, and agrees with scanner on where each record starts.
func (x syntax) cut(chunk Chunk) (length int, _ bool) {
	text := chunk.Text
	for at := 0; ; {
		open := len(text)
		if found := bytes.IndexByte(text[at:], '"'); found >= 0 && !x.noQuotes {
			open = at + found
		}
		for i := open; i > at; i-- {
			if isLineEnd(text[i-1]) {
				length = i
				break
			}
		}
		if open == len(text) {
			return length, false
		}
		if at = open + 1; !x.startsCell(text, open) {
			continue
		}
		end, _ := x.closing(text, open)
		if at = end + 1; end < 0 || at == len(text) {
			return length, false
		}
		if text[at] != x.Delimiter && !isLineEnd(text[at]) {
			// The record is spoiled, and the next starts on its second line.
			if at = bytes.IndexAny(text[length:], "\r\n"); at < 0 {
				return length, false
			}
			at += length
		}
	}
}

func (x syntax) startsCell(text []byte, at int) bool {
	return at == 0 || text[at-1] == x.Delimiter || isLineEnd(text[at-1]) || x.spaced && at > 1 && text[at-1] == ' ' && text[at-2] == x.Delimiter
}

// scanner reads the lines of a chunk as cells.
type scanner struct {
	syntax
	tape  *Tape
	text  []byte
	marks marks
	at    int

	// cells holds those of the last line, up to its capacity, and count counts them all.
	cells []Cell
	count int
	// overflows says that a cell beyond those is not blank.
	overflows bool
	quoted    int
	// joins says that a cell holds a line end, and escapes that one holds an escape.
	joins, escapes bool
}

func newScanner(x syntax, tape *Tape, text []byte, width int) *scanner {
	tape.text = text[:len(text):len(text)]
	return &scanner{syntax: x, tape: tape, text: text, marks: newMarks(text, x.Delimiter), cells: make([]Cell, width)}
}

// line reads one record, which may be a blank line. A fault spoils only its first
// line, as a stray quote says nothing of the next.
func (s *scanner) line() Record {
	record := Record{Start: s.at}
	if record.End, record.Err = s.scanCells(); record.Err != nil {
		record.End = len(s.text)
		if end := bytes.IndexAny(s.text[s.at:], "\r\n"); end >= 0 {
			record.End = s.at + end
		}
	}
	if record.Next = min(record.End+1, len(s.text)); record.Next < len(s.text) && s.text[record.End] == '\r' && s.text[record.Next] == '\n' {
		record.Next++
	}
	s.at = record.Next
	return record
}

func (s *scanner) scanCells() (end int, err error) {
	text, marks, cells, delimiter := s.text, s.marks, s.cells[:cap(s.cells)], s.Delimiter
	s.overflows, s.quoted, s.joins, s.escapes = false, 0, false, false
	for i, count := s.at, 0; ; count++ {
		var cell Cell
		if i < len(text) && text[i] == '"' && !s.noQuotes {
			if cell, end, err = s.quotedCell(i, count+1); err != nil {
				return 0, err
			}
		} else {
			end = marks.next(i)
			if cell = (Cell{start: uint32(i), end: uint32(end), Kind: Text}); end == i {
				cell.Kind = Null
			}
		}
		if count < len(cells) {
			cells[count] = cell
		} else if cell.Kind != Null && !s.isBlank(cell) {
			s.overflows = true
		}
		if end == len(text) || text[end] != delimiter {
			s.count, s.cells = count+1, cells[:min(count+1, len(cells))]
			return end, nil
		}
		if i = end + 1; s.spaced && i < len(text) && text[i] == ' ' {
			i++
		}
	}
}

func (s *scanner) quotedCell(open, number int) (cell Cell, end int, err error) {
	closing, escaped := s.closing(s.text, open)
	if end = closing + 1; closing < 0 {
		return cell, 0, fmt.Errorf("the quote that opens field %d is %w", number, ErrOpenQuote)
	}
	if end < len(s.text) && s.text[end] != s.Delimiter && !isLineEnd(s.text[end]) {
		return cell, 0, fmt.Errorf(`field %d goes on after its closing quote: a quote inside quotes is written "", or give --no-quotes`, number)
	}
	for i := s.marks.next(open); i < closing && !s.joins; i = s.marks.next(i + 1) {
		s.joins = s.text[i] != s.Delimiter
	}
	s.quoted++
	if !escaped {
		return Cell{start: uint32(open + 1), end: uint32(closing), Kind: Quoted}, end, nil
	}
	start := len(s.tape.text)
	s.tape.text, s.escapes = s.appendUnescaped(s.tape.text, s.text[open+1:closing]), true
	return Cell{start: uint32(start), end: uint32(len(s.tape.text)), Kind: Quoted}, end, nil
}

func (s *scanner) isBlank(cell Cell) bool { return strings.TrimSpace(s.tape.Text(cell)) == "" }

func (s *scanner) endsInCR(r Record) bool { return r.End < len(s.text) && s.text[r.End] == '\r' }
