package expr

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

func spelled(t schema.Type, v any) string { return string(values.AppendText(nil, t, v)) }

// checkAgainstModel holds the rewritten tree and its kernels equal to the model of the tree as it was bound.
func checkAgainstModel(t *testing.T, g generator, b *Bound, rows [][]any) {
	t.Helper()
	plain := must((&binder{relations: []Relation{varied}}).bind(b.source))
	var passing [][]any
	var want []any
	for _, row := range rows {
		v, failed := model{row}.result(plain)
		if !failed {
			passing, want = append(passing, row), append(want, v)
		} else if len(passing) == 0 || g.IntN(40) == 0 {
			// One failing row must fail a batch.
			if _, err := b.Eval(g.columnsOf(append(slices.Clip(passing), row), b.columns), len(passing)+1); err == nil || !b.CanFail() {
				t.Fatalf("%s as %s should fail for %v: got %v, CanFail %v", b.source, b.root, row, err, b.CanFail())
			}
		}
	}
	columns := g.columnsOf(passing, b.columns)
	got, err := b.Eval(columns, len(passing))
	if err != nil {
		t.Fatalf("as %s: %v", b.root, err)
	}
	marks := slices.Repeat(bitmap{math.MaxUint64}, wordsFor(len(passing)))
	wantMarks := make(bitmap, len(marks))
	for i, v := range want {
		if found := spelled(b.Type(), values.At(got, i)); found != spelled(b.Type(), v) {
			t.Fatalf("%s as %s for %v: got %s, want %s", b.source, b.root, passing[i], found, spelled(b.Type(), v))
		}
		wantMarks.put(i, v == true)
	}
	if b.Type().Kind == schema.Boolean {
		if err := b.Mark(columns, len(passing), marks); err != nil || !slices.Equal(marks, wantMarks) {
			t.Fatalf("%s marks %x, %v; want %x", b.source, marks, err, wantMarks)
		}
	}
}

func TestKernelsAgreeWithTheModel(t *testing.T) {
	const expressions = 2500
	g, checked := newGenerator(7), 0
	var batches [][][]any
	for range 30 {
		batches = append(batches, g.rows(pick(g, 1, 63, 64, 130, 200)))
	}
	for range expressions {
		if b, err := Bind(must(Parse(g.expression(pick(g, []byte("PPPNNSD")...), 1+g.IntN(3)))), varied); err == nil {
			checkAgainstModel(t, g, b, pick(g, batches...))
			checked++
		}
	}
	if checked < expressions*8/10 {
		t.Errorf("only %d expressions were bound", checked)
	}
}

func TestSearchesAgreeWithTheModel(t *testing.T) {
	g := newGenerator(8)
	rows := g.rows(400)
	for range 300 {
		text := pick(g, "", "", "k < 30 AND ") + pick(g, "s", "z") + " LIKE " + g.pattern()
		checkAgainstModel(t, g, must(Bind(must(Parse(text)), varied)), rows)
	}
	for _, name := range append([]string{"s", "z", "y", "d", "ts", "k"}, numberColumns...) {
		items := []string{g.list(name)}
		for _, row := range rows[:200] {
			if v := row[varied.Schema.Index(name)]; v != nil {
				items = append(items, Literal(variedType(name), v))
			}
		}
		checkAgainstModel(t, g, must(Bind(must(Parse(name+" IN ("+strings.Join(items, ", ")+")")), varied)), rows)
	}
}

func TestConvertAgreesWithSingleValues(t *testing.T) {
	g := newGenerator(9)
	for _, from := range varied.Schema {
		for _, to := range varied.Schema {
			if !isScalar(from.Type) || identical(from.Type, to.Type) || !Convertible(from.Type, to.Type) {
				continue
			}
			for range 60 {
				v := g.draw(from.Type, from.Name)
				want, wantErr := convertValue(v, from.Type, to.Type)
				got, err := Convert(sliced(from.Type, []any{v}), from.Type, to.Type)
				if (err == nil) != (wantErr == nil) || err == nil && show(to.Type, got) != spelled(to.Type, want) {
					t.Fatalf("%s to %s: got %v, %v; want %v, %v", Literal(from.Type, v), to.Type, got, err, want, wantErr)
				}
			}
		}
	}
}

func TestDatePartsAgreeWithPackageTime(t *testing.T) {
	g := newGenerator(10)
	var rows [][]any
	for _, first := range []int64{math.MinInt32, -719_600, -25_700, 10_900, 47_400, math.MaxInt32 - 499} {
		for day := range int64(500) {
			row := make([]any, len(varied.Schema))
			row[varied.Schema.Index("d")], row[varied.Schema.Index("ts")] = first+day, pick(g, math.MinInt64, -1, int64(g.Uint64()))
			rows = append(rows, row)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(modelDateParts)) {
		for _, column := range []string{"d", "ts"} {
			checkAgainstModel(t, g, must(Bind(must(Parse(name+"("+column+")")), varied)), rows)
		}
	}
}

func TestMarkDoesNotAllocate(t *testing.T) {
	relation, columns := orders()
	marks := make([]uint64, orderRows/64)
	for _, c := range everydayExpressions {
		b := must(Bind(must(Parse(c.text, c.args...)), relation))
		if b.Type().Kind != schema.Boolean {
			b = must(Bind(must(Parse("("+c.text+") IS NULL")), relation))
		}
		// The race detector makes a pool forget at random, so one clean run is enough.
		least := math.Inf(1)
		for i := 0; i < 30 && least > 0; i++ {
			least = min(least, testing.AllocsPerRun(1, func() { must(0, b.Mark(columns, orderRows, marks)) }))
		}
		if least > 0 {
			t.Errorf("%s: %v allocations", c.text, least)
		}
	}
}

func TestResultsOutliveLaterEvaluations(t *testing.T) {
	for text, want := range map[string]string{"end + 1": "6|7|8|9", "upper(s)": "APPLE|12||NULL", "i > 0": "true|false|NULL|false"} {
		b := must(bindSample(text))
		result := must(b.Eval(sampleColumns, sampleRows))
		must(must(bindSample("concat(i * 3, lower(s), b OR i < 0, end - 1)")).Eval(sampleColumns, sampleRows))
		if got := show(b.Type(), result); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestScratchGrowsWithDepthAndNotSize(t *testing.T) {
	relation, columns := orders()
	terms := make([]string, 300)
	for i := range terms {
		terms[i] = fmt.Sprintf("WHEN quantity %% 300 = %d THEN id + %d", i, i)
	}
	b := must(Bind(must(Parse("CASE "+strings.Join(terms, " ")+" END")), relation))
	e := &evaluation{columns: columns}
	compile(b.root)(batch{evaluation: e, rows: orderRows})
	e.release(0)
	held := 0
	for class, buffers := range e.spare {
		held += len(buffers) << class
	}
	if held > 8*8*orderRows {
		t.Errorf("%d bytes for %d rows", held, orderRows)
	}
}

func TestANestedFieldUnderANullStructIsNull(t *testing.T) {
	fields := typeOf("STRUCT<s: STRUCT<a: ARRAY<INT>>>").Fields
	a := assemble(fields[0].Type, 2, bitmap{0b10}, []arrow.ArrayData{arrayOf(typeOf("ARRAY<INT>"), "[[7], [1]]").Data()})
	b := must(Bind(must(Parse("s.a")), Relation{Schema: fields}))
	if got := show(b.Type(), must(b.Eval([]arrow.Array{a}, 2))); got != "NULL|[1]" {
		t.Errorf("got %s", got)
	}
}
