// Package sparkjson reads and writes JSON as Spark's functions do, and follows their paths.
//
// Those take single quotes and other forms that Go's libraries refuse.
package sparkjson

import (
	"iter"
	"strconv"
	"strings"
	"unicode/utf16"
)

// maxDepth is the nesting that Spark reads.
const maxDepth = 1000

// Dialect is what may come beyond standard JSON.
type Dialect uint8

// The dialects can be joined with |.
const (
	SingleQuotes Dialect = 1 << iota
	ControlCharacters
	NonFinite

	Standard   Dialect = 0
	anyDialect         = SingleQuotes | ControlCharacters | NonFinite
)

// Kind is the class of a value.
type Kind uint8

// An Integer is a number without a point or an exponent.
const (
	Null Kind = iota
	Boolean
	Integer
	Fraction
	String
	Array
	Object
)

// Value is the text of one valid value, without space around it.
type Value string

// First returns the value that a text starts with. Like Spark, it does not look at what follows.
func First(text string, dialect Dialect) (Value, bool) {
	s := scanner{text, dialect}
	return s.value(0)
}

// IsNonFinite reports whether a word stands for NaN or an infinity.
func IsNonFinite(word string) bool {
	return word == "NaN" || word == "Infinity" || word == "+Infinity" || word == "-Infinity" || word == "+INF" || word == "-INF"
}

// Kind counts NaN and the infinities as fractions.
func (v Value) Kind() Kind {
	switch v[0] {
	case 'n':
		return Null
	case 't', 'f':
		return Boolean
	case '"', '\'':
		return String
	case '[':
		return Array
	case '{':
		return Object
	}
	if strings.ContainsAny(string(v), ".eENI") {
		return Fraction
	}
	return Integer
}

// Float returns a number, which is infinite if it is too large.
func (v Value) Float(bits int) float64 {
	f, _ := strconv.ParseFloat(string(v), bits)
	return f
}

// Elements gives those of an array.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for s := (scanner{string(v[1:]), anyDialect}); ; s.accept(',') {
			if element, ok := s.value(0); !ok || !yield(element) {
				return
			}
		}
	}
}

// Members gives the names and values of an object.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for s := (scanner{string(v[1:]), anyDialect}); ; s.accept(',') {
			name, ok := s.value(0)
			if !ok {
				return
			}
			s.accept(':')
			if member, _ := s.value(0); !yield(name.Text(), member) {
				return
			}
		}
	}
}

const escapeLetters, escapedBytes = "btnfr", "\b\t\n\f\r"

// Text returns a string without its quotes and escapes.
func (v Value) Text() string {
	rest := string(v[1 : len(v)-1])
	if !strings.Contains(rest, `\`) {
		return rest
	}
	var text strings.Builder
	for {
		plain, escape, found := strings.Cut(rest, `\`)
		if text.WriteString(plain); !found {
			return text.String()
		}
		rest = escape[1:]
		switch letter := strings.IndexByte(escapeLetters, escape[0]); {
		case letter >= 0:
			text.WriteByte(escapedBytes[letter])
		case escape[0] != 'u':
			text.WriteByte(escape[0])
		default:
			var r rune
			r, rest = cutCodePoint(rest)
			text.WriteRune(r)
		}
	}
}

// cutCodePoint reads what follows \u. Half of a surrogate pair is a question mark, as Java encodes it.
func cutCodePoint(text string) (r rune, rest string) {
	r, _ = codeUnit(text)
	if rest = text[4:]; !utf16.IsSurrogate(r) {
		return r, rest
	}
	if after, found := strings.CutPrefix(rest, `\u`); found {
		low, _ := codeUnit(after)
		if pair := utf16.DecodeRune(r, low); pair > 0xffff {
			return pair, after[4:]
		}
	}
	return '?', rest
}

func codeUnit(text string) (rune, bool) {
	n, err := strconv.ParseUint(text[:min(len(text), 4)], 16, 16)
	return rune(n), err == nil && len(text) >= 4
}
