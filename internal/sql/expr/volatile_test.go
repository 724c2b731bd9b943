package expr

import (
	"math"
	"strings"
	"testing"

	"github.com/delta/delta/internal/values"
)

func TestAVolatileFunctionIsEvaluatedOnceForEachUseAndRow(t *testing.T) {
	const rows, coin = 4000, "floor(rand(1) * 2)"
	columns := newGenerator(10).columns(rows)
	for text, share := range map[string]float64{
		"rand(1) < 0.3":                                                 0.3,
		"rand(1) BETWEEN 0.4 AND 0.6":                                   0.2,
		"rand(1) > 0.4 AND rand(2) < 0.6":                               0.36,
		"rand() > 0.5 AND rand() < 0.5":                                 0.25,
		"nullif(" + coin + ", 1) <=> 1":                                 0,
		"CASE " + coin + " WHEN 0 THEN true WHEN 1 THEN true END":       1,
		coin + " IN (0, length(nvl(s, '')) * 0 + 1)":                    1,
		"string(" + coin + ") LIKE ANY ('0%', '1%')":                    1,
		"nanvl(if(rand(1) < 0.5, double('NaN'), 1), 1) = 1":             1,
		"try_divide(1, " + coin + ") IS NULL":                           0.5,
		"if(rand(3) < 0.05, rand(1) BETWEEN 0.5 AND 0.5, false)":        0,
		"size(array_distinct(transform(array(1, 2), e -> uuid()))) = 2": 1,
		"exists(array(rand(1)), e -> e = e)":                            1,
		"shuffle(array(1, 2), 1)[0] = 1":                                0.5,
		"abs(randn(1)) < 1":                                             0.68,
	} {
		selected, err := must(bindSample(text)).Select(columns, rows)
		got, slack := float64(len(selected))/rows, 0.05
		if share == 0 || share == 1 {
			slack = 0
		}
		if err != nil || math.Abs(got-share) > slack {
			t.Errorf("%s holds for %v of the rows, not %v: %v", text, got, share, err)
		}
	}
}

func TestASeedRepeatsItsSequence(t *testing.T) {
	first, again := must(bindSample("rand(7)")), must(bindSample("rand(7)"))
	one, two := must(first.Eval(nil, 9)), must(first.Eval(nil, 9))
	if values.Identical(one, nil, two) || !values.Identical(one, nil, must(again.Eval(nil, 9))) {
		t.Errorf("got %v and then %v", one, two)
	}
}

func TestVolatileFunctionsAreListed(t *testing.T) {
	if len(randomFunctions) != len(volatileFunctions) {
		t.Errorf("only %v are listed", volatileFunctions)
	}
	for name := range randomFunctions {
		e := Call(name)
		if name == "shuffle" {
			e = Call(name, Build("array(1)"))
		}
		if !must(Bind(e)).root.volatile || !e.IsVolatile() {
			t.Errorf("%s is not volatile", name)
		}
		if err := CheckSelective(Build("i = 1 OR ? IS NULL", e), sample); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
