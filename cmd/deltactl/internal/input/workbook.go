package input

import (
	"archive/zip"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// maxWorkbookBytes bounds what a workbook unpacks to.
const maxWorkbookBytes = 2 << 30

// workbook is an .xlsx file. Excelize streams the values of a sheet, but tells their
// kinds only from a sheet that it holds whole. So those are read beside it.
type workbook struct {
	*excelize.File
	archive *zip.Reader
	// parts holds the name in the archive of each sheet.
	parts map[string]string
}

const workbookDir = "xl"

func isWorkbook(archive *zip.Reader) bool {
	return slices.ContainsFunc(archive.File, func(file *zip.File) bool { return file.Name == workbookDir+"/workbook.xml" })
}

func openWorkbook(archive *zip.Reader, content io.Reader) (*workbook, error) {
	part, err := archive.Open(workbookDir + "/_rels/workbook.xml.rels")
	if err != nil {
		return nil, err
	}
	defer func() { _ = part.Close() }()
	var links struct {
		Relationship []struct {
			ID     string `xml:"Id,attr"`
			Target string `xml:",attr"`
		}
	}
	if err := xml.NewDecoder(part).Decode(&links); err != nil {
		return nil, err
	}
	targets := map[string]string{}
	for _, link := range links.Relationship {
		target, isAbsolute := strings.CutPrefix(link.Target, "/")
		if !isAbsolute {
			target = path.Join(workbookDir, target)
		}
		targets[link.ID] = target
	}
	file, err := excelize.OpenReader(content, excelize.Options{RawCellValue: true, UnzipSizeLimit: maxWorkbookBytes})
	if err != nil {
		if file != nil {
			_ = file.Close()
		}
		return nil, err
	}
	book := &workbook{File: file, archive: archive, parts: map[string]string{}}
	for _, sheet := range file.WorkBook.Sheets.Sheet {
		book.parts[sheet.Name] = targets[sheet.ID]
	}
	return book, nil
}

// choose returns the sheet that is named, or else the only one with data.
func (w *workbook) choose(named string) (string, error) {
	sheets := w.GetSheetList()
	if len(sheets) == 0 {
		return "", errors.New("the workbook has no sheet")
	}
	if named != "" {
		if i := slices.IndexFunc(sheets, func(sheet string) bool { return strings.EqualFold(sheet, named) }); i >= 0 {
			return sheets[i], nil
		}
		return "", fmt.Errorf("the workbook has no sheet %q: it has %q", named, sheets)
	}
	var filled []string
	for _, sheet := range sheets {
		for row, err := range w.kindsOf(sheet) {
			if err != nil {
				return "", err
			}
			if len(row.cells) > 0 {
				filled = append(filled, sheet)
				break
			}
		}
	}
	if len(filled) > 1 {
		return "", fmt.Errorf("the sheets %q all hold data: choose one with --sheet", filled)
	}
	return append(filled, sheets[0])[0], nil
}

// sheetRow has only the cells that hold something.
type sheetRow struct {
	number int
	cells  []sheetCell
}

type sheetCell struct {
	column, style int
	// kind is the attribute t of ECMA-376, which is empty for a number.
	kind                string
	isFormula, hasValue bool
	value               string
}

// rowsOf yields the rows that a sheet stores.
func (w *workbook) rowsOf(sheet string) iter.Seq2[sheetRow, error] {
	return func(yield func(sheetRow, error) bool) {
		rows, err := w.Rows(sheet)
		if err != nil {
			yield(sheetRow{}, err)
			return
		}
		defer func() { _ = rows.Close() }()
		reached := 0
		for row, err := range w.kindsOf(sheet) {
			var values []string
			for ; err == nil && reached < row.number; reached++ {
				if rows.Next() {
					values, err = rows.Columns()
				} else {
					err = cmp.Or(rows.Error(), io.ErrUnexpectedEOF)
				}
			}
			for i, cell := range row.cells {
				if cell.column <= len(values) {
					row.cells[i].value = values[cell.column-1]
				}
			}
			if !yield(row, err) || err != nil {
				return
			}
		}
	}
}

// kindsOf is rowsOf without the values.
func (w *workbook) kindsOf(sheet string) iter.Seq2[sheetRow, error] {
	return func(yield func(sheetRow, error) bool) {
		part, err := w.archive.Open(w.parts[sheet])
		if err == nil {
			defer func() { _ = part.Close() }()
			err = (&sheetWalk{}).run(xml.NewDecoder(part), func(row sheetRow) bool { return yield(row, nil) })
		}
		if err != nil {
			yield(sheetRow{}, fmt.Errorf("the sheet %q is damaged: %w", sheet, err))
		}
	}
}

// sheetWalk follows the elements of a sheet.
type sheetWalk struct {
	row   sheetRow
	cell  sheetCell
	inRow bool
}

func (w *sheetWalk) run(decoder *xml.Decoder, emit func(sheetRow) bool) error {
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		switch element := token.(type) {
		case xml.StartElement:
			err = w.start(element)
		case xml.EndElement:
			switch name := element.Name.Local; {
			case w.inRow && name == "c" && (w.cell.isFormula || w.cell.hasValue):
				w.row.cells = append(w.row.cells, w.cell)
			case w.inRow && name == "row":
				if w.inRow = false; !emit(w.row) {
					return nil
				}
			}
		}
		if err != nil {
			return err
		}
	}
}

func (w *sheetWalk) start(element xml.StartElement) (err error) {
	switch name := element.Name.Local; {
	case name == "row" && strings.Contains(element.Name.Space, "spreadsheetml"):
		before := w.row.number
		w.row, w.cell, w.inRow = sheetRow{cells: w.row.cells[:0]}, sheetCell{}, true
		if w.row.number, err = numberAttribute(element, "r", before+1); err == nil && (w.row.number <= before || w.row.number > excelize.TotalRows) {
			err = fmt.Errorf("row %d follows row %d", w.row.number, before)
		}
	case !w.inRow:
	case name == "c":
		before := w.cell.column
		w.cell = sheetCell{column: before + 1, kind: attribute(element, "t")}
		w.cell.style, err = numberAttribute(element, "s", 0)
		if place := attribute(element, "r"); err == nil && place != "" {
			w.cell.column, _, err = excelize.CellNameToCoordinates(place)
		}
		if err == nil && (w.cell.column <= before || w.cell.column > excelize.MaxColumns) {
			err = fmt.Errorf("in row %d, column %d follows column %d", w.row.number, w.cell.column, before)
		}
	case name == "f":
		w.cell.isFormula = true
	case name == "v", name == "is":
		w.cell.hasValue = true
	}
	return err
}

func attribute(element xml.StartElement, name string) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == name {
			return attr.Value
		}
	}
	return ""
}

func numberAttribute(element xml.StartElement, name string, otherwise int) (int, error) {
	if text := attribute(element, name); text != "" {
		return strconv.Atoi(text)
	}
	return otherwise, nil
}
