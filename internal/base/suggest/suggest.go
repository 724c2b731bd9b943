// Package suggest finds the name that a mistyped word probably meant.
package suggest

import (
	"strings"
)

// maxLength bounds the quadratic cost of comparing two words.
const maxLength = 256

// Nearest returns the option closest to word, whatever its letter case, or ""
// if none is near. Of equally close options the first wins.
func Nearest(word string, options []string) string {
	typed := []rune(strings.ToLower(word))
	if len(typed) == 0 || len(typed) > maxLength {
		return ""
	}
	nearest, limit := "", min((len(typed)+2)/3, len(typed)-1, 3)
	for _, option := range options {
		candidate := []rune(strings.ToLower(option))
		if max(len(candidate)-len(typed), len(typed)-len(candidate)) > limit {
			continue
		}
		if d := distance(typed, candidate); d <= limit {
			nearest, limit = option, d-1
		}
	}
	return nearest
}

// distance counts insertions, deletions, substitutions and swaps of neighbours.
func distance(a, b []rune) int {
	older, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, above, row = above, row, older
		row[0] = i + 1
		for j := range b {
			cost := above[j]
			if a[i] != b[j] {
				cost++
			}
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				cost = min(cost, older[j-1]+1)
			}
			row[j+1] = min(cost, above[j+1]+1, row[j]+1)
		}
	}
	return row[len(b)]
}
