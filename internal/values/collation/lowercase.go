package collation

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// dottedI is the one letter whose lower case is two: i and a combining dot.
const dottedI = 'İ'

// newerLetters has the capitals of Unicode 16 and 17, which Spark knows and Go does not.
var newerLetters = unicode.SpecialCase{
	capitals(0x1C89, 0x1C89, 0x1C8A), capitals(0xA7CB, 0xA7CB, 0x264), capitals(0xA7CC, 0xA7CC, 0xA7CD),
	capitals(0xA7CE, 0xA7CE, 0xA7CF), capitals(0xA7D2, 0xA7D2, 0xA7D3), capitals(0xA7D4, 0xA7D4, 0xA7D5),
	capitals(0xA7DA, 0xA7DA, 0xA7DB), capitals(0xA7DC, 0xA7DC, 0x19B),
	capitals(0x10D50, 0x10D65, 0x10D70), capitals(0x16EA0, 0x16EB8, 0x16EBB),
}

func capitals(first, last, lowerFirst rune) unicode.CaseRange {
	r := unicode.CaseRange{Lo: uint32(first), Hi: uint32(last)}
	r.Delta[unicode.LowerCase] = lowerFirst - first
	return r
}

// AppendLower is the Keyer of UTF8_LCASE. It maps each letter whatever stands beside it.
func AppendLower(dst []byte, text string) []byte {
	for _, r := range text {
		switch {
		case r >= 'A' && r <= 'Z':
			dst = append(dst, byte(r)+'a'-'A')
		case r < utf8.RuneSelf:
			dst = append(dst, byte(r))
		case r == dottedI:
			dst = append(dst, "i\u0307"...)
		case r == 'ς':
			dst = append(dst, "σ"...)
		default:
			dst = utf8.AppendRune(dst, newerLetters.ToLower(r))
		}
	}
	return dst
}

// lowered is a text in lower case.
type lowered struct {
	text string
	// origins has, for each offset, that in the original, or -1 within a character. It is nil for ASCII.
	origins []int
}

func lower(text string) lowered {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return lowered{text: strings.ToLower(text)}
	}
	out, origins := make([]byte, 0, len(text)), make([]int, 0, len(text)+1)
	for offset, r := range text {
		out, origins = AppendLower(out, string(r)), append(origins, offset)
		for len(origins) < len(out) {
			origins = append(origins, -1)
		}
	}
	return lowered{string(out), append(origins, len(text))}
}

func (l lowered) origin(offset int) int {
	if l.origins == nil {
		return offset
	}
	return l.origins[offset]
}

// HasLowerPrefix is strings.HasPrefix under UTF8_LCASE.
func HasLowerPrefix(text, part string) bool {
	l, want := lower(text), lower(part).text
	return strings.HasPrefix(l.text, want) && l.origin(len(want)) >= 0
}

// HasLowerSuffix is strings.HasSuffix under UTF8_LCASE.
func HasLowerSuffix(text, part string) bool {
	l, want := lower(text), lower(part).text
	return strings.HasSuffix(l.text, want) && l.origin(len(l.text)-len(want)) >= 0
}

// LowerMatches yields the start and end of each place where a text has a part
// under UTF8_LCASE. They do not overlap, and an empty part has none.
func LowerMatches(text, part string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		l, want := lower(text), lower(part).text
		for from := 0; want != ""; {
			i := strings.Index(l.text[from:], want)
			if i < 0 {
				return
			}
			start, end := l.origin(from+i), l.origin(from+i+len(want))
			switch {
			case start < 0 || end < 0:
				from += i + 1
			case yield(start, end):
				from += i + len(want)
			default:
				return
			}
		}
	}
}
