package sparkjson

import (
	"strconv"
	"strings"
)

// Step leads to a member of an object, or to elements of an array.
type Step struct {
	Name string
	// Index is a position, or else Member or Every.
	Index int
}

// These stand in for a position: the member with the step's name, and all elements.
const (
	Member = -1 - iota
	Every
)

// Path is the steps after the $ of a path such as $.a['b c'][0].
type Path []Step

// ParsePath reads a path of get_json_object, which may have [*].
func ParsePath(text string) (Path, bool) { return parsePath(text, false) }

// ParseVariantPath reads a path of variant_get, which may have ["name"].
func ParseVariantPath(text string) (Path, bool) { return parsePath(text, true) }

func parsePath(text string, ofVariant bool) (path Path, ok bool) {
	for text, ok = strings.CutPrefix(text, "$"); ok && text != ""; {
		step := Step{Index: Member}
		switch {
		case text[0] == '.':
			end := 1 + strings.IndexAny(text[1:]+".", ".[")
			step.Name, text, ok = text[1:end], text[end:], end > 1
		case strings.HasPrefix(text, "['"), ofVariant && strings.HasPrefix(text, `["`):
			step.Name, text, _ = strings.Cut(text[2:], text[1:2])
			text, ok = strings.CutPrefix(text, "]")
		case !ofVariant && strings.HasPrefix(text, "[*]"):
			step.Index, text = Every, text[len("[*]"):]
		case text[0] == '[':
			digits, rest, closed := strings.Cut(text[1:], "]")
			index, err := strconv.ParseUint(digits, 10, 31)
			step.Index, text, ok = int(index), rest, closed && err == nil
		default:
			ok = false
		}
		path = append(path, step)
	}
	return path, ok
}

// style is how what a path finds is written.
type style uint8

const (
	bare      style = iota // a string has no quotes, and a single match of [*] no brackets
	quoted                 // as JSON
	flattened              // an array gives its elements
)

// Find is get_json_object.
func (p Path) Find(v Value) (text string, found bool) {
	matches, found := p.match(v, bare)
	return strings.Join(matches, ","), found
}

// match may give empty brackets although it has found nothing, as Spark's does.
func (p Path) match(v Value, how style) (matches []string, found bool) {
	switch kind := v.Kind(); {
	case len(p) == 0 && kind == String && how == bare:
		return []string{v.Text()}, true
	case len(p) == 0 && kind == Array && how == flattened:
		matches, count := p.matchEach(v, how)
		return matches, count > 0
	case len(p) == 0:
		return []string{string(AppendCompact(nil, v))}, true
	case kind == Object && p[0].Index == Member:
		for name, member := range v.Members() {
			if name == p[0].Name && member.Kind() != Null {
				more, found := p[1:].match(member, how)
				if matches = append(matches, more...); found {
					return matches, true
				}
			}
		}
	case kind == Array && p[0].Index == Every:
		return p[1:].matchEvery(v, how)
	case kind == Array && p[0].Index >= 0:
		if p[1:].startsWithEvery() {
			how = quoted
		}
		position := 0
		for element := range v.Elements() {
			if position++; position > p[0].Index {
				return p[1:].match(element, how)
			}
		}
	}
	return matches, false
}

func (p Path) startsWithEvery() bool { return len(p) > 0 && p[0].Index == Every }

// matchEvery takes the steps after a [*].
func (p Path) matchEvery(array Value, how style) ([]string, bool) {
	inner, bracketed := max(how, quoted), how == quoted
	if p.startsWithEvery() {
		p, inner, bracketed = p[1:], flattened, true
	}
	switch matches, count := p.matchEach(array, inner); {
	case bracketed || count > 1:
		return []string{"[" + strings.Join(matches, ",") + "]"}, count > 0
	case count == 1:
		return matches, true
	}
	return nil, false
}

func (p Path) matchEach(array Value, how style) (matches []string, count int) {
	for element := range array.Elements() {
		more, found := p.match(element, how)
		if matches = append(matches, more...); found {
			count++
		}
	}
	return matches, count
}
