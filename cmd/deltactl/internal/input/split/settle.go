package split

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/delta/delta/cmd/deltactl/internal/formula"
)

const (
	delimiters             = ",;\t|"
	sampleBytes, maxHeader = 64 << 10, 16 << 20
)

// Layout says what is known of delimited text. The rest is found from its first lines.
type Layout struct {
	Delimiter byte
	// Likely is the delimiter that the file's name suggests.
	Likely byte
	// SkipLines is how many lines stand above the header.
	SkipLines *int
	// Header gives the names, if the text has none.
	Header   []string
	NoQuotes bool
	// Backslash says whether that escapes a quote.
	Backslash *bool
	// QuotedNewlines trusts quotes, even around lines that could be rows.
	QuotedNewlines bool
	// KeepBlankRows makes a row of bare delimiters one of nulls.
	KeepBlankRows bool
	// OnlyRows says that no line below the header repeats it, or is a trailer.
	OnlyRows bool
	// CountsRecords keeps what is a record as it was when a position was stored: a row without a value is none.
	CountsRecords bool
	// KeepGuards reads an apostrophe before a formula as data.
	KeepGuards bool
	// DecimalComma says that a comma in a single column divides nothing.
	DecimalComma bool
	// Columns holds the names that the header is expected to have, in lower case.
	Columns map[string]bool
}

func (l Layout) isColumn(name string) bool {
	return len(l.Columns) > 0 && l.Columns[strings.ToLower(name)]
}

// ReadHeader settles the dialect, and leaves the cutter at the first row. The notes say what it has passed over.
func (c *Cutter) ReadHeader(layout Layout) (d *CSV, notes []string, err error) {
	if layout.SkipLines != nil {
		c.SkipLines(*layout.SkipLines)
	}
	sample := c.sample(layout)
	if hint, isHint := delimiterHint(sample.Text); isHint {
		layout.Delimiter = cmp.Or(layout.Delimiter, hint)
		c.SkipLines(1)
		sample = c.sample(layout)
	}
	if len(sample.Text) == 0 && !sample.Last && layout.Header == nil {
		return nil, nil, cmp.Or[error](c.err, &Error{sample.Line, fmt.Errorf("the header is longer than %d MiB", maxHeader>>20)})
	}
	d, length, notes, err := Settle(sample, layout)
	c.Take(length)
	return d, notes, err
}

// sample returns the first whole lines.
func (c *Cutter) sample(layout Layout) Chunk {
	enough := func(text []byte) bool { return layout.isEnough(wholeLines(text)) }
	for size := sampleBytes; ; size *= 4 {
		sample := c.Peek(size, enough)
		isShort := len(sample.Text) < size
		if !sample.Last || !isShort {
			sample.Text, sample.Last = wholeLines(sample.Text[:min(size, len(sample.Text))]), false
		}
		if isShort || size >= maxHeader || CountLines(sample.Text) >= sampleLines || size >= 1<<20 && len(sample.Text) > 0 {
			return sample
		}
	}
}

func wholeLines(text []byte) []byte { return text[:bytes.LastIndexAny(text, "\r\n")+1] }

// isEnough reports whether the lines of a live text show its header.
func (l Layout) isEnough(text []byte) bool {
	lines := strings.FieldsFunc(string(text), func(char rune) bool { return char == '\r' || char == '\n' })
	if len(lines) < 2 || len(lines) >= sampleLines {
		return len(lines) >= sampleLines
	}
	// With names to look for, any number of titles can be waited out.
	isTitle := func(line string) bool {
		cells := strings.FieldsFunc(line, func(char rune) bool { return strings.ContainsRune(delimiters, char) })
		return len(cells) == 0 || len(cells) == 1 && !l.isColumn(strings.Trim(cells[0], ` "`))
	}
	if len(l.Columns) > 0 && l.Header == nil && !slices.ContainsFunc(lines[:len(lines)-1], func(line string) bool { return !isTitle(line) }) {
		return false
	}
	mayBeTitle := !strings.ContainsAny(lines[0], delimiters) && strings.ContainsAny(lines[1], delimiters)
	isSetApart := len(l.Columns) == 0 && bytes.Count(bytes.TrimSpace(text), []byte{'\n'}) > 1
	return len(lines) > 2 || !mayBeTitle && !isSetApart
}

// delimiterHint reads the first line that Excel takes for a delimiter.
func delimiterHint(text []byte) (delimiter byte, isHint bool) {
	line := strings.Trim(string(text[:max(bytes.IndexAny(text, "\r\n"), 0)]), `"`)
	if len(line) <= len("sep=") || !strings.EqualFold(line[:len("sep=")], "sep=") {
		return 0, false
	}
	mark := line[len("sep="):]
	return mark[0], mark[0] < utf8.RuneSelf && strings.Trim(mark, mark[:1]) == ""
}

// Settle returns the dialect of a sample, and the length of what comes before its rows.
func Settle(sample Chunk, layout Layout) (d *CSV, length int, notes []string, err error) {
	r, err := bestReading(sample, layout)
	d = &CSV{syntax: r.syntax, layout: layout}
	for position, name := range layout.Header {
		d.Header, d.named = append(d.Header, strings.TrimSpace(name)), append(d.named, position)
	}
	if err != nil || len(r.lines) == 0 {
		return d, 0, nil, err
	}
	if d.spaced = r.isSpaced(); d.spaced {
		r = read(sample, d.syntax, layout)
	}
	d.quotesAll = r.quotesEvery(func(word) bool { return true })
	d.QuotesText = !d.quotesAll && r.quotesEvery(func(w word) bool {
		return w.text != "" && !looksTyped(w.text) && NullWord(w.text) < 0 && !isBareWord(w.text)
	})
	if layout.Header != nil {
		d.typed = r.typedColumns(r.lines)
		return d, 0, nil, nil
	}
	header := r.lines[r.header]
	if err := cmp.Or(header.Err, checkEncoding(sample.Text[header.Start:header.End])); err != nil {
		return d, 0, nil, &Error{header.line, err}
	}
	if rows := r.rows(); len(rows) > 0 && rows[0].isRuleBelow(header) {
		d.rule, r.lines = string(sample.Text[rows[0].Start:rows[0].End]), slices.Delete(r.lines, r.header+1, r.header+2)
	}
	if layout.SkipLines == nil {
		if err := r.checkHeader(); err != nil {
			return d, 0, nil, err
		}
	}
	if r.header > 0 {
		notes = append(notes, fmt.Sprintf("line %d is the header, and the title above it is passed over", header.line))
	}
	if d.numbered = r.isNumbered(len(layout.Columns)); d.numbered {
		notes = append(notes, "the first column has no name and holds row numbers, so it is passed over; --skip-lines and --header can name it")
	}
	d.written, d.typed, d.guards = &header, r.typedColumns(r.rows()), !layout.KeepGuards && r.mayHaveGuards()
	d.takeNames()
	return d, header.Next, notes, nil
}

// isBareWord is true of what R writes without quotes, besides numbers and NA.
func isBareWord(text string) bool { return text == "NaN" || text == "Inf" || text == "-Inf" }

func checkEncoding(header []byte) error {
	if bytes.IndexByte(header, 0) >= 0 {
		return errors.New("the text holds zero bytes: if it is UTF-16, give --encoding utf-16le or utf-16be")
	} else if !utf8.Valid(header) {
		return ErrEncoding
	}
	return nil
}

func (d *CSV) takeNames() {
	for position, w := range d.written.cells {
		name := w.text
		if d.guards && w.looksGuarded() {
			name = name[1:]
		}
		if !d.layout.isColumn(name) {
			name = strings.TrimSpace(name)
		}
		if name != "" {
			d.Header, d.named = append(d.Header, name), append(d.named, position)
			d.startsName[byte(unicode.ToLower(rune(name[0])))], d.startsName[byte(unicode.ToUpper(rune(name[0])))] = true, true
			d.startsName[name[0]], d.startsName[' '], d.startsName["\ufeff"[0]] = true, true, true
		}
	}
}

func bestReading(sample Chunk, layout Layout) (reading, error) {
	backslash := layout.Backslash != nil && *layout.Backslash
	best, err := bestDelimiter(sample, layout, backslash)
	if layout.Backslash != nil || layout.NoQuotes || len(best.lines) == 0 || !bytes.Contains(sample.Text[:best.lines[len(best.lines)-1].End], []byte(`\"`)) {
		return best, err
	}
	escaped, escapedErr := bestDelimiter(sample, layout, true)
	switch {
	case len(escaped.lines) == 0 || escaped.misfits() > best.misfits():
	case escaped.misfits() < best.misfits():
		return escaped, escapedErr
	case best.misfits() == 0 && len(escaped.lines) == len(best.lines):
		for i, line := range best.lines {
			if !slices.Equal(line.cells, escaped.lines[i].cells) {
				return best, &Error{line.line, errors.New("a backslash may escape a quote here, or be text: say which with --escape backslash or --escape double")}
			}
		}
	}
	return best, err
}

func bestDelimiter(sample Chunk, layout Layout, backslash bool) (reading, error) {
	with := func(delimiter byte) reading {
		return read(sample, syntax{Delimiter: delimiter, noQuotes: layout.NoQuotes, backslash: backslash}, layout)
	}
	first := with(cmp.Or(layout.Delimiter, layout.Likely, ','))
	isKnownColumn := len(first.lines) > 0 && first.lines[0].known == 1 && len(first.lines[0].cells) == 1
	if layout.Delimiter != 0 || layout.Likely != 0 && first.merit() != nil || len(first.lines) == 0 {
		return first, nil
	}
	oneColumn := first
	if layout.DecimalComma && first.Delimiter == ',' {
		oneColumn = with(';')
	}
	if len(layout.Header) == 1 || isKnownColumn {
		return oneColumn, nil
	}
	readings := []reading{first}
	for _, delimiter := range []byte(strings.ReplaceAll(delimiters, string(first.Delimiter), "")) {
		readings = append(readings, with(delimiter))
	}
	slices.SortStableFunc(readings, func(a, b reading) int { return slices.Compare(b.merit(), a.merit()) })
	best, second := readings[0], readings[1]
	if best.merit() != nil && slices.Equal(best.merit(), second.merit()) {
		return best, &Error{best.lines[best.header].line, fmt.Errorf("the delimiter may be %q or %q: say which with --delimiter", best.Delimiter, second.Delimiter)}
	}
	if best.merit() != nil {
		return best, nil
	}
	for _, other := range readings[1:] {
		if other.splitsAllButTheFirstLine() {
			return best, &Error{other.lines[0].line, fmt.Errorf("this line is one cell, and those below it split at %q: "+
				"if it is a title, give --skip-lines, and if there is one column, --delimiter %q", other.Delimiter, string(first.Delimiter))}
		}
	}
	return oneColumn, nil
}

func (w word) looksGuarded() bool { return w.quoted && formula.LooksGuarded(w.text) }

// isQuotedForNothing is true of quotes that our own CSV would not have in a header.
func (w word) isQuotedForNothing() bool {
	return w.quoted && !needsQuotes(w.text) && !w.looksGuarded() && !LooksLikeValue(w.text)
}

// mayHaveGuards reports whether the sample is quoted as our own CSV is.
func (r reading) mayHaveGuards() bool {
	header := r.lines[r.header]
	if r.Delimiter != ',' || header.endsInCR || slices.ContainsFunc(header.cells, word.isQuotedForNothing) {
		return false
	}
	names := map[string]bool{"": true}
	for _, name := range header.cells {
		names[Folded(name.text)] = true
	}
	return !slices.ContainsFunc(r.rows(), func(line sampleLine) bool {
		hasReason := !slices.ContainsFunc(line.cells, func(w word) bool { return !names[Folded(w.text)] }) || slices.ContainsFunc(line.cells, func(w word) bool {
			return w.looksGuarded() || IsTotal(w.text) || strings.Contains(w.text, "\n")
		})
		return !hasReason && slices.ContainsFunc(line.cells, func(w word) bool { return w.quoted && !needsQuotes(w.text) })
	})
}
