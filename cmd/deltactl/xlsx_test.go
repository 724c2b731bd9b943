package main

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	tt "github.com/delta/delta/internal/testkit/tabletest"
)

func TestAWorkbookLoadsBackTheSame(t *testing.T) {
	const columns = "s STRING, n BIGINT, d DOUBLE, m DECIMAL(30,4), day DATE, at TIMESTAMP, ok BOOLEAN, list ARRAY<INT>"
	const rows = `{"s":"00123","n":9223372036854775807,"d":0.30000000000000004,"m":12345678901234567890.1234,"day":"1899-01-01","at":"2025-03-14T10:00:00.123456Z","ok":true,"list":[1,null]}
{"s":"=1+1","n":123456789012345,"d":1.234,"m":-0.5000,"day":"2025-03-14","at":"9999-12-31T23:59:59.999Z","ok":false,"list":[]}
{"s":null,"n":null,"d":null,"m":null,"day":null,"at":null,"ok":null,"list":null}
{"s":"","n":0,"d":"NaN","m":0.0000,"day":"1900-03-01","at":"2025-03-14T00:00:00Z","ok":null,"list":null}
{"s":" a,\"b\"\r\n<&>\u0001_x0041_ _x0041\u0002 ","n":-1,"d":1e+300,"m":null,"day":null,"at":null,"ok":null,"list":null}
{"s":"'=x","n":null,"d":5e-324,"m":null,"day":null,"at":null,"ok":null,"list":null}
`
	source, target, file := newTableOf(t, columns), newTableOf(t, columns), filepath.Join(t.TempDir(), "out.xlsx")
	mustRun(t, rows, "append", source, "-")
	mustRun(t, "", "scan", source, "-o", file, "--sheet", "Orders")
	mustRun(t, mustRun(t, "", "scan", source, "--format", "xlsx"), "append", target, "-")
	if got := mustRun(t, "", "scan", target, "--format", "jsonl"); got != rows {
		t.Errorf("got\n%s", got)
	}

	book := tt.Must(excelize.OpenFile(file))(t)
	defer func() { tt.OK(t, book.Close()) }()
	for cell, want := range map[string]string{"A2": "00123", "A3": "=1+1", "B2": "9223372036854775807", "D3": "-0.5000", "E3": "45730"} {
		got := tt.Must(book.GetCellValue("Orders", cell, excelize.Options{RawCellValue: true}))(t)
		isNumber := tt.Must(book.GetCellType("Orders", cell))(t) == excelize.CellTypeNumber
		if got != want || isNumber != (cell == "D3" || cell == "E3") {
			t.Errorf("%s is %q, a number: %t", cell, got, isNumber)
		}
	}
	tt.Same(t, []string{tt.Must(book.GetCellValue("Orders", "E3"))(t)}, "2025-03-14")

	mustRun(t, "s\n"+strings.Repeat("x", 40_000)+"\n", "append", source, "-")
	if got := deltactl(t.Context(), nil, "scan", source, "-o", file); !strings.Contains(got.stderr, "a cell holds at most 32767") {
		t.Errorf("%+v", got)
	}
}

func TestExportedRowsAreNotTakenForHeadersOrTrailers(t *testing.T) {
	for columns, rows := range map[string]string{
		"k STRING, v STRING": `{"k":"a","v":"x"} {"k":"k","v":"v"} {"k":"v","v":"k"}`,
		"k STRING, v INT":    `{"k":"a","v":10} {"k":"b","v":20} {"k":"Total","v":30}`,
		"k STRING":           `{"k":"a"} {"k":"k"} {"k":"\u001a"} {"k":"b"}`,
	} {
		rows = strings.ReplaceAll(rows, " ", "\n") + "\n"
		source := newTableOf(t, columns)
		mustRun(t, rows, "append", source, "-")
		for _, format := range []string{"csv", "xlsx"} {
			target := newTableOf(t, columns)
			mustRun(t, mustRun(t, "", "scan", source, "--format", format), "append", target, "-")
			if got := mustRun(t, "", "scan", target, "--format", "jsonl"); got != rows {
				t.Errorf("%s gave\n%s", format, got)
			}
		}
	}
}

// loadWorkbook returns the rows that a new table gets, or else the error.
func loadWorkbook(t *testing.T, book *excelize.File, flags ...string) string {
	file, table := filepath.Join(t.TempDir(), "in.xlsx"), filepath.Join(t.TempDir(), "table")
	tt.OK(t, book.SaveAs(file))
	if got := deltactl(t.Context(), nil, append([]string{"append", table, file}, flags...)...); got.status != exitDone {
		return got.stderr
	}
	return mustRun(t, "", "scan", table, "--format", "jsonl")
}

func TestASheetKeepsWhatItsCellsMean(t *testing.T) {
	book := excelize.NewFile()
	at := time.Date(2025, 3, 4, 17, 5, 10, 0, time.UTC)
	for cell, row := range map[string][]any{
		"B1": {"Sales by day"},
		"B3": {"version", "zip", "day", "at", "share", "paid", "took"},
		"B4": {"1.10", 123, 45720, at, 0.125, true, 1.5},
		"B5": {"2", 10115, 59, nil, 1.234, false, 0.25},
	} {
		tt.OK(t, book.SetSheetRow("Sheet1", cell, &row))
	}
	for column, format := range map[string]string{"C": "00000", "D": `[$-409]dd\.mm\.yy`, "F": `0.0" days";[Red]0%`, "H": "[h]:mm"} {
		tt.OK(t, book.SetCellStyle("Sheet1", column+"4", column+"9", tt.Must(book.NewStyle(&excelize.Style{CustomNumFmt: &format}))(t)))
	}
	tt.Must(book.NewSheet("Notes"))(t)
	const want = `{"version":"1.10","zip":"00123","day":"2025-03-04","at":"2025-03-04T17:05:10Z","share":0.125,"paid":true,"took":"36:00:00"}
{"version":"2","zip":"10115","day":"1900-02-28","at":null,"share":1.234,"paid":false,"took":"06:00:00"}
`
	check := func(want string, flags ...string) {
		t.Helper()
		if got := loadWorkbook(t, book, flags...); !strings.Contains(got, want) {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
	check(want)
	tt.OK(t, book.SetCellStr("Notes", "A1", "note"))
	check(`the sheets ["Sheet1" "Notes"] all hold data: choose one with --sheet`)
	check(want, "--sheet", "sheet1")
	check(`no sheet "Other"`, "--sheet", "Other")
	tt.OK(t, book.SetCellValue("Sheet1", "D5", 60))
	check("cell D5: it has the format of a date, but 60 is none", "--sheet", "Sheet1")
	tt.OK(t, book.SetCellValue("Sheet1", "D5", 0.5))
	check(`"day":"12:00:00"`, "--sheet", "Sheet1")
	tt.OK(t, book.SetCellValue("Sheet1", "D5", 59))
	tt.OK(t, book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: new(true)}))
	check(`"day":"2029-03-05"`, "--sheet", "Sheet1")
	tt.OK(t, book.SetCellFormula("Notes", "A2", "1+1"))
	check("cell A2: its formula has not been calculated", "--sheet", "Notes")
}
