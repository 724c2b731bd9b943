package dml_test

import (
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/dml"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestARevertLeavesAKeyThatChangedAgain(t *testing.T) {
	for name, again := range map[string]func(*testing.T, *deltalog.Table){
		"an insert": func(t *testing.T, table *deltalog.Table) { applyChanges(t, table, `"a","amy",95,"c"`) },
		"a delete":  func(t *testing.T, table *deltalog.Table) { applyChanges(t, table, `"a",null,95,"d"`) },
		"an append": func(t *testing.T, table *deltalog.Table) { tt.Append(t, table, `"a","amy",95`) },
	} {
		t.Run(name, func(t *testing.T) {
			store := logstore.Memory()
			table := tt.Create(t, store, users)
			applyChanges(t, table, `"a","ann",1,"c"`)
			applyChanges(t, table, `"a",null,90,"d"`)
			applyChanges(t, table, `"b","bob",91,"c"`, `"c",null,91,"d"`)
			loser := newLoser(t, store, 1, func() { again(t, table) })
			refusedBy(t, revertOne(t, loser.Table, 2), dml.LaterCommitError{Version: 4})
			applyChanges(t, table, `"d",null,96,"d"`)
			refusedBy(t, revertOne(t, table, 2), dml.LaterCommitError{Version: 4})
			tt.OK(t, revertOne(t, table, 4))
			tt.OK(t, revertOne(t, table, 2))
			tt.Holds(t, table, `"a","ann",1`, `"b","bob",91`)
		})
	}
}

func TestARevertKnowsTheKeyOfALaterUpsert(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT, n INT", "delta.columnMapping.mode=name")
	tt.Append(t, table, "1,1", "2,1")
	remove(t, table, "id = 1")
	remove(t, table, "id = 2")
	tt.Must(dml.Upsert(t.Context(), table, tt.Rows(t, "id INT, n INT", "1,7", "3,7"), []string{"id"}, nil))(t)
	redefine(t, table, alter.RenameColumn("id", "key"))
	refusedBy(t, revertOne(t, table, 2), dml.LaterCommitError{Version: 4})
	tt.OK(t, revertOne(t, table, 3))
	tt.Holds(t, table, "1,7", "2,1", "3,7")
}

func TestARevertKeepsAHistoryInOrder(t *testing.T) {
	for _, changes := range [][]string{
		{`"a","ann",1,"c"`, `"a",null,5,"d"`, `"a","amy",9,"c"`},
		{`"a","ann",1,"c"`, `"a",null,5,"d"`, `"a",null,9,"d"`},
		{`"b","bob",1,"c"`, `"a","amy",9,"u"`, `"a","ann",5,"c"`},
	} {
		table := tt.Create(t, logstore.Memory(), users)
		for _, change := range changes {
			tt.Must(tryChanges(t, table, dml.ChangeOptions{KeepHistory: true}, change))(t)
		}
		refusedBy(t, revertOne(t, table, 2), dml.LaterCommitError{Version: 3})
	}
}

func TestARevertDoesNotRewindPastABatchThatWasSentAgain(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT")
	send := func(row string) {
		tt.Must(table.Append(t.Context(), tt.Rows(t, "id INT", row), &deltalog.WriteOptions{Once: deltalog.Batch("app", 5)}))(t)
	}
	send("1")
	tt.Must(alter.Rewind(t.Context(), table, deltalog.Position{AppID: "app", Batch: 4}, nil))(t)
	send("2")
	_, err := dml.Revert(t.Context(), table, 1, 1, &dml.RevertOptions{Rewind: true})
	tt.Fails(t, err, "again in version 3")
	tt.OK(t, revertOne(t, table, 1))
	send("2")
	tt.Holds(t, table, "2")
}
