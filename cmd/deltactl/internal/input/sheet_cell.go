package input

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/delta/delta/cmd/deltactl/internal/sheetform"
)

// numberFormat is what a cell's format says of the meaning of its number.
type numberFormat struct {
	hasDate, hasClock, isElapsed bool
	// digits is the width of a format such as 00000, which keeps the zeros of a code.
	digits int
	// isForValues says that it is neither General nor Text.
	isForValues bool
}

// builtInFormat reads the formats that ECMA-376 gives a number.
func builtInFormat(id int) numberFormat {
	within := func(low, high int) bool { return id >= low && id <= high }
	return numberFormat{
		hasDate:     within(14, 17) || id == 22 || within(27, 31) || within(34, 36) || within(50, 58) || within(71, 74) || id == 77 || id == 81,
		hasClock:    within(18, 22) || within(32, 33) || within(45, 47) || within(75, 80),
		isElapsed:   id == 46 || id == 79,
		isForValues: id != 0 && id != sheetform.TextFormat,
	}
}

var (
	elapsedUnit = regexp.MustCompile(`\[(h+|m+|s+)\]`)
	// formatLiteral is what a format shows as it is, and its colours, conditions and locales.
	formatLiteral = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|am/pm|general`)
)

func customFormat(code string) (f numberFormat) {
	code = strings.ToLower(code)
	if strings.Trim(code, "0") == "" {
		f.digits = len(code)
	}
	f.isElapsed = elapsedUnit.MatchString(code)
	code = formatLiteral.ReplaceAllString(code, "")
	f.hasClock = f.isElapsed || strings.ContainsAny(code, "hs")
	f.hasDate = strings.ContainsAny(code, "yd") || !f.hasClock && strings.Contains(code, "m")
	f.isForValues = strings.Trim(code, "@;") != ""
	return f
}

// cellSpeller gives each cell the one spelling that no reader of text can mistake.
type cellSpeller struct {
	book    *workbook
	formats map[int]numberFormat
	// isOurs says that the numbers stand as the table had them.
	isOurs, from1904 bool
	// isUncalculated says that the writer left the formulas to whoever opens the workbook.
	isUncalculated bool
	decimalComma   bool
}

func newCellSpeller(book *workbook, decimalComma bool) *cellSpeller {
	c := &cellSpeller{book: book, formats: map[int]numberFormat{}, decimalComma: decimalComma}
	c.from1904 = book.WorkBook.WorkbookPr != nil && book.WorkBook.WorkbookPr.Date1904
	if calc := book.WorkBook.CalcPr; calc != nil && calc.FullCalcOnLoad != nil {
		c.isUncalculated = *calc.FullCalcOnLoad
	}
	if properties, err := book.GetAppProps(); err == nil {
		c.isOurs = properties.Application == sheetform.Application
	}
	return c
}

func (c *cellSpeller) formatOf(cell sheetCell) (numberFormat, error) {
	format, known := c.formats[cell.style]
	if known {
		return format, nil
	}
	switch style, err := c.book.GetStyle(cell.style); {
	case err != nil && cell.style == 0: // a workbook may have no styles
	case err != nil:
		return format, err
	case style.CustomNumFmt != nil:
		format = customFormat(*style.CustomNumFmt)
	default:
		format = builtInFormat(style.NumFmt)
	}
	c.formats[cell.style] = format
	return format, nil
}

// spell also reports whether the cell is meant as text. One with the format of a number
// or date is not. A cell that is no text is null if its spelling is empty.
func (c *cellSpeller) spell(cell sheetCell) (text string, isText bool, err error) {
	format, err := c.formatOf(cell)
	switch {
	case err != nil:
		return "", false, err
	case cell.isFormula && (!cell.hasValue || cell.value == "" && cell.kind != "str" || cell.value == "0" && c.isUncalculated):
		return "", false, errors.New("its formula has not been calculated: open the workbook in a spreadsheet, and save it")
	case cell.value == "":
		return "", c.isOurs, nil
	case cell.kind == "s", cell.kind == "inlineStr", cell.kind == "str":
		return cell.value, !format.isForValues, nil
	case cell.kind == "b":
		return strconv.FormatBool(cell.value == "1" || cell.value == "true"), false, nil
	case cell.kind == "d", cell.kind == "e":
		return cell.value, false, nil
	}
	number, err := strconv.ParseFloat(cell.value, 64)
	switch {
	case err != nil:
		return "", false, fmt.Errorf("%.64q is not a number", cell.value)
	case format.hasDate || format.hasClock:
		text, err = c.spellTime(number, format)
		return text, false, err
	}
	if text = c.spellNumber(cell.value, number); len(text) < format.digits && isDigits(text) {
		text = strings.Repeat("0", format.digits-len(text)) + text
	}
	if c.decimalComma {
		text = strings.Replace(text, ".", ",", 1)
	}
	return text, false, nil
}

func isDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }

// spellNumber undoes the padding with which Excel stores 0.1 as 0.10000000000000001.
func (c *cellSpeller) spellNumber(stored string, number float64) string {
	switch size := math.Abs(number); {
	case c.isOurs, isDigits(strings.TrimPrefix(stored, "-")):
		return stored
	case size >= 1<<53, size != 0 && size < 1e-15:
		return strconv.FormatFloat(number, 'e', -1, 64)
	}
	return strconv.FormatFloat(number, 'f', -1, 64)
}

// spellTime rounds to milliseconds, which is all that a spreadsheet keeps.
func (c *cellSpeller) spellTime(serial float64, format numberFormat) (string, error) {
	const clock = "15:04:05.999"
	if !(math.Abs(serial) < sheetform.EndSerial) {
		return "", fmt.Errorf("%v is too large for a date or time", serial)
	}
	millis := int64(math.Round(math.Abs(serial) * sheetform.MillisPerDay))
	if format.isElapsed {
		sign := ""
		if serial < 0 {
			sign = "-"
		}
		return fmt.Sprintf("%s%02d%s", sign, millis/time.Hour.Milliseconds(), time.UnixMilli(millis).UTC().Format(clock[2:])), nil
	}
	epoch := sheetform.Epoch
	switch {
	case serial >= 0 && serial < 1 && (!format.hasDate || serial > 0 && !c.from1904):
		return time.UnixMilli(millis).UTC().Format(clock), nil
	case c.from1904 && serial >= 0:
		epoch = sheetform.Epoch1904
	case serial >= 1 && serial < sheetform.FirstTrueSerial-1:
		epoch++
	case serial < sheetform.FirstTrueSerial:
		return "", fmt.Errorf("it has the format of a date, but %v is none", serial)
	}
	moment := time.UnixMilli(epoch*sheetform.MillisPerDay + millis).UTC()
	if !format.hasClock && millis%sheetform.MillisPerDay == 0 {
		return moment.Format(time.DateOnly), nil
	}
	return moment.Format(time.DateOnly + "T" + clock), nil
}
