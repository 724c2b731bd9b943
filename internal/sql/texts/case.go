// Package texts holds Spark's functions of single strings, and its spellings of numbers.
package texts

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf })
}

// Upper has Unicode's full mapping, in which ß becomes SS.
func Upper(s string) string {
	if isASCII(s) {
		return strings.ToUpper(s)
	}
	return cases.Upper(language.Und).String(s)
}

// Lower has Unicode's full mapping, which differs from the simple one for two letters.
func Lower(s string) string {
	if !strings.Contains(s, "İ") && !strings.Contains(s, "Σ") {
		return strings.ToLower(s)
	}
	return cases.Lower(language.Und).String(s)
}

// InitialCapitals is initcap: only a space ends a word.
func InitialCapitals(s string) string {
	words := strings.Split(s, " ")
	for i, word := range words {
		_, size := utf8.DecodeRuneInString(word)
		capital := strings.ToUpper(word[:size])
		if size > 1 {
			capital = cases.Title(language.Und).String(word[:size])
		}
		// How a sigma ends a word depends on the letters before it.
		words[i] = capital + Lower(word)[len(Lower(word[:size])):]
	}
	return strings.Join(words, " ")
}
