package dml_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/optimize"
	"github.com/delta/delta/stats"
)

func mergeOn(t *testing.T, table *deltalog.Table, on, ddl string, rows ...string) dml.Result {
	t.Helper()
	clauses := []dml.Clause{dml.MatchedUpdateAll(), dml.NotMatchedInsertAll()}
	return tt.Must(dml.Merge(t.Context(), table, tt.Rows(t, ddl, rows...), deltalog.SQL(on), clauses, nil))(t)
}

func deleteWhere(t *testing.T, table *deltalog.Table, where string) {
	t.Helper()
	tt.Must(dml.Delete(t.Context(), table, deltalog.SQL(where), nil))(t)
}

func TestRowsAreFoundBehindTheDecimalBoundsOfDeltaRs(t *testing.T) {
	for value, bound := range map[string]string{
		"1234567890123456789":              "1234567890123456768",
		"1000000000000000000000000000001":  "9223372036854775807",
		"-1000000000000000000000000000001": "-9223372036854775808",
	} {
		const ddl = "k DECIMAL(38,0), n INT"
		store := logstore.Memory()
		tt.Append(t, tt.Create(t, store, ddl), value+",1")
		tt.Respell(t, store, 1, value, bound)
		table := tt.Open(t, store)
		tt.Same(t, tt.Read(t, tt.Latest(t, table), "k = "+value), value+",1")
		deleteWhere(t, table, "k = "+bound)
		tt.Holds(t, table, value+",1")
		mergeOn(t, table, "t.k = s.k", ddl, value+",2")
		tt.Holds(t, table, value+",2")
	}
}

func TestCharKeysMatchWithAndWithoutPadding(t *testing.T) {
	const source = "code STRING, n INT"
	for _, partitioned := range [][]string{nil, {"code"}} {
		table := tt.Create(t, logstore.Memory(), "code CHAR(4), n INT", partitioned...)
		tt.Append(t, table, `"ab  ",1`, `"cd  ",1`, `"ef",1`)
		rows := []string{`"ab",2`, `"ef  ",2`}
		if result := mergeOn(t, table, "t.code = s.code", source, rows...); result.RowsInserted != 0 || result.RowsUpdated != 2 {
			t.Fatalf("got %+v", result)
		}
		// So many keys are not listed one by one.
		for n := range 70 {
			rows = append(rows, fmt.Sprintf(`"c%d",3`, n))
		}
		if result := mergeOn(t, table, "t.code = s.code", source, append(rows, `"cd",3`)...); result.RowsUpdated != 3 {
			t.Fatalf("got %+v", result)
		}
		deleteWhere(t, table, "code <> 'ef'")
		tt.Holds(t, table, `"ef  ",2`)
	}
}

func TestPartitionValuesThatDoNotChangeKeepTheirText(t *testing.T) {
	const ddl, at, ours, theirs = "id INT, at TIMESTAMP, p INT", `"2024-01-01T10:00:00Z"`, "2024-01-01T10:00:00.000000Z", "2024-01-01 10:00:00"
	update := func(column, value string) func(*deltalog.Table) {
		return func(table *deltalog.Table) {
			tt.Must(dml.Update(t.Context(), table, dml.Assignments{column: deltalog.SQL(value)}, deltalog.SQL("id IN (1, 5)"), nil))(t)
		}
	}
	run := func(plan *optimize.Plan, err error) { tt.Must(tt.Must(plan, err)(t).Run(t.Context()))(t) }
	for name, c := range map[string]struct {
		change func(*deltalog.Table)
		// rows counts them by the text of their partition value.
		rows map[string]int64
	}{
		"delete":           {func(table *deltalog.Table) { deleteWhere(t, table, "id IN (1, 5)") }, map[string]int64{theirs: 3, ours: 1}},
		"update":           {update("id", "id + 10"), map[string]int64{theirs: 4, ours: 2}},
		"update the other": {update("p", "2"), map[string]int64{theirs: 4, ours: 2}},
		"update the time":  {update("at", "at + INTERVAL 1 HOUR"), map[string]int64{theirs: 3, ours: 1, "2024-01-01T11:00:00.000000Z": 2}},
		"merge": {func(table *deltalog.Table) { mergeOn(t, table, "t.id = s.id", ddl, "1,"+at+",1", "7,"+at+",1") },
			map[string]int64{theirs: 4, ours: 3}},
		"compact": {func(table *deltalog.Table) { run(optimize.Compact(t.Context(), table, nil)) }, map[string]int64{theirs: 4, ours: 2}},
		"Z-order": {func(table *deltalog.Table) { run(optimize.ZOrder(t.Context(), table, []string{"id"}, nil)) }, map[string]int64{theirs: 4, ours: 2}},
	} {
		store := logstore.Memory()
		table := tt.Create(t, store, ddl, "at", "p", "delta.enableChangeDataFeed=true")
		for id := 1; id < 6; id += 2 {
			tt.Append(t, table, fmt.Sprintf("%d,%s,1", id, at), fmt.Sprintf("%d,%s,1", id+1, at))
		}
		tt.OK(t, table.Close())
		tt.Respell(t, store, 1, ours, theirs)
		tt.Respell(t, store, 2, ours, theirs)
		c.change(tt.Open(t, store))
		rows := map[string]int64{}
		for _, add := range tt.Files(t, store) {
			rows[add.PartitionValues["at"]] += stats.NumRecords(add.Stats)
		}
		if !maps.Equal(rows, c.rows) {
			t.Errorf("%s leaves %v, want %v", name, rows, c.rows)
		}
		changes := slices.DeleteFunc(tt.Actions(t, store, 4), func(a actions.Action) bool { return a.CDC == nil })
		if len(changes) > 0 && !slices.ContainsFunc(changes, func(a actions.Action) bool { return a.CDC.PartitionValues["at"] == theirs }) {
			t.Errorf("%s moves the rows of the change feed", name)
		}
	}
}

func TestTheOlderNameOfTheChangeFeedSwitchesItOn(t *testing.T) {
	const newer, older = `"delta.enableChangeDataFeed":"true"`, `"delta.enableChangeDataCapture":"true"`
	for properties, want := range map[string]int{older: 1, older + "," + strings.Replace(newer, "true", "false", 1): 0} {
		store := logstore.Memory()
		tt.OK(t, tt.Create(t, store, "id INT", "delta.enableChangeDataFeed=true").Close())
		tt.Respell(t, store, 0, newer, properties)
		table := tt.Open(t, store)
		tt.Append(t, table, "1", "2")
		deleteWhere(t, table, "id = 1")
		if files := tt.Names(t, store, "_change_data/"); len(files) != want {
			t.Errorf("%s gives the change files %q", properties, files)
		}
	}
}
