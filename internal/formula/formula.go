// Package formula knows which cells of CSV a spreadsheet would evaluate, and the
// guard that keeps them text.
//
// The guard is a leading apostrophe. So that it can be told from an apostrophe that
// is data, a row with guards has every value in quotes, where the header has only
// the quotes that it needs and those of its own guards. A row that would look so by
// chance ends in CR LF, where the others end in LF.
package formula

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Guard goes before a cell.
const Guard = '\''

const signs = "=+-@＝＋－＠"

var (
	signedNumber = regexp.MustCompile(`^[+-] ?[$€£¥]?[\d.,']*\d[\d.,' ]*([eE][+-]?\d+)? ?[%€]?$`)
	phoneNumber  = regexp.MustCompile(`^\+[\d ()./-]+$`)
	// No formula has two numbers with only a space between them.
	digitGroups = regexp.MustCompile(`[\d)] +[\d(]`)
)

// Evaluates reports whether a spreadsheet would take text for a formula.
func Evaluates(text string) bool {
	text = strings.TrimLeftFunc(text, unicode.IsSpace)
	if first, _ := utf8.DecodeRuneInString(text); !strings.ContainsRune(signs, first) || strings.Trim(text, signs+" ") == "" {
		return false
	}
	return !signedNumber.MatchString(text) && (!phoneNumber.MatchString(text) || !digitGroups.MatchString(text))
}

// LooksGuarded reports whether text is a formula behind one or more apostrophes.
func LooksGuarded(text string) bool {
	return text != "" && text[0] == Guard && Evaluates(strings.TrimLeft(text, string(Guard)))
}

// MayMatter is a quick test of a cell's first byte. If it is false, so are Evaluates and LooksGuarded.
func MayMatter(first byte) bool {
	return first <= ' ' || first >= utf8.RuneSelf || first == Guard || strings.IndexByte(signs, first) >= 0
}
