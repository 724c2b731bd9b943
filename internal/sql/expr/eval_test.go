package expr

import (
	"fmt"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// cases returns the expressions in testdata, each with its outcome.
func cases() (all [][2]string) {
	for _, name := range []string{"testdata/operators.txt", "testdata/functions.txt"} {
		for line := range strings.Lines(string(must(os.ReadFile(name)))) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				text, want, _ := strings.Cut(line, " => ")
				all = append(all, [2]string{text, want})
			}
		}
	}
	return all
}

func TestSemantics(t *testing.T) {
	for _, c := range cases() {
		if got := outcome(t, c[0]); !agrees(got, c[1]) {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
		if e, err := Parse(c[0]); err == nil {
			if got := outcome(t, e.String()); !agrees(got, c[1]) {
				t.Errorf("%s, printed as %s\n got %s\nwant %s", c[0], e, got, c[1])
			}
		}
	}
}

func TestEmptyBatchesNeverFail(t *testing.T) {
	var empty []arrow.Array
	for _, f := range sample.Schema {
		empty = append(empty, values.Array(f.Type))
	}
	for _, c := range append(cases(), sparkCases()...) {
		if b, err := bindSample(c[0]); err == nil {
			if a, err := b.Eval(empty, 0); err != nil || a.Len() != 0 {
				t.Errorf("%s: got %v, %v", c[0], a, err)
			}
		}
	}
}

func TestParameters(t *testing.T) {
	type (
		id    uint16
		name  string
		stamp time.Time
	)
	moment := time.Date(2024, 1, 2, 3, 4, 5, 6000, time.FixedZone("", 3600))
	for _, c := range []struct {
		arg  any
		want string
	}{
		{nil, "VOID NULL"}, {(*int)(nil), "VOID NULL"}, {new(4), "INT 4"}, {true, "BOOLEAN true"},
		{-5, "INT -5"}, {int8(5), "TINYINT 5"}, {int64(5), "BIGINT 5"}, {id(5), "INT 5"},
		{uint64(math.MaxUint64), "DECIMAL(20,0) 18446744073709551615"},
		{float32(0.1), "FLOAT 0.1"}, {math.Inf(-1), "DOUBLE -Infinity"}, {1e300, "DOUBLE 1e+300"},
		{name(`' OR ? \`), `STRING ' OR ? \`}, {"\x0012", "STRING \x0012"}, {[]byte{1, 2}, "BINARY AQI="},
		{moment, "TIMESTAMP 2024-01-02T02:04:05.000006Z"}, {stamp(moment), "TIMESTAMP 2024-01-02T02:04:05.000006Z"},
		{[]int{1}, "refused: can only be an item of IN"}, {struct{}{}, "refused: parameter 1: the Go type struct {}"},
	} {
		if got := outcome(t, "?", c.arg); !agrees(got, c.want) {
			t.Errorf("%#v: got %s, want %s", c.arg, got, c.want)
		}
		if e, err := Parse("?", c.arg); err == nil && outcome(t, e.String()) != c.want {
			t.Errorf("%#v is printed as %s", c.arg, e)
		}
	}
	e := must(Parse("i IN (?, ?) AND s NOT IN (?) AND s != '?' AND y IN (?) AND 1-? = 2", []any{1, nil}, 3, []name{}, []byte{1}, -1))
	if want := "i IN (1, NULL, 3) AND s NOT IN () AND s != '?' AND y IN (X'01') AND 1 - -1 = 2"; e.String() != want {
		t.Errorf("got %s", e)
	}
	if got := outcome(t, "?", 1, 2); !agrees(got, "refused: 1 ? but 2 parameters") {
		t.Error(got)
	}
}

func TestLiteralHasItsTypeAndValue(t *testing.T) {
	for i, f := range sample.Schema {
		for row := range sampleRows {
			v := values.At(sampleColumns[i], row)
			want := f.Type.String() + " " + string(values.AppendText(nil, f.Type, v))
			if got := outcome(t, Literal(f.Type, v)); got != want {
				t.Errorf("%s: got %s, want %s", Literal(f.Type, v), got, want)
			}
		}
	}
}

func TestExprParts(t *testing.T) {
	e := And(nil, must(Parse("t.a = s.`x y` AND (b <=> 1 AND (c OR t.a))")), must(Parse("f(d[e].g) > 1")))
	var parts []string
	for _, part := range e.Conjuncts() {
		left, right, nullSafe, ok := part.Equality()
		if parts = append(parts, part.String()); ok {
			parts[len(parts)-1] = fmt.Sprint(left, right, nullSafe)
		}
	}
	if want := []string{"t.a s.`x y` false", "b 1 true", "c OR t.a", "f(d[e].g) > 1"}; !slices.Equal(parts, want) {
		t.Errorf("got %q", parts)
	}
	if got := fmt.Sprint(e.Names()); got != "[[t a] [s x y] [b] [c] [d] [e]]" {
		t.Errorf("got %s", got)
	}
	if none := And(nil, nil); none != nil || none.Conjuncts() != nil {
		t.Errorf("got %s", none)
	}
}

func TestNamesAcrossRelations(t *testing.T) {
	relations := []Relation{
		{[]string{"t", "target"}, must(schema.Parse("id INT, Info STRUCT<City: STRING>, `a.b` INT, a STRUCT<b: INT>"))},
		{[]string{"s"}, must(schema.Parse("id INT, extra INT, s STRUCT<own: INT>"))},
	}
	for text, want := range map[string]string{
		"S.id = target.ID":    "[0 4] [[id]]",
		"extra > t.id":        "[0 5] [[extra] [id]]",
		"t.info.city IS NULL": "[1] [[Info City]]",
		"`a.b`":               "[2] [[a.b]]",
		"a.b":                 "[3] [[a b]]",
		"s.own":               "[6] [[s own]]",
		"id":                  "column id is ambiguous; write t.id or s.id",
		"t.inf":               "unknown column t.inf; did you mean Info?",
		"t.extra":             "unknown column t.extra; the columns are id, Info, a.b, a",
	} {
		b, err := Bind(must(Parse(text)), relations...)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(b.Columns(), b.Paths())
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestSelectLeavesOutNull(t *testing.T) {
	for text, want := range map[string][]int32{"i >= 0": {0, 1}, "NOT i >= 0": {3}, "b": {0, 3}, "NULL": {}, "true": {0, 1, 2, 3}} {
		b := must(BindPredicate(must(Parse(text)), sample))
		if got := must(b.Select(sampleColumns, sampleRows)); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
	if _, err := BindPredicate(must(Parse("i + 1")), sample); err == nil || !strings.Contains(err.Error(), "must be BOOLEAN") {
		t.Errorf("got %v", err)
	}
}

func TestWrongInputIsAnError(t *testing.T) {
	wrongStruct := slices.Clone(sampleColumns)
	wrongStruct[sample.Schema.Index("st")] = sampleColumns[0]
	for _, c := range []struct {
		text    string
		columns []arrow.Array
		rows    int
		want    string
	}{
		{"i", nil, 4, "was not supplied"}, {"i", sampleColumns, 5, "has 4 rows"},
		{"i", sampleColumns[1:], 4, "Arrow type int64"}, {"st.a", wrongStruct, 4, "cannot process"},
	} {
		if _, err := must(bindSample(c.text)).Eval(c.columns, c.rows); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestLimits(t *testing.T) {
	const flat = 10_000
	list := make([]int, 10*flat)
	for i := range list {
		list[i] = i + 1
	}
	if got := outcome(t, "i IN (?)", list); got != "BOOLEAN true|false|NULL|false" {
		t.Error(got)
	}
	if got := outcome(t, strings.Repeat("i = 5 OR ", flat)+"i = 0"); got != "BOOLEAN false|true|NULL|false" {
		t.Error(got)
	}
	for _, wrap := range [][2]string{{"(", ")"}, {"NOT ", ""}, {"- ", ""}, {"", "+1"}, {"", "::INT"}, {"", "[0]"}, {"abs(", ")"}} {
		if got := outcome(t, strings.Repeat(wrap[0], flat)+"i"+strings.Repeat(wrap[1], flat)); !agrees(got, "refused: more than 500 deep") {
			t.Errorf("%q: %.200s", wrap, got)
		}
	}
	deepest := must(Parse(strings.Repeat("- ", maxDepth) + "i"))
	if got := outcome(t, deepest.String()); got != "INT 1|0|NULL|-7" {
		t.Errorf("%.200s", got)
	}
	if got := outcome(t, strings.Repeat("nullif(", 60)+"i"+strings.Repeat(", 1)", 60)); !agrees(got, "refused: operations for each row") {
		t.Errorf("%.200s", got)
	}
}

func TestConcurrentEvaluation(t *testing.T) {
	b := must(bindSample("CASE WHEN s LIKE 'a%' OR i IN (0, 5) THEN st.a + 1 ELSE -1 END"))
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if got := show(b.Type(), must(b.Eval(sampleColumns, sampleRows))); got != "2|3|-1|-1" {
				t.Error(got)
			}
		})
	}
	group.Wait()
}

const typedPredicate = "l * 2 + 1 > 5000 AND (l IN (3000, 4000) OR s LIKE '%7_' OR s = 'x') AND l / 2 < 1e9"

func typedBatch(rows int) []arrow.Array {
	numbers, words := make([]any, rows), make([]any, rows)
	for i := range rows {
		numbers[i], words[i] = int64(i+1000), fmt.Sprint("row ", i)
	}
	columns := make([]arrow.Array, len(sample.Schema))
	columns[sample.Schema.Index("l")] = values.Array(longType, numbers...)
	columns[sample.Schema.Index("s")] = values.Array(stringType, words...)
	return columns
}

func TestTypedLoopsDoNotAllocateForEachRow(t *testing.T) {
	const rows = 8192
	b, columns := must(bindSample(typedPredicate)), typedBatch(rows)
	if n := testing.AllocsPerRun(3, func() { must(b.Select(columns, rows)) }); n > 200 {
		t.Errorf("%v allocations for %d rows", n, rows)
	}
}

func BenchmarkSelect(b *testing.B) {
	const rows = 8192
	columns := typedBatch(rows)
	for _, text := range []string{"l > 5000", "s = 'row 7'", "s LIKE '%7_'", "l * 2 > 9", typedPredicate} {
		b.Run(text, func(b *testing.B) {
			bound := must(bindSample(text))
			for b.Loop() {
				must(bound.Select(columns, rows))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
}

func TestDocsListEveryFunction(t *testing.T) {
	page := string(must(os.ReadFile("../../../docs/reference/expressions.md")))
	for name := range functions {
		if !strings.Contains(page, "`"+name+"`") && !strings.Contains(page, "`"+name+"(") {
			t.Errorf("%s is missing", name)
		}
	}
}

func FuzzExpression(f *testing.F) {
	for _, c := range append(cases(), sparkCases()...) {
		if !strings.Contains(c[0], "repeat") {
			f.Add(c[0])
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		e, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(e.String()); err != nil || again.String() != e.String() {
			t.Fatalf("printed as %s, which gives %s, %v", e, again, err)
		}
		b, err := Bind(e, sample)
		if err != nil {
			return
		}
		a, err := b.Eval(sampleColumns, sampleRows)
		switch {
		case err != nil && strings.Contains(err.Error(), "cannot process the Arrow data"):
			t.Fatal(err)
		case err != nil:
		case a.Len() != sampleRows || !reflect.DeepEqual(a.DataType(), b.Type().Arrow()):
			t.Fatalf("got %d rows of %s for %s", a.Len(), a.DataType(), b.Type())
		case b.Type().Kind == schema.Boolean:
			checkSkipper(t, b, sampleColumns, nil)
		}
	})
}
