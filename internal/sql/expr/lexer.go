package expr

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	quotedNameToken
	stringToken
	numberToken
	symbolToken
)

// token is a piece of the source. Its text has quotes and escapes resolved.
type token struct {
	kind       tokenKind
	text       string
	start, end int
}

// is reports whether the token is the given keyword or symbol.
func (t token) is(text string) bool {
	return (t.kind == wordToken || t.kind == symbolToken) && len(t.text) == len(text) && strings.EqualFold(t.text, text)
}

// symbols lists a longer symbol before its prefixes.
var symbols = strings.Fields("<=> <= >= <> != == || :: = < > + - * / % & | ^ ~ ! ( ) [ ] , . ? :")

// lexer keeps its first error and then gives only the end token. It is a value,
// so a copy can look ahead.
type lexer struct {
	source string
	token  token
	err    error
}

func (l *lexer) failAt(offset int, format string, args ...any) {
	if l.err == nil {
		place := "the end"
		if offset < len(l.source) {
			place = fmt.Sprintf("%.24q", l.source[offset:])
		}
		position := utf8.RuneCountInString(l.source[:offset]) + 1
		l.err = fmt.Errorf("invalid expression at position %d (%s): %s", position, place, fmt.Sprintf(format, args...))
	}
	l.token = token{start: len(l.source), end: len(l.source)}
}

// next returns the current token and moves past it.
func (l *lexer) next() token {
	current := l.token
	start := l.skipBlanks(current.end)
	rest := l.source[start:]
	kind, text, length := scan(rest)
	switch {
	case length < 0:
		l.failAt(start, "%s", text)
	case l.err == nil:
		l.token = token{kind, text, start, start + length}
	}
	return current
}

func (l lexer) peek(distance int) token {
	for range distance {
		l.next()
	}
	return l.token
}

func (l *lexer) skipBlanks(offset int) int {
	rest := l.source[offset:]
	for {
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		switch {
		case strings.HasPrefix(rest, "--"):
			_, rest, _ = strings.Cut(rest, "\n")
		case strings.HasPrefix(rest, "/*"):
			_, after, closed := strings.Cut(rest[2:], "*/")
			if !closed {
				l.failAt(len(l.source)-len(rest), "the comment is not closed")
			}
			rest = after
		default:
			return len(l.source) - len(rest)
		}
	}
}

// scan reads one token. If length is negative, text says what is wrong.
func scan(s string) (kind tokenKind, text string, length int) {
	switch {
	case s == "":
		return endToken, "", 0
	case s[0] == '`':
		text, length = scanQuoted(s, false)
		return quotedNameToken, text, length
	case isQuote(s[0]):
		text, length = scanQuoted(s, true)
		return stringToken, text, length
	case len(s) > 1 && (s[0] == 'r' || s[0] == 'R') && isQuote(s[1]):
		if text, length = scanQuoted(s[1:], false); length > 0 {
			length++
		}
		return stringToken, text, length
	case isDigit(s[0]) || len(s) > 1 && s[0] == '.' && isDigit(s[1]):
		length = numberLength(s)
		length += wordLength(s[length:])
		return numberToken, s[:length], length
	}
	if length = wordLength(s); length > 0 {
		return wordToken, s[:length], length
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(s, symbol) {
			return symbolToken, symbol, len(symbol)
		}
	}
	return endToken, "unexpected character", -1
}

func isQuote(c byte) bool { return c == '\'' || c == '"' }
func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func wordLength(s string) int {
	return len(s) - len(strings.TrimLeftFunc(s, func(r rune) bool {
		return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r)
	}))
}

func skipDigits(s string, i int) int {
	for i < len(s) && isDigit(s[i]) {
		i++
	}
	return i
}

// numberLength measures a number without its type suffix.
func numberLength(s string) int {
	end := skipDigits(s, 0)
	if end < len(s) && s[end] == '.' {
		end = skipDigits(s, end+1)
	}
	if end+1 < len(s) && (s[end] == 'e' || s[end] == 'E') {
		digits := end + 1
		if s[digits] == '+' || s[digits] == '-' {
			digits++
		}
		if after := skipDigits(s, digits); after > digits {
			return after
		}
	}
	return end
}

// scanQuoted reads up to the closing quote; a doubled one stands for itself.
func scanQuoted(s string, escapes bool) (string, int) {
	var text []byte
	for i := 1; i < len(s); {
		switch {
		case s[i] == '\\' && escapes && i+1 < len(s):
			var length int
			text, length = appendEscape(text, s[i:])
			i += length
		case s[i] != s[0]:
			text, i = append(text, s[i]), i+1
		case i+1 < len(s) && s[i+1] == s[0]:
			text, i = append(text, s[0]), i+2
		default:
			return string(text), i + 1
		}
	}
	return "the quote is not closed", -1
}

// Spark keeps the backslash of \% and \_ for LIKE.
var simpleEscapes = map[byte]string{'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a", '%': `\%`, '_': `\_`}

func appendEscape(text []byte, s string) ([]byte, int) {
	if r, ok := escapedRune(s, `\u`, 4, 16); ok {
		if low, ok := escapedRune(s[6:], `\u`, 4, 16); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
			return utf8.AppendRune(text, utf16.DecodeRune(r, low)), 12
		}
		return utf8.AppendRune(text, r), 6
	}
	if r, ok := escapedRune(s, `\U`, 8, 16); ok {
		return utf8.AppendRune(text, r), 10
	}
	if r, ok := escapedRune(s, `\`, 3, 8); ok && r < utf8.RuneSelf {
		return append(text, byte(r)), 4
	}
	if replacement, ok := simpleEscapes[s[1]]; ok {
		return append(text, replacement...), 2
	}
	return append(text, s[1]), 2
}

func escapedRune(s, prefix string, digits, base int) (rune, bool) {
	s, found := strings.CutPrefix(s, prefix)
	if !found || len(s) < digits {
		return 0, false
	}
	code, err := strconv.ParseUint(s[:digits], base, 31)
	return rune(code), err == nil
}
