package dml_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/dml"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func failure[T any](_ T, err error) error { return err }

func TestDoubleQuotesAroundANameAreRefused(t *testing.T) {
	const ddl = "id INT, `Customer Name` STRING, m MAP<STRING, INT>, s STRUCT<city: STRING>"
	table := tt.Create(t, logstore.Memory(), ddl)
	tt.Append(t, table, `1,"Ann",{"id":5},{"city":"id"}`, `2,"id",null,null`)
	for _, where := range []string{
		`"Customer Name" <> 'Ann'`, `id > 0 AND "customer name" <> 'Ann'`, `upper("Customer Name") LIKE 'C%'`, `"Customer Name" IS NOT NULL`,
		`id = 9 OR "Customer Name" NOT IN ('Ann')`, `concat("Customer Name", id) <> 'Ann1'`, `id > 0 AND "Customer Nam" <> 'Ann'`, `id > 0 AND "s.city" > ''`,
	} {
		tt.Fails(t, failure(dml.Delete(t.Context(), table, sql(where), nil)), "double quotes", "` for a column", "' for the text")
	}
	quoted := `"Customer Name" <> 'Ann'`
	tt.Fails(t, failure(tt.Latest(t, table).Count(t.Context(), sql(quoted))), "`Customer Name`", "'Customer Name'")
	tt.Fails(t, failure(dml.Update(t.Context(), table, dml.Assignments{"s.city": sql(`"Customer Name"`)}, sql("true"), nil)), "double quotes")
	tt.Fails(t, failure(alter.Apply(t.Context(), table, []alter.Change{alter.AddConstraint("c", quoted)}, nil)), "double quotes")
	for _, where := range []string{"`Customer Name` = \"id\"", `s.city IN ("id", "m")`, `startswith(s.city, "id")`} {
		tt.Fails(t, failure(tt.Latest(t, table).Count(t.Context(), sql(where))), "double quotes")
	}
	for where, want := range map[string]int{"`Customer Name` = \"Ann\"": 1, `m["id"] = 5`: 1, `s.city IN ('id', "x")`: 1} {
		if got := tt.Read(t, tt.Latest(t, table), where); len(got) != want {
			t.Errorf("%s finds %q", where, got)
		}
	}
}

func TestAPredicateThatChangesRowsNamesAColumnOrIsPlain(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT, name STRING")
	tt.Append(t, table, `1,"a"`)
	for _, where := range []deltalog.Expr{sql("'name' <> 'x'"), sql("1 = 1"), sql("? = ?", "id", "id"), sql("NOT false")} {
		for _, err := range []error{
			failure(dml.Delete(t.Context(), table, where, nil)),
			failure(dml.Update(t.Context(), table, dml.Assignments{"id": sql("2")}, where, nil)),
			failure(dml.Replace(t.Context(), table, tt.Rows(t, "id INT", "7"), where, nil)),
			failure(dml.Merge(t.Context(), table, tt.Rows(t, "id INT", "7"), where, []dml.Clause{dml.MatchedDelete()}, nil)),
			failure(dml.Merge(t.Context(), table, tt.Rows(t, "id INT", "7"), sql("t.id = s.id"), []dml.Clause{dml.NotMatchedBySourceDelete().If(where)}, nil)),
		} {
			tt.Fails(t, err, "names no column")
		}
	}
	for _, empty := range []deltalog.Expr{{}, sql(" ")} {
		clauses := []dml.Clause{dml.NotMatchedBySourceDelete().If(empty)}
		tt.Fails(t, failure(dml.Merge(t.Context(), table, tt.Rows(t, "id INT", "7"), sql("t.id = s.id"), clauses, nil)), "empty condition")
	}
	tt.Must(dml.Delete(t.Context(), table, sql("false"), nil))(t)
	tt.Holds(t, table, `1,"a"`)
	tt.Must(dml.Delete(t.Context(), table, sql("(TRUE)"), nil))(t)
	tt.Holds(t, table)
}

func TestAStatementSeesOneTime(t *testing.T) {
	const ddl = "id INT, a TIMESTAMP, b TIMESTAMP, c TIMESTAMP DEFAULT current_timestamp(), d TIMESTAMP DEFAULT now()"
	table := tt.Create(t, logstore.Memory(), ddl, "delta.feature.allowColumnDefaults=supported")
	tt.Must(table.Append(t.Context(), tt.Rows(t, "id INT", "1"), nil))(t)
	both := dml.Assignments{"id": sql("s.id"), "a": sql("current_timestamp"), "b": sql("now()")}
	tt.Must(dml.Merge(t.Context(), table, tt.Rows(t, "id INT", "1", "2"), sql("t.id = s.id"), []dml.Clause{dml.MatchedUpdate(both), dml.NotMatchedInsert(both)}, nil))(t)
	latest := tt.Latest(t, table)
	times := tt.Must(tt.Drain(tt.Must(latest.Scan(t.Context(), &deltalog.ScanOptions{Columns: []string{"a"}}))(t)))(t)
	if times[0] != times[1] || len(tt.Read(t, latest, "a = b AND c = d")) != 2 || len(tt.Read(t, latest, "id = 2 AND a = c")) != 1 {
		t.Fatal(tt.Read(t, latest, ""))
	}
}

func TestATimeIsAssignedAndJoinedByTheClockOfItsColumn(t *testing.T) {
	midnight := time.Date(2024, 3, 2, 0, 0, 0, 0, time.FixedZone("Berlin", 3600))
	table := tt.Create(t, logstore.Memory(), "day DATE, s STRUCT<wall: TIMESTAMP_NTZ, at: TIMESTAMP>")
	tt.Append(t, table, "null,null")
	set := dml.Assignments{"day": sql("?", midnight), "s.wall": sql("?", midnight), "s.at": sql("?", midnight)}
	tt.Must(dml.Update(t.Context(), table, set, sql("true"), nil))(t)
	if len(tt.Read(t, tt.Latest(t, table), "day = '2024-03-02' AND s.wall = '2024-03-02 00:00' AND s.at = '2024-03-01 23:00'")) != 1 {
		t.Fatal(tt.Read(t, tt.Latest(t, table), ""))
	}
	unmatched := []dml.Clause{dml.NotMatchedBySourceDelete().If(sql("t.day = ?", midnight))}
	tt.Must(dml.Merge(t.Context(), table, tt.Rows(t, "day DATE"), sql("t.day = s.day"), unmatched, nil))(t)
	tt.Holds(t, table)
}

func TestEqualKeysOnBothSidesAreNotPairedOneByOne(t *testing.T) {
	// Their product, 10^10, would outlast the test's time limit.
	const equal = 100_000
	rows := make([]string, equal)
	for i := range rows {
		rows[i] = fmt.Sprint("7,", i)
	}
	const ddl = "id INT, n INT"
	table := tt.Create(t, logstore.Memory(), ddl)
	tt.Append(t, table, rows...)
	merge := func(clauses ...dml.Clause) (dml.Result, error) {
		return dml.Merge(t.Context(), table, tt.Rows(t, ddl, append(rows, "8,0")...), sql("t.id = s.id"), clauses, nil)
	}
	tt.Fails(t, failure(merge(dml.MatchedUpdateAll())), "more than one source row")
	if r := tt.Must(merge(dml.MatchedUpdateAll().If(sql("s.n = 5000")), dml.NotMatchedInsertAll()))(t); r.RowsUpdated != equal || r.RowsInserted != 1 {
		t.Fatalf("%+v", r)
	}
	if r := tt.Must(merge(dml.MatchedDelete(), dml.NotMatchedInsertAll()))(t); r.RowsDeleted != equal+1 || r.RowsInserted != 0 {
		t.Fatalf("%+v", r)
	}
}

func TestAJoinTakesDoubleQuotedTextUnlessItSpellsAColumn(t *testing.T) {
	const ddl = "id INT, kind STRING, n INT"
	for _, test := range []string{`s.kind = "%s"`, `t.kind = "%s"`, `"%s" = s.kind`} {
		table := tt.Create(t, logstore.Memory(), ddl)
		tt.Append(t, table, `1,"web",0`, `2,"id",0`)
		merge := func(text string) error {
			on := sql("t.id = s.id AND " + fmt.Sprintf(test, text))
			return failure(dml.Merge(t.Context(), table, tt.Rows(t, ddl, `1,"web",1`, `2,"id",1`), on, []dml.Clause{dml.MatchedUpdateAll()}, nil))
		}
		tt.Fails(t, merge("id"), "double quotes")
		tt.OK(t, merge("web"))
		tt.Holds(t, table, `1,"web",1`, `2,"id",0`)
	}
}

func TestQuotesAndKeywordsBesideOtherColumns(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT, c STRING, `current_date` DATE", `delta.constraints.theirs="c" <> 'bad'`)
	tt.Append(t, table, `1,"DE","2020-01-01"`)
	tt.Fails(t, failure(dml.Delete(t.Context(), table, sql("'c' <> 'DE' AND id > 0"), nil)), "names no column")
	unmatched := []dml.Clause{dml.NotMatchedBySourceDelete()}
	tt.Fails(t, failure(dml.Merge(t.Context(), table, tt.Rows(t, "c STRING", `"DE"`), sql(`t.c = "s.c"`), unmatched, nil)), "write `s`.`c` for a column")
	tt.Fails(t, failure(dml.Update(t.Context(), table, dml.Assignments{"c": sql("'bad'")}, sql("true"), nil)), "constraint theirs")
	tt.Must(dml.Update(t.Context(), table, dml.Assignments{"current_date": sql("current_date + 1")}, sql("current_date < current_date()"), nil))(t)
	tt.Holds(t, table, `1,"DE","2020-01-02"`)
}
