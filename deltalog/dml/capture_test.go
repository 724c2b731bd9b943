package dml_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/base/errs"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/vacuum"
)

const users, userChanges = "id STRING, name STRING, lsn BIGINT", users + ", op STRING"

func tryChanges(t *testing.T, table *deltalog.Table, options dml.ChangeOptions, rows ...string) (dml.Result, error) {
	options.DeleteWhen, options.SnapshotWhen = sql("op = 'd'"), sql("op = 'r'")
	return dml.ApplyChanges(t.Context(), table, tt.Rows(t, userChanges, rows...), []string{"id"}, []string{"lsn"}, &options)
}

func applyChanges(t *testing.T, table *deltalog.Table, rows ...string) dml.Result {
	t.Helper()
	return tt.Must(tryChanges(t, table, dml.ChangeOptions{}, rows...))(t)
}

func vacuumNow(t *testing.T, table *deltalog.Table) {
	time.Sleep(2 * time.Millisecond) // so that every file is older than the vacuum
	plan := tt.Must(vacuum.NewPlan(t.Context(), table, &vacuum.Options{Retain: new(time.Duration(0)), Force: true}))(t)
	tt.Must(plan.Run(t.Context()))(t)
}

func contentOf(t *testing.T, store logstore.Store, name string) []byte {
	body := tt.Must(store.Get(t.Context(), name, 0, -1))(t)
	defer func() { _ = body.Close() }()
	return tt.Must(io.ReadAll(body))(t)
}

func TestBadChangesNameTheirRecordAndCommitNothing(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, users, "delta.constraints.short=length(name) < 5")
	applyChanges(t, table, `"a","ann",5,"c"`)
	files := tt.Names(t, store, "-")
	for change, want := range map[string]string{
		`null,"x",6,"c"`:       "has no key",
		`"c","x",null,"c"`:     "has no sequence",
		`"b","bea",6,"u"`:      "they differ in name",
		`"b","bob",6,"d"`:      "only one of them deletes",
		`"a","amy",5,"u"`:      `id = "a", lsn = 5`,
		`"c","too long",7,"c"`: "CHECK constraint short",
	} {
		_, err := tryChanges(t, table, dml.ChangeOptions{}, `"b","bob",6,"c"`, change)
		tt.Fails(t, err, want)
		if at, isPlaced := errors.AsType[*errs.RecordError](err); !isPlaced || at.Record != 1 {
			t.Errorf("%v is not placed at the second change", err)
		}
		tt.Same(t, tt.Names(t, store, "-"), files...)
		if version := tt.Latest(t, table).Version(); version != 1 {
			t.Fatalf("the table is at version %d", version)
		}
	}
}

func TestChangesThatCouldMeanAnotherTableAreRefused(t *testing.T) {
	for _, c := range []struct{ table, source, row, deleteWhen, want string }{
		{"id INT, n INT", "id INT, lsn INT", "1,1", "", "--merge-schema"},
		{"id INT, lsn INT", "id INT, lsn INT, op STRING", `1,1,"d"`, "", "nothing uses"},
		{"id INT, lsn INT, op STRING", "id INT, lsn INT, op STRING", `1,1,"d"`, "opp = 'd'", "did you mean op"},
		{"id INT, lsn INT", "id INT, lsn INT, op STRING", `1,1,"d"`, "kind = 'd'", "the changes have op, which"},
		{"id INT, lsn INT", "id INT, lsn INT, op STRING", `1,1,"D"`, "op = D", "in quotes: 'D'"},
		{"id INT, lsn INT", "id INT, lsn INT, op STRING", `1,1,"d"`, "t.op = 'd'", `leave out "t."`},
		{"id INT, lsn INT", "id INT, lsn INT, op STRING", `1,1,"d"`, "op = 'd' OR gone", "--ignore-columns"},
		{"id INT, lsn INT", "id INT", "1", "", "no column lsn"},
		{"id INT, lsn INT", "id INT, lsn STRING", `1,"x"`, "", "column lsn"},
		{"id INT, lsn BOOLEAN", "id INT, lsn BOOLEAN", "1,true", "", "cannot be ordered"},
		{"id INT, _valid_from INT, _valid_to INT", "id INT, lsn INT", "1,1", "", "--keep-history"},
	} {
		table := tt.Create(t, logstore.Memory(), c.table)
		_, err := dml.ApplyChanges(t.Context(), table, tt.Rows(t, c.source, c.row), []string{"id"}, []string{"lsn"}, &dml.ChangeOptions{DeleteWhen: sql(c.deleteWhen)})
		tt.Fails(t, err, c.want)
	}
	table := tt.Create(t, logstore.Memory(), "id INT, lsn STRING")
	tt.Append(t, table, `1,"9"`, `2,"1"`, `2,"2"`)
	for row, want := range map[string]string{`1,"10"`: "puts 10 before 9", `2,"3"`: "more than one row with id = 2"} {
		_, err := dml.ApplyChanges(t.Context(), table, tt.Rows(t, "id INT, lsn STRING", row), []string{"id"}, []string{"lsn"}, nil)
		tt.Fails(t, err, want)
	}
}

func TestASnapshotGivesWayToTheChangeAtItsPosition(t *testing.T) {
	reads, changes := []string{`"a","ann",5,"r"`, `"b","bob",5,"r"`}, []string{`"a","amy",5,"u"`, `"b",null,5,"d"`}
	for _, batches := range [][][]string{{reads, changes, reads, changes}, {changes, reads}, {append(changes[:2:2], reads...)}} {
		for keepsHistory, want := range map[bool]string{false: `"a","amy",5`, true: `"a","amy",5,5,null`} {
			table := tt.Create(t, logstore.Memory(), users)
			for _, batch := range batches {
				tt.Must(tryChanges(t, table, dml.ChangeOptions{KeepHistory: keepsHistory}, batch...))(t)
			}
			tt.Holds(t, table, want)
		}
	}
}

func TestUpdatesKeepIdentitiesAndComputeGeneratedColumns(t *testing.T) {
	ddl := users + ", n BIGINT GENERATED ALWAYS AS IDENTITY, size INT GENERATED ALWAYS AS (length(name))"
	bothWays(t, ddl, nil, func(t *testing.T, _ logstore.Store, table *deltalog.Table) {
		applyChanges(t, table, `"a","ann",1,"c"`)
		applyChanges(t, table, `"a","annie",2,"u"`, `"b","b",3,"c"`)
		tt.Holds(t, table, `"a","annie",2,1,5`, `"b","b",3,2,1`)
	})
}

func TestManyKeysInManyFilesAndParts(t *testing.T) {
	const keys = 40_000
	for _, memory := range []int64{0, 1 << 20} {
		bothWays(t, "id INT, n INT, lsn INT", nil, func(t *testing.T, _ logstore.Store, table *deltalog.Table) {
			var rows, changes, want []string
			for id := range keys {
				if rows, changes = append(rows, fmt.Sprintf("%d,%[1]d,1", id)), append(changes, fmt.Sprintf("%d,2,%t", keys-1-id, id%2 == 0)); id%2 == 0 {
					want = append(want, fmt.Sprintf("%d,%[1]d,2", id))
				}
			}
			tt.Append(t, table, rows[:keys/3]...)
			tt.Append(t, table, rows[keys/3:]...)
			options := &dml.ChangeOptions{MergeOptions: dml.MergeOptions{MemoryBytes: memory, TempDir: t.TempDir()}, DeleteWhen: sql("gone")}
			for _, commits := range []bool{true, false} {
				result := tt.Must(dml.ApplyChanges(t.Context(), table, tt.Rows(t, "id INT, lsn INT, gone BOOLEAN", changes...), []string{"id"}, []string{"lsn"}, options))(t)
				if result.Committed != commits {
					t.Fatalf("%+v", result)
				}
			}
			tt.Holds(t, table, want...)
		})
	}
}

func TestChangesWithABatchIDAreAppliedOnce(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), users)
	var options dml.ChangeOptions
	options.Once = deltalog.Batch("app", 1)
	if result := tt.Must(tryChanges(t, table, options))(t); !result.Committed {
		t.Fatalf("an empty batch did not record its id: %+v", result)
	}
	if result := tt.Must(tryChanges(t, table, options, `"a",null,9,"d"`))(t); !result.Skipped {
		t.Fatalf("%+v", result)
	}
	applyChanges(t, table, `"a","ann",1,"c"`)
	tt.Holds(t, table, `"a","ann",1`)
}

func TestADeleteAndAnOlderInsertMayRace(t *testing.T) {
	pair := []string{`"a",null,9,"d"`, `"a","ann",1,"c"`}
	for _, level := range isolationLevels {
		for first := range pair {
			store := logstore.Memory()
			rival := tt.Create(t, store, users, "delta.isolationLevel="+level)
			applyChanges(t, rival, `"z","zoe",1,"c"`)
			loser := newLoser(t, store, 1, func() { applyChanges(t, rival, pair[first], `"b",null,9,"d"`) })
			applyChanges(t, loser.Table, pair[1-first], `"c",null,9,"d"`)
			applyChanges(t, rival, `"a","x",2,"u"`, `"b","x",2,"u"`, `"c","x",2,"u"`)
			tt.Holds(t, rival, `"z","zoe",1`)
		}
	}
}

func TestAFailedCommitRemembersNothing(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, users)
	refusing := &tt.Hooked{Store: store, OnCreate: func(context.Context, string, []byte) error { return logstore.ErrRejected }}
	_, err := tryChanges(t, tt.Open(t, refusing), dml.ChangeOptions{}, `"a",null,9,"d"`)
	tt.Fails(t, err, "rejected")
	tt.Same(t, tt.Names(t, store, "_capture"))
	applyChanges(t, table, `"a","ann",1,"c"`)
	tt.Holds(t, table, `"a","ann",1`)
}

func TestAVacuumCannotTakeTheLedgerOfACommitUnderWay(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, users)
	loser := newLoser(t, store, 1, func() { vacuumNow(t, table) })
	_, err := tryChanges(t, loser.Table, dml.ChangeOptions{}, `"a",null,9,"d"`)
	tt.Fails(t, err, "nothing was committed", "_capture")
}

func TestDeletedKeysFollowVacuumCloneAndRestore(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, users)
	var late []string
	var early *deltalog.Snapshot
	for i := range 40 {
		applyChanges(t, table, fmt.Sprintf(`"person-%d",null,9,"d"`, i))
		if late = append(late, fmt.Sprintf(`"person-%d","x",1,"c"`, i)); i == 38 {
			early = tt.Latest(t, table)
		}
	}
	for _, name := range tt.Names(t, store, "") {
		if bytes.Contains(contentOf(t, store, name), []byte("person-")) {
			t.Fatalf("%s holds a deleted key", name)
		}
	}
	if plan := tt.Must(vacuum.NewPlan(t.Context(), table, nil))(t); len(plan.Files) > 0 {
		t.Fatalf("a vacuum would take %v, which versions within the retention need", plan.Files)
	}
	other := logstore.Memory()
	tt.Must(alter.Clone(t.Context(), early, "", &alter.CloneOptions{Deep: true, Table: &deltalog.Options{Store: other}}))(t)
	tt.Must(alter.Restore(t.Context(), table, early, nil))(t)
	vacuumNow(t, table)
	if left := tt.Names(t, store, "_capture"); len(left) != 1 {
		t.Fatalf("the vacuum left %v", left)
	}
	for _, copied := range []*deltalog.Table{table, tt.Open(t, other)} {
		applyChanges(t, copied, late...)
		tt.Holds(t, copied, `"person-39","x",1`)
	}
}

func TestDeletedKeysExpire(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, users)
	tt.OK(t, table.Close())
	applyAfter := func(days time.Duration, rows ...string) *deltalog.Table {
		later := tt.Must(deltalog.Open(t.Context(), "", &deltalog.Options{Store: store}))(t)
		t.Cleanup(func() { tt.OK(t, later.Close()) })
		tt.State(t, later).Log.Env.Now = func() time.Time { return time.Now().Add(days * 24 * time.Hour) }
		applyChanges(t, later, rows...)
		return later
	}
	applyAfter(0, `"a",null,9,"d"`)
	tt.Holds(t, applyAfter(29, `"a","x",1,"c"`, `"b",null,9,"d"`))
	tt.Holds(t, applyAfter(31, `"a","x",1,"c"`, `"b","x",1,"c"`), `"a","x",1`)
}

func TestALedgerThatCannotBeReadIsNeverTakenForEmpty(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, users)
	applyChanges(t, table, `"a",null,9,"d"`)
	_, err := dml.ApplyChanges(t.Context(), table, tt.Rows(t, users, `"a","x",1`), []string{"name"}, []string{"lsn"}, nil)
	tt.Fails(t, err, "earlier changes were applied with the key")

	name := tt.Names(t, store, "_capture")[0]
	sound := contentOf(t, store, name)
	for at := range sound {
		flipped := bytes.Clone(sound)
		flipped[at] ^= 4
		for _, damaged := range [][]byte{flipped, sound[:at]} {
			tt.OK(t, store.Put(t.Context(), name, bytes.NewReader(damaged)))
			_, err := tryChanges(t, table, dml.ChangeOptions{}, `"a","x",1,"c"`)
			tt.Fails(t, err, "_capture")
		}
	}
	tt.OK(t, store.Put(t.Context(), name, strings.NewReader(`{"formatVersion":2}`+"\n")))
	_, err = tryChanges(t, table, dml.ChangeOptions{}, `"a","x",1,"c"`)
	tt.Fails(t, err, "format 2")
	vacuumNow(t, table)
	tt.Same(t, tt.Names(t, store, "_capture"), name)
}

func TestARevertTakesBackWhatABatchNoted(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), users)
	applyChanges(t, table, `"a","ann",1,"c"`, `"b",null,5,"d"`, `"c",null,5,"d"`)
	bad := applyChanges(t, table, `"a",null,90,"d"`, `"b","x",90,"c"`, `"c",null,90,"d"`, `"d",null,90,"d"`)
	applyChanges(t, table, `"e",null,9,"d"`)
	if result := tt.Must(dml.Revert(t.Context(), table, bad.Version, bad.Version, nil))(t); len(result.Batches) > 0 {
		t.Fatalf("the ledger passes for a batch: %+v", result)
	}
	applyChanges(t, table, `"a","amy",2,"u"`, `"b","x",4,"c"`, `"c","cy",6,"c"`, `"d","di",6,"c"`, `"e","x",6,"c"`)
	tt.Holds(t, table, `"a","amy",2`, `"c","cy",6`, `"d","di",6`)
}

func TestARepeatedCloneBringsDeletedKeysAlong(t *testing.T) {
	table, other := tt.Create(t, logstore.Memory(), users), logstore.Memory()
	for i, wanted := range []int64{0, 1, 1} {
		applyChanges(t, table, fmt.Sprintf(`"%d",null,9,"d"`, min(i, 1)))
		options := &alter.CloneOptions{Deep: true, Table: &deltalog.Options{Store: other}}
		if result := tt.Must(alter.Clone(t.Context(), tt.Latest(t, table), "", options))(t); result.Version != wanted {
			t.Fatalf("clone %d gave %+v", i, result)
		}
	}
	clone := tt.Open(t, other)
	applyChanges(t, clone, `"0","x",1,"c"`, `"1","x",1,"c"`)
	tt.Holds(t, clone)
}

func TestTextThatMaySortOtherwiseThanItIsMeantIsRefused(t *testing.T) {
	for _, c := range []struct{ older, newer, want string }{
		{"12/31/2024 10:00", "01/02/2025 10:00", "start with the year"},
		{"10:00 31.12.2024", "09:00 02.01.2025", "start with the year"},
		{"2025-10-26T02:30:00+02:00", "2025-10-26T02:10:00+01:00", "time zone"},
		{"2025-11-02 01:30 EDT", "2025-11-02 01:10 EST", "time zone"},
		{"2025-01-02T01:00", "2025-01-02 02:00", "laid out"},
		{"2025-01-02 11:00 AM", "2025-01-02 01:00 PM", "AM or PM"},
		{"2025-Jan-02", "2025-Feb-02", "month"},
		{"-2", "-1", "sign"},
		{"9.50", "10.5", "laid out"},
		{"9", "10", "10 before 9"},
		{"2025-10-26T02:10:00+01:00", "2025-10-26T02:30:00+01:00", ""},
		{"2024/12/31 10.00.00", "2025/01/02 09.00.00", ""},
		{"00000027:00000dec:0005", "00000027:00000feb:0001", ""},
		{"mysql-bin.000009", "mysql-bin.000010", ""},
		{"01ARZ3NDEKTSV4RRFFQ69G55AM", "01BRZ3NDEKTSV4RRFFQ69G51PM", ""},
		{" 9", "10", ""},
	} {
		for _, olderIs := range []string{"in the batch", "a row", "a delete"} {
			table := tt.Create(t, logstore.Memory(), "id INT, lsn STRING")
			apply := func(rows ...string) error {
				_, err := dml.ApplyChanges(t.Context(), table, tt.Rows(t, "id INT, lsn STRING, gone BOOLEAN", rows...),
					[]string{"id"}, []string{"lsn"}, &dml.ChangeOptions{DeleteWhen: sql("gone")})
				return err
			}
			var err error
			switch newer := fmt.Sprintf("1,%q,false", c.newer); olderIs {
			case "in the batch":
				err = apply(newer, fmt.Sprintf("1,%q,false", c.older))
			case "a row":
				tt.Append(t, table, fmt.Sprintf("1,%q", c.older))
				err = apply(newer)
			default:
				err = errors.Join(apply(fmt.Sprintf("1,%q,true", c.older)), apply(newer))
			}
			if c.want == "" {
				tt.OK(t, err)
				tt.Holds(t, table, fmt.Sprintf("1,%q", c.newer))
				continue
			}
			tt.Fails(t, err, c.want)
			if _, isPlaced := errors.AsType[*errs.RecordError](err); !isPlaced {
				t.Errorf("%v names no change", err)
			}
		}
	}
}
