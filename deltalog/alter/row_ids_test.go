package alter_test

import (
	"fmt"
	"testing"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/internal/log/logfile"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// addWithoutStatistics commits a file of three rows that has no row ids either.
func addWithoutStatistics(t *testing.T, store logstore.Store, version int64) {
	putParquet(t, store, "bare.parquet", "id INT", "7", "8", "9")
	add := &actions.Add{Path: "bare.parquet", Size: tt.Must(store.Stat(t.Context(), "bare.parquet"))(t).Size, DataChange: true}
	tt.Put(t, store, logfile.CommitName(version), string(tt.Must(actions.Encode([]actions.Action{{Add: add}}))(t)))
}

func sameRowIDs(t *testing.T, table *deltalog.Table, mark int, bases ...string) {
	t.Helper()
	domain, _ := tt.Latest(t, table).Domain("delta.rowTracking")
	got := []string{domain}
	for _, add := range filesAtHead(t, table) {
		got = append(got, fmt.Sprint(*add.BaseRowID))
	}
	tt.Same(t, got, append(bases, fmt.Sprintf(`{"rowIdHighWaterMark":%d}`, mark))...)
}

func TestBackfillCountsTheRowsOfFilesWithoutStatistics(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id INT")
	addWithoutStatistics(t, store, 1)
	apply(t, table, set("delta.enableRowTracking", "true"))
	tt.Append(t, table, "1")
	sameRowIDs(t, table, 3, "0", "3")
	tt.Holds(t, table, "1", "7", "8", "9")
}

func TestACloneKeepsRowIDsAndAssignsOnlyTheMissing(t *testing.T) {
	store := logstore.Memory()
	source := tt.Create(t, store, "id INT", "delta.enableRowTracking=true")
	tt.Append(t, source, "1", "2")
	deleteRowsWhere(t, source, "id = 1")
	addWithoutStatistics(t, store, 3)
	options := &deltalog.Options{Store: tt.Must(logstore.Local(t.TempDir()))(t)}
	tt.Must(alter.Clone(t.Context(), tt.Latest(t, source), "", &alter.CloneOptions{Deep: true, Table: options}))(t)
	clone := tt.Open(t, options.Store)
	tt.Append(t, clone, "3")
	sameRowIDs(t, clone, 6, "2", "3", "6")

	const ids, versions = "delta.rowTracking.materializedRowIdColumnName", "delta.rowTracking.materializedRowCommitVersionColumnName"
	before, after := tt.Latest(t, source).Metadata().Configuration, tt.Latest(t, clone).Metadata().Configuration
	if after[ids] != before[ids] || after[versions] == before[versions] || after[versions] == "" {
		t.Errorf("the source has %v, and the clone %v", before, after)
	}
}
