package input

import "strings"

// booleanWords holds pairs of true and false, as programs and spreadsheets write them.
var booleanWords = [...]string{
	"true", "false", "yes", "no", "y", "n", "t", "f", "on", "off", "wahr", "falsch", "vrai", "faux", "verdadero", "falso",
}

// wordSet has a bit for each position in a list of words.
type wordSet uint32

const trueAndFalse, allWords wordSet = 3, 1<<32 - 1

func (s wordSet) has(position int) bool { return position >= 0 && s>>position&1 != 0 }

// booleanWord returns the position of text in booleanWords, or -1.
func booleanWord(text string) int {
	for i, word := range &booleanWords {
		if len(text) == len(word) && text[0]|0x20 == word[0] && (text == word || strings.EqualFold(text, word)) {
			return i
		}
	}
	return -1
}

// areBooleans reports whether words make a column boolean. Alone, NO may be Norway, and F a grade.
func (s wordSet) areBooleans() bool {
	for pair := trueAndFalse; pair < 1<<len(booleanWords); pair <<= 2 {
		if s == pair {
			return true
		}
	}
	return s <= trueAndFalse
}

func plainBoolean(text string) string {
	switch i := booleanWord(text); {
	case text == "1", i >= 0 && i%2 == 0:
		return "true"
	case text == "0", i >= 0:
		return "false"
	}
	return text
}
