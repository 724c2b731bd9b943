package split

import (
	"slices"
	"strings"

	"github.com/delta/delta/internal/formula"
)

// isNeedlesslyQuoted reports whether a cell has quotes that our own CSV would not give it in a header.
func isNeedlesslyQuoted(cell Field) bool {
	return cell.quoted && !strings.ContainsAny(cell.Text, delimiters+"\"\r\n") && !formula.LooksGuarded(cell.Text)
}

// unguardHeader also settles whether rows may have guards. Package formula has the rules.
func (c *CSV) unguardHeader(cells []Field) {
	if c.mayHaveGuards = c.delimiter == ',' && !slices.ContainsFunc(cells, isNeedlesslyQuoted); c.mayHaveGuards {
		c.removeGuards(cells)
	}
}

func (c *CSV) unguardRow(cells []Field) {
	if c.mayHaveGuards && !slices.ContainsFunc(cells, func(cell Field) bool { return !cell.quoted && cell.Text != "" }) {
		c.removeGuards(cells)
	}
}

// removeGuards takes the cells of the line that has just been consumed.
func (c *CSV) removeGuards(cells []Field) {
	if strings.HasPrefix(c.text, "\r") {
		return
	}
	for i, cell := range cells {
		if cell.quoted && formula.LooksGuarded(cell.Text) {
			cells[i].Text = cell.Text[1:]
		}
	}
}
