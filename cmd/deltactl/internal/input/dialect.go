package input

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// Dialect says how text is written, where the text itself leaves doubt. Whatever
// is empty is found from each file.
type Dialect struct {
	// Encoding is a name such as windows-1251 or shift_jis.
	Encoding string `json:"encoding,omitempty"`
	// Delimiter is one ASCII character, or "tab".
	Delimiter string `json:"delimiter,omitempty"`
	// SkipLines is how many lines stand above the header.
	SkipLines *int `json:"skipLines,omitempty"`
	// Header names the columns of text that has no header.
	Header []string `json:"header,omitempty"`
	// NoQuotes makes a double quote a character like any other.
	NoQuotes bool `json:"noQuotes,omitempty"`
	// SkipFooter is how many lines stand below the last row.
	SkipFooter *int `json:"skipFooter,omitempty"`
	// Escape is "double" or "backslash".
	Escape string `json:"escape,omitempty"`
	// QuotedNewlines trusts quotes, even around lines that could be rows.
	QuotedNewlines bool `json:"quotedNewlines,omitempty"`
	// RowsAt is the path of the rows within one JSON object, such as data.items.
	RowsAt string `json:"rowsAt,omitempty"`
	// CenturyFrom is the earliest year that two digits stand for.
	CenturyFrom int `json:"centuryFrom,omitempty"`
	// DecimalMark is "point" or "comma".
	DecimalMark string `json:"decimalMark,omitempty"`
	// DateOrder is "dmy", "mdy" or "ymd".
	DateOrder string `json:"dateOrder,omitempty"`
	// Nulls are null in every column, even one of text.
	Nulls []string `json:"nulls,omitempty"`
	// KeepBlankRows makes a row of bare delimiters one of nulls.
	KeepBlankRows bool `json:"keepBlankRows,omitempty"`
	KeepGuards    bool `json:"keepGuards,omitempty"`
	// Sheet names the one to read of a workbook.
	Sheet string `json:"sheet,omitempty"`
	// IgnorePartitionDirs reads files without the values in directories named column=value.
	IgnorePartitionDirs bool `json:"ignorePartitionDirs,omitempty"`
	// TruncateTimes cuts timestamps to microseconds, and counts of a unit to whole ones.
	TruncateTimes bool `json:"truncateTimes,omitempty"`
	// Epoch is the unit of numbers in a column of times: "s", "ms", "us" or "ns".
	Epoch string `json:"epoch,omitempty"`
	// TimeAs and DurationAs are such a unit, or "text".
	TimeAs     string `json:"timeAs,omitempty"`
	DurationAs string `json:"durationAs,omitempty"`
}

// dialect is a Dialect that has been checked.
type dialect struct {
	Dialect
	encoding  encoding.Encoding
	delimiter byte
	given     conventions
	// backslash is nil while each text is to show its escape.
	backslash *bool
}

// Check names the first flag whose value is not allowed.
func (d Dialect) Check() error {
	_, err := d.parse()
	return err
}

func (d Dialect) parse() (parsed dialect, err error) {
	parsed.Dialect = d
	if d.Encoding != "" {
		if parsed.encoding, err = htmlindex.Get(d.Encoding); err != nil || parsed.encoding == encoding.Replacement {
			return parsed, fmt.Errorf("--encoding %q is unknown: use a name such as utf-8, utf-16le, windows-1252 or shift_jis", d.Encoding)
		}
	}
	switch {
	case d.Delimiter == "tab", d.Delimiter == `\t`:
		parsed.delimiter = '\t'
	case len(d.Delimiter) == 1 && d.Delimiter[0] < 0x80 && !strings.ContainsAny(d.Delimiter, "\"\r\n\x00"):
		parsed.delimiter = d.Delimiter[0]
	case d.Delimiter != "":
		return parsed, fmt.Errorf("--delimiter %q is not one ASCII character, or tab", d.Delimiter)
	}
	mark, markOK := map[string]conventions{"": 0, "point": point, ".": point, "comma": comma, ",": comma}[strings.ToLower(d.DecimalMark)]
	order, orderOK := map[string]conventions{"": 0, "dmy": dayFirst, "mdy": monthFirst, "ymd": yearFirst}[strings.ToLower(d.DateOrder)]
	backslash, escapeOK := map[string]*bool{"": nil, "double": new(false), "backslash": new(true)}[strings.ToLower(d.Escape)]
	switch parsed.given, parsed.backslash = mark|order, backslash; {
	case !escapeOK:
		return parsed, fmt.Errorf("--escape %q is not double or backslash", d.Escape)
	case d.CenturyFrom != 0 && (d.CenturyFrom < 1700 || d.CenturyFrom > 2300):
		return parsed, fmt.Errorf("--century-from %d is not a year from 1700 to 2300", d.CenturyFrom)
	case d.SkipFooter != nil && *d.SkipFooter < 0:
		return parsed, fmt.Errorf("--skip-footer %d is negative", *d.SkipFooter)
	case !markOK:
		return parsed, fmt.Errorf("--decimal-mark %q is not point or comma", d.DecimalMark)
	case !orderOK:
		return parsed, fmt.Errorf("--date-order %q is not dmy, mdy or ymd", d.DateOrder)
	case slices.ContainsFunc(d.Header, func(name string) bool { return strings.TrimSpace(name) == "" }):
		return parsed, errors.New("--header has an empty name")
	case d.SkipLines != nil && *d.SkipLines < 0:
		return parsed, fmt.Errorf("--skip-lines %d is negative", *d.SkipLines)
	}
	return parsed, d.checkTimeFlags()
}
