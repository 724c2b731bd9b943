package expr

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

func TestALambdasVariableIsNoColumn(t *testing.T) {
	e := must(Parse("transform(ar, (x, k) -> x.a + K + y) = x"))
	if got := e.Names(); !slices.EqualFunc(got, [][]string{{"ar"}, {"y"}, {"x"}}, slices.Equal) {
		t.Errorf("got %v", got)
	}
	if !e.Equal(must(Parse("TRANSFORM(ar, (X, k) -> x.a + k + y) = x"))) || e.Equal(must(Parse("transform(ar, (k, x) -> x.a + k + y) = x"))) {
		t.Error("Equal must mind the order of variables, and not their letter case")
	}
	// A column that is put in a body stays one, also as text.
	y := &Attribute{Field: schema.Field{Name: "y", Type: intType}}
	moved := Build("transform(ar, i -> transform(array(i), i_ -> i_ * 10 + i + ?))", y.Expr()).Substitute(func(*Attribute) *Expr { return Column("i") })
	const want = "ARRAY<ARRAY<INT>> [[12],[23]]|[]|NULL|[[null],[37]]"
	if direct, printed := outcome(t, "?", moved), outcome(t, moved.String()); direct != want || printed != want {
		t.Errorf("%s gives %s, and as text %s", moved, direct, printed)
	}
	body := must(Parse("f(x -> x + 1)")).Args()[0].Args()[0]
	if got := outcome(t, "?", body); !agrees(got, "refused: outside its lambda") {
		t.Error(got)
	}
}

// listsBatch has short and long arrays, so that elements go in several steps, and some rows have steps of their own.
func (g generator) listsBatch(rows int) []arrow.Array {
	lists, columns := make([]any, rows), g.columns(rows)
	for row := range lists {
		list := make([]any, pick(g, 0, 1, 2, 3, 5, 9, longRun-1, longRun, pick(g, 7, 200, elementsAtOnce+1)))
		for i := range list {
			list[i] = g.Int64N(50)
		}
		lists[row] = pick[any](g, list, list, list, list, nil)
	}
	columns[sample.Schema.Index("ar")] = sliced(typeOf("ARRAY<INT>"), lists)
	return columns
}

func TestLambdasAgreeWithPlainFunctions(t *testing.T) {
	const rows = 70
	g := newGenerator(8)
	columns := g.listsBatch(rows)
	for _, pair := range [][2]string{
		{"transform(ar, (e, k) -> ar[size(ar) - 1 - k])", "reverse(ar)"},
		{"transform(ar, e -> s)", "if(ar IS NULL, NULL, array_repeat(s, size(ar)))"},
		{"filter(ar, e -> CASE WHEN e = 7 THEN concat(e, s) IS NULL AND s IS NOT NULL ELSE true END)", "array_remove(ar, 7)"},
		{"array_sort(ar, (p, q) -> q - p)", "sort_array(ar, false)"},
		{"array_sort(ar, (p, q) -> 0)", "ar"},
		{"aggregate(ar, CAST(NULL AS INT), (a, e) -> greatest(a, e))", "array_max(ar)"},
		{"exists(ar, e -> e = i)", "if(size(ar) = 0, false, array_contains(ar, i))"},
		{"forall(array_append(concat(ar, array(-1)), -2), e -> 1 / (e + 2) < 1)", "if(ar IS NULL, NULL, false)"},
		{"zip_with(ar, reverse(ar), (p, q) -> q)", "reverse(ar)"},
		{"flatten(transform(slice(ar, 1, 2), e -> filter(ar, q -> q = e + 50 OR q = 3)))", "flatten(array_repeat(filter(ar, q -> q = 3), least(size(ar), 2)))"},
		{"if(size(ar) = 1, transform(ar, e -> 1 DIV (size(ar) - 2)), NULL)", "if(size(ar) = 1, array(-1L), NULL)"},
		{"try_add(i, 2)", "if(i < 2147483646, i + 2, NULL)"},
		{"if(i = 1, try_multiply(l, 2), 0)", "if(i = 1, if(l BETWEEN -1e18 AND 1e18, l * 2, NULL), 0)"},
	} {
		got, want := must(bindSample(pair[0])), must(bindSample(pair[1]))
		a, err := got.Eval(columns, rows)
		if err != nil || !values.Identical(a, nil, must(want.Eval(columns, rows))) {
			t.Errorf("%s is not %s: %v", pair[0], pair[1], err)
		}
	}
}

func TestABodyIsNotEvaluatedElementByElement(t *testing.T) {
	const rows = 300
	b, columns := must(bindSample("transform(filter(ar, e -> e % 2 = 0), (e, k) -> e * k + size(ar))")), newGenerator(9).listsBatch(rows)
	elements := listsOf(vector{array: columns[sample.Schema.Index("ar")]}).elements.Len()
	if n := testing.AllocsPerRun(2, func() { must(b.Eval(columns, rows)) }); int(n) > elements/20 {
		t.Errorf("%v allocations for %d elements", n, elements)
	}
}

func TestGrowthIsLimited(t *testing.T) {
	for text, want := range map[string]string{
		"sequence(1, 10000001)":                              "10000000 elements",
		"sequence(0, 9223372036854775807)":                   "10000000 elements",
		"array_repeat(i, 10000001)":                          "10000000 elements",
		"array_insert(ar, -2147483648, 1)":                   "10000000 elements",
		"array_repeat(repeat('a', 100000), 100000)":          "1 GiB",
		"levenshtein(space(10001), space(10000))":            "100,000,000",
		"parse_json(repeat('[', 1001) || repeat(']', 1001))": "not valid JSON",
	} {
		if got := outcome(t, text); !agrees(got, "failed: "+want) {
			t.Errorf("%s: %.200s", text, got)
		}
	}
	deep := strings.Repeat("transform(ar, e -> ", 300) + "e" + strings.Repeat(")", 300)
	if got := outcome(t, deep); !agrees(got, "refused: more than 500 deep") {
		t.Errorf("%.200s", got)
	}
}
