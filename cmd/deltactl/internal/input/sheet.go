package input

import (
	"archive/zip"
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

const (
	// maxSheetCells counts the empty cells too, as each costs a delimiter.
	maxSheetCells = 1 << 28
	// headerCells is how far down its column a name is looked for.
	headerCells = 32
)

// sheet is one sheet of a workbook as CSV: a line for each row, ISO times, and plain numbers.
type sheet struct {
	csv     spool
	columns []sheetColumn
	// hasGroupedText says that a text cell such as 1,234 leaves the decimal mark in doubt.
	hasGroupedText bool
	// isOurs says that it holds a header and a table's rows, and nothing else.
	isOurs bool
}

type sheetColumn struct {
	top           []string
	texts, values int
}

// raggedRow is where a row's own cells end, before it is given the sheet's width.
type raggedRow struct{ bytes, cells int }

// readSheet makes the source CSV.
func (s *source) readSheet(archive *zip.Reader, content io.Reader) error {
	book, err := openWorkbook(archive, content)
	if err != nil {
		return fmt.Errorf("the workbook cannot be read: %w", err)
	}
	defer func() { _ = book.Close() }()
	name, err := book.choose(s.dialect.Sheet)
	if err != nil {
		return err
	}
	speller := newCellSpeller(book, s.dialect.given&comma != 0)
	s.sheet = &sheet{isOurs: speller.isOurs}
	if err := s.sheet.fill(s.ctx, name, speller); err != nil {
		return err
	}
	d := s.dialect.Dialect
	d.Encoding, d.Delimiter, d.NoQuotes, d.KeepGuards = "utf-8", ",", false, true
	d.Escape, d.QuotedNewlines = "double", true
	if d.DecimalMark == "" && (speller.isOurs || !s.sheet.hasGroupedText) {
		d.DecimalMark = "point"
	}
	if speller.isOurs {
		d.KeepBlankRows, d.SkipLines, d.SkipFooter = true, cmp.Or(d.SkipLines, new(0)), cmp.Or(d.SkipFooter, new(0))
	}
	s.format = CSV
	s.dialect, err = d.parse()
	return err
}

func (t *sheet) fill(ctx context.Context, name string, speller *cellSpeller) error {
	var ragged spool
	defer ragged.close()
	w := bufio.NewWriter(&ragged)
	var rows []raggedRow
	var line []byte
	for row, err := range speller.book.rowsOf(name) {
		if err != nil {
			return err
		}
		var cells int
		if line, cells, err = t.appendRow(line[:0], row, speller); err != nil {
			return err
		}
		if row.number*len(t.columns) > maxSheetCells && cells > 0 {
			return fmt.Errorf("the sheet spans %d rows of %d columns, and the limit is %d cells", row.number, len(t.columns), maxSheetCells)
		}
		// Others leave rows that have a format and no value, often to the sheet's end.
		if cells > 0 || speller.isOurs {
			rows = append(append(rows, make([]raggedRow, row.number-1-len(rows))...), raggedRow{len(line), cells})
		}
		if _, err := w.Write(line); err != nil || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
	}
	if err := w.Flush(); err != nil {
		return err
	}
	return t.pad(bufio.NewReader(ragged.reader()), rows)
}

var groupedText = regexp.MustCompile(`^\s*[-+]?\d{1,3},\d{3}\s*$`)

// appendRow also returns how many cells the line has.
func (t *sheet) appendRow(line []byte, row sheetRow, speller *cellSpeller) (_ []byte, cells int, _ error) {
	for _, cell := range row.cells {
		text, isText, err := speller.spell(cell)
		if err != nil {
			place, _ := excelize.CoordinatesToCellName(cell.column, row.number)
			return nil, 0, fmt.Errorf("cell %s: %w", place, err)
		}
		if text == "" && !isText {
			continue
		}
		for range cell.column - max(cells, 1) {
			line = append(line, ',')
		}
		if cells = cell.column; strings.ContainsAny(text, ",\"\r\n") || text == "" || text != strings.TrimSpace(text) {
			line = append(append(append(line, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
			t.hasGroupedText = t.hasGroupedText || groupedText.MatchString(text)
		} else {
			line = append(line, text...)
		}
		t.note(cell.column-1, text, isText)
	}
	return line, cells, nil
}

func (t *sheet) note(position int, text string, isText bool) {
	if missing := position + 1 - len(t.columns); missing > 0 {
		t.columns = append(t.columns, make([]sheetColumn, missing)...)
	}
	column := &t.columns[position]
	if len(column.top) < headerCells {
		column.top = append(column.top, strings.TrimSpace(text))
	}
	if isText {
		column.texts++
	} else {
		column.values++
	}
}

func (t *sheet) pad(ragged io.Reader, rows []raggedRow) error {
	w, commas := bufio.NewWriter(&t.csv), strings.Repeat(",", len(t.columns))+"\n"
	var line []byte
	for _, row := range rows {
		line = slices.Grow(line[:0], row.bytes)[:row.bytes]
		if _, err := io.ReadFull(ragged, line); err != nil {
			return err
		}
		if _, err := w.Write(append(line, commas[min(max(row.cells, 1), len(t.columns)):]...)); err != nil {
			return err
		}
	}
	return w.Flush()
}

// holdsOnlyText reports whether the source is a sheet in which every cell of a
// column is text. A new column of those is STRING, whatever they look like.
func (s *source) holdsOnlyText(name string) (found bool) {
	if s.sheet == nil {
		return false
	}
	isName := func(text string) bool { return strings.EqualFold(text, strings.TrimSpace(name)) }
	for position, column := range s.sheet.columns {
		names := column.top
		if header := s.dialect.Header; header != nil {
			names = header[min(position, len(header)):min(position+1, len(header))]
		}
		if slices.ContainsFunc(names, isName) {
			if found = column.values == 0 && column.texts > 1; !found {
				return false
			}
		}
	}
	return found
}
