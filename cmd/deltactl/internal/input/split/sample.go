package split

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const sampleLines = 60

// word is a cell of the sample.
type word struct {
	text   string
	quoted bool
}

// Folded returns a cell as it is compared with the header's names. Dashes count for nothing.
func Folded(cell string) string {
	return strings.ToLower(strings.Trim(strings.TrimSpace(cell), "-\ufeff"))
}

func (w word) isBlank() bool { return strings.TrimSpace(w.text) == "" }

// sampleLine is a line that is not blank.
type sampleLine struct {
	Record
	line  int
	cells []word
	// filled counts the cells that are not blank, and known those that name a column of the table.
	filled, known int
	blanksAbove   int
	endsInCR      bool
}

// reading is the sample in one syntax.
type reading struct {
	syntax
	lines  []sampleLine
	header int
	// spacing is how many blank lines stand between all lines, and so set nothing apart.
	spacing int
}

func read(sample Chunk, x syntax, layout Layout) reading {
	var tape Tape
	r, line, blanks := reading{syntax: x}, sample.Line, 0
	width := min(bytes.Count(sample.Text, []byte{x.Delimiter}), MaxColumns) + 1
	for s := newScanner(x, &tape, sample.Text, width); len(r.lines) < sampleLines && s.at < len(s.text); {
		l := sampleLine{Record: s.line(), line: line, blanksAbove: blanks}
		line, l.endsInCR = line+CountLines(s.text[l.Start:l.Next]), s.endsInCR(l.Record)
		if l.Err != nil && !sample.Last && len(r.lines) > 0 && bytes.IndexByte(s.text[l.Next:], '"') < 0 {
			break // the quote may close after the sample
		}
		for i := 0; l.Err == nil && i < len(s.cells); i++ {
			w := word{strings.Clone(tape.Text(s.cells[i])), s.cells[i].Kind == Quoted}
			if l.cells = append(l.cells, w); !w.isBlank() {
				l.filled++
			}
			if layout.isColumn(strings.TrimSpace(w.text)) || layout.isColumn(w.text) || w.looksGuarded() && layout.isColumn(w.text[1:]) {
				l.known++
			}
		}
		if l.Err == nil && s.count > MaxColumns {
			l.Err = ErrTooManyColumns
		}
		if blanks++; l.filled > 0 || l.Err != nil {
			r.lines, blanks = append(r.lines, l), 0
		}
	}
	if len(r.lines) > 2 {
		r.spacing = slices.MinFunc(r.lines[1:], func(a, b sampleLine) int { return cmp.Compare(a.blanksAbove, b.blanksAbove) }).blanksAbove
	}
	if layout.SkipLines == nil && layout.Header == nil && len(r.lines) > 0 {
		r.header = r.findHeader()
	}
	return r
}

func (r reading) rows() []sampleLine { return r.lines[r.header+1:] }

// merit orders readings that have several columns, and is nil for others.
func (r reading) merit() []int {
	if len(r.lines) == 0 || len(r.lines[r.header].cells) < 2 {
		return nil
	}
	header := r.lines[r.header]
	return []int{header.known, -r.misfits(), header.filled}
}

func (r reading) misfits() (count int) {
	for _, line := range r.lines[r.header:] {
		if header := r.lines[r.header]; line.Err != nil || len(line.cells) < header.filled || line.filled > len(header.cells) {
			count++
		}
	}
	return count
}

func (r reading) splitsAllButTheFirstLine() bool {
	if len(r.lines) < 3 || len(r.lines[1].cells) < 2 {
		return false
	}
	return !slices.ContainsFunc(r.lines[2:], func(line sampleLine) bool { return len(line.cells) != len(r.lines[1].cells) })
}

// isSpaced reports whether a space follows each delimiter, in the header and in the first row.
func (r reading) isSpaced() bool {
	for _, line := range r.lines[r.header:min(r.header+2, len(r.lines))] {
		if len(line.cells) < 2 || slices.ContainsFunc(line.cells[1:], func(w word) bool { return (w.quoted || w.text != "") && !strings.HasPrefix(w.text, " ") }) {
			return false
		}
	}
	return true
}

// quotesEvery reports whether the header is in needless quotes, and so is every cell that passes a test.
func (r reading) quotesEvery(test func(word) bool) bool {
	for _, line := range r.lines[r.header:] {
		if slices.ContainsFunc(line.cells, func(w word) bool { return !w.quoted && test(w) }) {
			return false
		}
	}
	return slices.ContainsFunc(r.lines[r.header].cells, word.isQuotedForNothing)
}

// isNumbered reports whether the first column is the index that pandas and R write. Numbers
// that do not count from 0 or 1 may be keys, unless the header has every expected column.
func (r reading) isNumbered(expected int) bool {
	header, rows := r.lines[r.header], slices.DeleteFunc(slices.Clone(r.rows()), r.isHeaderAgain)
	if len(header.cells) < 2 || !header.cells[0].isBlank() || len(rows) == 0 ||
		slices.ContainsFunc(rows, func(row sampleLine) bool { return len(row.cells) == 0 || !isRowNumber(row.cells[0].text) }) {
		return false
	}
	first := 0
	if rows[0].cells[0].text == "1" {
		first = 1
	}
	for i, next := 0, first; i < len(rows); i, next = i+1, next+1 {
		// Joined files count again.
		if text := rows[i].cells[0].text; text == strconv.Itoa(first) {
			next = first
		} else if text != strconv.Itoa(next) {
			return expected > 0 && header.known == expected
		}
	}
	return true
}

func (r reading) isHeaderAgain(line sampleLine) bool {
	return slices.EqualFunc(line.cells, r.lines[r.header].cells, func(a, b word) bool {
		return strings.EqualFold(strings.TrimPrefix(a.text, "\ufeff"), b.text)
	})
}

func isRowNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// looksTyped reports whether text starts as a number or date does, or is a boolean.
func looksTyped(text string) bool {
	text = strings.TrimLeft(text, " -+.$€£¥")
	return text != "" && text[0]-'0' <= 9 || strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
}

var plainValue = regexp.MustCompile(`(?i)^\s*([-+$€£¥]*[\d.,:/' +%TZe-]*\d[Z%€]?|true|false|\S+@\S+\.\w+|\w+://\S+|\d+[ -][a-z]{3}[ -]\d+|[0-9a-f-]{36})\s*$`)

// LooksLikeValue reports whether a name would be taken for a cell of a row.
func LooksLikeValue(name string) bool {
	return plainValue.MatchString(name) && (looksTyped(name) || len(name) > len("e2e4") && strings.ContainsAny(name, "@:-"))
}

// tally counts the cells of one position that look typed, and the others that are not blank or null.
func tally(lines []sampleLine, position int) (typed, other int) {
	for _, line := range lines {
		switch {
		case position >= len(line.cells) || line.cells[position].isBlank() || NullWord(line.cells[position].text) >= 0:
		case looksTyped(line.cells[position].text):
			typed++
		default:
			other++
		}
	}
	return typed, other
}

// typedColumns says where the rows have only numbers, dates and booleans.
func (r reading) typedColumns(rows []sampleLine) []bool {
	rows = slices.DeleteFunc(slices.Clone(rows), r.isHeaderAgain)
	columns := make([]bool, len(r.lines[r.header].cells))
	for i := range columns {
		typed, other := tally(rows, i)
		columns[i] = typed > 0 && other == 0
	}
	return columns
}
