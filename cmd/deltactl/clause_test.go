package main

import (
	"reflect"
	"strings"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
)

func TestClausesAreCutOutsideQuotesAndNesting(t *testing.T) {
	sql := deltalog.SQL
	for text, want := range map[string]dml.Clause{
		"MATCHED AND s.n > 1. THEN DELETE":                       dml.MatchedDelete().If(sql("s.n > 1.")),
		"when matched then update set*":                          dml.MatchedUpdateAll(),
		"NOT MATCHED BY TARGET THEN INSERT *":                    dml.NotMatchedInsertAll(),
		"NOT MATCHED BY SOURCE /* THEN ' */ THEN DELETE -- (":    dml.NotMatchedBySourceDelete(),
		`MATCHED AND s.a = 'it\'s'' THEN (' THEN DELETE`:         dml.MatchedDelete().If(sql(`s.a = 'it\'s'' THEN ('`)),
		`MATCHED AND s.a = r'\' THEN DELETE`:                     dml.MatchedDelete().If(sql(`s.a = r'\'`)),
		"MATCHED AND s.then = s.case OR `then` THEN DELETE":      dml.MatchedDelete().If(sql("s.then = s.case OR `then`")),
		"MATCHED AND CASE WHEN a THEN s.end END THEN DELETE":     dml.MatchedDelete().If(sql("CASE WHEN a THEN s.end END")),
		"MATCHED THEN UPDATE SET `a=,` = b = 1, c.d = f(1., 2.)": dml.MatchedUpdate(dml.Assignments{"`a=,`": sql("b = 1"), "c.d": sql("f(1., 2.)")}),
		"NOT MATCHED THEN INSERT (a, b) VALUES ((1), f(2, ')'))": dml.NotMatchedInsert(dml.Assignments{"a": sql("(1)"), "b": sql("f(2, ')')")}),
	} {
		if got, err := parseClause(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestBadClausesSayWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"":                                           "THEN is missing",
		"THEN DELETE":                                "begins with",
		"MATCHED a THEN DELETE":                      "only AND",
		"MATCHED AND THEN DELETE":                    "only AND",
		"MATCHED AND a = 'x THEN DELETE":             "not closed",
		"MATCHED AND (a THEN DELETE":                 "closing )",
		"MATCHED AND a) THEN DELETE":                 "unexpected )",
		"MATCHED THEN DELETE a":                      "MATCHED takes",
		"MATCHED THEN UPDATE SET a = 1,":             "not COLUMN=EXPRESSION",
		"MATCHED THEN UPDATE SET a =":                "no value",
		"NOT MATCHED THEN":                           "NOT MATCHED takes",
		"NOT MATCHED THEN INSERT (a) VALUES (1) (2)": "NOT MATCHED takes",
		"NOT MATCHED THEN INSERT () VALUES ()":       "name is missing",
		"NOT MATCHED THEN INSERT (a, b) VALUES (1)":  "number 2, but the values 1",
	} {
		if _, err := parseClause(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestOnlyEqualitiesOfBarePathsArePaired(t *testing.T) {
	tokens, err := lexSQL("t.a=s.a AND b == `c d` AND t.e<=>s.e AND f <= g AND h != i AND j >= k AND l = m + 1 AND n = f(o)")
	var got []string
	for _, sides := range equatedPaths(tokens) {
		got = append(got, sides[0].String(), sides[1].String())
	}
	if want := []string{"t.a", "s.a", "b", "`c d`", "t.e", "s.e"}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
