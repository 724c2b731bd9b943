package output

import (
	"bytes"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/formula"
	"github.com/delta/delta/cmd/deltactl/internal/input/split"
)

// csvRows writes null as nothing and the empty string as "".
type csvRows struct {
	lineBuffer
	columns schema.Schema
	// guarded counts the cells that got a guard. It is nil if none is to get one.
	guarded *int64
	// names holds those of the columns, in lower case.
	names map[string]bool
	// nullRow is how a row without a value is written.
	nullRow string
}

// csvCell is a value on its way into a line that has every value in quotes.
type csvCell struct {
	text           string
	isNull, isText bool
}

func newCSVRows(sink Sink, columns schema.Schema) *csvRows {
	c := &csvRows{lineBuffer: lineBuffer{w: sink.W}, columns: columns, guarded: sink.Guarded, names: map[string]bool{}, nullRow: nullRowOf(columns)}
	header := make([]csvCell, len(columns))
	for i, column := range columns {
		header[i], c.names[split.Folded(column.Name)] = csvCell{text: column.Name, isText: true}, true
	}
	c.appendLine(header, true)
	return c
}

// nullRowOf returns a line that is not blank, and that loads as nulls.
func nullRowOf(columns schema.Schema) string {
	cells := make([]string, max(len(columns), 1))
	i := slices.IndexFunc(columns, func(column schema.Field) bool {
		return column.Type.Kind != schema.String && column.Type.Kind != schema.Binary && column.Type.Kind != schema.Variant
	})
	if i >= 0 || len(cells) == 1 {
		cells[max(i, 0)] = `""`
	}
	if i < 0 {
		return strings.Join(cells, ",") + "\r\n"
	}
	return strings.Join(cells, ",") + "\n"
}

func isText(t schema.Type) bool { return t.Kind < schema.Byte || t.Kind > schema.Decimal }

func (c *csvRows) Write(arrays []arrow.Array, rows int) error {
	columns := make([]csvColumn, len(arrays))
	for i, a := range arrays {
		columns[i] = newCSVColumn(c.columns[i].Type, a)
	}
	return c.writeRows(rows, func(text []byte, from, to int) []byte {
		run := csvRows{lineBuffer: lineBuffer{text: text}, guarded: c.guarded, names: c.names, nullRow: c.nullRow}
		for row := from; row < to; row++ {
			if !run.appendPlainRow(columns, row) {
				run.appendLine(run.cellsOf(columns, row), false)
			}
		}
		return run.text
	})
}

// appendPlainRow appends nothing if a cell needs a guard, or if the line would be taken for something else.
func (c *csvRows) appendPlainRow(columns []csvColumn, row int) bool {
	text, values, quoted := c.text, 0, false
	for i := range columns {
		if i > 0 {
			text = append(text, ',')
		}
		column, start := &columns[i], len(text)
		if column.isNull(row) {
			continue
		}
		if text, values = column.spell(text, row), values+1; !column.isText {
			continue
		}
		cell := text[start:]
		if len(cell) > 0 && c.guarded != nil && formula.MayEvaluate(cell[0]) && formula.Evaluates(string(cell)) {
			return false
		}
		if values == 1 && c.mayMislead(cell, columns, row) {
			return false
		}
		if length := len(text); column.maySplit || len(cell) == 0 {
			text = quoteCell(text, start, false)
			quoted = quoted || len(text) > length
		}
	}
	switch {
	case values == 0:
		c.text = append(c.text, c.nullRow...)
	case quoted && looksLikeRows(text[len(c.text):], len(columns)):
		return false
	default:
		c.text = append(text, '\n')
	}
	return true
}

// mayMislead reports whether a row whose first value is some text looks like a trailer, the header or a blank line.
func (c *csvRows) mayMislead(first []byte, columns []csvColumn, row int) bool {
	const longestName = 128
	if len(first) == 0 || len(first) > longestName || first[0] >= '0' && first[0] <= '9' {
		return false
	}
	if text := string(first); split.IsTotal(text) || text == split.EndOfFile {
		return true
	} else if name := split.Folded(text); name != "" && !c.names[name] {
		return false
	}
	return !slices.ContainsFunc(c.cellsOf(columns, row), func(cell csvCell) bool {
		name := split.Folded(cell.text)
		return name != "" && !c.names[name]
	})
}

// looksLikeRows reports whether each of a row's several lines has the commas of a row.
func looksLikeRows(text []byte, width int) bool {
	if width == 1 || bytes.IndexByte(text, '\n') < 0 {
		return false
	}
	for line := range bytes.Lines(text) {
		if bytes.Count(line, []byte{','}) != width-1 {
			return false
		}
	}
	return true
}

func (c *csvRows) cellsOf(columns []csvColumn, row int) []csvCell {
	cells := make([]csvCell, len(columns))
	for i := range columns {
		if cells[i].isNull = columns[i].isNull(row); !cells[i].isNull {
			cells[i].text, cells[i].isText = string(columns[i].spell(nil, row)), columns[i].isText
		}
	}
	return cells
}

// appendLine writes the header, or a row with every value in quotes. It follows the rules of package formula, by which the line loads back unchanged.
func (c *csvRows) appendLine(cells []csvCell, isHeader bool) {
	allNeedQuotes, seemsGuarded := true, false
	for i, cell := range cells {
		if i > 0 {
			c.text = append(c.text, ',')
		}
		if cell.isNull {
			continue
		}
		start, looksGuarded, quoted := len(c.text), formula.LooksGuarded(cell.text), needsQuotes([]byte(cell.text))
		// Loading takes an apostrophe off every quoted cell of this line that looks guarded.
		getsGuard := c.guarded != nil && (cell.isText && formula.Evaluates(cell.text) || looksGuarded && (quoted || !isHeader))
		if getsGuard {
			c.text = append(c.text, formula.Guard)
			atomic.AddInt64(c.guarded, 1)
		}
		c.text = quoteCell(append(c.text, cell.text...), start, getsGuard || !isHeader || split.LooksLikeValue(cell.text))
		allNeedQuotes, seemsGuarded = allNeedQuotes && quoted, seemsGuarded || looksGuarded && quoted && !getsGuard
	}
	if isHeader && seemsGuarded || !isHeader && allNeedQuotes {
		c.text = append(c.text, '\r')
	}
	c.text = append(c.text, '\n')
}

func (c *csvRows) Close() error { return c.flush() }
