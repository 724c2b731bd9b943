package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// prefixMatch says that matching strings start with prefix. If it is
// sufficient, every such string matches.
type prefixMatch struct {
	prefix     string
	sufficient bool
}

type matcher struct {
	matches func(string) bool
	prefixMatch
}

func like(operator string, args []*node) (*node, error) {
	args, err := coerceAll(args, stringType)
	if err != nil {
		return nil, err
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
	return match(args[0], args[1], func(pattern string) (matcher, error) {
		switch operator {
		case "RLIKE":
			re, err := regexp.Compile(pattern)
			return matcher{matches: re.MatchString}, err
		case "ILIKE":
			m, err := compileLike(strings.ToLower(pattern), strings.ToLower(escape))
			return matcher{matches: func(s string) bool { return m.matches(strings.ToLower(s)) }}, err
		}
		return compileLike(pattern, escape)
	})
}

func match(operand, pattern *node, compile func(string) (matcher, error)) (*node, error) {
	text, ok := pattern.value.(string)
	if !ok {
		return strictCall(booleanType, []*node{operand, pattern}, func(args []any) (any, error) {
			m, err := compile(args[1].(string))
			return err == nil && m.matches(args[0].(string)), err
		}), nil
	}
	m, err := compile(text)
	if err != nil {
		return nil, err
	}
	return predicate(prefixOp, m.prefixMatch, []*node{operand}, func(b batch) truth {
		data := texts(operand.array(b))
		valid := columnVector(data).valid(b.rows).and(b.active)
		return truthOf(rowsWhere(b.rows, func(i int) bool { return valid.has(i) && m.matches(data.Value(i)) }), valid)
	}), nil
}

// substringTest makes startswith, endswith and contains.
func substringTest(test func(s, part string) bool, isPrefix bool) function {
	return function{2, 2, func(c invocation) (*node, error) {
		args, err := coerceAll(c.args, textTypeOf(c.args))
		if err != nil {
			return nil, err
		}
		return match(args[0], args[1], func(part string) (matcher, error) {
			m := matcher{matches: func(s string) bool { return test(s, part) }}
			if isPrefix {
				m.prefixMatch = prefixMatch{part, true}
			}
			return m, nil
		})
	}}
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
	parts = append(parts, append(part, string(text)))
	onlyPrefix := len(parts) == 2 && len(parts[0]) == 1 && len(part) == 0 && len(text) == 0
	return matcher{func(s string) bool { return matchLike(parts, s) }, prefixMatch{parts[0][0], onlyPrefix}}, nil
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
