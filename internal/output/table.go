package output

import (
	"bytes"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/mattn/go-runewidth"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

const (
	// The first rows set the widths, so that any number can be streamed.
	measuredRows = 1000
	// A longer value is printed whole, but does not widen every other row.
	maxWidth  = 100
	columnGap = "  "
)

// The width of a character must not depend on the user's locale.
var widths = &runewidth.Condition{StrictEmojiNeutral: true}

type tableRows struct {
	lineBuffer
	columns schema.Schema
	widths  []int      // nil until measured
	held    [][]string // rows that wait for the widths
}

func newTableRows(w io.Writer, columns schema.Schema) *tableRows {
	return &tableRows{lineBuffer: lineBuffer{w: w}, columns: columns}
}

func (t *tableRows) Write(columns []arrow.Array, rows int) error {
	var text []byte
	for row := range rows {
		cells := make([]string, len(columns))
		for i, a := range columns {
			text = values.AppendText(text[:0], t.columns[i].Type, values.At(a, row))
			cells[i] = Printable(string(text))
		}
		if t.widths != nil {
			t.appendLine(cells)
		} else if t.held = append(t.held, cells); len(t.held) == measuredRows {
			t.release()
		}
		if err := t.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
}

// release measures the held rows, and prints them under the header.
func (t *tableRows) release() {
	header, rule := make([]string, len(t.columns)), make([]string, len(t.columns))
	t.widths = make([]int, len(t.columns))
	for i, column := range t.columns {
		header[i] = Printable(column.Name)
		t.widths[i] = widths.StringWidth(header[i])
		for _, cells := range t.held {
			t.widths[i] = max(t.widths[i], min(widths.StringWidth(cells[i]), maxWidth))
		}
		rule[i] = strings.Repeat("-", t.widths[i])
	}
	t.appendLine(header)
	t.appendLine(rule)
	for _, cells := range t.held {
		t.appendLine(cells)
	}
	t.held = nil
}

func (t *tableRows) appendLine(cells []string) {
	for i, cell := range cells {
		if i > 0 {
			t.text = append(t.text, columnGap...)
		}
		if kind := t.columns[i].Type.Kind; kind >= schema.Byte && kind <= schema.Decimal {
			cell = widths.FillLeft(cell, t.widths[i])
		} else {
			cell = widths.FillRight(cell, t.widths[i])
		}
		t.text = append(t.text, cell...)
	}
	t.text = append(bytes.TrimRight(t.text, " "), '\n')
}

func (t *tableRows) Close() error {
	if t.widths == nil {
		t.release()
	}
	return t.flush()
}

// Facts is a list of labelled values, for people.
type Facts struct {
	labels, values []string
}

// Add adds a label with one line for each value, or nothing if there are none.
func (f *Facts) Add(label string, lines ...string) {
	for _, line := range lines {
		if line != "" {
			f.labels, f.values = append(f.labels, label), append(f.values, Printable(line))
			label = ""
		}
	}
}

// String lays the facts out in two columns.
func (f *Facts) String() string {
	width := 0
	for _, label := range f.labels {
		width = max(width, len(label))
	}
	lines := make([]string, len(f.labels))
	for i, label := range f.labels {
		lines[i] = widths.FillRight(label, width) + columnGap + f.values[i]
	}
	return strings.Join(lines, "\n")
}
