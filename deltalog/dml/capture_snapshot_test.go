package dml_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/delta/delta/deltalog/dml"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestTwoChangesAtTheSnapshotsPositionMustAgree(t *testing.T) {
	const read, otherRead, change, remove = `"a","ann",5,"r"`, `"z","zoe",5,"r"`, `"a","amy",5,"u"`, `"a",null,5,"d"`
	const rival, differ, deletes = `"a","ada",5,"u"`, "they differ in name", "only one of them deletes"
	for i, c := range []struct {
		batches [][]string
		want    string
	}{
		{[][]string{{read}, {change}, {rival}}, differ},
		{[][]string{{read, change}, {read}, {rival}}, differ},
		{[][]string{{otherRead}, {change}, {rival}}, differ},
		{[][]string{{change}, {read}, {rival}}, differ},
		{[][]string{{change}, {otherRead}, {rival}}, differ},
		{[][]string{{change}, {otherRead}, {read, change}, {rival}}, differ},
		{[][]string{{change}, {otherRead, rival}}, differ},
		{[][]string{{read}, {`"a","ann",5,"u"`}, {rival}}, differ},
		{[][]string{{read, `"a","ann",5,"u"`, rival}}, differ},
		{[][]string{{read}, {`"a","ada",5,"r"`}}, differ},
		{[][]string{{read}, {change}, {remove}}, deletes},
		{[][]string{{read}, {remove}, {change}}, deletes},
		{[][]string{{`"a","al",1,"c"`}, {otherRead, remove}, {change}}, deletes},
	} {
		for _, keepsHistory := range []bool{false, true} {
			t.Run(fmt.Sprint(i, keepsHistory), func(t *testing.T) {
				table, options, last := tt.Create(t, logstore.Memory(), users), dml.ChangeOptions{KeepHistory: keepsHistory}, len(c.batches)-1
				for _, batch := range c.batches[:last] {
					tt.Must(tryChanges(t, table, options, batch...))(t)
				}
				for _, batch := range c.batches[:last] {
					if again := tt.Must(tryChanges(t, table, options, batch...))(t); again.Committed {
						t.Fatalf("a repeat of %q did %+v", batch, again)
					}
				}
				_, err := tryChanges(t, table, options, c.batches[last]...)
				if tt.Fails(t, err, `id = "a", lsn = 5`, c.want); !errors.Is(err, dml.ErrAmbiguous) {
					t.Fatalf("%v is no ErrAmbiguous", err)
				}
			})
		}
	}
}

func TestPartialChangesAtTheSnapshotsPositionOverrideOnlyTheSnapshot(t *testing.T) {
	const ddl = "id INT, a INT, b INT, c INT, lsn INT"
	agreeing := []record{
		{"id": 1, "a": 1, "b": 1, "c": 1, "lsn": 5, "op": "r"}, {"id": 1, "a": 2, "lsn": 5, "op": "u"},
		{"id": 1, "b": 3, "lsn": 5, "op": "u"}, {"id": 1, "c": 4, "lsn": 7, "op": "u"},
	}
	for _, order := range [][]int{{0, 1, 2, 3}, {3, 2, 1, 0}, {1, 0, 3, 2}, {0, 3, 1, 2}} {
		for keepsHistory, want := range map[bool][]string{false: {"1,2,3,4,7"}, true: {"1,2,3,1,5,5,7", "1,2,3,4,7,7,null"}} {
			table := tt.Create(t, logstore.Memory(), ddl)
			apply := func(change record) (dml.Result, error) {
				options := &dml.ChangeOptions{KeepHistory: keepsHistory, SnapshotWhen: sql("op = 'r'")}
				return dml.ApplyChanges(t.Context(), table, recordsAs(t, ddl+", op STRING", change), []string{"id"}, []string{"lsn"}, options)
			}
			for _, i := range order {
				tt.Must(apply(agreeing[i]))(t)
			}
			tt.Holds(t, table, want...)
			_, err := apply(record{"id": 1, "a": 9, "lsn": 5, "op": "u"})
			tt.Fails(t, err, "they differ in a")
		}
	}
}

func TestAChangeOverridesASnapshotsRowThatDeletes(t *testing.T) {
	for keepsHistory, want := range map[bool][]string{false: {`"a","amy",5`}, true: {`"a","al",1,1,5`, `"a","amy",5,5,null`}} {
		table := tt.Create(t, logstore.Memory(), users)
		options := &dml.ChangeOptions{KeepHistory: keepsHistory, SnapshotWhen: sql("op = 'r'"), DeleteWhen: sql("name = 'gone'")}
		for _, change := range []string{`"a","al",1,"c"`, `"a","gone",5,"r"`, `"a","amy",5,"u"`, `"a","gone",5,"r"`} {
			tt.Must(dml.ApplyChanges(t.Context(), table, tt.Rows(t, userChanges, change), []string{"id"}, []string{"lsn"}, options))(t)
		}
		tt.Holds(t, table, want...)
	}
}
