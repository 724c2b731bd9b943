// Package syntax is the one lexer of Spark SQL. Expressions, schemas, column names
// and the command line's clauses each have their own grammar over its tokens.
//
// Scanning keeps no state and never fails: a fault is a kind of token, which the
// caller words as an error. Every token but End has at least one byte.
package syntax

import "strings"

// Kind is the class of a token.
type Kind uint8

// The kinds of token.
const (
	End        Kind = iota
	Word            // a keyword, or a name without quotes
	QuotedName      // in backticks
	String          // in single or double quotes, maybe after r
	Number          // with any type suffix, and without a sign
	Symbol
	Comment
	UnclosedQuote   // only the opening quote, which is its Text
	UnclosedComment // only the opening /*
	Unknown         // one character that SQL has no use for
)

// Token is a piece of SQL.
type Token struct {
	Kind Kind
	// Text has quotes and escapes resolved.
	Text string
	// Start and End are offsets in the source.
	Start, End int
}

// Is reports whether the token is the given keyword or symbol.
func (t Token) Is(text string) bool {
	// Equal lengths keep letters such as ſ from folding into a keyword.
	return (t.Kind == Word || t.Kind == Symbol) && len(t.Text) == len(text) && strings.EqualFold(t.Text, text)
}

// Numeral parts a Number into its value and its type suffix.
func (t Token) Numeral() (value, suffix string) {
	length := numberLength(t.Text)
	return t.Text[:length], t.Text[length:]
}
