package syntax

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// symbols lists a longer symbol before its prefixes.
var symbols = strings.Fields("<=> <= >= <> != == || :: -> = < > + - * / % & | ^ ~ ! ( ) [ ] , . ? : ;")

// Next returns the first token from an offset on that is not a comment.
func Next(source string, offset int) Token {
	t := Scan(source, offset)
	for t.Kind == Comment {
		t = Scan(source, t.End)
	}
	return t
}

// Scan returns the first token from an offset on, which may be a comment.
func Scan(source string, offset int) Token {
	start := skipSpace(source, offset)
	kind, text, length := scan(source[start:])
	return Token{kind, text, start, start + length}
}

// ScanName is Scan for a place that calls for a name, where a Word may start with a digit.
func ScanName(source string, offset int) Token {
	start := skipSpace(source, offset)
	if end := start + wordLength(source[start:]); end > start {
		return Token{Word, source[start:end], start, end}
	}
	return Scan(source, start)
}

// IsWord reports whether text is one Word and nothing more, and so needs no quotes.
func IsWord(text string) bool {
	return text != "" && !isDigit(text[0]) && wordLength(text) == len(text)
}

func skipSpace(source string, offset int) int {
	return len(source) - len(strings.TrimLeftFunc(source[offset:], unicode.IsSpace))
}

func scan(s string) (kind Kind, text string, length int) {
	switch {
	case s == "":
		return End, "", 0
	case strings.HasPrefix(s, "--"):
		length = lineCommentLength(s)
		return Comment, s[:length], length
	case strings.HasPrefix(s, "/*"):
		if length = blockCommentLength(s); length > 0 {
			return Comment, s[:length], length
		}
		return UnclosedComment, s[:2], 2
	case s[0] == '`':
		return scanQuoted(QuotedName, s, false)
	case isQuote(s[0]):
		return scanQuoted(String, s, true)
	case len(s) > 1 && (s[0] == 'r' || s[0] == 'R') && isQuote(s[1]):
		kind, text, length = scanQuoted(String, s[1:], false)
		return kind, text, length + 1
	case isDigit(s[0]) || len(s) > 1 && s[0] == '.' && isDigit(s[1]):
		length = numberLength(s)
		length += wordLength(s[length:])
		return Number, s[:length], length
	}
	if length = wordLength(s); length > 0 {
		return Word, s[:length], length
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(s, symbol) {
			return Symbol, symbol, len(symbol)
		}
	}
	_, length = utf8.DecodeRuneInString(s)
	return Unknown, s[:length], length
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

// lineCommentLength ends a comment at either kind of line end. As in Spark, a backslash before a line feed continues it.
func lineCommentLength(s string) int {
	for i := range len(s) {
		if s[i] == '\r' || s[i] == '\n' && s[i-1] != '\\' {
			return i
		}
	}
	return len(s)
}

// blockCommentLength returns 0 for a comment that is not closed. Comments nest.
func blockCommentLength(s string) int {
	depth := 0
	for i := 0; i+1 < len(s); i++ {
		switch s[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			if depth, i = depth-1, i+1; depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}
