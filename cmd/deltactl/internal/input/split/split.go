// Package split cuts UTF-8 text into untyped cells, in three steps. Settle finds
// the dialect from a sample. A Cutter cuts the text into chunks of whole records.
// A Splitter takes one chunk apart, so chunks can be split side by side.
package split

import (
	"bytes"
	"fmt"
	"unsafe"
)

// The limits of an input.
const (
	MaxColumns = 16384
	MaxRecord  = 256 << 20
	maxDepth   = 64
)

// ErrTooManyColumns is the fault of input past MaxColumns.
var ErrTooManyColumns = fmt.Errorf("there are more than %d columns; keys that are data belong in a MAP or VARIANT column", MaxColumns)

// Kind is what the syntax says about a cell.
type Kind uint8

// The kinds of cells. Those after Quoted come from JSON.
const (
	Absent Kind = iota // not given
	Hidden             // a member of a struct that is null
	Null
	Text   // of CSV, and of any type
	Quoted // of CSV, in quotes where others are not
	String
	Number
	Bool
	Object
	Array
)

// Cell is a value within a Tape, without its quotes and escapes.
type Cell struct {
	start, end uint32
	// node is where a Tape has an object or array.
	node uint32
	Kind Kind
}

// Len returns the length of its text.
func (c Cell) Len() int { return int(c.end - c.start) }

// Tape holds what cells refer to.
type Tape struct {
	// text is a chunk's, and then the cells that differ from how they were written.
	text  []byte
	nodes []node
}

// node is a JSON value. Its members follow it, each after its name if it is an object.
type node struct {
	Cell
	next uint32
}

// Text returns that of a cell. It is overwritten with the next block, so clone what is kept.
func (t *Tape) Text(c Cell) string {
	return unsafe.String(unsafe.SliceData(t.text[c.start:]), c.end-c.start)
}

// Members goes through an object or array.
type Members struct {
	nodes    []node
	at, stop uint32
}

// Members returns those of an Object or Array.
func (t *Tape) Members(c Cell) Members { return Members{t.nodes, c.node + 1, t.nodes[c.node].next} }

// More reports whether Next may be called.
func (m *Members) More() bool { return m.at < m.stop }

// Next returns an element of an array, or in turn a name and a value of an object.
func (m *Members) Next() Cell {
	n := &m.nodes[m.at]
	m.at = n.next
	return n.Cell
}

// Chunk is a run of whole records.
type Chunk struct {
	Text []byte
	// Line is that of its start, from 1, and Lines counts its line ends.
	Line, Lines int
	// Last says that the input ends with it.
	Last bool
	// inArray says that it starts after an element of a JSON array.
	inArray bool
}

// LineAt returns the line that holds an offset.
func (c Chunk) LineAt(offset int) int { return c.Line + CountLines(c.Text[:offset]) }

// CountLines counts line ends, which are LF, CR LF or CR.
func CountLines(text []byte) int {
	lines := bytes.Count(text, []byte{'\n'})
	for at := bytes.IndexByte(text, '\r'); at >= 0; at = bytes.IndexByte(text, '\r') {
		if text = text[at+1:]; len(text) == 0 || text[0] != '\n' {
			lines++
		}
	}
	return lines
}

// Record is the place in a chunk of what may be a row.
type Record struct {
	// End is before its line end, and Next after it.
	Start, End, Next int
	// Err says why it could not be split.
	Err error
	// Repeats says that it is the header again.
	Repeats bool
}

// IsRow reports whether the record has cells.
func (r Record) IsRow() bool { return r.Err == nil && !r.Repeats }

// Block is some records of a chunk, few enough for their cells to stay in the cache.
type Block struct {
	Tape
	Records []Record
	// Rows counts the records that are rows.
	Rows int
	// Columns holds the cells of delimited text, for each name of the header.
	Columns [][]Cell
	// Objects holds the rows of JSON.
	Objects []Cell
}

// blockRows is no power of two, which would put all columns into the same cache sets.
const blockRows = 250

func (b *Block) reset(chunk Chunk) {
	b.text, b.nodes = b.text[:len(chunk.Text)], b.nodes[:0]
	b.Records, b.Objects, b.Rows = b.Records[:0], b.Objects[:0], 0
}

// Splitter yields the blocks of one chunk, then nil. Each is valid until the next.
type Splitter interface {
	Next() *Block
	// FirstBlank returns the line of the first row that was left out for having no value, or 0.
	FirstBlank() int
}

// Dialect is how a text is written.
type Dialect interface {
	// Split returns a splitter of a chunk, whose text it leaves as it is.
	Split(chunk Chunk) Splitter
	// cut returns the length of the whole records at the start of a chunk, and
	// whether they end within a JSON array.
	cut(chunk Chunk) (length int, inArray bool)
}

// Error is a fault at a line of the input.
type Error struct {
	Line int
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *Error) Unwrap() error { return e.Err }
