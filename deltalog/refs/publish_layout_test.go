package refs_test

import (
	"fmt"
	"testing"

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/changes"
	"github.com/delta/delta/deltalog/doctor"
	"github.com/delta/delta/deltalog/refs"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func repartition(t *testing.T, table *deltalog.Table, items ...string) {
	t.Helper()
	tt.Must(alter.Repartition(t.Context(), table, items, nil))(t)
}

func add(t *testing.T, table *deltalog.Table, ddl string, rows ...string) {
	t.Helper()
	tt.Must(table.Append(t.Context(), tt.Rows(t, ddl, rows...), &deltalog.WriteOptions{MergeSchema: true}))(t)
}

// lastChanges returns the first column and the type of each change of the latest version.
func lastChanges(t *testing.T, table *deltalog.Table) (rows []string) {
	last := changes.Version(tt.Latest(t, table).Version())
	scanner := tt.Must(changes.Read(t.Context(), table, changes.Range{From: last}, nil))(t)
	for scanner.Next() {
		batch := scanner.RecordBatch()
		types := batch.Column(batch.Schema().FieldIndices("_change_type")[0])
		for row := range types.Len() {
			rows = append(rows, batch.Column(0).ValueStr(row)+" "+types.ValueStr(row))
		}
	}
	tt.OK(t, scanner.Err())
	return rows
}

func TestANewPartitioningIsPublished(t *testing.T) {
	for _, c := range []struct {
		name, setting string
		edit          func(*testing.T, *deltalog.Table)
		feed          []string
	}{
		{"alone", "delta.appendOnly=true", func(*testing.T, *deltalog.Table) {}, nil},
		{"with an append", "delta.appendOnly=true", func(t *testing.T, b *deltalog.Table) { add(t, b, columns, `3,"c"`) }, []string{"3 insert"}},
		{"with a delete", withVectors, func(t *testing.T, b *deltalog.Table) { remove(t, b, "id = 1") },
			[]string{"1 delete", "25 delete", "35 delete", "25 insert", "35 insert"}},
	} {
		for _, mapping := range []string{"none", "name"} {
			t.Run(fmt.Sprint(c.name, "/", mapping), func(t *testing.T) {
				store := logstore.Memory()
				table := tt.Create(t, store, columns, withFeed, withRowIDs, c.setting, "truncate(100, id)", "delta.columnMapping.mode="+mapping)
				add(t, table, columns, `1,"a"`, `2,"b"`)
				add(t, table, columns, `11,"k"`, `12,"l"`)
				add(t, table, columns, `25,"x"`, `35,"y"`) // the only file that cannot stay
				withIDs := deltalog.ScanOptions{Columns: []string{"id"}, Where: deltalog.SQL("id > 3"), RowTracking: true}
				ids, branch := scanned(t, table, withIDs), fork(t, table)
				repartition(t, branch, "truncate(10, id)")
				c.edit(t, branch)
				want := tt.Read(t, tt.Latest(t, branch), "")
				publish(t, table)
				tt.Holds(t, tt.Open(t, store), want...)
				tt.Same(t, tt.Read(t, tt.Latest(t, table), "id_trunc_10 = 10"), `11,"k",10`, `12,"l",10`)
				tt.Same(t, scanned(t, table, withIDs), ids...)
				tt.Same(t, lastChanges(t, table), c.feed...)
				if report := tt.Must(doctor.Check(t.Context(), table, nil))(t); report.Damaged() {
					t.Fatalf("%+v", report.Findings)
				}
			})
		}
	}
}

func TestARepartitioningOnOneSideConflictsWithAnAppendOnTheOther(t *testing.T) {
	for want, onBranch := range map[conflict.Kind]bool{conflict.ConcurrentAppend: true, conflict.MetadataChanged: false} {
		table := seeded(t, logstore.Memory())
		repartitioned, appended := fork(t, table), table
		if !onBranch {
			repartitioned, appended = appended, repartitioned
		}
		repartition(t, repartitioned, "truncate(10, id)")
		tt.Append(t, appended, `3,"c"`)
		if _, err := refs.Publish(t.Context(), table, "work", nil); conflictOf(err) != want {
			t.Fatalf("got %v, want %s", err, want)
		}
	}
}

func TestFilesThatANewTypeMadeTheBranchRewriteArePublished(t *testing.T) {
	for _, compacts := range []bool{false, true} {
		store := logstore.Memory()
		table := tt.Create(t, store, "id INT", withFeed)
		add(t, table, "id INT, tags ARRAY<VOID>", "1,[null]", "2,[]")
		stale, branch := tt.Files(t, store)[0].Path, fork(t, table)
		if add(t, branch, "id INT, tags ARRAY<INT>", "3,[7]"); compacts {
			compact(t, branch)
		}
		publish(t, table)
		for _, file := range tt.Files(t, store) {
			if file.Path == stale {
				t.Error("the file that holds the column as strings is still in the table")
			}
		}
		tt.Holds(t, table, "1,[null]", "2,[]", "3,[7]")
		tt.Same(t, lastChanges(t, table), "3 insert")
	}
}
