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
	"unicode/utf8"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/texts"
)

// maxGrowth bounds the bytes that repeating, padding or replacing adds to a string.
const maxGrowth = 1 << 24

var errTooLong = fmt.Errorf("the string would grow by more than %d MiB", maxGrowth>>20)

var stringArrayType = schema.Type{Kind: schema.Array, Elem: &stringType, ContainsNull: true}

var (
	toUpper, toLower = total("upper", always(upperCase.routine)), total("lower", always(lowerCase.routine))
	trimEnd          = total("rtrim", trimSpaces(false, true))
	byteCount        = total("octet_length", always(countBytes))
	characterCount   = total("length", always(countCharacters))
	substringOf      = total("substring", prepareSubstring)
	locateText       = total("locate", ofThree(locate))
	// Joining fails if the result is more than an array can hold.
	concatenation, joining = partial("concat", always(concatTexts)), partial("concat_ws", always(joinTextRows))
)

var stringFunctions = map[string]function{
	"upper":            simple(toUpper, stringType, stringType),
	"ucase":            simple(toUpper, stringType, stringType),
	"lower":            simple(toLower, stringType, stringType),
	"lcase":            simple(toLower, stringType, stringType),
	"initcap":          mapText("initcap", texts.InitialCapitals),
	"reverse":          {1, 1, reverseTextOrArray},
	"length":           {1, 1, length},
	"len":              {1, 1, length},
	"char_length":      {1, 1, length},
	"character_length": {1, 1, length},
	"octet_length":     {1, 1, octetLength},
	"concat":           {0, many, concat},
	"concat_ws":        {1, many, concatWithSeparator},
	"substring":        function{3, 3, substring}.withDefault(intType, int64(math.MaxInt32)),
	"substr":           function{3, 3, substring}.withDefault(intType, int64(math.MaxInt32)),
	"startswith":       substringTest("startswith"),
	"endswith":         substringTest("endswith"),
	"contains":         substringTest("contains"),
	"lpad":             padder("lpad", func(s, padding string) string { return padding + s }),
	"rpad":             padder("rpad", func(s, padding string) string { return s + padding }),
	"repeat":           simple(partial("repeat", ofTwo(repeat)), stringType, stringType, intType),
	"replace":          simple(partial("replace", ofThree(replace)), stringType, stringType, stringType, stringType).withDefault(stringType, ""),
	"split_part":       simple(partial("split_part", ofThree(splitPart)), stringType, stringType, stringType, intType),
	"left": typed(func(args ...*node) *node {
		return substringOf.call(stringType, args[0], constant(intType, int64(1)), args[1])
	}, stringType, intType),
	"right": simple(total("right", ofTwo(func(s string, n int64) (string, error) {
		count := runeCount(s)
		return characters(s, count-n, count), nil
	})), stringType, stringType, intType),
	"instr": simple(total("instr", ofTwo(func(s, part string) (int64, error) {
		return locate(part, s, 1)
	})), intType, stringType, stringType),
	"locate":   function{3, 3, locateFrom}.withDefault(intType, int64(1)),
	"position": function{3, 3, locateFrom}.withDefault(intType, int64(1)),
	"md5": simple(total("md5", ofOne(func(s string) (string, error) {
		return fmt.Sprintf("%x", md5.Sum([]byte(s))), nil
	})), stringType, binaryType),
	"sha":  sha1Digest,
	"sha1": sha1Digest,
	"sha2": simple(total("sha2", ofTwo(sha2)), stringType, binaryType, intType),
}

var sha1Digest = simple(total("sha1", ofOne(func(s string) (string, error) {
	return fmt.Sprintf("%x", sha1.Sum([]byte(s))), nil
})), stringType, binaryType)

func mapText(name string, f func(string) string) function {
	return simple(total(name, ofOne(func(s string) (string, error) { return f(s), nil })), stringType, stringType)
}

func reverse(s string) string {
	letters := []rune(s)
	slices.Reverse(letters)
	return string(letters)
}

var reverseText = mapText("reverse", reverse)

func reverseTextOrArray(c invocation) (*node, error) {
	if t := c.args[0].typ; t.Kind == schema.Array {
		return reversing.call(t, c.args...), nil
	}
	return reverseText.bind(c)
}

func runeCount(s string) int64 { return int64(utf8.RuneCountInString(s)) }

func octetLength(c invocation) (*node, error) {
	if c.args[0].typ.Kind == schema.Binary {
		return byteCount.call(intType, c.args...), nil
	}
	return simple(byteCount, intType, stringType).bind(c)
}

func bitLength(c invocation) (*node, error) {
	octets, err := octetLength(c)
	if err != nil {
		return nil, err
	}
	return calculate(intType, octets, "*", constant(intType, int64(8))), nil
}

func length(c invocation) (*node, error) {
	if c.args[0].typ.Kind == schema.Binary {
		return octetLength(c)
	}
	return simple(characterCount, intType, stringType).bind(c)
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
	return concatenation.call(t, args...), nil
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
	return arrayConcatenation.call(t, args...), nil
}

// arrayJoining passes over nulls, and takes the elements of an array in its place.
var arrayJoining = partial("concat_ws", boxed(func(_ *node, args []any) (any, error) {
	if args[0] == nil {
		return nil, nil
	}
	return strings.Join(appendTexts(nil, args[1:]), args[0].(string)), nil
}))

func appendTexts(all []string, list []any) []string {
	for _, v := range list {
		switch v := v.(type) {
		case string:
			all = append(all, v)
		case []any:
			all = appendTexts(all, v)
		}
	}
	return all
}

func concatWithSeparator(c invocation) (*node, error) {
	args, join := slices.Clone(c.args), joining
	for i, arg := range args {
		if i > 0 && arg.typ.Kind == schema.Array && arg.typ.Elem.Kind == schema.String {
			join = arrayJoining
			continue
		}
		text, err := stringsOf([]*node{arg}, stringType)
		if err != nil {
			return nil, err
		}
		args[i] = text[0]
	}
	return join.call(stringType, args...), nil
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
	return simple(substringOf, t, t, intType, intType).bind(c)
}

// locateFrom gives 0 for a null position, as Spark does.
func locateFrom(c invocation) (*node, error) {
	found, err := simple(locateText, intType, stringType, stringType, intType).bind(c)
	if err != nil {
		return nil, err
	}
	return caseWhen([]*node{isNull(c.args[2]), constant(intType, int64(0)), found})
}

func locate(part, s string, from int64) (int64, error) {
	if part == "" && from >= 1 {
		return 1, nil
	}
	rest := skipCharacters(s, from-1)
	i := strings.Index(rest, part)
	if i < 0 || from < 1 {
		return 0, nil
	}
	return runeCount(s[:len(s)-len(rest)+i]) + 1, nil
}

func padder(name string, join func(s, padding string) string) function {
	return simple(partial(name, ofThree(func(s string, width int64, pad string) (string, error) {
		missing := width - runeCount(s)
		if missing <= 0 || pad == "" {
			return characters(s, 0, width), nil
		}
		padding, err := repeat(pad, missing/runeCount(pad)+1)
		return join(s, characters(padding, 0, missing)), err
	})), stringType, stringType, intType, stringType).withDefault(stringType, " ")
}

func repeat(s string, count int64) (string, error) {
	if int64(len(s))*count > maxGrowth {
		return "", errTooLong
	}
	return strings.Repeat(s, int(max(count, 0))), nil
}

func replace(s, old, replacement string) (string, error) {
	if old == "" {
		return s, nil
	}
	if int64(strings.Count(s, old))*int64(len(replacement)-len(old)) > maxGrowth {
		return "", errTooLong
	}
	return strings.ReplaceAll(s, old, replacement), nil
}

func splitPart(s, separator string, index int64) (string, error) {
	parts := []string{s}
	if separator != "" {
		parts = strings.Split(s, separator)
	}
	return partAt(parts, index)
}

func partAt(parts []string, index int64) (string, error) {
	if index == 0 {
		return "", fmt.Errorf("parts count from 1 or -1, not from %d", index)
	}
	if index < 0 {
		index += int64(len(parts)) + 1
	}
	if index < 1 || index > int64(len(parts)) {
		return "", nil
	}
	return parts[index-1], nil
}

func sha2(s string, size int64) (string, error) {
	switch data := []byte(s); size {
	case 224:
		return fmt.Sprintf("%x", sha256.Sum224(data)), nil
	case 0, 256:
		return fmt.Sprintf("%x", sha256.Sum256(data)), nil
	case 384:
		return fmt.Sprintf("%x", sha512.Sum384(data)), nil
	case 512:
		return fmt.Sprintf("%x", sha512.Sum512(data)), nil
	}
	return "", errNull
}
