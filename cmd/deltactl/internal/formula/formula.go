// Package formula knows which cells of CSV a spreadsheet would evaluate, and the
// guard that keeps them text.
//
// The guard is a leading apostrophe. It must be told from an apostrophe that is data,
// by signs that no reader of CSV notices. In a file whose header and other rows have
// only the quotes that they need, a row with guards has every value in quotes. If it
// needs them all anyway, it ends in CR LF, where the header ends in LF. In the header,
// a name with a guard is in quotes; a header that only seems so ends in CR LF.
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

// MayEvaluate is a quick test of a cell's first byte. If it is false, so is Evaluates.
func MayEvaluate(first byte) bool { return mayStartFormula[first] }

var mayStartFormula = func() (table [256]bool) {
	// Every sign and every space beyond ASCII starts with one of these in UTF-8.
	const starts = signs + "\u0085\u1680\u2000\u3000"
	for first := range table {
		table[first] = first <= ' ' || strings.IndexByte(starts, byte(first)) >= 0
	}
	return table
}()
