package expr

import (
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

var collatedSample = Relation{Schema: must(schema.Parse("l STRING COLLATE UTF8_LCASE, u STRING COLLATE UNICODE_CI, b STRING"))}

// sparksAnswer gives a type and a value as testdata/spark_types.txt has them.
func sparksAnswer(text string) string {
	e, err := Parse(text)
	if err != nil {
		return "error"
	}
	bound, err := Bind(e, collatedSample)
	if err != nil {
		return "error"
	}
	lower, upper := values.Array(stringType, "abc"), values.Array(stringType, "ABC")
	result, err := bound.Eval([]arrow.Array{lower, lower, upper}, 1)
	if err != nil {
		return "error"
	}
	shown := "NULL"
	if v := values.At(result, 0); v != nil {
		shown = sqlText(bound.Type(), v)
	}
	return strings.ToLower(bound.Type().String()) + " | " + shown
}

func TestIntervalsAndCollationsAgreeWithSpark(t *testing.T) {
	for line := range strings.Lines(string(must(os.ReadFile("testdata/spark_types.txt")))) {
		text, want, isCase := strings.Cut(strings.TrimSuffix(line, "\n"), " => ")
		if !isCase {
			continue
		}
		if _, ours, differs := strings.Cut(want, " <> "); differs {
			want = ours
		}
		if kind, value, found := strings.Cut(want, " | "); found {
			want = strings.ToLower(kind) + " | " + value
		}
		if got := sparksAnswer(text); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		} else if e, err := Parse(text); err == nil && sparksAnswer(e.String()) != want {
			t.Errorf("%s is printed as %s", text, e)
		}
	}
}

func TestADateLessAnIntervalSkipsFiles(t *testing.T) {
	skipper := must(bindSample("d <= date '1998-12-01' - interval '90' day")).Skipper()
	last := must(values.Parse(dateType, "1998-09-02")).(int64)
	for first, want := range map[int64]bool{last: true, last + 1: false} {
		if got := skipper.MayMatch([]Range{{Min: first, Max: first + 9, MayHaveValue: true}}); got != want {
			t.Errorf("from day %d: got %t", first, got)
		}
	}
}

func TestBoundsOfBytesJudgeOnlyComparisonsOfBytes(t *testing.T) {
	lowerCaseOnly := []Range{{Min: "abc", Max: "abd", MayHaveValue: true, Exact: true}}
	for text, want := range map[string]bool{
		"l = 'ABC'": true, "l IN ('ABC', 'X')": true, "l < 'B'": true, "l <=> 'ABC'": true, "l LIKE 'A%'": true, "l LIKE 'A_C'": true,
		"startswith(l, 'A')": true, "b COLLATE UTF8_LCASE = 'ABC'": true, "b = 'ABC' COLLATE UTF8_LCASE": true,
		"b COLLATE UTF8_BINARY_RTRIM = 'abd  '": true, "startswith(b COLLATE UTF8_BINARY_RTRIM, 'abd  ')": true,
		"l COLLATE UTF8_BINARY = 'ABC'": false, "l IS NULL": false,
	} {
		skipper := must(Bind(must(Parse(text)), collatedSample)).Skipper()
		if got := skipper.MayMatch(lowerCaseOnly); got != want || want && skipper.Points(0) != nil {
			t.Errorf("%s: may match is %t, with the points %v", text, got, skipper.Points(0))
		}
	}
}

func TestComparandsAreIdenticalWhereTheSidesAreEqual(t *testing.T) {
	attribute := func(column string) *Expr { return (&Attribute{Field: must(schema.Parse(column))[0]}).Expr() }
	lowercase, plain := attribute("l STRING COLLATE UTF8_LCASE"), attribute("b STRING")
	for _, c := range []struct {
		test        *Expr
		left, right any
		want        bool
	}{
		{Build("? = ?", lowercase, plain), "abc", "ABC", true},
		{Build("? = ?", lowercase, plain), "abc", "ABD", false},
		{Build("? = ? COLLATE UTF8_BINARY", lowercase, plain), "abc", "ABC", false},
		{Build("? COLLATE UTF8_LCASE_RTRIM = ?", plain, lowercase), "abc ", "ABC", true},
		{Build("array(?) = array(?)", plain, lowercase), "abc", "ABC", true},
		{Build("? = ?", attribute("d INTERVAL DAY"), attribute("h INTERVAL HOUR")), int64(0), values.FieldSize(schema.Hour), false},
		{Build("? = ?", attribute("y INTERVAL YEAR"), attribute("m INTERVAL MONTH")), int64(12), int64(12), true},
	} {
		left, right, _, ok := c.test.Comparands()
		if !ok {
			t.Fatalf("%s has no comparands", c.test)
		}
		value := func(e *Expr, v any) arrow.Array {
			return must(must(BindAttributes(e)).Eval([]arrow.Array{values.Array(e.Attributes()[0].Type, v)}, 1))
		}
		if got := values.Identical(value(left, c.left), nil, value(right, c.right)); got != c.want {
			t.Errorf("%s for %v and %v: got %t", c.test, c.left, c.right, got)
		}
	}
}
