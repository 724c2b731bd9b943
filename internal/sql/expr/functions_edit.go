package expr

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/texts"
)

var (
	trimBoth     = trimmer("trim", total("trim", trimSpaces(true, true)), strings.Trim)
	editDistance = partial("levenshtein", ofThree(func(a, b string, most int64) (int64, error) {
		distance, err := texts.Levenshtein(a, b)
		if distance > most {
			return -1, nil
		}
		return distance, err
	}))
)

var editFunctions = map[string]function{
	"trim":  trimBoth,
	"ltrim": trimmer("ltrim", total("ltrim", trimSpaces(true, false)), strings.TrimLeft),
	"rtrim": trimmer("rtrim", trimEnd, strings.TrimRight),
	"btrim": {1, 2, func(c invocation) (*node, error) {
		slices.Reverse(c.args)
		return trimBoth.bind(c)
	}},
	"overlay": function{4, 4, overlay}.withDefault(intType, int64(-1)),
	"translate": simple(total("translate", ofThree(func(s, from, to string) (string, error) {
		return texts.Translate(s, from, to), nil
	})), stringType, stringType, stringType, stringType),
	"substring_index": simple(total("substring_index", ofThree(func(s, delimiter string, count int64) (string, error) {
		return texts.SubstringIndex(s, delimiter, count), nil
	})), stringType, stringType, stringType, intType),
	"levenshtein": simple(editDistance, intType, stringType, stringType, intType).withDefault(intType, int64(math.MaxInt32)),
	"find_in_set": simple(total("find_in_set", ofTwo(func(s, list string) (int64, error) {
		return int64(slices.Index(strings.Split(list, ","), s) + 1), nil
	})), intType, stringType, stringType),
	"ascii":      simple(total("ascii", ofOne(firstCodePoint)), intType, stringType),
	"chr":        characterOfCode,
	"char":       characterOfCode,
	"space":      simple(partial("space", ofOne(func(count int64) (string, error) { return repeat(" ", count) })), stringType, intType),
	"bit_length": {1, 1, bitLength},
	"elt":        {2, many, elt},
}

// trimmer makes a function of a string, which may come after the characters to remove.
func trimmer(name string, spaces *definition, trim func(s, characters string) string) function {
	given := total(name, ofTwo(func(characters, s string) (string, error) { return trim(s, characters), nil }))
	return function{1, 2, func(c invocation) (*node, error) {
		if len(c.args) == 1 {
			return simple(spaces, stringType, stringType).bind(c)
		}
		return simple(given, stringType, stringType, stringType).bind(c)
	}}
}

// overlay replaces as many characters as it puts in, unless it has a length that is not negative.
func overlay(c invocation) (*node, error) {
	t, measure := textTypeOf(c.args[:2]), characterCount
	if t.Kind == schema.Binary {
		measure = byteCount
	}
	number := func(n int64) *node { return constant(intType, n) }
	return typed(func(args ...*node) *node {
		text, replacement, position, count := args[0], args[1], args[2], args[3]
		count = finish(&node{op: caseOp, typ: intType, args: []*node{compareExactly(less, count, number(0)), measure.call(intType, replacement), count}})
		before := substringOf.call(t, text, number(1), calculate(intType, position, "-", number(1)))
		after := substringOf.call(t, text, calculate(intType, position, "+", count), number(math.MaxInt32))
		return concatenation.call(t, before, replacement, after)
	}, t, t, intType, intType).bind(c)
}

func firstCodePoint(s string) (int64, error) {
	if s == "" {
		return 0, nil
	}
	first, _ := utf8.DecodeRuneInString(s)
	return int64(first), nil
}

var characterOfCode = simple(total("chr", ofOne(func(code int64) (string, error) {
	if code < 0 {
		return "", nil
	}
	return string(rune(code % 256)), nil
})), stringType, longType)

var choosing = partial("elt", boxed(func(_ *node, args []any) (any, error) {
	switch position, given := args[0].(int64); {
	case !given:
		return nil, nil
	case position < 1 || position >= int64(len(args)):
		return nil, fmt.Errorf("there is no choice %d among %d", position, len(args)-1)
	default:
		return args[position], nil
	}
}))

func elt(c invocation) (*node, error) {
	t := textTypeOf(c.args[1:])
	return simple(choosing, t, append([]schema.Type{intType}, slices.Repeat([]schema.Type{t}, len(c.args)-1)...)...).bind(c)
}
