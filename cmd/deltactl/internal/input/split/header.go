package split

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// findHeader passes over first lines only if something shows that they are no header.
func (r reading) findHeader() int {
	if r.lines[0].known == r.lines[0].filled {
		return 0
	}
	if known := slices.IndexFunc(r.lines, sampleLine.isMostlyKnown); known > 0 && r.lines[0].known == 0 && r.lines[known].filled > 1 {
		return known
	}
	start := r.bodyStart()
	if start == 0 {
		// A title can be as wide as the table.
		if r.otherHeader() == 1 && r.lines[1].blanksAbove > r.spacing {
			return 1
		}
		return 0
	}
	header := r.lines[start]
	isSparse := !slices.ContainsFunc(r.lines[:start], func(line sampleLine) bool { return 2*line.filled > header.filled })
	switch {
	case header.isMostlyKnown():
		return start
	case r.lines[0].known > 0, len(header.cells) == 0 || looksTyped(header.cells[0].text):
	case header.blanksAbove > r.spacing, isSparse && r.headsTypedColumn(start):
		return start
	}
	return 0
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

// otherHeader returns a later line that would be the header if the words above it were titles, or 0.
func (r reading) otherHeader() int {
	for i := r.header + 1; i < len(r.lines)-1 && r.lines[r.header].known == 0 && r.lines[i].isAllWords() && !r.isHeaderAgain(r.lines[i]); i++ {
		if r.lines[i].blanksAbove > r.spacing && r.headsTypedColumn(i) || i == r.header+1 && r.isOnlyWordAboveValues(i) {
			return i
		}
	}
	return 0
}

// headsTypedColumn reports whether a line has a word above mostly numbers, dates or booleans.
func (r reading) headsTypedColumn(at int) bool {
	for i, name := range r.lines[at].cells {
		if typed, other := tally(r.lines[at+1:], i); !looksTyped(name.text) && typed > other {
			return true
		}
	}
	return false
}

// isOnlyWordAboveValues reports whether a line of words alone keeps a column from having a type.
func (r reading) isOnlyWordAboveValues(at int) bool {
	found := false
	for i := range r.lines[at].cells {
		if _, isWord := tally(r.lines[at:at+1], i); isWord == 0 {
			return false
		}
		typed, other := tally(r.lines[at+1:], i)
		found = found || typed > 0 && other == 0 && !slices.ContainsFunc(r.lines[at+1:], func(line sampleLine) bool {
			return i < len(line.cells) && looksTyped(line.cells[i].text) && !LooksLikeValue(line.cells[i].text)
		})
	}
	return found
}

func (l sampleLine) isMostlyKnown() bool { return 2*l.known > l.filled }

func (l sampleLine) isAllWords() bool {
	return l.filled > 1 && l.filled == len(l.cells) && !slices.ContainsFunc(l.cells, func(w word) bool { return looksTyped(w.text) })
}

// checkHeader refuses a header that was found, and could be a row, a title, or below rows.
func (r reading) checkHeader() error {
	header, typed := r.lines[r.header], r.typedColumns(r.rows())
	for _, line := range r.lines[:r.header] {
		if line.couldBeRow(typed) {
			return &Error{line.line, fmt.Errorf("this line could be a row, and line %d seems to be the header: if what is above that is a title, give --skip-lines %d",
				header.line, header.line-1)}
		}
	}
	if header.known > 0 {
		return nil
	}
	advice := fmt.Sprintf("if it is the header, give --skip-lines %d", header.line-1)
	if other := r.otherHeader(); other > 0 {
		return &Error{header.line, fmt.Errorf("this line could be a title above the header in line %d: if so, give --skip-lines %d, and %s",
			r.lines[other].line, r.lines[other].line-1, advice)}
	}
	if rows := r.rows(); len(rows) > 2 && rows[0].givesUnits(r.typedColumns(rows[1:])) {
		return &Error{rows[0].line, fmt.Errorf("this line may give the columns' units: to leave it out, give --skip-lines %d and name the columns with --header; if it is a row, give --skip-lines %d",
			rows[0].line, header.line-1)}
	}
	if r.headerLooksLikeRow() {
		return &Error{header.line, errors.New("this line looks like a row: if the file has no header, name the columns with --header; for a title, give --skip-lines; " + advice)}
	}
	return nil
}

// givesUnits reports whether a line has words only, and only above numbers and dates.
func (l sampleLine) givesUnits(typed []bool) bool {
	for i, w := range l.cells {
		if _, isWord := tally([]sampleLine{l}, i); !w.isBlank() && (isWord == 0 || i >= len(typed) || !typed[i]) {
			return false
		}
	}
	return len(l.cells) > 1 && l.filled < len(l.cells)
}

func (l sampleLine) couldBeRow(typed []bool) bool {
	if len(l.cells) < len(typed) || l.filled == 1 && !slices.ContainsFunc(l.cells, func(w word) bool { return looksTyped(w.text) }) {
		return false
	}
	for i, isTyped := range typed {
		if _, other := tally([]sampleLine{l}, i); isTyped && other > 0 {
			return false
		}
	}
	return true
}

// headerLooksLikeRow allows for years that follow each other, and for quotes that the cells below lack.
func (r reading) headerLooksLikeRow() bool {
	var years []int
	for i, name := range r.lines[r.header].cells {
		isQuotedBelow := slices.ContainsFunc(r.rows(), func(row sampleLine) bool { return i < len(row.cells) && row.cells[i].quoted })
		if name.quoted && !isQuotedBelow && !needsQuotes(name.text) || !LooksLikeValue(name.text) {
			continue
		}
		year, err := strconv.Atoi(name.text)
		if err != nil || year < 1800 || year > 2200 || len(years) > 0 && year != years[len(years)-1]+1 || r.hasYearsAt(i) {
			return true
		}
		years = append(years, year)
	}
	return len(years) == 1
}

func (r reading) hasYearsAt(position int) bool {
	return !slices.ContainsFunc(r.rows(), func(row sampleLine) bool {
		if position >= len(row.cells) {
			return false
		}
		year, err := strconv.Atoi(row.cells[position].text)
		return err != nil || year < 1800 || year > 2200
	})
}

// isRuleBelow reports whether each cell is dashes that underline its name.
func (l sampleLine) isRuleBelow(header sampleLine) bool {
	return len(l.cells) > 1 && slices.EqualFunc(l.cells, header.cells, func(w, name word) bool {
		return !w.quoted && len(w.text) >= max(len(strings.TrimSpace(name.text)), 2) && strings.Trim(w.text, "-") == ""
	})
}
