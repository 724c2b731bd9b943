package output

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/xuri/excelize/v2"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/sheetform"
)

const (
	defaultSheet = "Sheet1"
	sheetPart    = "xl/worksheets/sheet1.xml"
)

// xlsxRows writes a workbook of one sheet. Excelize makes the workbook, but not the
// cells: it would cut numbers to 15 digits, and replace control characters.
type xlsxRows struct {
	lineBuffer
	archive *zip.Writer
	columns schema.Schema
	letters []string
	styles  cellStyles
	rows    int
}

// cellStyles holds the numbers of a workbook's styles.
type cellStyles struct{ text, number, date, time int }

func newXLSXRows(sink Sink, columns schema.Schema) (*xlsxRows, error) {
	if len(columns) > excelize.MaxColumns {
		return nil, fmt.Errorf("a sheet holds at most %d columns", excelize.MaxColumns)
	}
	x := &xlsxRows{archive: zip.NewWriter(sink.W), columns: columns}
	empty, err := x.emptyWorkbook(cmp.Or(sink.Sheet, defaultSheet))
	if err != nil {
		return nil, err
	}
	for _, part := range empty.File {
		if part.Name != sheetPart {
			err = cmp.Or(err, x.archive.Copy(part))
		}
	}
	if err == nil {
		x.w, err = x.archive.Create(sheetPart)
	}
	if err != nil {
		return nil, err
	}
	return x, x.writeHeader()
}

func (x *xlsxRows) emptyWorkbook(sheet string) (*zip.Reader, error) {
	book := excelize.NewFile()
	defer func() { _ = book.Close() }()
	if err := book.SetSheetName(defaultSheet, sheet); err != nil {
		return nil, fmt.Errorf("--sheet %q: %w", sheet, err)
	}
	err := book.SetAppProps(&excelize.AppProperties{Application: sheetform.Application})
	style := func(style excelize.Style) int {
		id, styleErr := book.NewStyle(&style)
		err = errors.Join(err, styleErr)
		return id
	}
	x.styles = cellStyles{
		text:   style(excelize.Style{NumFmt: sheetform.TextFormat}),
		number: style(excelize.Style{CustomNumFmt: new("0")}),
		date:   style(excelize.Style{CustomNumFmt: new("yyyy-mm-dd")}),
		time:   style(excelize.Style{CustomNumFmt: new("yyyy-mm-dd hh:mm:ss")}),
	}
	var content bytes.Buffer
	if err = errors.Join(err, book.Write(&content)); err != nil {
		return nil, err
	}
	return zip.NewReader(bytes.NewReader(content.Bytes()), int64(content.Len()))
}

func (x *xlsxRows) writeHeader() error {
	// A column that is too narrow for a date shows ###.
	x.text = fmt.Appendf(x.text, `%s<worksheet xmlns="%s"><cols><col min="1" max="%d" width="20" customWidth="1"/></cols><sheetData>`,
		xml.Header, excelize.NameSpaceSpreadSheet.Value, max(len(x.columns), 1))
	for i := range x.columns {
		letters, _ := excelize.ColumnNumberToName(i + 1)
		x.letters = append(x.letters, letters)
	}
	return x.writeRow(func(i int) xlsxCell { return textCell([]byte(x.columns[i].Name), x.styles.text) })
}

func (x *xlsxRows) Write(columns []arrow.Array, rows int) error {
	if x.rows+rows > excelize.TotalRows {
		return fmt.Errorf("a sheet holds at most %d rows below its header: choose fewer, or another format", excelize.TotalRows-1)
	}
	cells := make([]func(row int) xlsxCell, len(columns))
	for i, a := range columns {
		cells[i] = x.styles.cellsOf(x.columns[i].Type, a)
	}
	for row := range rows {
		if err := x.writeRow(func(i int) xlsxCell { return cells[i](row) }); err != nil {
			return err
		}
	}
	return nil
}

func (x *xlsxRows) writeRow(cellAt func(column int) xlsxCell) (err error) {
	x.rows++
	number := strconv.Itoa(x.rows)
	x.text = append(x.text, `<row r="`+number+`">`...)
	for i, letters := range x.letters {
		if x.text, err = cellAt(i).append(x.text, letters+number); err != nil {
			return fmt.Errorf("row %d, column %q: %w", x.rows-1, x.columns[i].Name, err)
		}
	}
	x.text = append(x.text, "</row>"...)
	return x.flushIfFull()
}

func (x *xlsxRows) Close() error {
	x.text = append(x.text, "</sheetData></worksheet>"...)
	if err := x.flush(); err != nil {
		return err
	}
	return x.archive.Close()
}
