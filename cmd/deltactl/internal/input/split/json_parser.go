package split

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// parser checks JSON and finds its values without converting them, so that no
// number is rounded and no broken character is replaced. Its methods take a
// position and return the next. After an error that is the end of the text.
//
// It is written by hand because every byte of the job load-jsonl passes through it,
// and gjson takes nearly twice as long, goccy six times: see BenchmarkJSONLines.
type parser struct {
	tape  *Tape
	text  []byte
	depth int
	err   error
}

var errShort = errors.New("the text ends too early")

func (p *parser) fail(err error) int {
	if p.err == nil {
		p.err = err
	}
	return len(p.text)
}

func (p *parser) expected(at int, what string) int {
	if at >= len(p.text) {
		return p.fail(errShort)
	}
	return p.fail(fmt.Errorf("expected %s at %.20q", what, p.text[at:min(at+100, len(p.text))]))
}

func (p *parser) skipSpaces(at int) int {
	for at < len(p.text) && p.text[at] <= ' ' && (p.text[at] == ' ' || p.text[at] == '\n' || p.text[at] == '\r' || p.text[at] == '\t') {
		at++
	}
	return at
}

func (p *parser) has(at int, char byte) bool { return at < len(p.text) && p.text[at] == char }

func (p *parser) add(kind Kind, start, end int) {
	t := p.tape
	t.nodes = append(t.nodes, node{Cell{start: uint32(start), end: uint32(end), Kind: kind}, uint32(len(t.nodes) + 1)})
}

func (p *parser) value(at int) int {
	if at >= len(p.text) {
		return p.fail(errShort)
	}
	switch char := p.text[at]; {
	case char == '"':
		return p.string(at + 1)
	case char == '{':
		return p.container(at, Object, '}')
	case char == '[':
		return p.container(at, Array, ']')
	case char-'0' <= 9, char == '-' && !p.has(at+1, 'I'):
		return p.number(at)
	}
	return p.word(at)
}

func (p *parser) container(start int, kind Kind, closer byte) int {
	if p.depth++; p.depth > maxDepth {
		return p.fail(fmt.Errorf("values are nested more than %d deep", maxDepth))
	}
	own := len(p.tape.nodes)
	p.add(kind, start, start)
	at := p.skipSpaces(start + 1)
	for more := !p.has(at, closer); more; {
		if kind == Object {
			if !p.has(at, '"') {
				return p.expected(at, "a name in double quotes")
			}
			if at = p.skipSpaces(p.string(at + 1)); !p.has(at, ':') {
				return p.expected(at, ":")
			}
			at = p.skipSpaces(at + 1)
		}
		at = p.skipSpaces(p.value(at))
		if more = p.has(at, ','); more {
			at = p.skipSpaces(at + 1)
		} else if !p.has(at, closer) {
			return p.expected(at, ", or "+string(closer))
		}
	}
	p.depth--
	n := &p.tape.nodes[own]
	n.end, n.node, n.next = uint32(at+1), uint32(own), uint32(len(p.tape.nodes))
	return at + 1
}

// words include those that Python and Spark write for numbers.
var words = []struct {
	text string
	kind Kind
}{{"null", Null}, {"true", Bool}, {"false", Bool}, {"NaN", Number}, {"Infinity", Number}, {"-Infinity", Number}}

func (p *parser) word(at int) int {
	for _, w := range words {
		if end := at + len(w.text); end <= len(p.text) && p.text[at] == w.text[0] && string(p.text[at:end]) == w.text {
			p.add(w.kind, at, end)
			return end
		}
	}
	return p.expected(at, "a value")
}

func (p *parser) digits(at int) int {
	text, end := p.text, at
	for end < len(text) && text[end]-'0' <= 9 {
		end++
	}
	if end == at {
		return p.expected(at, "a digit")
	}
	return end
}

func (p *parser) number(start int) int {
	first := start
	if p.text[first] == '-' {
		first++
	}
	at := p.digits(first)
	if at > first+1 && p.text[first] == '0' {
		return p.expected(start, "a value")
	}
	if p.has(at, '.') {
		at = p.digits(at + 1)
	}
	if at < len(p.text) && p.text[at]|0x20 == 'e' {
		if at++; p.has(at, '+') || p.has(at, '-') {
			at++
		}
		at = p.digits(at)
	}
	p.add(Number, start, at)
	return at
}

// endOfString returns the position of the next quote, backslash or line feed.
func endOfString(text []byte, at int) int {
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64(text[at:])
		if found := equalBytes(word, '"') | equalBytes(word, '\\') | equalBytes(word, '\n'); found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(text) && text[at] != '"' && text[at] != '\\' && text[at] != '\n' {
		at++
	}
	return at
}

// string starts after an opening quote.
func (p *parser) string(start int) int {
	end := endOfString(p.text, start)
	if p.has(end, '"') {
		p.add(String, start, end)
		return end + 1
	}
	t, first := p.tape, len(p.tape.text)
	for at := start; p.has(end, '\\') || p.has(end, '"'); end = endOfString(p.text, at) {
		if t.text = append(t.text, p.text[at:end]...); p.text[end] == '"' {
			p.add(String, first, len(t.text))
			return end + 1
		}
		char, length := unescape(p.text[end:])
		if char < 0 {
			return p.fail(fmt.Errorf("the escape at %.12q is not a character", p.text[end:min(end+12, len(p.text))]))
		}
		t.text, at = utf8.AppendRune(t.text, char), end+length
	}
	return p.fail(fmt.Errorf("the string %.20q is not closed on its line", p.text[start:min(end, start+100, len(p.text))]))
}

// unescape reads an escape, or returns -1.
func unescape(text []byte) (char rune, length int) {
	const letters, meanings, unit = `"\/bfnrt`, "\"\\/\b\f\n\r\t", len(`\u0000`)
	if len(text) > 1 && text[1] != 'u' {
		if i := strings.IndexByte(letters, text[1]); i >= 0 {
			return rune(meanings[i]), 2
		}
	}
	if char = codeUnit(text); !utf16.IsSurrogate(char) {
		return char, unit
	}
	if char = utf16.DecodeRune(char, codeUnit(text[unit:])); char == utf8.RuneError {
		return -1, 0
	}
	return char, 2 * unit
}

// codeUnit reads a leading \uXXXX, or returns -1.
func codeUnit(text []byte) rune {
	if len(text) >= len(`\u0000`) && text[0] == '\\' && text[1] == 'u' {
		if unit, err := strconv.ParseUint(string(text[2:6]), 16, 16); err == nil {
			return rune(unit)
		}
	}
	return -1
}
