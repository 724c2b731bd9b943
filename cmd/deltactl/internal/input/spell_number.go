package input

import (
	"strings"

	"github.com/delta/delta/internal/values"
)

// groupMarks may stand between thousands, besides the one of "." and "," that is not the decimal mark.
var groupMarks = []string{" ", "\u00a0", "\u202f", "\u2009", "'", "\u2019"}

// numberReading is what a text means under one decimal mark.
type numberReading struct {
	// plain is empty if the text is no number.
	plain             string
	grouped, fraction bool
}

// readNumber returns text as Go would write it, without thousands marks.
func readNumber(text string, decimal conventions) numberReading {
	mark, group := ".", ","
	if decimal == comma {
		mark, group = ",", "."
	}
	sign, rest := "", text
	for _, prefix := range [...]string{"-", "+", "\u2212"} {
		if after, found := strings.CutPrefix(text, prefix); found {
			sign, rest = prefix, after
		}
	}
	whole := rest[:leadingDigits(rest)]
	r := numberReading{}
	if rest = rest[len(whole):]; rest != "" && len(whole) <= 3 && whole != "" && whole[0] != '0' {
		digits, after := cutGroups(rest, group)
		whole, rest, r.grouped = whole+digits, after, digits != ""
	}
	fraction := ""
	if after, found := strings.CutPrefix(rest, mark); found {
		fraction = after[:leadingDigits(after)]
		rest, r.fraction = after[len(fraction):], true
	}
	switch {
	case len(whole)+len(fraction) == 0, rest != "" && !isExponent(rest):
		return numberReading{}
	case !r.grouped && len(sign) <= 1 && (decimal == point || !r.fraction):
		r.plain = text
		return r
	case r.fraction:
		whole += "." + fraction
	}
	r.plain = strings.Replace(sign, "\u2212", "-", 1) + whole + rest
	return r
}

// cutGroups takes groups of three digits, each after the same mark.
func cutGroups(text, mark string) (digits, rest string) {
	for _, other := range groupMarks {
		if strings.HasPrefix(text, other) {
			mark = other
		}
	}
	for strings.HasPrefix(text, mark) && leadingDigits(text[len(mark):]) == 3 {
		digits, text = digits+text[len(mark):][:3], text[len(mark)+3:]
	}
	return digits, text
}

func isExponent(text string) bool {
	digits := strings.TrimLeft(text[1:], "+-")
	return (text[0] == 'e' || text[0] == 'E') && digits != "" && leadingDigits(digits) == len(digits)
}

func isWholeNumber(text string) bool {
	text = strings.TrimPrefix(text, "-")
	return text != "" && leadingDigits(text) == len(text)
}

func isNotFinite(text string) bool {
	unsigned := strings.TrimPrefix(text, "-")
	return strings.EqualFold(text, "NaN") || strings.EqualFold(unsigned, "Infinity") || strings.EqualFold(unsigned, "Inf")
}

// hasUnit reports whether text is a number beside a currency or percent sign.
func hasUnit(text string) bool {
	bare := strings.Trim(text, "$€£¥% \u00a0")
	return bare != text && (readNumber(bare, point).plain != "" || readNumber(bare, comma).plain != "")
}

// isShortened reports whether text is as a spreadsheet shows a long integer, such as 1.23457E+15.
func isShortened(text string) bool {
	const leastDigits = 12 // which a spreadsheet shortens
	if !strings.ContainsAny(text, "eE") {
		return false
	}
	n, ok := values.ParseNumeral(text)
	return ok && n.Scale < 0 && len(n.Digits)-n.Scale >= leastDigits
}
