package expr

import (
	"fmt"
	"regexp"
	resyntax "regexp/syntax"
	"strconv"
	"unicode/utf8"

	"github.com/delta/delta/actions/schema"
)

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

// withRegexp makes a function of a string, a constant pattern and further parameters.
func withRegexp(name string, prepare func(*javaRegexp) preparer, result schema.Type, further ...schema.Type) function {
	d := partial(name, func(call *node) routine {
		re, _ := compileJavaRegexp(call.args[1].value.(string)) // binding has tried it
		return prepare(re)(call)
	})
	parameters := append([]schema.Type{stringType, stringType}, further...)
	return function{len(parameters), len(parameters), func(c invocation) (*node, error) {
		pattern, err := constantText(c.args[1], "the pattern")
		if err != nil {
			return nil, err
		}
		if _, err := compileJavaRegexp(pattern); err != nil {
			return nil, err
		}
		return simple(d, result, parameters...).bind(c)
	}}
}

func split(re *javaRegexp) preparer {
	return boxedStrict(func(_ *node, args []any) (any, error) {
		s, start := args[0].(string), 0
		var parts []any
		for _, match := range re.findAll(s) {
			// An empty match splits nothing off the start, nor the empty pattern off the end.
			if match[1] == 0 || match[0] == len(s) && re.String() == "" {
				continue
			}
			parts, start = append(parts, s[start:match[0]]), match[1]
		}
		return append(parts, s[start:]), nil
	})
}

func regexpExtract(re *javaRegexp) preparer {
	return ofThree(func(s, _ string, group int64) (string, error) {
		if group < 0 || group > int64(re.NumSubexp()) {
			return "", fmt.Errorf("the pattern has no group %d", group)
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
