package expr

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/delta/delta/actions/schema"
)

// maxGrowth bounds the bytes that repeating, padding or replacing adds to a string.
const maxGrowth = 1 << 24

var errTooLong = fmt.Errorf("the string would grow by more than %d MiB", maxGrowth>>20)

var stringArrayType = schema.Type{Kind: schema.Array, Elem: &stringType, ContainsNull: true}

var stringFunctions = map[string]function{
	"upper":            mapText(strings.ToUpper),
	"ucase":            mapText(strings.ToUpper),
	"lower":            mapText(strings.ToLower),
	"lcase":            mapText(strings.ToLower),
	"initcap":          mapText(initialCapitals),
	"reverse":          mapText(reverse),
	"trim":             trimmer(strings.Trim),
	"ltrim":            trimmer(strings.TrimLeft),
	"rtrim":            trimmer(strings.TrimRight),
	"length":           {1, 1, length},
	"len":              {1, 1, length},
	"char_length":      {1, 1, length},
	"character_length": {1, 1, length},
	"octet_length":     simple(intType, byteCount, stringType),
	"concat":           {0, many, concat},
	"concat_ws":        {1, many, concatWithSeparator},
	"substring":        function{3, 3, substring}.withDefault(intType, int64(math.MaxInt32)),
	"substr":           function{3, 3, substring}.withDefault(intType, int64(math.MaxInt32)),
	"startswith":       substringTest(strings.HasPrefix, true),
	"endswith":         substringTest(strings.HasSuffix, false),
	"contains":         substringTest(strings.Contains, false),
	"lpad":             padder(func(s, padding string) string { return padding + s }),
	"rpad":             padder(func(s, padding string) string { return s + padding }),
	"repeat":           simple(stringType, repeat, stringType, intType),
	"replace":          simple(stringType, replace, stringType, stringType, stringType).withDefault(stringType, ""),
	"split_part":       simple(stringType, splitPart, stringType, stringType, intType),
	"split":            withRegexp(stringArrayType, split),
	"regexp_extract":   withRegexp(stringType, regexpExtract, intType).withDefault(intType, int64(1)),
	"regexp_replace":   withRegexp(stringType, regexpReplace, stringType),
	"regexp_like":      {2, 2, func(c invocation) (*node, error) { return like("RLIKE", c.args) }},
	"left": simple(stringType, func(a []any) (any, error) {
		return characters(a[0].(string), 0, a[1].(int64)), nil
	}, stringType, intType),
	"right": simple(stringType, func(a []any) (any, error) {
		count := runeCount(a[0].(string))
		return characters(a[0].(string), count-a[1].(int64), count), nil
	}, stringType, intType),
	"instr": simple(intType, func(a []any) (any, error) {
		return locate(a[1].(string), a[0].(string), 1), nil
	}, stringType, stringType),
	"locate": function{3, 3, locateFrom}.withDefault(intType, int64(1)),
	"md5": simple(stringType, func(a []any) (any, error) {
		return fmt.Sprintf("%x", md5.Sum([]byte(a[0].(string)))), nil
	}, binaryType),
	"sha1": simple(stringType, func(a []any) (any, error) {
		return fmt.Sprintf("%x", sha1.Sum([]byte(a[0].(string)))), nil
	}, binaryType),
	"sha2": simple(stringType, sha2, binaryType, intType),
}

func mapText(f func(string) string) function {
	return simple(stringType, func(a []any) (any, error) { return f(a[0].(string)), nil }, stringType)
}

func trimmer(trim func(s, cutset string) string) function {
	return mapText(func(s string) string { return trim(s, " ") })
}

func initialCapitals(s string) string {
	letters := []rune(strings.ToLower(s))
	for i, r := range letters {
		if i == 0 || letters[i-1] == ' ' {
			letters[i] = unicode.ToTitle(r)
		}
	}
	return string(letters)
}

func reverse(s string) string {
	letters := []rune(s)
	slices.Reverse(letters)
	return string(letters)
}

func runeCount(s string) int64 { return int64(utf8.RuneCountInString(s)) }

func byteCount(a []any) (any, error) { return int64(len(a[0].(string))), nil }

func length(c invocation) (*node, error) {
	if c.args[0].typ.Kind == schema.Binary {
		return strictCall(intType, c.args, byteCount), nil
	}
	return simple(intType, func(a []any) (any, error) { return runeCount(a[0].(string)), nil }, stringType).bind(c)
}

// textTypeOf returns BINARY if all the arguments are, and else STRING.
func textTypeOf(args []*node) schema.Type {
	if len(args) == 0 || slices.ContainsFunc(args, func(n *node) bool { return n.typ.Kind != schema.Binary }) {
		return stringType
	}
	return binaryType
}

func concat(c invocation) (*node, error) {
	if len(c.args) > 0 && c.args[0].typ.Kind == schema.Array {
		return concatArrays(c.args)
	}
	t := textTypeOf(c.args)
	args, err := stringsOf(c.args, t)
	if err != nil {
		return nil, err
	}
	return strictCall(t, args, func(a []any) (any, error) { return joinTexts(a, ""), nil }), nil
}

func stringsOf(args []*node, t schema.Type) ([]*node, error) {
	if i := slices.IndexFunc(args, func(n *node) bool { return !isScalar(n.typ) }); i >= 0 {
		return nil, fmt.Errorf("expected %s but found %s", t, args[i].typ)
	}
	return coerceAll(args, t)
}

func concatArrays(args []*node) (*node, error) {
	args, t, err := unify(args...)
	if err != nil {
		return nil, err
	}
	return strictCall(t, args, func(a []any) (any, error) {
		var all []any
		for _, list := range a {
			all = append(all, list.([]any)...)
		}
		return all, nil
	}), nil
}

// joinTexts passes over nulls, and takes the elements of an array in its place.
func joinTexts(list []any, separator string) string {
	return strings.Join(appendTexts(make([]string, 0, len(list)), list), separator)
}

func appendTexts(texts []string, list []any) []string {
	for _, v := range list {
		switch v := v.(type) {
		case string:
			texts = append(texts, v)
		case []any:
			texts = appendTexts(texts, v)
		}
	}
	return texts
}

func concatWithSeparator(c invocation) (*node, error) {
	args := slices.Clone(c.args)
	for i, arg := range args {
		if i > 0 && arg.typ.Kind == schema.Array && arg.typ.Elem.Kind == schema.String {
			continue
		}
		text, err := stringsOf([]*node{arg}, stringType)
		if err != nil {
			return nil, err
		}
		args[i] = text[0]
	}
	return call(stringType, args, func(a []any) (any, error) {
		if a[0] == nil {
			return nil, nil
		}
		return joinTexts(a[1:], a[0].(string)), nil
	}), nil
}

// skipCharacters returns s without its first n characters.
func skipCharacters(s string, n int64) string {
	for ; n > 0 && s != ""; n-- {
		_, size := utf8.DecodeRuneInString(s)
		s = s[size:]
	}
	return s
}

// characters returns those from start up to end that exist.
func characters(s string, start, end int64) string {
	s = skipCharacters(s, start)
	return s[:len(s)-len(skipCharacters(s, end-max(start, 0)))]
}

func substring(c invocation) (*node, error) {
	t := textTypeOf(c.args[:1])
	return simple(t, func(a []any) (any, error) {
		s, start, count := a[0].(string), a[1].(int64), a[2].(int64)
		size := int64(len(s))
		switch {
		case start > 0:
			start--
		case start < 0 && t.Kind == schema.Binary:
			start += size
		case start < 0:
			start += runeCount(s)
		}
		if t.Kind == schema.Binary {
			from := min(max(start, 0), size)
			return s[from:min(max(start+count, from), size)], nil
		}
		return characters(s, start, start+count), nil
	}, t, intType, intType).bind(c)
}

// locateFrom gives 0 for a null position, as Spark does.
func locateFrom(c invocation) (*node, error) {
	found, err := simple(intType, func(a []any) (any, error) {
		return locate(a[0].(string), a[1].(string), a[2].(int64)), nil
	}, stringType, stringType, intType).bind(c)
	if err != nil {
		return nil, err
	}
	return caseWhen([]*node{isNull(c.args[2]), constant(intType, int64(0)), found})
}

func locate(part, s string, from int64) int64 {
	if part == "" && from >= 1 {
		return 1
	}
	rest := skipCharacters(s, from-1)
	i := strings.Index(rest, part)
	if i < 0 || from < 1 {
		return 0
	}
	return runeCount(s[:len(s)-len(rest)+i]) + 1
}

func padder(join func(s, padding string) string) function {
	return simple(stringType, func(a []any) (any, error) {
		s, width, pad := a[0].(string), a[1].(int64), a[2].(string)
		missing := width - runeCount(s)
		if missing <= 0 || pad == "" {
			return characters(s, 0, width), nil
		}
		padding, err := repeat([]any{pad, missing/runeCount(pad) + 1})
		if err != nil {
			return nil, err
		}
		return join(s, characters(padding.(string), 0, missing)), nil
	}, stringType, intType, stringType).withDefault(stringType, " ")
}

func repeat(a []any) (any, error) {
	s, count := a[0].(string), max(a[1].(int64), 0)
	if int64(len(s))*count > maxGrowth {
		return nil, errTooLong
	}
	return strings.Repeat(s, int(count)), nil
}

func replace(a []any) (any, error) {
	s, old, replacement := a[0].(string), a[1].(string), a[2].(string)
	if old == "" {
		return s, nil
	}
	if int64(strings.Count(s, old))*int64(len(replacement)-len(old)) > maxGrowth {
		return nil, errTooLong
	}
	return strings.ReplaceAll(s, old, replacement), nil
}

func splitPart(a []any) (any, error) {
	parts, index := []string{a[0].(string)}, a[2].(int64)
	if a[1] != "" {
		parts = strings.Split(parts[0], a[1].(string))
	}
	if index == 0 {
		return nil, fmt.Errorf("parts count from 1 or -1, not from %d", index)
	}
	if index < 0 {
		index += int64(len(parts)) + 1
	}
	if index < 1 || index > int64(len(parts)) {
		return "", nil
	}
	return parts[index-1], nil
}

func sha2(a []any) (any, error) {
	data := []byte(a[0].(string))
	switch a[1].(int64) {
	case 224:
		return fmt.Sprintf("%x", sha256.Sum224(data)), nil
	case 0, 256:
		return fmt.Sprintf("%x", sha256.Sum256(data)), nil
	case 384:
		return fmt.Sprintf("%x", sha512.Sum384(data)), nil
	case 512:
		return fmt.Sprintf("%x", sha512.Sum512(data)), nil
	}
	return nil, nil
}
