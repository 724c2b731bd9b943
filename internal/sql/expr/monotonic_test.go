package expr

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/values"
)

// monotonicForms has, for each type's column, the forms that keep that type, and those that end in another.
var monotonicForms = map[string][2][]string{
	"i": {{"@ + 1", "@ - 2147483647", "-3 * @", "1 - @", "@ % 2", "-@"}, {"@ DIV -2", "@ DIV 3", "@ / 2", "date_from_unix_date(@)", "timestamp_seconds(@)"}},
	"l": {{"@ + 1", "@ * 2", "@ * 0", "@ DIV 2", "@ DIV -1", "@ - -9223372036854775808"}, {"timestamp_millis(@)", "floor(@)", "@ + 0.5"}},
	"x": {{"@ + 1", "@ * -1", "@ * 1e300", "@ / 3", "@ - double('inf')", "@ * 0"}, {"floor(@)", "ceil(@)", "int(@)", "try_cast(@ AS INT)"}},
	"f": {{"@ + 0.1F", "@ * 3F"}, {"floor(@)", "ceiling(@)", "@ - 1"}},
	"m": {{"@ + 0.005", "@ - 1", "1 - @"}, {"floor(@)", "ceil(@)", "floor(@, 1)"}},
	"w": {{"@ + 1", "@ - 0.5"}, {"ceil(@)"}},
	"s": {{"left(@, 1)", "left(@, 2)", "substring(@, 0, 3)", "left(@, -1)", "substr(@, 2)", "substr(@, 1)", "right(@, 1)"}, {"@"}},
	"y": {{"substring(@, 1, 1)"}, {"@"}},
	"d": {
		{"@ + 1", "date_sub(@, 31)", "add_months(@, 1)", "@ - INTERVAL 1 MONTH", "last_day(@)", "trunc(@, 'week')", "trunc(@, 'yy')", "trunc(@, 'dd')"},
		{"year(@)", "month(@)", "unix_date(@)", "datediff(@, '2024-01-01')", "date_trunc('quarter', @)", "unix_timestamp(@)"},
	},
	"ts": {
		{"@ + INTERVAL 14 HOURS", "@ + INTERVAL 1 MONTH", "date_trunc('hour', @)", "date_trunc('month', @)", "date_trunc('x', @)"},
		{"year(@)", "to_date(@)", "unix_seconds(@)", "unix_millis(@)", "unix_micros(@)", "unix_timestamp(@)", "bigint(@)", "int(@)", "hour(@)"},
	},
}

func TestSkippingThroughFunctionsDropsNoMatchingRow(t *testing.T) {
	const predicates, files = 3000, 8
	g, skipped := newGenerator(7), 0
	invalid := sample.Schema.Index("s")
	g.pools[invalid] = values.Array(stringType, "", "a", "ab", "abc", "b", "é", "éa", "\xc3", "\xc3\xff", "\xc3z", "a😀", "a\xf0\x9f", nil)
	var batches [][]arrow.Array
	for range 300 {
		batches = append(batches, g.columns(1+g.IntN(3)))
	}
	for range predicates {
		text := pick(g, "i", "l", "x", "f", "m", "w", "s", "y", "d", "ts")
		forms := monotonicForms[text]
		for range g.IntN(3) {
			text = strings.ReplaceAll(pick(g, forms[0]...), "@", "("+text+")")
		}
		operand := must(bindSample(strings.ReplaceAll(pick(g, "@", pick(g, forms[1]...)), "@", "("+text+")")))
		// A value that the operand has somewhere lies on the edge of that file's bounds.
		results, err := operand.Eval(g.columns(1), 1)
		if err != nil {
			continue
		}
		value := Value(operand.Type(), values.At(results, 0))
		test := Build(fmt.Sprintf("? %s ?", pick(g, "=", "!=", "<", "<=", ">", ">=", "<=>")), operand.Expr(), value)
		test = pick(g, test, test, Build("NOT ?", test), Build("? IN (?)", operand.Expr(), value), Build("? IS NULL", operand.Expr()), Build("x > 1 OR ?", test))
		b := must(Bind(test, sample))
		for range files {
			if checkSkipper(t, b, pick(g, batches...), g.Rand) {
				skipped++
			}
		}
	}
	if skipped < predicates*files/10 {
		t.Errorf("only %d files were skipped", skipped)
	}
}

func TestAGeneratedValueIsNotPredictedWhereWritersDiffer(t *testing.T) {
	d := must(bindSample("upper(s)")).Derivation()
	if got, ok := d.Apply([]any{"strasse"}); !ok || got[0] != "STRASSE" {
		t.Errorf("got %v", got)
	}
	if got, ok := d.Apply([]any{"straße"}); ok {
		t.Errorf("got %v", got)
	}
}
