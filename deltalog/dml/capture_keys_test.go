package dml_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestOnlyANewerChangeMakesADeletedRowAgain(t *testing.T) {
	first := []string{`"a","ann",5,"c"`, `"b","bob",6,"c"`}
	merge := func(source string, clauses ...dml.Clause) func(*testing.T, *deltalog.Table) {
		return func(t *testing.T, table *deltalog.Table) {
			tt.Must(dml.Merge(t.Context(), table, tt.Rows(t, "id STRING", `"b"`, source), sql("t.id = s.id"), clauses, nil))(t)
		}
	}
	lowering := dml.MatchedUpdate(dml.Assignments{"lsn": sql("1")})
	for name, remove := range map[string]func(*testing.T, *deltalog.Table){
		"delete": func(t *testing.T, table *deltalog.Table) {
			tt.Must(dml.Delete(t.Context(), table, sql("id = 'a'"), nil))(t)
			tt.Must(dml.Update(t.Context(), table, dml.Assignments{"lsn": sql("1")}, sql("true"), nil))(t)
		},
		"matched":               merge(`"a"`, dml.MatchedDelete().If(sql("t.id = 'a'")), lowering),
		"not matched by source": merge(`"z"`, lowering, dml.NotMatchedBySourceDelete()),
	} {
		for _, settings := range [][]string{nil, {vectorsOn}, {feedOn}, {"id"}} {
			t.Run(name, func(t *testing.T) {
				table := tt.Create(t, logstore.Memory(), users, settings...)
				applyChanges(t, table, first...)
				remove(t, table)
				// The row that was only updated has no note.
				applyChanges(t, table, first...)
				tt.Holds(t, table, `"b","bob",6`)
				applyChanges(t, table, `"a","amy",6,"u"`)
				tt.Holds(t, table, `"a","amy",6`, `"b","bob",6`)
			})
		}
	}
}

func TestADeleteOfWholeFilesNotesTheirKeysUntilItIsReverted(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, users)
	applyChanges(t, table, `"a","ann",5,"c"`, `"b","bob",6,"c"`)
	files := tt.Names(t, store, "_capture")
	tt.Must(dml.Delete(t.Context(), table, sql("lsn > 0"), &dml.Options{DryRun: true}))(t)
	tt.Same(t, tt.Names(t, store, "_capture"), files...)

	deleted := tt.Must(dml.Delete(t.Context(), table, sql("lsn > 0"), nil))(t)
	applyChanges(t, table, `"a","ann",5,"c"`, `"b","x",1,"c"`)
	tt.Holds(t, table)

	tt.Must(dml.Revert(t.Context(), table, deleted.Version, deleted.Version, nil))(t)
	tt.Must(table.Overwrite(t.Context(), tt.Rows(t, users, `"z","zoe",1`), nil))(t)
	applyChanges(t, table, `"a","ann",5,"c"`)
	tt.Holds(t, table, `"a","ann",5`, `"z","zoe",1`)
}

func TestAnEmptiedTableIsLoadedAgain(t *testing.T) {
	changes := []string{`"a","amy",5,"u"`, `"b","bob",6,"c"`, `"c","cy",7,"c"`}
	for _, settings := range [][]string{nil, {vectorsOn, feedOn}, {"id"}} {
		table := tt.Create(t, logstore.Memory(), users, settings...)
		applyChanges(t, table, changes...)
		// A partition's delete also takes whole files, and its key stays deleted.
		tt.Must(dml.Delete(t.Context(), table, sql("id = 'c'"), nil))(t)
		tt.Must(dml.Delete(t.Context(), table, sql("true"), nil))(t)
		applyChanges(t, table, changes...)
		tt.Holds(t, table, `"a","amy",5`, `"b","bob",6`)

		tt.Must(dml.Delete(t.Context(), table, sql("true"), nil))(t)
		tt.Append(t, table, `"a","ann",1`)
		applyChanges(t, table, changes...)
		tt.Holds(t, table, `"a","amy",5`, `"b","bob",6`)
	}
}

func TestADeleteNotesMoreKeysThanItHoldsInMemory(t *testing.T) {
	const keys = 3000
	table, long := tt.Create(t, logstore.Memory(), "id INT, lsn STRING"), strings.Repeat("x", 6000)
	send := func(lsn func(id int) int) dml.Result {
		changes := make([]string, keys)
		for id := range changes {
			changes[id] = fmt.Sprintf(`%d,"%s%d"`, id, long, lsn(id))
		}
		return tt.Must(dml.ApplyChanges(t.Context(), table, tt.Rows(t, "id INT, lsn STRING", changes...), []string{"id"}, []string{"lsn"}, nil))(t)
	}
	send(func(id int) int { return 2 + id%3 })
	for _, where := range []string{"id % 7 = 0", "id >= 0"} {
		tt.Must(dml.Delete(t.Context(), table, sql(where), nil))(t)
	}
	if result := send(func(int) int { return 3 }); result.RowsInserted != keys/3 {
		t.Fatalf("a third of the changes are newer than the deleted rows, and they gave %+v", result)
	}
}

func TestChangesBringAnOlderLoadUpToDate(t *testing.T) {
	table, changes := tt.Create(t, logstore.Memory(), users), []string{`"a","amy",5,"u"`, `"b","bob",6,"c"`}
	applyChanges(t, table, changes...)
	tt.Must(dml.Replace(t.Context(), table, tt.Rows(t, users, `"a","ann",1`), sql("lsn > 0"), nil))(t)
	applyChanges(t, table, changes...)
	tt.Holds(t, table, `"a","amy",5`, `"b","bob",6`)
}

func TestADeleteThatLosesToChangesKeepsTheNotesOfBoth(t *testing.T) {
	store := logstore.Memory()
	rival := tt.Create(t, store, users)
	applyChanges(t, rival, `"a","ann",5,"c"`)
	loser := newLoser(t, store, 1, func() { applyChanges(t, rival, `"b",null,9,"d"`) })
	tt.Must(dml.Delete(t.Context(), loser.Table, sql("id = 'a'"), nil))(t)
	applyChanges(t, rival, `"a","ann",5,"c"`, `"b","bob",1,"c"`)
	tt.Holds(t, rival)
}
