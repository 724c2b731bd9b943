package output

import (
	"bytes"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/formula"
	"github.com/delta/delta/internal/values"
)

// appendText appends a value that is not null, without boxing the commonest types.
func appendText(dst []byte, t schema.Type, a arrow.Array, row int) []byte {
	switch a := a.(type) {
	case *array.String:
		return append(dst, a.Value(row)...)
	case *array.Int64:
		return strconv.AppendInt(dst, a.Value(row), 10)
	}
	return values.AppendText(dst, t, values.At(a, row))
}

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

func (c *csvRows) Write(columns []arrow.Array, rows int) error {
	for row := range rows {
		if !c.appendPlainRow(columns, row) {
			c.appendLine(c.cellsOf(columns, row), false)
		}
		if err := c.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
}

// appendPlainRow appends nothing if a cell needs a guard.
func (c *csvRows) appendPlainRow(columns []arrow.Array, row int) bool {
	text := c.text
	for i, a := range columns {
		if i > 0 {
			text = append(text, ',')
		}
		t, start := c.columns[i].Type, len(text)
		if !a.IsValid(row) || t.Kind == schema.Void {
			continue
		}
		text = appendText(text, t, a, row)
		if cell := text[start:]; isText(t) && len(cell) > 0 && c.guarded != nil && formula.MayEvaluate(cell[0]) && formula.Evaluates(string(cell)) {
			return false
		}
		text = quoteCell(text, start, false)
	}
	if len(text) == len(c.text) { // readers pass over a blank line, and would lose the row
		text = append(text, `""`...)
	}
	c.text = append(text, '\n')
	return true
}

func (c *csvRows) cellsOf(columns []arrow.Array, row int) []csvCell {
	cells := make([]csvCell, len(columns))
	for i, a := range columns {
		t := c.columns[i].Type
		if cells[i].isNull = !a.IsValid(row) || t.Kind == schema.Void; !cells[i].isNull {
			cells[i].text, cells[i].isText = string(appendText(nil, t, a, row)), isText(t)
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
			*c.guarded++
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

// needsQuotes also allows for a reader that guesses the delimiter.
func needsQuotes(cell []byte) bool {
	for _, char := range cell {
		if char == ',' || char == '"' || char == '\n' || char == '\r' || char == ';' || char == '\t' || char == '|' {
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
	cell := bytes.ReplaceAll(text[start:], []byte(`"`), []byte(`""`))
	return append(append(append(text[:start], '"'), cell...), '"')
}
