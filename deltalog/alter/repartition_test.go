package alter_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/changes"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/testkit/dynamotest"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/dynamo"
	"github.com/delta/delta/vacuum"
)

const dated = "id INT, d DATE, p STRING"

func appendDated(t *testing.T, table *deltalog.Table, rows ...string) {
	t.Helper()
	tt.Must(table.Append(t.Context(), tt.Rows(t, dated, rows...), nil))(t)
}

func repartition(t *testing.T, table *deltalog.Table, kept, rewritten, added int64, items ...string) {
	t.Helper()
	got := tt.Must(alter.Repartition(t.Context(), table, items, nil))(t)
	if !got.Committed || got.FilesKept != kept || got.FilesRewritten != rewritten || got.FilesAdded != added {
		t.Fatalf("by %q: %+v", items, got)
	}
}

func remove(t *testing.T, table *deltalog.Table, where string) {
	t.Helper()
	tt.Must(dml.Delete(t.Context(), table, deltalog.SQL(where), nil))(t)
}

func TestRepartitionRewritesOnlyWhatDoesNotFitAndKeepsRowsAndIDs(t *testing.T) {
	for _, mapping := range []string{"none", "name", "id"} {
		store := tt.Must(dynamo.Wrap(logstore.Memory(), dynamotest.NewTable().Client(nil), "delta_log", nil))(t)
		table := tt.Create(t, store, dated, "day(d)", "delta.columnMapping.mode="+mapping, "delta.enableRowTracking=true", "delta.enableDeletionVectors=true")
		appendDated(t, table, `1,"2025-03-01","a"`, `2,"2025-03-01","b"`, `3,"2025-03-02","a"`, `4,null,null`, `5,"2025-03-09","a"`, `6,"2025-03-09","b"`)
		remove(t, table, "id = 6")
		withIDs := func(snapshot *deltalog.Snapshot) []string {
			return tt.Must(tt.Drain(tt.Must(snapshot.Scan(t.Context(), &deltalog.ScanOptions{Columns: []string{"id", "d", "p"}, RowTracking: true}))(t)))(t)
		}
		first := tt.Latest(t, table)
		rows := withIDs(first)

		repartition(t, table, 4, 0, 0, "month(d)")
		tt.Same(t, tt.Read(t, tt.Latest(t, table), "d_month = '2025-03-01' AND id = 3"), `3,"2025-03-02","a","2025-03-01"`)
		if again := tt.Must(alter.Repartition(t.Context(), table, []string{"MONTH(d)"}, nil))(t); again.Committed {
			t.Error("the same partitioning was committed again")
		}
		// The deleted row is of another partition, so its file cannot stay either.
		repartition(t, table, 2, 2, 2, "month(d)", "p")
		tt.Same(t, withIDs(tt.Latest(t, table)), rows...)
		repartition(t, table, 0, 4, 1)
		tt.Same(t, withIDs(tt.Latest(t, tt.Open(t, store))), rows...)
		tt.Same(t, withIDs(tt.Must(tt.Open(t, store).AtVersion(t.Context(), first.Version()))(t)), rows...)
	}
}

func TestRestoreAndDiffKnowThatAKeptFileHadOtherPartitionValues(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), dated, "day(d)", "delta.enableDeletionVectors=true")
	appendDated(t, table, `1,"2025-03-02","a"`, `2,"2025-03-02","a"`, `3,"2025-03-05","a"`)
	before := tt.Latest(t, table)
	repartition(t, table, 2, 0, 0, "month(d)")
	remove(t, table, "id = 2")
	diff := tt.Must(changes.Diff(t.Context(), before, tt.Latest(t, table), nil))(t)
	tt.Same(t, tt.Must(tt.Drain(diff))(t), `2,"2025-03-02","a",null,"2025-03-02","delete"`)
	tt.Must(alter.Restore(t.Context(), table, before, nil))(t)
	tt.Holds(t, table, tt.Read(t, before, "")...)
}

func TestRepartitionRefusesWhatWouldChangeARow(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, dated+", d_year DATE", "day(d)")
	appendDated(t, table, `1,"2025-03-02","a"`, `2,"2025-03-03",""`)
	refuses := func(words string, items ...string) {
		t.Helper()
		_, err := alter.Repartition(t.Context(), table, items, nil)
		tt.Fails(t, err, words)
	}
	refuses("empty STRING", "p")
	refuses("another of that name", "year(d)")
	apply(t, table, alter.AddConstraint("recent", "d_day > '2000-01-01'"))
	refuses("constraint recent", "month(d)")
	if files := tt.Names(t, store, "part-"); len(files) != 2 {
		t.Errorf("the files are %q", files)
	}
}

func TestTheMoveToClusteringLeavesOldFoldersToVacuum(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id INT, _p STRING", "_p")
	tt.Append(t, table, `1,"a"`, `2,"b"`)
	before := tt.Latest(t, table)
	tt.Must(alter.Repartition(t.Context(), table, nil, &alter.RepartitionOptions{ClusterBy: []string{"_p"}}))(t)
	tt.Holds(t, table, `1,"a"`, `2,"b"`)
	if files := tt.Files(t, store); len(files) != 1 || !strings.Contains(files[0].Stats, `"_p":"b"`) || files[0].DataChange {
		t.Errorf("the files are %+v", files[0])
	}
	_, err := alter.Repartition(t.Context(), table, []string{"_p"}, nil)
	tt.Fails(t, err, "clustered")
	_, err = alter.Restore(t.Context(), table, before, nil)
	tt.Fails(t, err, "clustered")

	tt.Must(tt.Must(vacuum.NewPlan(t.Context(), table, &vacuum.Options{Retain: new(time.Duration(0)), Force: true}))(t).Run(t.Context()))(t)
	if left := tt.Names(t, store, "_p="); len(left) > 0 {
		t.Errorf("vacuum left %q", left)
	}
}

// racing returns a store on which each of the first commits is preceded by a step of another writer.
func racing(inner logstore.Store, steps ...func()) logstore.Store {
	return &tt.Hooked{Store: inner, OnCreate: func(ctx context.Context, name string, data []byte) error {
		if len(steps) > 0 && strings.HasSuffix(name, "json") {
			step := steps[0]
			steps = steps[1:]
			step()
		}
		return inner.Create(ctx, name, data)
	}}
}

func TestRepartitionTakesInWhatOthersCommitMeanwhile(t *testing.T) {
	store := logstore.Memory()
	other := tt.Create(t, store, dated, "delta.columnMapping.mode=name")
	pair := func(id int) func() {
		return func() {
			appendDated(t, other, fmt.Sprintf(`%d,"2025-01-05","a"`, id), fmt.Sprintf(`%d,"2025-02-05","a"`, id+1))
		}
	}
	pair(0)()
	table := tt.Open(t, racing(store, pair(2), func() { remove(t, other, "id = 2") }, pair(4)))
	repartition(t, table, 1, 2, 4, "month(d)")
	tt.Same(t, tt.Read(t, tt.Latest(t, other), "d_month = '2025-01-01'"), `0,"2025-01-05","a","2025-01-01"`, `4,"2025-01-05","a","2025-01-01"`)
	// The appends wrote three files and the delete one. The copies of the deleted file are gone.
	if count, files := len(tt.Read(t, tt.Latest(t, other), "")), tt.Names(t, store, "part-"); count != 5 || len(files) != 8 {
		t.Errorf("there are %d rows, and the files %q", count, files)
	}
}

func TestAnAppendThatLosesToARepartitionMovesItsRows(t *testing.T) {
	store := logstore.Memory()
	other := tt.Create(t, store, dated, "p", "delta.enableRowTracking=true")
	table := tt.Open(t, racing(store, func() { repartition(t, other, 0, 0, 0, "day(d)") }, func() { repartition(t, other, 0, 0, 0, "month(d)") }))
	appendDated(t, table, `1,"2025-01-05","a"`, `2,"2025-01-06","b"`)
	tt.Holds(t, other, `1,"2025-01-05","a","2025-01-01"`, `2,"2025-01-06","b","2025-01-01"`)
	if files := tt.Names(t, store, "part-"); len(files) != 1 {
		t.Errorf("the files are %q", files)
	}

	table = tt.Open(t, racing(store, func() {
		repartition(t, other, 1, 0, 0, "year(d)")
		apply(t, other, alter.AddConstraint("small", "id < 3"))
	}))
	_, err := table.Append(t.Context(), tt.Rows(t, dated, `3,"2025-01-05","a"`), nil)
	tt.Fails(t, err, "conflict")
}

func TestNoCommitLeavesAFileInAnOldPartition(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), dated, "day(d)")
	appendDated(t, table, `1,"2025-01-05","a"`)
	tx := tt.Must((*engine.Table)(table).Committer().BeginLatest(t.Context(), false))(t)
	tx.Table = tt.Must(tt.Must(tx.Table.Repartitioned([]string{"month(d)"}))(t).Finish(tx.Read.Log.Env))(t)
	_, err := tx.Commit(t.Context())
	tt.Fails(t, err, "old partition")
}
