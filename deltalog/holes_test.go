package deltalog_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/logfile"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/optimize"
)

func liveFiles(t *testing.T, table *deltalog.Table) []*actions.Add {
	return tt.Must(parallel.Collect(tt.Latest(t, table).Files(t.Context(), deltalog.Expr{})))(t)
}

// fileOf puts a data file with some ids into a store.
func fileOf(t *testing.T, store logstore.Store, rows ...string) *actions.Add {
	donor := logstore.Memory()
	tt.Append(t, tt.Create(t, donor, ids), rows...)
	file := tt.Actions(t, donor, 1)[1].Add
	tt.Put(t, store, file.Path, string(tt.Must(logstore.ReadAll(t.Context(), donor, file.Path))(t)))
	return file
}

func TestARearrangementKeepsTheRows(t *testing.T) {
	for _, c := range []struct {
		appendOnly bool
		rows       []string
		says       string
	}{
		{true, nil, "appendOnly"}, {true, []string{"1", "3"}, "appendOnly"}, {true, []string{"2", "1"}, ""},
		{false, nil, "more than rearrange"}, {false, []string{"1", "2", "3"}, "more than rearrange"}, {false, []string{"2", "1"}, ""},
	} {
		store := logstore.Memory()
		table := tt.Create(t, store, ids, fmt.Sprint("delta.appendOnly=", c.appendOnly))
		tt.Append(t, table, "1")
		tt.Append(t, table, "2")
		tx := tt.Must(table.Begin(t.Context()))(t)
		if tx.Remove(liveFiles(t, table)...); c.rows != nil {
			tx.Add(fileOf(t, store, c.rows...))
		}
		if _, err := tx.Commit(t.Context(), &deltalog.CommitOptions{Rearranges: true}); c.says == "" {
			tt.OK(t, err)
		} else if tt.Fails(t, err, c.says); errors.Is(err, deltalog.ErrConstraint) != c.appendOnly {
			t.Error(err)
		}
		tt.Holds(t, table, "1", "2")
	}
}

func TestATransactionNamesFilesAsTheTableHasThem(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), ids, "delta.enableDeletionVectors=true")
	tt.Append(t, table, "1", "2")
	unmasked := liveFiles(t, table)[0]
	tt.Must(dml.Delete(t.Context(), table, deltalog.SQL("id = 1"), nil))(t)
	for says, change := range map[string]func(*deltalog.Txn){
		"absent cannot be removed":     func(tx *deltalog.Txn) { tx.Remove(&actions.Add{Path: "absent", Size: 1}) },
		".parquet cannot be removed":   func(tx *deltalog.Txn) { tx.Remove(unmasked) },
		"with another deletion vector": func(tx *deltalog.Txn) { tx.Add(unmasked) },
	} {
		tx := tt.Must(table.Begin(t.Context()))(t)
		change(tx)
		_, err := tx.Commit(t.Context(), nil)
		tt.Fails(t, err, says)
	}
	tt.Holds(t, table, "2")
}

// meanwhile returns a handle whose first commit is preceded by something else.
func meanwhile(t *testing.T, store logstore.Store, do func()) *deltalog.Table {
	once := sync.OnceFunc(do)
	return tt.Open(t, &tt.Hooked{Store: store, OnCreate: func(ctx context.Context, name string, data []byte) error {
		once()
		return store.Create(ctx, name, data)
	}})
}

func TestAnAppendDoesNotPassAProtocolThatAsksForOtherFiles(t *testing.T) {
	for feature, conflicts := range map[string]bool{"materializePartitionColumns": true, "domainMetadata": false} {
		store := logstore.Memory()
		tt.Create(t, store, "id INT, p INT", "p")
		table := meanwhile(t, store, func() {
			tt.Put(t, store, logfile.CommitName(1),
				`{"protocol":{"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":["appendOnly","invariants","`+feature+`"]}}`)
		})
		_, err := table.Append(t.Context(), tt.Rows(t, "id INT, p INT", "1,1"), nil)
		if lost, ok := errors.AsType[*conflict.Error](err); ok != conflicts || ok && lost.Kind != conflict.ProtocolChanged || !ok && err != nil {
			t.Errorf("%s: %v", feature, err)
		}
	}
}

func TestWhatDependsOnRowsDoesNotLoseToOptimize(t *testing.T) {
	for name, c := range map[string]struct {
		run  func(*deltalog.Table) error
		rows []string
	}{
		"overwrite": {func(table *deltalog.Table) error {
			_, err := table.Overwrite(t.Context(), tt.Rows(t, ids, "9"), nil)
			return err
		}, []string{"9"}},
		"restore": {func(table *deltalog.Table) error {
			_, err := alter.Restore(t.Context(), table, tt.Must(table.AtVersion(t.Context(), 1))(t), nil)
			return err
		}, []string{"1"}},
		"constraint": {func(table *deltalog.Table) error {
			_, err := alter.Apply(t.Context(), table, []alter.Change{alter.AddConstraint("positive", "id > 0")}, nil)
			return err
		}, []string{"1", "2"}},
	} {
		t.Run(name, func(t *testing.T) {
			store := logstore.Memory()
			other := tt.Create(t, store, ids)
			tt.Append(t, other, "1")
			tt.Append(t, other, "2")
			tt.OK(t, c.run(meanwhile(t, store, func() {
				tt.Must(tt.Must(optimize.Compact(t.Context(), other, nil))(t).Run(t.Context()))(t)
				tt.Must(tt.Must(optimize.ZOrder(t.Context(), other, []string{"id"}, nil))(t).Run(t.Context()))(t)
			})))
			cold := tt.Open(t, store)
			if tt.Holds(t, cold, c.rows...); tt.Latest(t, cold).Version() != 5 {
				t.Error("optimize did not come first")
			}
		})
	}
}

func TestAnOverwriteLosesIfAnAppendedRowHasJoinedItsFiles(t *testing.T) {
	store := logstore.Memory()
	other := tt.Create(t, store, ids, "delta.isolationLevel=WriteSerializable")
	tt.Append(t, other, "1")
	_, err := meanwhile(t, store, func() {
		tt.Append(t, other, "2")
		tt.Must(tt.Must(optimize.Compact(t.Context(), other, nil))(t).Run(t.Context()))(t)
	}).Overwrite(t.Context(), tt.Rows(t, ids, "9"), nil)
	tt.Fails(t, err, "conflict")
	tt.Holds(t, other, "1", "2")
}

func TestAFirstWriteIsToldFromATableThatHasLostItsLog(t *testing.T) {
	store := logstore.Memory()
	firstWrite := func(store logstore.Store, row string) error {
		table := tt.Must(deltalog.Open(t.Context(), "", &deltalog.Options{Store: store, CreateOnWrite: &deltalog.Definition{}}))(t)
		_, err := table.Append(t.Context(), tt.Rows(t, ids, row), nil)
		return errors.Join(err, table.Close())
	}
	tt.Put(t, store, logfile.Dir+"/.creating-dead", "")
	tt.OK(t, firstWrite(&tt.Hooked{Store: store, OnCreate: func(ctx context.Context, name string, data []byte) error {
		if name == logfile.CommitName(0) {
			tt.OK(t, firstWrite(store, "2"))
		}
		return store.Create(ctx, name, data)
	}}, "1"))
	tt.Holds(t, tt.Open(t, store), "1", "2")
	tt.Same(t, tt.Names(t, store, "/."))

	tt.OK(t, store.Delete(t.Context(), tt.Names(t, store, logfile.Dir)...))
	tt.Fails(t, firstWrite(store, "3"), "other files", "convert")
}

func TestALostHeadIsRefusedByAnyTraceOfIt(t *testing.T) {
	for _, kept := range []string{logfile.ChecksumName(2), logfile.Pointer} {
		store := logstore.Memory()
		table := tt.Open(t, counting(t, store, 2))
		tt.Must(table.Checkpoint(t.Context()))(t)
		gone := append(tt.Names(t, store, logfile.Prefix(2)), logfile.Pointer)
		tt.OK(t, store.Delete(t.Context(), slices.DeleteFunc(gone, func(name string) bool { return name == kept })...))
		for _, handle := range []*deltalog.Table{table, tt.Open(t, store)} {
			_, readErr := handle.Latest(t.Context())
			_, writeErr := handle.Append(t.Context(), tt.Rows(t, ids, "9"), nil)
			if !errors.Is(readErr, deltalog.ErrCorrupt) || !errors.Is(writeErr, deltalog.ErrCorrupt) {
				t.Fatalf("with %s: %v, %v", kept, readErr, writeErr)
			}
			tt.Same(t, tt.Read(t, tt.Must(handle.AtVersion(t.Context(), 1))(t), ""), "1")
		}
	}
}

func TestLongPartitionValuesFitInAKey(t *testing.T) {
	store, value := logstore.Memory(), `,"`+strings.Repeat("東", 21)+`"`
	table := tt.Create(t, store, "id INT, a STRING, b STRING, c STRING, d STRING, e STRING, f STRING", "a", "b", "c", "d", "e", "f")
	rows := []string{"1" + strings.Repeat(value, 6), "2" + strings.Repeat(`,"x"`, 6)}
	tt.Append(t, table, rows...)
	tt.Holds(t, table, rows...)
	for _, name := range tt.Names(t, store, "") {
		if len(name) > 800 {
			t.Errorf("a name has %d bytes", len(name))
		}
	}
	if len(tt.Names(t, store, "a=x/b=x/")) != 1 {
		t.Error("short values do not name their directories")
	}
}
