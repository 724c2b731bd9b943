package texts

import (
	"errors"
	"slices"
	"strings"
)

// Translate replaces each character of from with the one at its place in to, or drops it if there is none.
func Translate(s, from, to string) string {
	old, replacements := []rune(from), []rune(to)
	return strings.Map(func(r rune) rune {
		switch i := slices.Index(old, r); {
		case i < 0:
			return r
		case i < len(replacements) && replacements[i] != 0:
			return replacements[i]
		}
		return -1
	}, s)
}

// SubstringIndex returns what comes before so many delimiters, or after so many from the end. They may overlap.
func SubstringIndex(s, delimiter string, count int64) string {
	if delimiter == "" || count == 0 {
		return ""
	}
	for from := 0; count > 0; count-- {
		i := strings.Index(s[from:], delimiter)
		if i < 0 {
			return s
		} else if count == 1 {
			return s[:from+i]
		}
		from += i + 1
	}
	for end := len(s); ; count++ {
		i := strings.LastIndex(s[:end], delimiter)
		if i < 0 {
			return s
		} else if count == -1 {
			return s[i+len(delimiter):]
		}
		end = i + len(delimiter) - 1
	}
}

// maxComparisons bounds the work of Levenshtein, which nothing can interrupt.
const maxComparisons = 100_000_000

// Levenshtein counts the characters to insert, delete or replace to make one string the other.
func Levenshtein(a, b string) (int64, error) {
	x, y := []rune(a), []rune(b)
	if int64(len(x))*int64(len(y)) > maxComparisons {
		return 0, errors.New("the product of the two lengths is more than 100,000,000")
	}
	row := make([]int, len(y)+1)
	for j := range row {
		row[j] = j
	}
	for i := range x {
		diagonal := row[0]
		row[0] = i + 1
		for j := range y {
			if x[i] != y[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return int64(row[len(y)]), nil
}
