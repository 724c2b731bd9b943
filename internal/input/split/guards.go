package split

import (
	"slices"
	"strings"

	"github.com/delta/delta/internal/formula"
)

// Package formula has the rules by which our own guards are told from data.

func hasNeedlessQuotes(cell Field) bool {
	return cell.quoted && cell.Text != "" && !strings.ContainsAny(cell.Text, delimiters+"\"\r\n")
}

func looksGuarded(cell Field) bool { return cell.quoted && formula.LooksGuarded(cell.Text) }

// mayHaveGuards reports whether the sample is quoted as our own CSV is.
func (r reading) mayHaveGuards() bool {
	if r.delimiter != ',' || slices.ContainsFunc(r.lines[r.header].cells, func(cell Field) bool { return hasNeedlessQuotes(cell) && !looksGuarded(cell) }) {
		return false
	}
	return !slices.ContainsFunc(r.lines[r.header+1:], func(line sampleLine) bool {
		return slices.ContainsFunc(line.cells, hasNeedlessQuotes) && !slices.ContainsFunc(line.cells, looksGuarded)
	})
}

// endedInCR speaks of the line that has just been consumed.
func (c *CSV) endedInCR() bool { return strings.HasPrefix(c.text, "\r") }

func (c *CSV) unguardHeader(cells []Field) {
	if c.mayHaveGuards = c.mayHaveGuards && !c.endedInCR(); c.mayHaveGuards {
		removeGuards(cells)
	}
}

func (c *CSV) unguardRow(cells []Field) {
	if c.mayHaveGuards && !slices.ContainsFunc(cells, func(cell Field) bool { return !cell.quoted && cell.Text != "" }) &&
		(c.endedInCR() || slices.ContainsFunc(cells, hasNeedlessQuotes)) {
		removeGuards(cells)
	}
}

func removeGuards(cells []Field) {
	for i, cell := range cells {
		if looksGuarded(cell) {
			cells[i].Text = cell.Text[1:]
		}
	}
}
