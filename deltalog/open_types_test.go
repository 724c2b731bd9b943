package deltalog_test

import (
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/changes"
	"github.com/delta/delta/deltalog/dml"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

const unknownColumns = "id INT, n VOID, tags ARRAY<VOID>, s STRUCT<a: VOID>"

func tableOfNulls(t *testing.T, store logstore.Store, settings ...string) *deltalog.Table {
	table := tt.Create(t, store, "id INT", settings...)
	rows := tt.Rows(t, unknownColumns, `1,null,[],{"a":null}`, `2,null,[null],null`)
	tt.Must(table.Append(t.Context(), rows, &deltalog.WriteOptions{MergeSchema: true}))(t)
	hasColumns(t, table, "id INT, n STRING, tags ARRAY<STRING>, s STRUCT<a: STRING>")
	return table
}

func hasColumns(t *testing.T, table *deltalog.Table, ddl string) {
	t.Helper()
	tt.Same(t, []string{tt.Latest(t, table).Schema().String()}, ddl)
}

func TestALaterAppendGivesOpenColumnsTheirTypes(t *testing.T) {
	for _, setting := range []string{"delta.appendOnly=true", "delta.columnMapping.mode=id", "delta.enableRowTracking=true"} {
		store := logstore.Memory()
		table := tableOfNulls(t, store, setting, "delta.enableChangeDataFeed=true")
		first := tt.Files(t, store)[0].Path

		tt.Must(table.Append(t.Context(), tt.Rows(t, "id INT, n DATE", `3,"2024-01-01"`), nil))(t)
		tt.Same(t, tt.Names(t, store, first), first)
		for _, action := range tt.Actions(t, store, 2) {
			if action.Remove != nil {
				t.Errorf("%s was rewritten for a column that it lacks", action.Remove.Path)
			}
		}

		const typed = "id INT, n DATE, tags ARRAY<STRUCT<k: INT>>, s STRUCT<a: DOUBLE>"
		done := tt.Must(table.Append(t.Context(), tt.Rows(t, typed, `4,null,[{"k":1}],{"a":0.5}`), nil))(t)
		if done.Rows != 1 || done.Version != 3 {
			t.Errorf("got %+v", done)
		}
		hasColumns(t, table, typed)
		tt.Holds(t, table, `1,null,[],{"a":null}`, `2,null,[null],null`, `3,"2024-01-01",null,null`, `4,null,[{"k":1}],{"a":0.5}`)
		for _, file := range tt.Files(t, store) {
			if file.Path == first {
				t.Errorf("%s still holds text for other types", first)
			}
		}
		if feed := tt.Must(tt.Drain(tt.Must(changes.Read(t.Context(), table, changes.Range{}, nil))(t)))(t); len(feed) != 4 {
			t.Errorf("the change feed has %q", feed)
		}
	}
}

func TestAFailedAppendLeavesTypesOpen(t *testing.T) {
	store := logstore.Memory()
	table := tableOfNulls(t, store)
	_, err := table.Append(t.Context(), tt.Rows(t, "id DOUBLE, tags ARRAY<INT>", `1.5,[1]`), nil)
	tt.Fails(t, err, "1.5")
	tt.Must(table.Append(t.Context(), tt.Rows(t, "tags ARRAY<DATE>", `[]`), nil))(t)
	hasColumns(t, table, "id INT, n STRING, tags ARRAY<DATE>, s STRUCT<a: STRING>")
}

func TestTextClosesAnOpenType(t *testing.T) {
	table := tableOfNulls(t, logstore.Memory())
	tt.Must(table.Append(t.Context(), tt.Rows(t, "id INT, tags ARRAY<STRING>", `3,["007"]`), nil))(t)
	tt.Must(dml.Update(t.Context(), table, dml.Assignments{"n": deltalog.SQL("'x'")}, deltalog.SQL("id = 1"), nil))(t)
	tt.Must(table.Append(t.Context(), tt.Rows(t, "id INT, n INT, tags ARRAY<INT>", `4,5,[6]`), nil))(t)
	tt.Holds(t, table, `1,"x",[],{"a":null}`, `2,null,[null],null`, `3,null,["007"],null`, `4,"5",["6"],null`)
}

func TestTextThatAnotherWriterStoredIsNeverDropped(t *testing.T) {
	store := logstore.Memory()
	writer := tt.Create(t, store, "id INT, n STRING COMMENT 'c'")
	tt.Append(t, writer, `1,"x"`)
	tt.OK(t, writer.Close()) // a late checksum would bring the old schema back
	tt.Respell(t, store, 0, `\"comment\":\"c\"`, `\"delta-go.openType\":true`)
	table := tt.Open(t, store)
	_, err := table.Append(t.Context(), tt.Rows(t, "id INT, n INT", `2,5`), nil)
	tt.Fails(t, err, "text has been stored", "set-type")
	_, err = table.Overwrite(t.Context(), tt.Rows(t, "id INT, n INT", `2,5`), nil)
	tt.Fails(t, err, "text has been stored")
	_, err = alter.Apply(t.Context(), table, []alter.Change{alter.SetType("n", tt.Schema(t, "n INT")[0].Type)}, nil)
	tt.Fails(t, err, "text has been stored")
	tt.Must(alter.Apply(t.Context(), table, []alter.Change{alter.SetType("n", tt.Schema(t, "n STRING")[0].Type)}, nil))(t)
	tt.Must(table.Append(t.Context(), tt.Rows(t, "id INT, n INT", `2,5`), nil))(t)
	tt.Holds(t, table, `1,"x"`, `2,"5"`)
}

func TestAnOverwriteSettlesTypes(t *testing.T) {
	table := tableOfNulls(t, logstore.Memory())
	tt.Must(table.Overwrite(t.Context(), tt.Rows(t, "id INT, tags ARRAY<INT>", `3,[7]`), nil))(t)
	hasColumns(t, table, "id INT, n STRING, tags ARRAY<INT>, s STRUCT<a: STRING>")
	tt.Holds(t, table, `3,null,[7],null`)
}

func TestMergeReplaceAndAlterSettleTypes(t *testing.T) {
	table := tableOfNulls(t, logstore.Memory(), "delta.enableDeletionVectors=true")
	tt.Must(dml.Upsert(t.Context(), table, tt.Rows(t, "id INT, tags ARRAY<INT>", `1,[7]`), []string{"id"}, nil))(t)
	tt.Must(dml.Replace(t.Context(), table, tt.Rows(t, "id INT, n BOOLEAN", `3,true`), deltalog.SQL("id = 3"), nil))(t)
	tt.Must(alter.Apply(t.Context(), table, []alter.Change{alter.SetType("s.a", tt.Schema(t, "a DATE")[0].Type)}, nil))(t)
	hasColumns(t, table, "id INT, n BOOLEAN, tags ARRAY<INT>, s STRUCT<a: DATE>")
	tt.Holds(t, table, `1,null,[7],{"a":null}`, `2,null,[null],null`, `3,true,null,null`)
}
