package split

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

const (
	// lookahead is read beyond a chunk, so that the last one holds the text's last lines.
	lookahead = 64 << 10
	// A live text is searched again after every read, until a record is this long.
	longRecord = 4 << 20
)

// Cutter cuts text into chunks.
type Cutter struct {
	// Live says that the text may pause, so that a record must not wait for later ones.
	Live bool
	// Footer is how many lines to leave out at the end.
	Footer int
	// Allocate returns room for text. The room before it is needed until the next chunk has been cut.
	Allocate func(size int) []byte

	r io.Reader
	// rest has been read and not yet given out. Only its own end may be written to.
	rest Chunk
	// err is why nothing more can be read.
	err     error
	afterCR bool
}

// NewCutter returns a cutter of r.
func NewCutter(r io.Reader) *Cutter {
	return &Cutter{Allocate: func(size int) []byte { return make([]byte, 0, size) }, r: r, rest: Chunk{Line: 1}}
}

// CutterOf returns a cutter of a whole text, which it does not copy.
func CutterOf(text []byte) *Cutter {
	return &Cutter{rest: Chunk{Text: text, Line: 1, Last: true}, err: io.EOF}
}

// read reads once, into room for at least size bytes in all.
func (c *Cutter) read(size int) {
	text := c.rest.Text
	if cap(text) < size || len(text) == cap(text) {
		text = append(c.Allocate(max(size, len(text)+lookahead)), text...)
	}
	n, err := c.r.Read(text[len(text):cap(text)])
	c.rest.Text, c.rest.Last, c.err = text[:len(text)+n], errors.Is(err, io.EOF), err
	if c.afterCR && len(c.rest.Text) > 0 {
		c.rest.Text, c.afterCR = bytes.TrimPrefix(c.rest.Text, []byte{'\n'}), false
	}
}

func (c *Cutter) fill(size int) {
	for c.err == nil && len(c.rest.Text) < size {
		room := size
		if c.rest.Line == 1 { // a short input needs little room
			room = min(size, max(4*len(c.rest.Text), lookahead))
		}
		c.read(room)
	}
}

// Peek returns the text that is next: size bytes or more, unless it ends or fails
// first. A live text returns as soon as enough is true of it.
func (c *Cutter) Peek(size int, enough func(text []byte) bool) Chunk {
	if !c.Live {
		c.fill(size)
	}
	for c.err == nil && len(c.rest.Text) < size && !enough(c.rest.Text) {
		c.read(0)
	}
	return c.rest
}

// Take returns the first bytes of what Peek has returned.
func (c *Cutter) Take(length int) Chunk {
	taken := c.rest
	taken.Text, taken.Last = c.rest.Text[:length:length], c.rest.Last && length == len(c.rest.Text)
	taken.Lines = CountLines(taken.Text)
	c.rest.Text, c.rest.Line = c.rest.Text[length:], c.rest.Line+taken.Lines
	if bytes.HasSuffix(taken.Text, []byte{'\r'}) {
		c.afterCR, c.rest.Text = len(c.rest.Text) == 0, bytes.TrimPrefix(c.rest.Text, []byte{'\n'})
	}
	return taken
}

// SkipLines passes over lines, whatever they hold.
func (c *Cutter) SkipLines(lines int) {
	for last := c.rest.Line + lines; c.rest.Line < last && (c.err == nil || len(c.rest.Text) > 0); {
		if end := bytes.IndexAny(c.rest.Text, "\r\n"); end >= 0 {
			c.Take(end + 1)
		} else if c.Take(len(c.rest.Text)); c.err == nil {
			c.read(0)
		}
	}
}

// Next returns a chunk of about size bytes, or more for a long record. It is not
// to be called after the last. The records before a failure come first.
func (c *Cutter) Next(d Dialect, size int) (Chunk, error) {
	ahead := min(size, lookahead)
	if c.Footer > 0 {
		ahead = lookahead
	}
	for {
		if !c.Live {
			c.fill(size + ahead)
		}
		if c.rest.Last && len(c.rest.Text) <= min(size+ahead, MaxRecord) {
			return c.withoutFooter(c.Take(len(c.rest.Text)))
		}
		head := c.rest
		head.Text = head.Text[:min(size, len(head.Text))]
		if length, inArray := d.cut(head); length > 0 {
			chunk := c.Take(length)
			c.rest.inArray = inArray
			return chunk, nil
		}
		switch held := len(c.rest.Text); {
		case len(head.Text) > MaxRecord:
			return Chunk{}, &Error{c.rest.Line, fmt.Errorf("the record is longer than %d MiB: is a quote left open?", MaxRecord>>20)}
		case held >= size:
			size = min(4*size, MaxRecord+1)
		case c.err != nil:
			return Chunk{}, c.err
		case held > longRecord:
			c.fill(held + held/4)
		default:
			c.read(0)
		}
	}
}

func (c *Cutter) withoutFooter(last Chunk) (Chunk, error) {
	for range c.Footer {
		text := bytes.TrimRight(last.Text, " \t\r\n")
		if len(text) == 0 {
			return last, fmt.Errorf("--skip-footer reaches above the first row, or further than the last %d KiB", lookahead>>10)
		}
		last.Text = text[:bytes.LastIndexAny(text, "\r\n")+1]
	}
	return last, nil
}
