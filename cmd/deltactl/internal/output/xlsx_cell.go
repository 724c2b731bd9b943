package output

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/xuri/excelize/v2"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/sheetform"
	"github.com/delta/delta/internal/values"
)

// sheetDigits is how many digits of any number a spreadsheet keeps.
const sheetDigits = 15

// xlsxCell is null if it has no kind.
type xlsxCell struct {
	kind  string // the attribute t of ECMA-376
	style int
	value []byte
}

const textKind = "inlineStr"

func textCell(text []byte, style int) xlsxCell { return xlsxCell{textKind, style, text} }

// cellsOf gives a value that a spreadsheet would round as text, in the style of its type.
// A cell is valid until the next is asked for.
func (s cellStyles) cellsOf(t schema.Type, a arrow.Array) func(row int) xlsxCell {
	spell := values.TextSpeller(t, a)
	var text []byte
	return func(row int) xlsxCell {
		if t.Kind == schema.Void || a.IsNull(row) {
			return xlsxCell{}
		}
		switch text = spell(text[:0], row); t.Kind {
		case schema.Boolean:
			if string(text) == "true" {
				return xlsxCell{"b", 0, []byte("1")}
			}
			return xlsxCell{"b", 0, []byte("0")}
		case schema.Byte, schema.Short, schema.Integer, schema.Long, schema.Decimal:
			return s.exactCell(text, t.Scale == 0)
		case schema.Float, schema.Double:
			if numeral, isFinite := values.ParseNumeral(string(text)); isFinite && numeral.Scale < 300 {
				return xlsxCell{"n", 0, text}
			}
			return textCell(text, s.number)
		case schema.Date:
			return timeCell(text, values.At(a, row).(int64), 0, s.date)
		case schema.Timestamp, schema.TimestampNTZ:
			micros := values.At(a, row).(int64)
			days := values.FloorDivide(micros, values.MicrosPerDay)
			return timeCell(text, days, micros-days*values.MicrosPerDay, s.time)
		}
		return textCell(text, s.text)
	}
}

func (s cellStyles) exactCell(text []byte, isWhole bool) xlsxCell {
	digits := text
	if !isWhole {
		digits = bytes.TrimRight(digits, "0")
	}
	digits = bytes.TrimLeft(digits, "-0.")
	switch {
	case len(digits)-bytes.Count(digits, []byte(".")) > sheetDigits:
		return textCell(text, s.number)
	case isWhole: // the format General shows 12 digits as 1.2E+11
		return xlsxCell{"n", s.number, text}
	}
	return xlsxCell{"n", 0, text}
}

func timeCell(text []byte, days, micros int64, style int) xlsxCell {
	if days -= sheetform.Epoch; days < sheetform.FirstTrueSerial || days >= sheetform.EndSerial || micros%1000 != 0 {
		// Like the other times of its column, it is in UTC and does not say so.
		return textCell(bytes.TrimSuffix(text, []byte("Z")), style)
	}
	return xlsxCell{"n", style, strconv.AppendFloat(text[:0], float64(days)+float64(micros)/values.MicrosPerDay, 'f', -1, 64)}
}

func (c xlsxCell) append(dst []byte, place string) (_ []byte, err error) {
	if c.kind == "" {
		return dst, nil
	}
	dst = append(dst, `<c r="`+place+`" t="`+c.kind+`" s="`...)
	dst = strconv.AppendInt(dst, int64(c.style), 10)
	if c.kind != textKind {
		return append(append(append(dst, `"><v>`...), c.value...), "</v></c>"...), nil
	}
	dst, err = appendCellText(append(dst, `"><is><t xml:space="preserve">`...), c.value)
	return append(dst, "</t></is></c>"...), err
}

// appendCellText writes what XML cannot hold as _xHHHH_, and so too the _ of text that looks like that.
func appendCellText(dst, text []byte) ([]byte, error) {
	if !utf8.Valid(text) {
		return dst, errors.New("the text is not UTF-8, which a sheet needs")
	}
	units := 0
	for i, r := range string(text) {
		switch units += utf16.RuneLen(r); {
		case r == '<', r == '>', r == '&', r == '\r':
			dst = fmt.Appendf(dst, "&#%d;", r)
		case r < ' ' && r != '\t' && r != '\n', r == 0xfffe, r == 0xffff, r == '_' && startsEscape(text[i:]):
			dst = fmt.Appendf(dst, "_x%04X_", r)
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	if units > excelize.TotalCellChars {
		return dst, fmt.Errorf("the value has %d characters, and a cell holds at most %d", units, excelize.TotalCellChars)
	}
	return dst, nil
}

// startsEscape does not ask for the closing _, which the escape of the next character may supply.
func startsEscape(text []byte) bool {
	if len(text) < len("_x0000_") || text[1] != 'x' {
		return false
	}
	_, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	return err == nil
}
