package output

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable returns text with escapes in place of whatever a terminal would
// obey rather than show, line breaks included.
func Printable(text string) string { return escape(text, "") }

// PrintableLines is Printable, but keeps line breaks and tabs. JSON stays valid.
func PrintableLines(text string) string { return escape(text, "\n\t") }

// Terminal returns a writer that applies PrintableLines. No write may split a character.
func Terminal(w io.Writer) io.Writer { return terminal{w} }

type terminal struct{ w io.Writer }

func (t terminal) Write(p []byte) (int, error) {
	if _, err := io.WriteString(t.w, PrintableLines(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}

func isUnsafe(char rune) bool {
	return unicode.IsControl(char) || char >= utf8.RuneSelf && (char == utf8.RuneError || unicode.Is(unicode.Bidi_Control, char))
}

func escape(text, keep string) string {
	if !strings.ContainsFunc(text, isUnsafe) {
		return text
	}
	var out []byte
	for _, char := range text { // a byte that is not UTF-8 becomes U+FFFD
		switch short := strings.IndexRune("\n\r\t", char); {
		case !isUnsafe(char) || char == utf8.RuneError || strings.ContainsRune(keep, char):
			out = utf8.AppendRune(out, char)
		case short >= 0:
			out = append(out, '\\', "nrt"[short])
		default:
			out = fmt.Appendf(out, `\u%04x`, char)
		}
	}
	return string(out)
}
