package split

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"unicode/utf8"
)

// JSON is the dialect of objects that follow one another, or that are the elements of an array.
type JSON struct {
	// Lines says that no object spans lines, so that a broken line spoils no other.
	Lines bool
	// OnePerLine makes a line one record whatever it holds, which the stored positions of streams count on.
	OnePerLine bool
}

// SettleJSON tells JSON Lines from a document. If lenient, only the first line
// counts, as later ones may be broken.
func (c *Cutter) SettleJSON(lenient bool) JSON {
	const spaces = " \t\r\n"
	text := bytes.TrimLeft(c.Peek(sampleBytes, func(text []byte) bool { return len(bytes.TrimLeft(text, spaces)) > 1 }).Text, spaces)
	if lenient {
		lines := !bytes.HasPrefix(text, []byte("[")) && !bytes.HasPrefix(text, []byte("{\n")) && !bytes.HasPrefix(text, []byte("{\r"))
		return JSON{Lines: lines, OnePerLine: lines}
	}
	text = wholeLines(text)
	for line := range bytes.Lines(text) {
		if line = bytes.TrimRight(line, spaces); len(line) > 0 && (line[0] != '{' || line[len(line)-1] != '}') {
			return JSON{}
		}
	}
	return JSON{Lines: len(text) > 0}
}

func (d JSON) cut(chunk Chunk) (length int, inArray bool) {
	if d.Lines {
		return bytes.LastIndexByte(chunk.Text, '\n') + 1, false
	}
	for length, inArray = range objectEnds(chunk) { //nolint:revive // The last one counts.
	}
	return length, inArray
}

// objectEnds yields where each row ends, and whether that is within an array.
func objectEnds(chunk Chunk) iter.Seq2[int, bool] {
	return func(yield func(int, bool) bool) {
		text, depth, inArray := chunk.Text, 0, chunk.inArray
		for i := 0; i < len(text); i++ {
			// Brackets and braces differ by one bit.
			switch char := text[i]; {
			case char == '"':
				for i = endOfString(text, i+1); i < len(text) && text[i] == '\\'; {
					i = endOfString(text, i+2)
				}
			case char|0x20 != '{' && char|0x20 != '}':
			case depth == 0 && char != '{':
				inArray = char == '['
			case char|0x20 == '{':
				depth++
			default:
				if depth--; depth == 0 && !yield(i+1, inArray) {
					return
				}
			}
		}
	}
}

// Split implements Dialect.
func (d JSON) Split(chunk Chunk) Splitter {
	s := &jsonSplitter{JSON: d, chunk: chunk, valid: utf8.Valid(chunk.Text)}
	// A short text would spend much of its time on growing these.
	const usualNodeBytes, usualNodes = 5, 1 << 10
	s.block.nodes, s.block.Records = slices.Grow(s.block.nodes, min(len(chunk.Text)/usualNodeBytes, usualNodes)), make([]Record, 0, min(chunk.Lines+1, blockRows))
	if s.block.text = chunk.Text[:len(chunk.Text):len(chunk.Text)]; chunk.inArray {
		s.position = afterElement
	}
	return s
}

// position is where a splitter stands relative to an outer array.
type position uint8

const (
	outsideArray position = iota
	afterBracket
	afterElement
	afterComma
)

type jsonSplitter struct {
	JSON
	chunk       Chunk
	valid       bool
	block       Block
	at, lineEnd int
	position    position
}

func (s *jsonSplitter) FirstBlank() int { return 0 }

func (s *jsonSplitter) Next() *Block {
	const blockNodes = 16 << 10
	b := &s.block
	for b.reset(s.chunk); len(b.Records) < blockRows && len(b.nodes) < blockNodes; {
		record, found := s.record()
		if !found {
			break
		}
		b.Records = append(b.Records, record)
	}
	if b.Rows = len(b.Objects); len(b.Records) == 0 {
		return nil
	}
	return b
}

// record finds the next. In a document, a fault takes the rest of the chunk with it.
func (s *jsonSplitter) record() (r Record, found bool) {
	text := s.chunk.Text
	found, r.Err = s.findObject()
	if r.Start, r.End = s.at, len(text); !found && r.Err == nil {
		return r, false
	}
	if s.Lines {
		if s.lineEnd <= s.at {
			line, _, _ := bytes.Cut(text[s.at:], []byte{'\n'})
			s.lineEnd = s.at + len(line)
		}
		r.End = s.lineEnd
	}
	if r.Err == nil {
		p := parser{tape: &s.block.Tape, text: text[:r.End]}
		first := len(p.tape.nodes)
		switch end := p.value(s.at); {
		case p.err != nil:
			r.Err = fmt.Errorf("invalid JSON: %w", p.err)
		case !s.valid && !utf8.Valid(text[s.at:end]):
			r.Err = ErrEncoding
		case s.Lines && p.skipSpaces(end) < r.End && (s.OnePerLine || text[p.skipSpaces(end)] != '{'):
			r.Err = fmt.Errorf("invalid JSON: expected nothing more at %.20q", text[p.skipSpaces(end):r.End])
		default:
			r.End, s.block.Objects = end, append(s.block.Objects, p.tape.nodes[first].Cell)
		}
	}
	if s.at, r.Next = r.End, r.End; r.Err != nil {
		s.position = outsideArray
	} else if s.position != outsideArray {
		s.position = afterElement
	}
	return r, true
}

// findObject passes over spaces and the punctuation of an outer array.
func (s *jsonSplitter) findObject() (bool, error) {
	for p := (parser{text: s.chunk.Text}); ; s.at++ {
		if s.at = p.skipSpaces(s.at); s.at == len(p.text) {
			if s.chunk.Last && s.position != outsideArray {
				return false, errors.New("invalid JSON: the array is never closed")
			}
			return false, nil
		}
		switch char := p.text[s.at]; {
		case char == '{' && s.position != afterElement:
			return true, nil
		case char == '[' && s.position == outsideArray && !s.Lines:
			s.position = afterBracket
		case char == ',' && s.position == afterElement:
			s.position = afterComma
		case char == ']' && (s.position == afterBracket || s.position == afterElement):
			s.position = outsideArray
		case s.position == afterElement:
			return false, fmt.Errorf("invalid JSON: expected , or ] at %.20q", p.text[s.at:])
		default:
			// The next line is another row, whose text does not belong in this one's reason.
			line, _, _ := bytes.Cut(p.text[s.at:], []byte{'\n'})
			return false, fmt.Errorf("expected a JSON object for each row, not %.20q", line)
		}
	}
}

// Parse reads the text of a cell as a JSON object or array.
func (t *Tape) Parse(c Cell) (Cell, error) {
	p := parser{tape: t, text: t.text[:c.end]}
	first, start := len(t.nodes), p.skipSpaces(int(c.start))
	if start == len(p.text) || p.text[start]|0x20 != '{' {
		p.expected(start, "{ or [")
	} else if end := p.value(start); p.err == nil && p.skipSpaces(end) < len(p.text) {
		p.expected(p.skipSpaces(end), "nothing more")
	}
	if p.err != nil {
		return c, p.err
	}
	return t.nodes[first].Cell, nil
}

// OnlyObject returns the text that is next, if it is one valid object and nothing more.
func (c *Cutter) OnlyObject() (_ *Tape, object Cell, isOnly bool) {
	for size := sampleBytes; size < 4*MaxRecord; size *= 4 {
		rest := c.Peek(min(size, MaxRecord+1), func([]byte) bool { return false })
		tape := &Tape{text: rest.Text[:len(rest.Text):len(rest.Text)]}
		if start := (&parser{text: rest.Text}).skipSpaces(0); start < len(rest.Text) && rest.Text[start] != '{' {
			break
		}
		if end := endOfFirstObject(rest.Text); end > 0 && len(bytes.TrimSpace(rest.Text[end:])) > 0 {
			break
		}
		if c.err != nil {
			object, err := tape.Parse(Cell{end: uint32(len(rest.Text))})
			return tape, object, err == nil && rest.Last
		}
	}
	return nil, object, false
}

func endOfFirstObject(text []byte) (end int) {
	for end = range objectEnds(Chunk{Text: text}) {
		break
	}
	return end
}

// Within returns a cutter of one value of OnlyObject.
func (c *Cutter) Within(value Cell) *Cutter {
	inner := Chunk{Text: c.rest.Text[value.start:value.end], Line: c.rest.LineAt(int(value.start)), Last: true}
	return &Cutter{rest: inner, err: io.EOF}
}
