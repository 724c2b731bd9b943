package expr

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/values"
)

// rangesOf reads "min..max" for each path. A trailing ~ means inexact, and a
// trailing ? that there may be nulls.
func rangesOf(s *Skipper, texts string) []Range {
	ranges := make([]Range, len(s.Paths()))
	for i, path := range s.Paths() {
		t := must(bindSample(quotePath(path))).Type()
		text, hasNull := strings.CutSuffix(strings.Split(texts, " ")[i], "?")
		text, wide := strings.CutSuffix(text, "~")
		low, high, hasValue := strings.Cut(text, "..")
		ranges[i] = Range{must(values.ParsePartition(t, low)), must(values.ParsePartition(t, high)), hasNull, hasValue, !wide}
	}
	return ranges
}

func TestSkipperVerdicts(t *testing.T) {
	const none, some, all = "none", "some", "all"
	for _, c := range []struct{ text, ranges, want string }{
		{"i > 5", "1..5", none}, {"i >= 5", "1..5", some}, {"5 >= i", "1..5", all},
		{"i <= 5", "1..5?", some}, {"i <= 5", "1..5~", some}, {"i > 5", "1..5~", none},
		{"i > 5", "..", some}, {"i > 5", "..5", none}, {"i > 5", "?", none},
		{"i IS NULL", "..~?", some}, {"i IS NULL", "..~", none}, {"i IS NULL", "?", all}, {"i IS NOT NULL", "..~", all},
		{"i != 3", "3..3", none}, {"NOT i < 9", "1..5?", none}, {"i = 2 + 4", "1..5", none},
		{"i = 0 OR i = 9", "1..5", none}, {"i < 9 OR length(s) = 1", "1..5", all}, {"i > 9 AND length(s) = 1", "1..5", none},
		{"i BETWEEN 1 AND 5", "1..5", all}, {"i NOT BETWEEN 0 AND 6", "1..5?", none},
		{"i IN (0, 6, 9)", "1..5", none}, {"i IN (0, 5)", "1..5", some}, {"i IN (3, 4)", "3..3", all},
		{"i NOT IN (3)", "3..3?", none}, {"i NOT IN (9, NULL)", "1..5", none}, {"i NOT IN (9)", "1..5", all},
		{"i <=> NULL", "1..5", none}, {"NOT i <=> 9", "1..5?", all}, {"i = NULL", "1..5", none},
		{"i < l", "1..5 6..9", all}, {"i = l", "1..5 6..9", none}, {"i <=> l", "1..5? 6..9?", some},
		{"i > 5.5", "1..5", none}, {"l > 5.5D", "1..5", none}, {"m > 1e1", "1..5", none}, {"i::BIGINT = 9", "1..5", none},
		{"TRY_CAST(l AS INT) IS NULL", "", some},
		{"d > TIMESTAMP '2024-01-01 10:00'", "2023-01-01..2024-01-01", none},
		{"date(ts) = '2024-01-02'", "2024-01-01..2024-01-01T23:59", none},
		{"s LIKE 'b%'", "a..az", none}, {"s LIKE 'b%'", "c..d", none}, {"s LIKE 'b%'", "bz..c", some},
		{"s LIKE 'b%'", "ba..bz", all}, {"s LIKE 'b%x'", "ba..bz", some}, {"s LIKE 'b_'", "c..d", none},
		{"startswith(s, 'b')", "c..d", none}, {"s NOT LIKE 'b%'", "ba..bz", none}, {"s ILIKE 'b%'", "A..C", some},
		{"b", "false..false", none}, {"b IS NOT TRUE", "false..false?", all}, {"st.a = 9", "1..5", none},
		{"year(ts) = 2024", "2023-01-01..2023-12-31T23:59~", none}, {"year(ts) = 2024", "2023-01-01..2024-01-01~", some},
		{"year(d) = 2024", "2024-01-01..2024-12-31", all}, {"month(d) = 3", "", some}, {"to_date(ts) < '2024-01-01'", "2024-01-01..~", none},
		{"date_trunc('month', ts) = '2024-02-01'", "2024-03-01..2024-09-01~", none}, {"trunc(d, 'day') IS NULL", "", some},
		{"d + 1 < '2024-01-02'", "2024-01-01..", none}, {"ts - INTERVAL 1 HOUR > '2024-01-01'", "..2024-01-01T01:00~", none},
		{"unix_timestamp(ts) > 60", "..1970-01-01T00:01~", none}, {"i * -2 > 0", "1..5", none}, {"i + 1 > 0", "1..2147483647", some},
		{"floor(x) = 7", "1..6.9~", none}, {"ceil(m) IN (1, 4)", "1.01..3", none}, {"m + 1 > 5", "1..4", none},
		{"left(s, 2) = 'ab'", "ac..b~", none}, {"substring(s, 1, 1) > 'b'", "a..bzz~", none}, {"substr(s, 2, 1) = 'z'", "", some},
		{"rand() < 2", "", some},
		{"1 = 2", "", none}, {"NULL IS NULL", "", all},
		// Bounds that are not exact may leave out a NaN, which is largest.
		{"x > 5", "1..1~", some}, {"x > 5", "1..1", none}, {"x = 5", "1..1~", none}, {"x < 0", "1..1~", none},
		{"x != 1", "1..1~", some}, {"isnan(f)", "1..1~", some}, {"x < 0", "NaN..NaN~", some}, {"x = 0", "-0.0..-0.0", all},
		{"x BETWEEN 10 AND 11", "1..5~", none}, {"x >= 10 AND x < 11", "1..5~?", none}, {"x >= 10 AND x < 11", "1..10~", some},
		{"x > 5 AND NOT isnan(x)", "1..5~", none}, {"x > 10 AND x != 11", "1..5~", some}, {"x NOT BETWEEN 0 AND 9", "1..5~", some},
		{"x BETWEEN 10 AND 11 OR f BETWEEN 10 AND 11", "1..5~ 1..5~", none}, {"x > 10 AND f < 2", "1..5~ 1..5~", some},
		{"x > 10 AND f > 10", "1..5~ 1..5~", some}, {"x = f", "1..2~ 3..4~", some}, {"x > 10 AND x < f", "1..5~ 1..5~", none},
		{"w = 99999999999999999999999999999999999998", "99999999999999999999999999999999999999..", none},
	} {
		s := must(bindSample(c.text)).Skipper()
		ranges, got := rangesOf(s, c.ranges), some
		if !s.MayMatch(ranges) {
			got = none
		} else if s.MustMatch(ranges) {
			got = all
		}
		if got != c.want {
			t.Errorf("%s with %s: got %s, want %s", c.text, c.ranges, got, c.want)
		}
		if n := testing.AllocsPerRun(5, func() { s.MayMatch(ranges); s.MustMatch(ranges) }); n > 0 {
			t.Errorf("%s: %v allocations", c.text, n)
		}
	}
}

func TestSkipperIgnoresOtherRelations(t *testing.T) {
	b := must(Bind(must(Parse("s.i > 9")), Relation{[]string{"t"}, sample.Schema}, Relation{[]string{"s"}, sample.Schema}))
	if s := b.Skipper(); len(s.Paths()) != 0 || !s.MayMatch(nil) {
		t.Errorf("it wants %v", s.Paths())
	}
}

func TestPoints(t *testing.T) {
	for text, want := range map[string]string{
		"i = 5L": "[5]", "'a' <=> s": "[a]", "i IN (3, 1, NULL) OR i = 2": "[1 2 3]", "i IN (1, 2) AND l > 0 AND i = 2": "[2]",
		"x = 0": "[0 -0]", "f = 0.5": "[0.5]", "d = '1970-01-03'": "[2]",
		"i = 1 OR l = 2": "[]", "i != 1": "[]", "NOT i IN (1)": "[]", "i <=> NULL": "[]", "i = l": "[]", "isnan(x)": "[]",
		"date(ts) = '2024-01-01'": "[]",
	} {
		points := must(bindSample(text)).Skipper().Points(0)
		if got := fmt.Sprint(points); got != want || want == "[]" && points != nil {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

// checkSkipper compares the skipper with Select, and reports whether it skipped.
// With a source of randomness, it blurs the statistics as writers do.
func checkSkipper(t *testing.T, b *Bound, columns []arrow.Array, random *rand.Rand) bool {
	t.Helper()
	rows, s := columns[0].Len(), b.Skipper()
	selected, err := b.Select(columns, rows)
	if err != nil {
		return false
	}
	sometimes := func() bool { return random != nil && random.IntN(4) == 0 }
	var ranges []Range
	for i, path := range s.Paths() {
		a, r := must(must(bindSample(quotePath(path))).Eval(columns, rows)), Range{Exact: !sometimes()}
		for row := range rows {
			v := values.At(a, row)
			r.MayBeNull, r.MayHaveValue = r.MayBeNull || v == nil, r.MayHaveValue || v != nil
			if f, _ := v.(float64); v == nil || math.IsNaN(f) && !r.Exact {
				continue
			}
			if r.Min == nil || values.Compare(v, r.Min) < 0 {
				r.Min = v
			}
			r.Max = slices.MaxFunc([]any{v, r.Max}, values.Compare)
		}
		if sometimes() {
			*[]*any{&r.Min, &r.Max}[random.IntN(2)] = nil
		}
		ranges = append(ranges, r)
		for _, row := range selected {
			isRow := func(point any) bool { return values.Compare(point, values.At(a, int(row))) == 0 }
			if points := s.Points(i); points != nil && !slices.ContainsFunc(points, isRow) {
				t.Fatalf("%s: row %d of %v is not among the points %v", b.source, row, a, points)
			}
		}
	}
	if !s.MayMatch(ranges) && len(selected) > 0 || s.MustMatch(ranges) && len(selected) < rows {
		t.Fatalf("%s selects %v of %d rows, but %v has ranges %+v", b.source, selected, rows, s.Paths(), ranges)
	}
	return !s.MayMatch(ranges)
}

func BenchmarkMayMatch(b *testing.B) {
	s := must(bindSample("i BETWEEN 3 AND 9 AND s IN ('b', 'x')")).Skipper()
	ranges := rangesOf(s, "1..5 a..c")
	for b.Loop() {
		s.MayMatch(ranges)
	}
}
