package stats

import (
	"strings"

	json "github.com/goccy/go-json"
)

// scanner walks JSON without building values. It notices broken structure, and
// leaves scalars to its caller.
//
// It is written by hand because the job plan-stats runs it on a million files, and
// gjson and goccy take over twice as long for each: see BenchmarkOneColumn.
type scanner struct {
	text string
	at   int
	bad  bool
}

func (s *scanner) fail() { s.bad, s.at = true, len(s.text) }

// peek returns the next byte that is not white space, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c > ' ' {
			return c
		}
	}
	return 0
}

func (s *scanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

// object calls member for each key. Member must consume the value.
func (s *scanner) object(member func(key string)) {
	if !s.accept('{') {
		s.fail()
		return
	}
	if s.accept('}') {
		return
	}
	for {
		key, quoted := unquote(s.value())
		if !quoted || !s.accept(':') {
			s.fail()
			return
		}
		member(key)
		if s.accept('}') {
			return
		}
		if !s.accept(',') {
			s.fail()
			return
		}
	}
}

// value consumes one value and returns its text.
func (s *scanner) value() string {
	first := s.peek()
	start := s.at
	switch first {
	case '"':
		s.skipString()
	case '{', '[':
		s.skipNested()
	default:
		for s.at < len(s.text) && s.text[s.at] > ' ' && s.text[s.at] != ',' && s.text[s.at] != '}' {
			s.at++
		}
	}
	return s.text[start:s.at]
}

func (s *scanner) skipString() {
	for at := s.at + 1; at < len(s.text); at++ {
		switch s.text[at] {
		case '\\':
			at++
		case '"':
			s.at = at + 1
			return
		}
	}
	s.fail()
}

// toFlatEnd moves to the brace that closes the current object, if nothing before
// it is nested or escaped. Searching for bytes is far quicker than walking them.
func (s *scanner) toFlatEnd() bool {
	rest := s.text[s.at:]
	end := strings.IndexByte(rest, '}')
	if end < 0 {
		return false
	}
	rest = rest[:end]
	if strings.IndexByte(rest, '{') >= 0 || strings.IndexByte(rest, '\\') >= 0 || strings.Count(rest, `"`)%2 != 0 {
		return false
	}
	s.at += end
	return true
}

func (s *scanner) skipNested() {
	if start := s.at; s.text[start] == '{' {
		if s.at++; s.toFlatEnd() {
			s.at++
			return
		}
		s.at = start
	}
	for depth := 0; s.at < len(s.text); {
		switch s.text[s.at] {
		case '"':
			s.skipString()
			continue
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if s.at++; depth == 0 {
			return
		}
	}
	s.fail()
}

// unquote returns the content of a JSON string, and any other text as it is.
func unquote(raw string) (text string, quoted bool) {
	if len(raw) < 2 || raw[0] != '"' {
		return raw, false
	}
	if strings.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1], true
	}
	return unescape(raw)
}

func unescape(raw string) (text string, ok bool) {
	if json.Unmarshal([]byte(raw), &text) != nil {
		return raw, false
	}
	return text, true
}
