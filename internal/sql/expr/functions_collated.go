package expr

import (
	"slices"
	"strings"
	"unicode"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/collation"
)

// A function that this file does not name refuses collated strings, so that none compares their bytes unawares.
var (
	// carryingFunctions never bring two strings together.
	carryingFunctions = strings.Fields(`collate collation collation_key struct named_struct size cardinality array_size map_keys map_values
		map_entries transform filter exists forall zip_with slice flatten shuffle array_repeat array_compact
		isnull isnotnull typeof string binary boolean tinyint smallint int bigint float double date timestamp`)
	// unifyingFunctions find their arguments' common type, and compare them as = does, if at all.
	unifyingFunctions = strings.Fields(`coalesce nvl ifnull nvl2 if nullif array array_contains element_at try_element_at get
		equal_null map_contains_key array_position array_append array_prepend`)
	// textFunctions work alike under every collation, which their result keeps.
	textFunctions = strings.Fields(`concat concat_ws substring substr left right lpad rpad repeat reverse hex base64 array_join`)
	// caseFunctions are such, but for the letter i in some languages.
	caseFunctions = strings.Fields(`upper ucase lower lcase initcap`)
	// trimFunctions are such with one argument.
	trimFunctions = strings.Fields(`trim ltrim rtrim btrim`)
	// bytewiseFunctions work alike too, and their result has no collation.
	bytewiseFunctions = strings.Fields(`length len char_length character_length octet_length bit_length ascii md5 sha sha1 sha2 crc32
		get_json_object unhex unbase64 parse_json try_parse_json to_json to_date to_timestamp to_timestamp_ntz unix_timestamp date_format`)
	// patternFunctions take a pattern as their second argument.
	patternFunctions = strings.Fields(`rlike regexp regexp_like regexp_extract regexp_replace split
		regexp_count regexp_extract_all regexp_instr regexp_substr`)
)

// callCollated binds a function under a collation. Ordinary binds it for other arguments, which have none.
func callCollated(function, name string, args []*node, ordinary func([]*node) (*node, error)) (n *node, err error) {
	plain, rules := recollated("", args...), collation.RulesOf(name)
	lowercase := name == collation.Lowercase
	switch is := func(group []string) bool { return slices.Contains(group, function) }; {
	case function == "least" || function == "greatest":
		return collatedExtreme(function, args)
	case function == "map" && !hasCollatedKeys(args):
		return ordinary(args)
	case is(bytewiseFunctions):
		return ordinary(plain)
	case is(textFunctions), is(trimFunctions) && len(args) == 1, is(caseFunctions) && !slices.Contains([]string{"tr", "az", "lt", "el"}, rules.Base):
		n, err = ordinary(plain)
	case lowercaseTests[function] != nil && !rules.IsICU():
		return collatedSubstringTest(function, rules, plain)
	case lowercase && (function == "like" || function == "ilike"):
		return lowercaseLike(plain)
	case lowercase && is(patternFunctions):
		if plain[1], err = concat(invocation{args: []*node{constant(stringType, "(?i)"), plain[1]}}); err == nil {
			n, err = ordinary(plain)
		}
	case lowercase && lowercaseFunctions[function].bind != nil:
		n, err = lowercaseFunctions[function].bind(invocation{args: plain})
	default:
		name = collation.In(args[slices.IndexFunc(args, func(n *node) bool { return collation.In(n.typ) != "" })].typ)
		err = errs.New(errs.ErrUnsupported, "%s cannot follow the collation %s: to work on bytes, put COLLATE UTF8_BINARY after the string", function, name)
	}
	if err != nil {
		return nil, err
	}
	return recollated(name, n)[0], nil
}

func hasCollatedKeys(pairs []*node) bool {
	keys, _, _ := splitPairs(pairs)
	return slices.ContainsFunc(keys, isCollated)
}

// collatedExtreme is least or greatest. Of equal values it gives the first.
func collatedExtreme(function string, args []*node) (*node, error) {
	args, t, err := unify(args...)
	if err != nil {
		return nil, err
	}
	keys, err := comparands(args[0], args[1:]...)
	if err != nil {
		return nil, err
	}
	direction := constant(intType, int64(1))
	if function == "least" {
		direction = constant(intType, int64(-1))
	}
	return extremeByKey.call(t, slices.Concat([]*node{direction}, args, keys)...), nil
}

var extremeByKey = total("extreme_by_key", boxed(func(_ *node, args []any) (best any, _ error) {
	direction, count := int(args[0].(int64)), len(args)/2
	var bestKey any
	for i, key := range args[1+count:] {
		if key != nil && (best == nil || values.Compare(key, bestKey) == direction) {
			best, bestKey = args[1+i], key
		}
	}
	return best, nil
}))

func textTest(name string, holds func(text, part string) bool) *definition {
	return total(name, always(func(b batch, args []vector) vector {
		live := b.live(args...)
		return b.booleans(b.where(live, func(row int) bool { return holds(args[0].text(row), args[1].text(row)) }), live)
	}))
}

var lowercaseTests = map[string]*definition{
	"startswith": textTest("lowercase_startswith", collation.HasLowerPrefix),
	"endswith":   textTest("lowercase_endswith", collation.HasLowerSuffix),
	"contains": textTest("lowercase_contains", func(text, part string) bool {
		position, _ := locateLower(part, text, 1)
		return position > 0
	}),
}

func collatedSubstringTest(function string, rules collation.Rules, args []*node) (*node, error) {
	args, err := coerceAll(args, stringType)
	if err != nil {
		return nil, err
	}
	if rules.Trims {
		args = []*node{unpadded(args[0]), unpadded(args[1])}
	}
	if rules.Base == collation.Lowercase {
		return lowercaseTests[function].call(booleanType, args...), nil
	}
	return match(function, args...)
}

// caseFolding makes letters the same that Java's regular expressions take for the same.
var caseFolding = total("fold_case", ofOne(func(text string) (string, error) {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, text), nil
}))

// lowercaseLike goes two ways, as Spark does: a plain text with % around it follows the collation, and
// any other pattern the rules of a regular expression. Those differ for a few letters, such as ı.
func lowercaseLike(args []*node) (*node, error) {
	args, err := coerceAll(args, stringType)
	if err != nil {
		return nil, err
	}
	if pattern, isConstant := args[1].value.(string); isConstant && len(args) == 2 {
		part, open := strings.CutPrefix(pattern, "%")
		part, openEnded := strings.CutSuffix(part, "%")
		pair := []*node{args[0], constant(stringType, part)}
		switch {
		case strings.ContainsAny(part, `%_\`):
		case open && openEnded:
			return lowercaseTests["contains"].call(booleanType, pair...), nil
		case open:
			return lowercaseTests["endswith"].call(booleanType, pair...), nil
		case openEnded:
			return lowercaseTests["startswith"].call(booleanType, pair...), nil
		default:
			pair = recollated(collation.Lowercase, pair...)
			return compare(equal, pair[0], pair[1])
		}
	}
	for i, arg := range args {
		args[i] = caseFolding.call(stringType, arg)
	}
	return like("LIKE", args)
}

var lowercaseLocation = total("lowercase_locate", ofThree(locateLower))

var lowercaseFunctions = map[string]function{
	"instr": typed(func(args ...*node) *node {
		return lowercaseLocation.call(intType, args[1], args[0], constant(intType, int64(1)))
	}, stringType, stringType),
	"locate": typed(func(args ...*node) *node {
		// A null position gives 0.
		from, _ := coalesce(invocation{args: []*node{args[2], constant(intType, int64(0))}})
		return lowercaseLocation.call(intType, args[0], args[1], from)
	}, stringType, stringType, intType).withDefault(intType, int64(1)),
	"replace": simple(partial("lowercase_replace", ofThree(func(text, old, replacement string) (string, error) {
		parts := splitLower(text, old)
		if int64(len(parts)-1)*int64(len(replacement)-len(old)) > maxGrowth {
			return "", errTooLong
		}
		return strings.Join(parts, replacement), nil
	})), stringType, stringType, stringType, stringType).withDefault(stringType, ""),
	"split_part": simple(partial("lowercase_split_part", ofThree(func(text, separator string, index int64) (string, error) {
		return partAt(splitLower(text, separator), index)
	})), stringType, stringType, stringType, intType),
}

func locateLower(part, text string, from int64) (int64, error) {
	if part == "" || from < 1 {
		return locate(part, text, from)
	}
	rest := skipCharacters(text, from-1)
	for start := range collation.LowerMatches(rest, part) {
		return runeCount(text[:len(text)-len(rest)+start]) + 1, nil
	}
	return 0, nil
}

func splitLower(text, separator string) (parts []string) {
	from := 0
	for start, end := range collation.LowerMatches(text, separator) {
		parts, from = append(parts, text[from:start]), end
	}
	return append(parts, text[from:])
}
