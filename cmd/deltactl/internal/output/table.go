package output

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/mattn/go-runewidth"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

const (
	// The first rows set the widths, so that any number can be streamed.
	measuredRows = 1000
	// Without a width to fit, a longer value is printed whole, but does not widen every other row.
	maxWidth = 100
	// Text is cut no shorter than this: columns are left out instead.
	minCutWidth = 12
	columnGap   = "  "
	ellipsis    = "…"
)

// The width of a character must not depend on the user's locale.
var widths = &runewidth.Condition{StrictEmojiNeutral: true}

type tableRows struct {
	lineBuffer
	sink    Sink
	columns schema.Schema
	widths  []int    // of the columns that are shown; nil until measured
	held    [][]cell // rows that wait for the widths
}

type cell struct {
	text   string
	colour Colour
}

func newTableRows(sink Sink, columns schema.Schema) *tableRows {
	return &tableRows{lineBuffer: lineBuffer{w: sink.W}, sink: sink, columns: columns}
}

func (t *tableRows) Write(columns []arrow.Array, rows int) error {
	var text []byte
	for row := range rows {
		cells := make([]cell, len(columns))
		for i, a := range columns {
			value := values.At(a, row)
			text = values.AppendText(text[:0], t.columns[i].Type, value)
			if cells[i].text = Printable(string(text)); value == nil {
				cells[i].colour = Faint
			}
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
	header, rule := make([]cell, len(t.columns)), make([]cell, len(t.columns))
	t.widths = make([]int, len(t.columns))
	for i, column := range t.columns {
		header[i] = cell{Printable(column.Name), Bold}
		t.widths[i] = widths.StringWidth(header[i].text)
		for _, cells := range t.held {
			t.widths[i] = max(t.widths[i], min(widths.StringWidth(cells[i].text), max(maxWidth, t.sink.Width)))
		}
	}
	if t.sink.Width > 0 {
		t.fit()
	}
	for i, width := range t.widths {
		rule[i] = cell{strings.Repeat("-", width), Faint}
	}
	t.appendLine(header)
	t.appendLine(rule)
	for _, cells := range t.held {
		t.appendLine(cells)
	}
	t.held = nil
}

// mayCut is false for numbers and times, of which a part would mislead.
func (t *tableRows) mayCut(column int) bool {
	kind := t.columns[column].Type.Kind
	return t.sink.Width > 0 && (kind == schema.String || kind == schema.Binary || !kind.IsScalar())
}

// fit keeps as many of the first columns as there is room for, and cuts the widest text.
func (t *tableRows) fit() {
	total := func(limit int) (sum int) {
		for i, width := range t.widths {
			if t.mayCut(i) {
				width = min(width, limit)
			}
			sum += width + len(columnGap)
		}
		return sum - len(columnGap)
	}
	for len(t.widths) > 1 && total(minCutWidth) > t.sink.Width {
		t.widths = t.widths[:len(t.widths)-1]
	}
	limit := t.sink.Width
	for limit > 1 && total(limit) > t.sink.Width {
		limit--
	}
	for i := range t.widths {
		if t.mayCut(i) {
			t.widths[i] = min(t.widths[i], limit)
		}
	}
}

func (t *tableRows) appendLine(cells []cell) {
	start := len(t.text)
	for i, width := range t.widths {
		if i > 0 {
			t.text = append(t.text, columnGap...)
		}
		text := cells[i].text
		if t.mayCut(i) {
			text = widths.Truncate(text, width, ellipsis)
		}
		padding := strings.Repeat(" ", max(width-widths.StringWidth(text), 0))
		text = t.paint(cell{text, cells[i].colour})
		if kind := t.columns[i].Type.Kind; kind >= schema.Byte && kind <= schema.Decimal {
			text, padding = padding, text
		}
		t.text = append(append(t.text, text...), padding...)
	}
	t.text = append(t.text[:start+len(bytes.TrimRight(t.text[start:], " "))], '\n')
}

func (t *tableRows) paint(c cell) string {
	if !t.sink.Colour || c.colour == "" {
		return c.text
	}
	return c.colour.Paint(c.text)
}

func (t *tableRows) Close() error {
	if t.widths == nil {
		t.release()
	}
	if hidden := t.columns[len(t.widths):].Names(); len(hidden) > 0 {
		note := fmt.Sprintf("--wide shows %s: %s", Count(int64(len(hidden)), "more column"), Printable(strings.Join(hidden, ", ")))
		t.text = append(append(t.text, t.paint(cell{widths.Truncate(note, t.sink.Width, ellipsis), Faint})...), '\n')
	}
	return t.flush()
}
