package output

import (
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/formula"
)

// csvRows writes null as nothing and the empty string as "".
type csvRows struct {
	lineBuffer
	columns schema.Schema
	// guarded counts the cells that got a guard. It is nil if none is to get one.
	guarded *int64
}

// csvCell is a value on its way into a line that has to do with formulas.
type csvCell struct {
	text           string
	isNull, isText bool
}

func newCSVRows(sink Sink, columns schema.Schema) *csvRows {
	c := &csvRows{lineBuffer: lineBuffer{w: sink.W}, columns: columns, guarded: sink.Guarded}
	header := make([]csvCell, len(columns))
	for i, column := range columns {
		header[i] = csvCell{text: column.Name, isText: true}
	}
	c.appendLine(header, true)
	return c
}

func isText(t schema.Type) bool { return t.Kind < schema.Byte || t.Kind > schema.Decimal }

func (c *csvRows) Write(arrays []arrow.Array, rows int) error {
	columns := make([]csvColumn, len(arrays))
	for i, a := range arrays {
		columns[i] = newCSVColumn(c.columns[i].Type, a)
	}
	return c.writeRows(rows, func(text []byte, from, to int) []byte {
		run := csvRows{lineBuffer: lineBuffer{text: text}, guarded: c.guarded}
		for row := from; row < to; row++ {
			if !run.appendPlainRow(columns, row) {
				run.appendLine(run.cellsOf(columns, row), false)
			}
		}
		return run.text
	})
}

// appendPlainRow appends nothing if a cell needs a guard.
func (c *csvRows) appendPlainRow(columns []csvColumn, row int) bool {
	text := c.text
	for i := range columns {
		if i > 0 {
			text = append(text, ',')
		}
		column, start := &columns[i], len(text)
		if column.isNull(row) {
			continue
		}
		if text = column.spell(text, row); !column.isText {
			continue
		}
		cell := text[start:]
		if len(cell) > 0 && c.guarded != nil && formula.MayEvaluate(cell[0]) && formula.Evaluates(string(cell)) {
			return false
		}
		if column.maySplit || len(cell) == 0 {
			text = quoteCell(text, start, false)
		}
	}
	if len(text) == len(c.text) { // readers pass over a blank line, and would lose the row
		text = append(text, `""`...)
	}
	c.text = append(text, '\n')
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

// appendLine writes the header, or a row that needs guards. It follows the rules of package formula, by which the line loads back unchanged.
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
		c.text = quoteCell(append(c.text, cell.text...), start, getsGuard || !isHeader)
		allNeedQuotes, seemsGuarded = allNeedQuotes && quoted, seemsGuarded || looksGuarded && quoted && !getsGuard
	}
	if isHeader && seemsGuarded || !isHeader && allNeedQuotes {
		c.text = append(c.text, '\r')
	}
	c.text = append(c.text, '\n')
}

func (c *csvRows) Close() error { return c.flush() }
