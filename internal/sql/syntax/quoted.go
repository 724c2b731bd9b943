package syntax

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// ScanVerbatim is Scan for a place where a backslash in a string is no escape.
func ScanVerbatim(source string, offset int) Token {
	start := skipSpace(source, offset)
	if start == len(source) || !isQuote(source[start]) {
		return Scan(source, start)
	}
	kind, text, length := scanQuoted(String, source[start:], false)
	return Token{kind, text, start, start + length}
}

// scanQuoted reads up to the closing quote; a doubled one stands for itself.
func scanQuoted(kind Kind, s string, escapes bool) (Kind, string, int) {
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
			return kind, string(text), i + 1
		}
	}
	return UnclosedQuote, s[:1], 1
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

// DroppedEscape takes a String as it was written, and returns its first escape that stands for just its letter, or "".
func DroppedEscape(written string) string {
	for i := 0; isQuote(written[0]) && i+1 < len(written); i++ {
		if written[i] != '\\' {
			continue
		}
		meaning, length := appendEscape(nil, written[i:])
		if next := written[i+1]; string(meaning) == written[i+1:i+2] && length == 2 && next != '\\' && !isQuote(next) {
			_, size := utf8.DecodeRuneInString(written[i+1:])
			return written[i : i+1+size]
		}
		i += length - 1
	}
	return ""
}
