package split

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

const (
	delimiters               = ",;\t|"
	sampleLines, sampleBytes = 60, 1 << 20
)

// Layout says what is known of delimited text. The rest is found from its first lines.
type Layout struct {
	Delimiter byte
	// SkipLines is how many lines stand above the header.
	SkipLines *int
	// KeepBlankRows makes a row of bare delimiters one of nulls.
	KeepBlankRows bool
	// KeepGuards reads an apostrophe before a formula as data.
	KeepGuards bool
	// Live says that the text may pause, so that a row must not wait for later ones.
	Live bool
	// MayGrow says that a last line without its end may be unfinished.
	MayGrow bool
	// Header gives the names, if the text has none.
	Header   []string
	NoQuotes bool
	// DecimalComma says that a comma in a single column divides nothing.
	DecimalComma bool
	// Columns are names that the header is expected to have, in any letter case.
	Columns []string
	// Warn is told of lines that are passed over or look wrong. It may be nil.
	Warn func(format string, args ...any)
}

// sampleLine is a line that is not blank, as one delimiter splits it.
type sampleLine struct {
	line        int
	cells       []Field
	filled      int
	known       int
	blanksAbove int
}

// reading is the sample under one delimiter.
type reading struct {
	delimiter byte
	lines     []sampleLine
	header    int
	// spacing is how many blank lines stand between all lines, and so set nothing apart.
	spacing int
}

// findLayout consumes the lines above the header, and settles how cells are written.
func (c *CSV) findLayout() error {
	if c.layout.SkipLines != nil {
		if err := c.skipTo(1 + *c.layout.SkipLines); err != nil {
			return err
		}
	}
	c.fillSample()
	if hint, isHint := cutHint(c.text); isHint {
		c.layout.Delimiter = cmp.Or(c.layout.Delimiter, hint)
		if err := c.skipTo(c.line + 1); err != nil {
			return err
		}
		c.fillSample()
	}
	best, err := c.bestReading()
	if c.setDelimiter(best.delimiter); err != nil || len(best.lines) == 0 {
		return err
	}
	header := best.lines[best.header]
	if best.header > 0 {
		c.layout.Warn("line %d is taken for the header, and what is above it is passed over; --skip-lines says otherwise", header.line)
	} else if other := best.possibleHeader(); other > 0 && c.layout.SkipLines == nil && c.layout.Header == nil {
		c.layout.Warn("line %d is taken for the header, but line %d could be; --skip-lines says otherwise", header.line, best.lines[other].line)
	}
	c.spaced, c.quotesAll, c.numbered = best.isSpaced(), best.quotesAll(), c.layout.Header == nil && best.isNumbered(len(c.layout.Columns))
	c.mayHaveGuards = !c.layout.KeepGuards && c.layout.Header == nil && best.mayHaveGuards()
	if c.numbered {
		c.layout.Warn("the first column has no name and holds row numbers, so it is passed over; --skip-lines and --header can name it")
	} else if c.layout.Header == nil && header.known == 0 && header.looksLikeData() {
		c.layout.Warn("line %d is taken for the header, but looks like a row; if the file has no header, give --header", header.line)
	}
	return c.skipTo(header.line)
}

// cutHint reads the first line that Excel takes for a delimiter.
func cutHint(text string) (delimiter byte, isHint bool) {
	end := strings.IndexAny(text, "\r\n")
	if end < 0 {
		return 0, false
	}
	line := strings.Trim(text[:end], `"`)
	if len(line) <= len("sep=") || !strings.EqualFold(line[:len("sep=")], "sep=") {
		return 0, false
	}
	mark := line[len("sep="):]
	return mark[0], mark[0] < 0x80 && strings.Trim(mark, mark[:1]) == ""
}

// skipTo consumes text up to the start of a line.
func (c *CSV) skipTo(line int) error {
	for c.line < line && (c.text != "" || !c.ended) {
		if _, err := c.takeUntil("\r\n"); err != nil {
			return err
		}
		if c.text == "\r" && !c.ended {
			if err := c.extend(); err != nil {
				return err
			}
		}
		rest, _ := strings.CutPrefix(c.text, "\r")
		c.text, c.line = strings.TrimPrefix(rest, "\n"), c.line+1
	}
	return nil
}

// fillSample reads the first lines. A failure comes again when their rows have been given out.
func (c *CSV) fillSample() {
	for !c.ended && len(c.text) < sampleBytes && !c.hasSample() {
		if c.failure = c.extend(); c.failure != nil {
			return
		}
	}
}

func (c *CSV) sample() string {
	if c.ended && len(c.text) <= sampleBytes {
		return c.text
	}
	text := c.text[:min(len(c.text), sampleBytes)]
	return text[:strings.LastIndexAny(text, "\r\n")+1]
}

func (c *CSV) hasSample() bool {
	var lines []string
	for line := range strings.FieldsFuncSeq(c.sample(), func(char rune) bool { return char == '\r' || char == '\n' }) {
		if lines = append(lines, line); len(lines) == sampleLines {
			return true
		}
	}
	if !c.layout.Live || len(lines) < 2 {
		return false
	}
	// With names to look for, any number of titles can be waited out.
	isTitle := func(line string) bool {
		cells := strings.FieldsFunc(line, func(char rune) bool { return strings.ContainsRune(delimiters, char) })
		return len(cells) == 0 || len(cells) == 1 && !c.isColumn(strings.Trim(cells[0], ` "`))
	}
	if len(c.layout.Columns) > 0 && c.layout.Header == nil && !slices.ContainsFunc(lines[:len(lines)-1], func(line string) bool { return !isTitle(line) }) {
		return false
	}
	mayBeTitle := !strings.ContainsAny(lines[0], delimiters) && strings.ContainsAny(lines[1], delimiters)
	isSetApart := len(c.layout.Columns) == 0 && strings.Count(strings.TrimSpace(c.sample()), "\n") > 1
	return len(lines) > 2 || !mayBeTitle && !isSetApart
}

func (c *CSV) read(delimiter byte) reading {
	trial := &CSV{window: window{text: c.sample(), line: c.line, ended: true}, layout: c.layout}
	trial.setDelimiter(delimiter)
	r, next := reading{delimiter: delimiter}, c.line
	for len(r.lines) < sampleLines {
		record, err := trial.nextLine()
		if errors.Is(err, io.EOF) {
			break
		}
		line := sampleLine{line: record.Line, cells: slices.Clone(record.Fields), blanksAbove: record.Line - next}
		for _, cell := range line.cells {
			if name := strings.TrimSpace(cell.Text); name != "" {
				line.filled++
				if c.isColumn(name) {
					line.known++
				}
			}
		}
		if line.filled > 0 || err != nil {
			r.lines, next = append(r.lines, line), trial.line+1
		}
	}
	if len(r.lines) > 2 {
		r.spacing = slices.MinFunc(r.lines[1:], func(a, b sampleLine) int { return cmp.Compare(a.blanksAbove, b.blanksAbove) }).blanksAbove
	}
	if c.layout.SkipLines == nil && c.layout.Header == nil && len(r.lines) > 0 {
		r.header = r.findHeader()
	}
	return r
}

// bodyStart returns the first line that is as full as the rows further down.
func (r reading) bodyStart() int {
	counts, width, fullest := map[int]int{}, 0, 0
	for _, line := range r.lines[len(r.lines)/2:] {
		n := len(line.cells)
		if counts[n]++; cmp.Or(cmp.Compare(counts[n], counts[width]), cmp.Compare(n, width)) > 0 {
			width = n
		}
	}
	for _, line := range r.lines {
		if len(line.cells) == width {
			fullest = max(fullest, line.filled)
		}
	}
	return max(slices.IndexFunc(r.lines, func(line sampleLine) bool { return line.filled >= fullest }), 0)
}

// findHeader passes over first lines only if something shows that they are no header.
func (r reading) findHeader() int {
	if r.lines[0].known == r.lines[0].filled {
		return 0
	}
	start := r.bodyStart()
	if known := slices.IndexFunc(r.lines, sampleLine.isMostlyKnown); known > 0 && r.lines[0].known == 0 && r.lines[known].filled > 1 {
		return known
	}
	if start == 0 {
		// A title can be as wide as the table.
		if r.possibleHeader() == 1 && r.lines[1].blanksAbove > r.spacing {
			return 1
		}
		return 0
	}
	header := r.lines[start]
	isSparse := !slices.ContainsFunc(r.lines[:start], func(line sampleLine) bool { return 2*line.filled > header.filled })
	switch {
	case header.isMostlyKnown():
		return start
	case r.lines[0].known > 0, looksTyped(header.cells[0]):
	case header.blanksAbove > r.spacing, isSparse && r.headsTypedColumn(start):
		return start
	}
	return 0
}

// possibleHeader returns a line that would be the header if the words above it were titles, or 0.
func (r reading) possibleHeader() int {
	for i := 1; i < len(r.lines)-1 && r.lines[0].known == 0 && r.lines[i].isAllWords(); i++ {
		if r.lines[i].blanksAbove > 0 {
			if r.headsTypedColumn(i) {
				return i
			}
			break
		}
	}
	return 0
}

func (l sampleLine) isMostlyKnown() bool { return 2*l.known > l.filled }

func (l sampleLine) isAllWords() bool {
	return l.filled > 1 && l.filled == len(l.cells) && !slices.ContainsFunc(l.cells, looksTyped)
}

// looksLikeData reports whether the first cell, or most, are numbers or dates. A few years may well be names.
func (l sampleLine) looksLikeData() bool {
	typed := 0
	for _, cell := range l.cells {
		if looksTyped(cell) {
			typed++
		}
	}
	return l.filled > 0 && (looksTyped(l.cells[0]) || 2*typed >= l.filled)
}

// isNumbered reports whether the first column is the index that pandas and R write. Numbers
// that do not count from 0 or 1 may be keys, unless the header has every expected column.
func (r reading) isNumbered(expected int) bool {
	header, rows := r.lines[r.header], r.lines[r.header+1:]
	if len(header.cells) < 2 || !isEmpty(header.cells[0]) || len(rows) == 0 ||
		slices.ContainsFunc(rows, func(row sampleLine) bool { return len(row.cells) == 0 || !isRowNumber(row.cells[0]) }) {
		return false
	}
	first := 0
	if rows[0].cells[0].Text == "1" {
		first = 1
	}
	for i, row := range rows {
		if row.cells[0].Text != strconv.Itoa(first+i) {
			return expected > 0 && header.known == expected
		}
	}
	return true
}

func isRowNumber(cell Field) bool {
	return cell.Text != "" && strings.Trim(cell.Text, "0123456789") == ""
}

func looksTyped(cell Field) bool {
	text := strings.TrimLeft(cell.Text, " -+.")
	return text != "" && text[0]-'0' <= 9 || strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
}

// headsTypedColumn reports whether a line has a word above nothing but numbers, dates or booleans.
func (r reading) headsTypedColumn(at int) bool {
	for i, name := range r.lines[at].cells {
		var typed, other int
		for _, line := range r.lines[at+1:] {
			switch {
			case i >= len(line.cells) || line.cells[i].Text == "":
			case looksTyped(line.cells[i]):
				typed++
			default:
				other++
			}
		}
		if !looksTyped(name) && typed > other {
			return true
		}
	}
	return false
}

// merit is higher for a reading whose header has more known names, then for one
// that more of the rows agree with, then for a wider one.
func (r reading) merit() []int {
	if len(r.lines) == 0 || r.lines[r.header].filled < 2 {
		return nil
	}
	header, misfits := r.lines[r.header], 0
	for _, line := range r.lines[r.header+1:] {
		if len(line.cells) < header.filled || line.filled > len(header.cells) {
			misfits++
		}
	}
	return []int{header.known, -misfits, header.filled}
}

func (c *CSV) bestReading() (reading, error) {
	if c.layout.Delimiter != 0 {
		return c.read(c.layout.Delimiter), nil
	}
	var readings []reading
	for _, delimiter := range []byte(delimiters) {
		readings = append(readings, c.read(delimiter))
	}
	oneColumn := readings[0]
	if c.layout.DecimalComma {
		oneColumn = readings[1]
	}
	if lines := readings[0].lines; len(c.layout.Header) == 1 || len(lines) > 0 && lines[0].known == 1 && len(lines[0].cells) == 1 {
		return oneColumn, nil
	}
	slices.SortStableFunc(readings, func(a, b reading) int { return slices.Compare(b.merit(), a.merit()) })
	best, second := readings[0], readings[1]
	if best.merit() != nil && slices.Equal(best.merit(), second.merit()) {
		return best, &Error{best.lines[best.header].line, fmt.Errorf("the delimiter may be %q or %q: say which with --delimiter", best.delimiter, second.delimiter)}
	}
	if best.merit() != nil {
		return best, nil
	}
	for _, other := range readings[1:] {
		if other.splitsAllButTheFirstLine() {
			return best, &Error{other.lines[0].line, fmt.Errorf("this line is one cell, and those below it split at %q: "+
				"if it is a title, give --skip-lines, and if there is one column, --delimiter ,", other.delimiter)}
		}
	}
	return oneColumn, nil
}

func (r reading) splitsAllButTheFirstLine() bool {
	if len(r.lines) < 3 || len(r.lines[1].cells) < 2 {
		return false
	}
	return !slices.ContainsFunc(r.lines[2:], func(line sampleLine) bool { return len(line.cells) != len(r.lines[1].cells) })
}

// isSpaced reports whether a space follows each delimiter, in the header and in the first row.
func (r reading) isSpaced() bool {
	lines := r.lines[r.header:min(r.header+2, len(r.lines))]
	for _, line := range lines {
		if len(line.cells) < 2 || slices.ContainsFunc(line.cells[1:], func(cell Field) bool { return cell.Kind != Null && !strings.HasPrefix(cell.Text, " ") }) {
			return false
		}
	}
	return true
}

// quotesAll reports whether every cell is in quotes, which then say nothing of it.
func (r reading) quotesAll() bool {
	for _, line := range r.lines[r.header:] {
		if slices.ContainsFunc(line.cells, func(cell Field) bool { return !cell.quoted }) {
			return false
		}
	}
	return slices.ContainsFunc(r.lines[r.header].cells, func(cell Field) bool {
		return !strings.ContainsAny(cell.Text, delimiters+"\"\r\n") && !looksGuarded(cell)
	})
}
