package dml_test

import (
	"fmt"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestAVolatileConditionIsRefused(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT")
	tt.Append(t, table, "1", "2")
	merge := func(on string, clause dml.Clause) error {
		return failure(dml.Merge(t.Context(), table, tt.Rows(t, "id INT", "1"), sql(on), []dml.Clause{clause}, nil))
	}
	where := sql("id > rand()")
	for _, err := range []error{
		failure(dml.Delete(t.Context(), table, where, nil)),
		failure(dml.Update(t.Context(), table, dml.Assignments{"id": sql("2")}, where, nil)),
		failure(dml.Replace(t.Context(), table, tt.Rows(t, "id INT", "7"), where, nil)),
		merge("t.id = s.id AND rand() < 1", dml.MatchedDelete()),
		merge("t.id = s.id", dml.MatchedDelete().If(sql("t.id > rand()"))),
		merge("t.id = s.id", dml.NotMatchedInsertAll().If(sql("s.id > rand()"))),
	} {
		tt.Fails(t, err, "rand gives another value each time")
	}
	tt.Holds(t, table, "1", "2")
}

func TestAVolatileExpressionIsJudgedForEachRow(t *testing.T) {
	const count = 4000
	const ddl = "p INT, few INT, token STRING, copy STRING GENERATED ALWAYS AS (upper(token))"
	bothWays(t, ddl, []string{"p"}, func(t *testing.T, _ logstore.Store, table *deltalog.Table) {
		rows := make([]string, count)
		for i := range rows {
			rows[i] = fmt.Sprintf(`%d,%d,"a","A"`, i%2, i/2%2)
		}
		tt.Append(t, table, rows...)
		// A verdict for each partition, file or entry of a dictionary would keep none, half or all.
		for _, where := range []string{"rand() < 0.25", "p * 0 + rand() < 0.25", "rand() < 0.25 OR few = 7", "p = 1 AND rand() < 0.5"} {
			if kept := len(tt.Read(t, tt.Latest(t, table), where)); kept < count/6 || kept > count/3 {
				t.Errorf("%s keeps %d of %d rows", where, kept, count)
			}
		}
		tt.Must(dml.Update(t.Context(), table, dml.Assignments{"token": sql("uuid()")}, sql("true"), nil))(t)
		distinct := map[string]bool{}
		for _, row := range tt.Read(t, tt.Latest(t, table), "copy = upper(token)") {
			distinct[row] = true
		}
		if len(distinct) != count {
			t.Errorf("%d of %d rows have a token of their own", len(distinct), count)
		}
	})
}
