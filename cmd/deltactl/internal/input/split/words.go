package split

import (
	"slices"
	"strings"
)

// NullWords are how programs and spreadsheets write a missing value.
var NullWords = []string{"NA", "N/A", "#N/A", "<NA>", "NaT", "null", "nil", "none", `\N`}

// NullWord returns the position of text in NullWords, whatever its case, or -1.
func NullWord(text string) int {
	if len(text) < 2 || len(text) > 4 || text[0]|0x20 != 'n' && text[0] != '#' && text[0] != '<' && text[0] != '\\' {
		return -1
	}
	return slices.IndexFunc(NullWords, func(word string) bool { return strings.EqualFold(text, word) })
}

var totalWords = strings.Fields("total totals subtotal sum summe gesamt gesamtsumme totaal totale somme suma итого 合計 合计")

// IsTotal reports whether a cell labels a row of totals, as "Grand Total:" and "Total sales" do.
func IsTotal(text string) bool {
	const longest = 40
	if len(text) > longest {
		return false
	}
	first, rest, _ := strings.Cut(strings.Trim(text, " :*"), " ")
	if strings.EqualFold(first, "grand") {
		first = rest
	}
	return slices.ContainsFunc(totalWords, func(word string) bool { return len(first) == len(word) && strings.EqualFold(first, word) })
}

// Footer says what one of the last rows looks like.
type Footer struct {
	// Labelled says that its first value calls it a total, and another has a digit.
	Labelled bool
	// Bare says that its first cell is empty, and that all its values start like numbers.
	Bare bool
	// Margin says that its first value is All, as in a pivot table.
	Margin bool
}

// Footer looks at one row of a block. Quotes that the header lacks make a label a value.
func (d *CSV) Footer(b *Block, row int) (f Footer) {
	labelled, values := false, 0
	f.Bare = len(b.Columns) > 1 && b.Columns[0][row].Kind == Null
	for i, column := range b.Columns {
		text := b.Text(column[row])
		if text == "" {
			continue
		}
		if values++; values == 1 {
			mayLabel := column[row].Kind != Quoted || d.written == nil || d.written.cells[d.named[i]].quoted
			labelled, f.Margin = mayLabel && IsTotal(text), mayLabel && text == "All"
		}
		f.Labelled, f.Bare = f.Labelled || labelled && values > 1 && strings.ContainsAny(text, "0123456789"), f.Bare && looksTyped(text)
	}
	f.Bare = f.Bare && values > 0
	return f
}
