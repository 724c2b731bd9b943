package expr

import (
	"fmt"
	"regexp"
	resyntax "regexp/syntax"
	"strconv"
	"unicode/utf8"

	"github.com/delta/delta/actions/schema"
)

var regexpFunctions = map[string]function{
	"regexp_like":        {2, 2, func(c invocation) (*node, error) { return like("RLIKE", c.args) }},
	"regexp_extract":     withRegexp("regexp_extract", regexpExtract, stringType, intType).withDefault(intType, int64(1)),
	"regexp_extract_all": withRegexp("regexp_extract_all", regexpExtractAll, stringArrayType, intType).withDefault(intType, int64(1)),
	"regexp_replace":     withRegexp("regexp_replace", regexpReplace, stringType, stringType),
	"regexp_count":       withRegexp("regexp_count", regexpCount, intType),
	"regexp_substr":      withRegexp("regexp_substr", regexpSubstring, stringType),
	"regexp_instr":       withRegexp("regexp_instr", regexpPosition, intType, intType).withDefault(intType, int64(0)),
	"split":              withRegexp("split", split, stringArrayType, intType).withDefault(intType, int64(0)),
}

// javaRegexp finds the matches that Java does.
type javaRegexp struct {
	*regexp.Regexp
	// second matches only at a text's second character, so that ^ and \b see the first.
	second *regexp.Regexp
}

func compileJavaRegexp(pattern string) (*javaRegexp, error) {
	parsed, err := resyntax.Parse(pattern, resyntax.Perl)
	if err != nil {
		return nil, err
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	second, err := regexp.Compile(`\A(?s:.)(?:` + parsed.String() + `)`)
	return &javaRegexp{re, second}, err
}

// findAll also returns an empty match that touches the one before it, which Go drops.
func (m *javaRegexp) findAll(s string) (all [][]int) {
	matches := m.FindAllStringSubmatchIndex(s, -1)
	for i, match := range matches {
		all = append(all, match)
		end := match[1]
		if match[0] == end || i+1 < len(matches) && matches[i+1][0] == end {
			continue
		}
		_, size := utf8.DecodeLastRuneInString(s[:end])
		if empty := m.second.FindStringSubmatchIndex(s[end-size:]); empty != nil {
			for j, offset := range empty {
				if offset >= 0 {
					empty[j] = end
				}
			}
			all = append(all, empty)
		}
	}
	return all
}

func regexpArgument(n *node) (*javaRegexp, error) {
	pattern, err := constantText(n, "the pattern")
	if err != nil {
		return nil, err
	}
	return compileJavaRegexp(pattern)
}

// withRegexp makes a function of a string, a constant pattern and further parameters.
func withRegexp(name string, prepare func(*javaRegexp) preparer, result schema.Type, further ...schema.Type) function {
	d := partial(name, func(call *node) routine {
		re, _ := regexpArgument(call.args[1]) // binding has tried it
		return prepare(re)(call)
	})
	parameters := append([]schema.Type{stringType, stringType}, further...)
	return function{len(parameters), len(parameters), func(c invocation) (*node, error) {
		if _, err := regexpArgument(c.args[1]); err != nil {
			return nil, err
		}
		return simple(d, result, parameters...).bind(c)
	}}
}

// split gives at most limit parts, if that is positive.
func (m *javaRegexp) split(s string, limit int64) (parts []any) {
	start := 0
	for _, match := range m.findAll(s) {
		if int64(len(parts)) == limit-1 {
			break
		}
		// An empty match splits nothing off the start, nor the empty pattern off the end.
		if match[1] > 0 && (match[0] < len(s) || m.String() != "") {
			parts, start = append(parts, s[start:match[0]]), match[1]
		}
	}
	return append(parts, s[start:])
}

func split(re *javaRegexp) preparer {
	return boxedStrict(func(_ *node, args []any) (any, error) { return re.split(args[0].(string), args[2].(int64)), nil })
}

func regexpCount(re *javaRegexp) preparer {
	return ofOne(func(s string) (int64, error) { return int64(len(re.findAll(s))), nil })
}

func regexpSubstring(re *javaRegexp) preparer {
	return ofOne(func(s string) (string, error) {
		if match := re.FindString(s); match != "" {
			return match, nil
		}
		return "", errNull
	})
}

// regexpPosition gives that of the whole match whatever the group, as Spark does.
func regexpPosition(re *javaRegexp) preparer {
	return ofOne(func(s string) (int64, error) {
		if match := re.FindStringIndex(s); match != nil {
			return runeCount(s[:match[0]]) + 1, nil
		}
		return 0, nil
	})
}

func (m *javaRegexp) checkGroup(group int64) error {
	if group < 0 || group > int64(m.NumSubexp()) {
		return fmt.Errorf("the pattern has no group %d", group)
	}
	return nil
}

func regexpExtractAll(re *javaRegexp) preparer {
	return boxedStrict(func(_ *node, args []any) (any, error) {
		s, group := args[0].(string), args[2].(int64)
		var found []any
		for _, match := range re.findAll(s) {
			if err := re.checkGroup(group); err != nil {
				return nil, err
			}
			found = append(found, s[max(match[2*group], 0):max(match[2*group+1], 0)])
		}
		return found, nil
	})
}

func regexpExtract(re *javaRegexp) preparer {
	return ofThree(func(s, _ string, group int64) (string, error) {
		if err := re.checkGroup(group); err != nil {
			return "", err
		}
		if groups := re.FindStringSubmatch(s); groups != nil {
			return groups[group], nil
		}
		return "", nil
	})
}

func regexpReplace(re *javaRegexp) preparer {
	return ofThree(func(s, _, replacement string) (string, error) {
		var out []byte
		template, copied := goTemplate(re, replacement), 0
		for _, match := range re.findAll(s) {
			out, copied = re.ExpandString(append(out, s[copied:match[0]]...), template, s, match), match[1]
			if len(out)-len(s) > maxGrowth {
				return "", errTooLong
			}
		}
		return string(out) + s[copied:], nil
	})
}

// goTemplate rewrites Java's replacement syntax, with $1 and \$, as Go's.
func goTemplate(re *javaRegexp, replacement string) string {
	var template []byte
	for i := 0; i < len(replacement); i++ {
		c, more := replacement[i], i+1 < len(replacement)
		switch {
		case c == '$' && leadingDigits(replacement[i+1:]) > 0:
			end := i + 1 + leadingDigits(replacement[i+1:])
			if group, err := strconv.Atoi(replacement[i+1 : end]); err != nil || group > re.NumSubexp() {
				end = i + 2
			}
			template, i = fmt.Appendf(template, "${%s}", replacement[i+1:end]), end-1
			continue
		case c == '\\' && more:
			i++
			c = replacement[i]
		}
		if template = append(template, c); c == '$' {
			template = append(template, c)
		}
	}
	return string(template)
}
