package sparkjson

import "strings"

// scanner checks values as it passes over them.
type scanner struct {
	rest    string
	dialect Dialect
}

func (s *scanner) skipSpace() {
	for s.rest != "" && (s.rest[0] == ' ' || s.rest[0] == '\n' || s.rest[0] == '\t' || s.rest[0] == '\r') {
		s.rest = s.rest[1:]
	}
}

func (s *scanner) accept(c byte) bool {
	found := s.rest != "" && s.rest[0] == c
	if found {
		s.rest = s.rest[1:]
	}
	return found
}

// value also passes over the space around one.
func (s *scanner) value(depth int) (v Value, ok bool) {
	s.skipSpace()
	start := s.rest
	switch {
	case s.accept('['):
		ok = depth < maxDepth && s.items(']', depth+1)
	case s.accept('{'):
		ok = depth < maxDepth && s.items('}', depth+1)
	case s.accept('"'):
		ok = s.quoted('"')
	case s.dialect&SingleQuotes != 0 && s.accept('\''):
		ok = s.quoted('\'')
	default:
		ok = s.word()
	}
	v = Value(start[:len(start)-len(s.rest)])
	s.skipSpace()
	return v, ok
}

func (s *scanner) items(closing byte, depth int) bool {
	if s.skipSpace(); s.accept(closing) {
		return true
	}
	for {
		item, ok := s.value(depth)
		if ok && closing == '}' {
			if item.Kind() != String || !s.accept(':') {
				return false
			}
			_, ok = s.value(depth)
		}
		if !ok || !s.accept(',') {
			return ok && s.accept(closing)
		}
	}
}

func (s *scanner) quoted(quote byte) bool {
	for i := 0; i < len(s.rest); i++ {
		switch c := s.rest[i]; {
		case c == quote:
			s.rest = s.rest[i+1:]
			return true
		case c < ' ' && s.dialect&ControlCharacters == 0:
			return false
		case c == '\\':
			if i++; !s.isEscape(s.rest[i:]) {
				return false
			}
		}
	}
	return false
}

func (s *scanner) isEscape(text string) bool {
	switch {
	case text == "":
		return false
	case text[0] == 'u':
		_, ok := codeUnit(text[1:])
		return ok
	case text[0] == '\'':
		return s.dialect&SingleQuotes != 0
	}
	return strings.IndexByte(escapeLetters+`"\/`, text[0]) >= 0
}

// word passes over a number or a constant.
func (s *scanner) word() bool {
	end := 0
	for end < len(s.rest) && s.rest[end] > ' ' && s.rest[end] != ',' && s.rest[end] != ']' && s.rest[end] != '}' {
		end++
	}
	word := s.rest[:end]
	if s.rest = s.rest[end:]; word == "null" || word == "true" || word == "false" || s.dialect&NonFinite != 0 && IsNonFinite(word) {
		return true
	}
	number := scanner{rest: word}
	number.accept('-')
	ok := number.accept('0') || number.digits()
	if number.accept('.') {
		ok = number.digits() && ok
	}
	if number.accept('e') || number.accept('E') {
		if !number.accept('+') {
			number.accept('-')
		}
		ok = number.digits() && ok
	}
	return ok && number.rest == ""
}

func (s *scanner) digits() bool {
	before := len(s.rest)
	for s.rest != "" && s.rest[0]-'0' <= 9 {
		s.rest = s.rest[1:]
	}
	return len(s.rest) < before
}
