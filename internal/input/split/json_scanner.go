package split

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const maxDepth = 64

// scanner checks JSON and finds its values without converting them, so that no
// number is rounded and no broken character is replaced.
type scanner struct {
	text  string
	at    int
	depth int
}

// peek moves to the next character that is not a space, and returns it.
func (s *scanner) peek() (byte, error) {
	for ; s.at < len(s.text); s.at++ {
		if char := s.text[s.at]; char != ' ' && char != '\n' && char != '\r' && char != '\t' {
			return char, nil
		}
	}
	return 0, errShort
}

func (s *scanner) expected(what string) error {
	if s.at == len(s.text) {
		return errShort
	}
	return fmt.Errorf("expected %s at %.20q", what, s.text[s.at:])
}

func (s *scanner) accept(want byte) bool {
	char, _ := s.peek()
	if char == want {
		s.at++
	}
	return char == want
}

// container scans the object or array that starts here. It collects the
// members unless fields is nil.
func (s *scanner) container(fields *[]Field) (err error) {
	if s.depth++; s.depth > maxDepth {
		return fmt.Errorf("values are nested more than %d deep", maxDepth)
	}
	closer := byte(']')
	if s.text[s.at] == '{' {
		closer = '}'
	}
	s.at++
	for first := true; !s.accept(closer); first = false {
		if !first && !s.accept(',') {
			return s.expected(", or " + string(closer))
		}
		var field Field
		if closer == '}' {
			if field.Name, err = s.name(); err != nil {
				return err
			}
		}
		if field.Kind, field.Text, err = s.value(); err != nil {
			return err
		}
		if fields != nil {
			*fields = append(*fields, field)
		}
	}
	s.depth--
	return nil
}

func (s *scanner) name() (string, error) {
	if !s.accept('"') {
		return "", s.expected("a name in double quotes")
	}
	name, err := s.restOfString()
	if err == nil && !s.accept(':') {
		err = s.expected(":")
	}
	return name, err
}

func (s *scanner) value() (Kind, string, error) {
	char, err := s.peek()
	start := s.at
	switch {
	case err != nil:
		return Null, "", err
	case char == '"':
		s.at++
		text, err := s.restOfString()
		return String, text, err
	case char == '{':
		err = s.container(nil)
		return Object, s.text[start:s.at], err
	case char == '[':
		err = s.container(nil)
		return Array, s.text[start:s.at], err
	}
	for s.at < len(s.text) && inWord(s.text[s.at]) {
		s.at++
	}
	switch word := s.text[start:s.at]; {
	case s.at == len(s.text):
		return Null, "", errShort
	case isNumber(word):
		return Number, word, nil
	case word == "null":
		return Null, "", nil
	case word == "true" || word == "false":
		return Bool, word, nil
	case word == "NaN" || word == "Infinity" || word == "-Infinity": // as Python and Spark write them
		return Number, word, nil
	}
	s.at = start
	return Null, "", s.expected("a value")
}

func inWord(char byte) bool {
	return char-'0' <= 9 || (char|0x20)-'a' < 26 || char == '.' || char == '-' || char == '+'
}

func isNumber(word string) bool {
	word = strings.TrimPrefix(word, "-")
	rest, ok := cutDigits(word)
	if !ok || word[0] == '0' && len(word)-len(rest) > 1 {
		return false
	}
	if rest != "" && rest[0] == '.' {
		rest, ok = cutDigits(rest[1:])
	}
	if ok && len(rest) > 1 && rest[0]|0x20 == 'e' {
		if rest = rest[1:]; rest[0] == '+' || rest[0] == '-' {
			rest = rest[1:]
		}
		rest, ok = cutDigits(rest)
	}
	return ok && rest == ""
}

func cutDigits(text string) (rest string, found bool) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[i:], i > 0
}

// restOfString scans from after an opening quote to after the closing one.
func (s *scanner) restOfString() (string, error) {
	text, start, escaped := s.text, s.at, false
	for i := start; i < len(text); i++ {
		switch char := text[i]; {
		case char == '"':
			if s.at = i + 1; escaped {
				return unescape(text[start:i])
			}
			return text[start:i], nil
		case char == '\\':
			escaped = true
			i++
		case char < ' ':
			return "", fmt.Errorf("the string %.20q is not closed, or holds an unescaped %q", text[start:i], char)
		}
	}
	return "", errShort
}

func unescape(text string) (string, error) {
	const letters, meanings = `"\/bfnrt`, "\"\\/\b\f\n\r\t"
	var out strings.Builder
	out.Grow(len(text))
	for {
		slash := strings.IndexByte(text, '\\')
		if slash < 0 {
			out.WriteString(text)
			return out.String(), nil
		}
		out.WriteString(text[:slash])
		text = text[slash:]
		if i := strings.IndexByte(letters, text[1]); i >= 0 {
			out.WriteByte(meanings[i])
			text = text[2:]
			continue
		}
		char, size := codeUnit(text), len(`\u0000`)
		if utf16.IsSurrogate(char) {
			if char, size = utf16.DecodeRune(char, codeUnit(text[size:])), 2*size; char == utf8.RuneError {
				char = -1
			}
		}
		if char < 0 {
			return "", fmt.Errorf("the escape at %.12q is not a character", text)
		}
		out.WriteRune(char)
		text = text[size:]
	}
}

// codeUnit reads a leading \uXXXX, or returns -1.
func codeUnit(text string) rune {
	if len(text) >= len(`\u0000`) && strings.HasPrefix(text, `\u`) {
		if unit, err := strconv.ParseUint(text[2:6], 16, 16); err == nil {
			return rune(unit)
		}
	}
	return -1
}
