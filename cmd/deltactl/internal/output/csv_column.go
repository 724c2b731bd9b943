package output

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// csvColumn is one column of a batch, with what can be known of all its cells at once.
type csvColumn struct {
	spell values.Speller
	// valid is the bitmap of the values, from the bit offset. It is nil if none is null.
	valid  []byte
	offset int
	isVoid bool
	// Unless maySplit, no cell has one of separators.
	isText, maySplit bool
}

func newCSVColumn(t schema.Type, a arrow.Array) csvColumn {
	c := csvColumn{spell: values.TextSpeller(t, a), offset: a.Data().Offset(), isVoid: t.Kind == schema.Void, isText: isText(t)}
	if a.NullN() > 0 {
		c.valid = a.NullBitmapBytes()
	}
	switch a := a.(type) {
	case *array.String:
		c.maySplit = a.Len() > 0 && hasSeparator(a.ValueBytes())
	case *array.List, *array.Map, *array.Struct:
		c.maySplit = true
	}
	return c
}

func (c *csvColumn) isNull(row int) bool {
	bit := uint(c.offset + row)
	return c.isVoid || c.valid != nil && c.valid[bit/8]>>(bit%8)&1 == 0
}

// separators allows for a reader that guesses the delimiter.
const separators = ",\"\n\r;\t|"

var isSeparator = func() (table [256]bool) {
	for _, char := range separators {
		table[char] = true
	}
	return table
}()

// hasSeparator is for long text, where a search for each byte beats one pass for all.
func hasSeparator(text []byte) bool {
	for i := range len(separators) {
		if bytes.IndexByte(text, separators[i]) >= 0 {
			return true
		}
	}
	return false
}

func needsQuotes(cell []byte) bool {
	for _, char := range cell {
		if isSeparator[char] {
			return true
		}
	}
	return len(cell) == 0
}

// quoteCell puts text[start:] in quotes, always or if it needs them.
func quoteCell(text []byte, start int, always bool) []byte {
	if !always && !needsQuotes(text[start:]) {
		return text
	}
	// The quoted form is built after the cell, and then moved over it.
	cell, end := text[start:], len(text)
	text = append(text, '"')
	for quote := bytes.IndexByte(cell, '"'); quote >= 0; quote = bytes.IndexByte(cell, '"') {
		text, cell = append(append(text, cell[:quote+1]...), '"'), cell[quote+1:]
	}
	text = append(append(text, cell...), '"')
	return append(text[:start], text[end:]...)
}
