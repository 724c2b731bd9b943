package metastore_test

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/testkit/gluetest"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

func TestAppendsSendNothing(t *testing.T) {
	l := newLake(t)
	l.create("Id INT COMMENT 'key', day DATE", "day")
	table := l.open()
	l.Calls()
	for range 25 {
		tt.Append(t, table, `1,"2024-01-01"`)
	}
	tt.OK(t, table.Shutdown(t.Context()))
	l.equal(l.Operations(), "")
}

func TestAnUpdateKeepsWhatOthersHavePutIn(t *testing.T) {
	l := newLake(t)
	l.create("id INT")
	l.edit(func(entry, storage, parameters object) {
		entry["Owner"], entry["Description"], entry["LastAccessTime"], parameters["team"] = "ann", "theirs", 1700000000.5, "billing"
		storage["FromTheFuture"], gluetest.Columns(entry)[0]["Parameters"] = object{"a": 1}, object{"pii": "no"}
	})
	// Someone also edits the entry between our reading and our writing.
	l.Once("UpdateTable", func() *gluetest.Fault {
		l.edit(func(_, _, parameters object) { parameters["late"] = "yes" })
		return nil
	})
	want := l.entry()
	l.alter(l.add("note STRING"))
	l.hasColumns("id int", "note string")
	storage, parameters := want["StorageDescriptor"].(object), want["Parameters"].(object)
	storage["Columns"] = append(storage["Columns"].([]any), object{"Name": "note", "Type": "string"})
	want["VersionId"], parameters["late"], parameters["delta.lastUpdateVersion"] = "3", "yes", "1"
	l.equal(l.entry(), want)
}

func TestASlowWriterDoesNotBringOldColumnsBack(t *testing.T) {
	l := newLake(t)
	l.create("id INT")
	slow, first := l.find(), l.commit(l.byPath(), l.add("a INT"))
	l.Once("UpdateTable", func() *gluetest.Fault {
		l.alter(l.add("b INT"))
		return nil
	})
	tt.OK(t, slow.Update(t.Context(), first))
	tt.OK(t, l.find().Update(t.Context(), first))
	l.hasColumns("id int", "a int", "b int")
	l.equal(l.entry()["VersionId"], "1")
}

func TestAChangeThatIsUndoneMeanwhileDoesNotStay(t *testing.T) {
	l := newLake(t)
	l.create("id INT")
	// The second writer finds the entry right for its version, and so sends nothing that would stop the first.
	l.Once("UpdateTable", func() *gluetest.Fault {
		l.alter(alter.DropColumns("a"))
		return nil
	})
	l.alter(l.add("a INT"))
	l.hasColumns("id int")
}

func TestUndoingAnotherWritersChangeReachesTheEntry(t *testing.T) {
	l := newLake(t)
	l.create("id INT")
	entry, table := l.find(), l.byPath()
	tt.OK(t, entry.Update(t.Context(), tt.Latest(t, table)))
	l.alter(l.add("a INT"))
	tt.OK(t, entry.Update(t.Context(), l.commit(table, alter.DropColumns("a"))))
	l.hasColumns("id int")
}

func TestATableThatIsReplacedInPlaceTakesOverTheEntry(t *testing.T) {
	l := newLake(t)
	l.create("id INT")
	l.alter(l.add("a INT"))
	tt.OK(t, os.RemoveAll(l.dir+"/orders"))
	l.create("other STRING")
	l.hasColumns("other string")
}

func TestAnEntryThatIsNoLongerOursIsNotTouched(t *testing.T) {
	for _, change := range []func(l lake){
		func(l lake) { tt.Must(catalog.Unregister(t.Context(), l.catalog, orders))(t) },
		func(l lake) {
			l.Put("sales", entryOf("EXTERNAL_TABLE", object{provider: "delta"}, l.dir+"/other", nil))
		},
		func(l lake) {
			l.Put("sales", entryOf("EXTERNAL_TABLE", object{provider: "parquet"}, l.dir+"/orders", nil))
		},
		func(l lake) { l.edit(func(entry, _, _ object) { entry["TargetTable"] = object{"Name": "theirs"} }) },
		func(l lake) {
			l.edit(func(_, _, parameters object) { parameters["metadata_location"] = "s3://lake/v1.metadata.json" })
		},
	} {
		l := newLake(t)
		l.create("id INT")
		table := l.open()
		change(l)
		want := l.entry()
		l.commit(table, l.add("a INT"))
		tt.OK(t, table.Shutdown(t.Context()))
		l.equal(l.entry(), want)
	}
}

func TestADeniedUpdateIsAnErrorOnlyIfTheEntryIsLeftWrong(t *testing.T) {
	l := newLake(t)
	l.create("id INT")
	l.Intercept(func(call gluetest.Call) *gluetest.Fault {
		if call.Operation == "UpdateTable" {
			return &gluetest.Fault{Code: "AccessDeniedException"}
		}
		return nil
	})
	changed := l.commit(l.byPath(), l.add("a INT"))
	err := l.find().Update(t.Context(), changed)
	tt.Fails(t, err, "glue:UpdateTable", "table/sales/orders")
	l.equal(errors.Is(err, fs.ErrPermission), true)

	l.edit(func(_, storage, _ object) { storage["Columns"] = []any{object{"Name": "col", "Type": "array<string>"}} })
	entry := l.find()
	l.Calls()
	tt.OK(t, entry.Update(t.Context(), changed))
	tt.OK(t, entry.Update(t.Context(), changed))
	l.equal(l.Operations(), "GetTable UpdateTable")
}

func TestAFailedUpdateIsNotRepeatedOnASuccessor(t *testing.T) {
	l := newLake(t)
	l.create("id INT")
	var successor object
	l.Once("UpdateTable", func() *gluetest.Fault {
		// A new entry has the first VersionId again.
		l.AddDatabase("sales", "")
		l.Put("sales", entryOf("EXTERNAL_TABLE", object{provider: "delta"}, "s3://lake/other", nil))
		successor = l.entry()
		return &gluetest.Fault{Status: 500, Code: "InternalServiceException"}
	})
	l.alter(l.add("a INT"))
	l.equal(l.entry(), successor)
}

func TestAFailedUpdateStartsAgainFromTheEntry(t *testing.T) {
	for _, fault := range []gluetest.Fault{{Status: 500, Code: "InternalServiceException"}, {LoseReply: true}} {
		l := newLake(t)
		l.create("id INT")
		l.Once("UpdateTable", func() *gluetest.Fault { return &fault })
		l.alter(l.add("a INT"))
		l.hasColumns("id int", "a int")
		l.equal(l.entry()["VersionId"], "1")
	}
}
