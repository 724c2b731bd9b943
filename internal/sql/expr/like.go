package expr

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// matcher is a pattern, and the literals that a matching string must have.
type matcher struct {
	matches        func(string) bool
	prefix, suffix string
	// inner lie between those, in this order.
	inner []string
	// onlyLiterals says that anything may come between the literals.
	onlyLiterals bool
}

func like(operator string, args []*node) (*node, error) {
	args, err := coerceAll(args, stringType)
	if err != nil {
		return nil, err
	}
	if operator, quantifier, found := strings.Cut(operator, " "); found {
		return likeEach(operator, map[string]operation{"ANY": orOp, "ALL": andOp}[quantifier], args[0], args[1:])
	}
	escape := `\`
	if len(args) == 3 {
		if escape, _ = args[2].value.(string); utf8.RuneCountInString(escape) != 1 {
			return nil, errors.New("ESCAPE takes one constant character")
		}
	}
	if pattern, ok := args[1].value.(string); ok && operator == "LIKE" && !strings.ContainsAny(pattern, "%_"+escape) {
		return compare(equal, args[0], args[1])
	}
	return match(operator, args[0], args[1], constant(stringType, escape))
}

func likeEach(operator string, connective operation, operand *node, patterns []*node) (_ *node, err error) {
	tests := make([]*node, len(patterns))
	for i, pattern := range patterns {
		if tests[i], err = like(operator, []*node{operand, pattern}); err != nil {
			return nil, err
		}
	}
	if len(tests) == 0 {
		return nil, errors.New("the list of patterns is empty")
	}
	return connect(connective, tests...), nil
}

// substringTest makes startswith, endswith and contains.
func substringTest(name string) function {
	return function{2, 2, func(c invocation) (*node, error) {
		args, err := coerceAll(c.args, textTypeOf(c.args))
		if err != nil {
			return nil, err
		}
		return match(name, args...)
	}}
}

func match(operator string, args ...*node) (*node, error) {
	n := &node{op: matchOp, typ: booleanType, args: args, attributes: attributes{operator: operator}}
	if pattern, ok := args[1].value.(string); ok {
		if _, err := matcherOf(n, pattern); err != nil {
			return nil, err
		}
	}
	return finish(n), nil
}

// matcherOf compiles a pattern for a node's operator. That of ILIKE is for text in lower case.
func matcherOf(n *node, pattern string) (matcher, error) {
	switch n.operator {
	case "RLIKE":
		re, err := regexp.Compile(pattern)
		return matcher{matches: re.MatchString}, err
	case "LIKE":
		return compileLike(pattern, n.args[2].value.(string))
	case "ILIKE":
		return compileLike(lowerCase.convert(pattern), lowerCase.convert(n.args[2].value.(string)))
	case "startswith":
		return likeMatcher([]likePart{{pattern}, {""}}), nil
	case "endswith":
		return likeMatcher([]likePart{{""}, {pattern}}), nil
	}
	return likeMatcher([]likePart{{""}, {pattern}, {""}}), nil
}

// likePart is the stretch of a pattern between two %: texts with _ between them.
type likePart []string

func compileLike(pattern, escape string) (matcher, error) {
	var parts []likePart
	var part likePart
	var text []byte
	for rest := pattern; rest != ""; {
		after, escaped := strings.CutPrefix(rest, escape)
		_, size := utf8.DecodeRuneInString(after)
		character := after[:size]
		rest = after[size:]
		switch {
		case escaped && character != "%" && character != "_" && character != escape:
			return matcher{}, fmt.Errorf("in the pattern %.64q, %s must come before %%, _ or itself", pattern, escape)
		case !escaped && character == "_":
			part, text = append(part, string(text)), nil
		case !escaped && character == "%":
			parts, part, text = append(parts, append(part, string(text))), nil, nil
		default:
			text = append(text, character...)
		}
	}
	return likeMatcher(append(parts, append(part, string(text)))), nil
}

func likeMatcher(parts []likePart) matcher {
	texts := slices.Concat(parts...)
	m := matcher{
		matches: func(s string) bool { return matchLike(parts, s) },
		prefix:  texts[0], onlyLiterals: len(parts) > 1 && len(texts) == len(parts),
	}
	if last := len(texts) - 1; last > 0 {
		m.suffix, m.inner = texts[last], slices.DeleteFunc(texts[1:last], func(text string) bool { return text == "" })
	}
	return m
}

// matchLike takes the earliest place for each middle part, so it never backtracks.
func matchLike(parts []likePart, s string) bool {
	s, ok := parts[0].cutPrefix(s)
	if len(parts) == 1 {
		return ok && s == ""
	}
	for i := 1; ok && i < len(parts)-1; i++ {
		s, ok = parts[i].cutThrough(s)
	}
	return ok && parts[len(parts)-1].isSuffix(s)
}

func (p likePart) cutPrefix(s string) (string, bool) {
	s, ok := strings.CutPrefix(s, p[0])
	for i := 1; ok && i < len(p); i++ {
		_, size := utf8.DecodeRuneInString(s)
		s, ok = strings.CutPrefix(s[size:], p[i])
		ok = ok && size > 0
	}
	return s, ok
}

func (p likePart) cutThrough(s string) (string, bool) {
	for {
		start := strings.Index(s, p[0])
		if start < 0 {
			return "", false
		}
		if rest, ok := p.cutPrefix(s[start:]); ok || s == "" {
			return rest, ok
		}
		_, size := utf8.DecodeRuneInString(s[start:])
		s = s[start+size:]
	}
}

func (p likePart) isSuffix(s string) bool {
	s, ok := strings.CutSuffix(s, p[len(p)-1])
	for i := len(p) - 2; ok && i >= 0; i-- {
		_, size := utf8.DecodeLastRuneInString(s)
		s, ok = strings.CutSuffix(s[:len(s)-size], p[i])
		ok = ok && size > 0
	}
	return ok
}
