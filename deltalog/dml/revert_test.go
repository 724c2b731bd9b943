package dml_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/dml"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/optimize"
)

func revertOne(t *testing.T, table *deltalog.Table, version int64) error {
	_, err := dml.Revert(t.Context(), table, version, version, nil)
	return err
}

func refusedBy(t *testing.T, err error, want dml.LaterCommitError) {
	t.Helper()
	if got, ok := errors.AsType[*dml.LaterCommitError](err); !ok || *got != want {
		t.Fatalf("got %v, want %v", err, &want)
	}
}

func compact(t *testing.T, table *deltalog.Table) {
	tt.Must(tt.Must(optimize.Compact(t.Context(), table, nil))(t).Run(t.Context()))(t)
}

func redefine(t *testing.T, table *deltalog.Table, changes ...alter.Change) {
	tt.Must(alter.Apply(t.Context(), table, changes, nil))(t)
}

func TestEachCopyOfABatchIsRevertedOnce(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT")
	for range 3 {
		tt.Append(t, table, "1", "2")
	}
	compact(t, table)
	tt.OK(t, revertOne(t, table, 2))
	refusedBy(t, revertOne(t, table, 2), dml.LaterCommitError{Version: 5, Reverted: true})
	tt.OK(t, revertOne(t, table, 3))
	tt.Holds(t, table, "1", "2")
	tt.OK(t, revertOne(t, table, 5))
	tt.OK(t, revertOne(t, table, 2))
	tt.Holds(t, table, "1", "2")
}

func TestARevertLeavesRowsThatWereWrittenAgain(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT")
	tt.Append(t, table, "1", "2")
	remove(t, table, "id = 1")
	tt.Append(t, table, "1")
	refusedBy(t, revertOne(t, table, 1), dml.LaterCommitError{Version: 2})
	refusedBy(t, revertOne(t, table, 2), dml.LaterCommitError{Version: 3})
	tt.Must(table.Overwrite(t.Context(), tt.Rows(t, "id INT", "1", "2"), nil))(t)
	refusedBy(t, revertOne(t, table, 3), dml.LaterCommitError{Version: 4})
	tt.Must(alter.Restore(t.Context(), table, tt.Must(table.AtVersion(t.Context(), 1))(t), nil))(t)
	refusedBy(t, revertOne(t, table, 2), dml.LaterCommitError{Version: 5, Reverted: true})
	tt.OK(t, revertOne(t, table, 1))
	tt.Holds(t, table)
}

func TestRevertedRowsKeepTheirIDs(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT", "delta.enableRowTracking=true")
	tt.Append(t, table, "1", "2")
	tt.Append(t, table, "1")
	tt.Must(dml.Update(t.Context(), table, dml.Assignments{"id": deltalog.SQL("9")}, deltalog.SQL("id = 2"), nil))(t)
	compact(t, table)
	tt.OK(t, revertOne(t, table, 2))
	tt.OK(t, revertOne(t, table, 3))
	rows := tt.Must(tt.Drain(tt.Must(tt.Latest(t, table).Scan(t.Context(), &deltalog.ScanOptions{RowTracking: true}))(t)))(t)
	tt.Same(t, rows, "1,0,1", "2,1,6")
}

func TestARevertFollowsLaterDefinitions(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id INT, old STRING, spare STRING", "delta.columnMapping.mode=name", "delta.enableTypeWidening=true")
	tt.Append(t, table, `1,"a","x"`, `2,"b","y"`)
	tt.Append(t, table, `3,"c","z"`)
	remove(t, table, "id = 1")
	redefine(t, table, alter.RenameColumn("old", "name"), alter.DropColumns("spare"), alter.SetType("id", tt.Schema(t, "id BIGINT")[0].Type),
		alter.AddConstraint("large", "id > 1"))
	tt.Must(table.Append(t.Context(), tt.Rows(t, "id BIGINT, name STRING, more INT", `4,"d",7`), &deltalog.WriteOptions{MergeSchema: true}))(t)
	compact(t, table)

	files := tt.Names(t, store, ".parquet")
	if err := revertOne(t, table, 3); !errors.Is(err, deltalog.ErrConstraint) {
		t.Fatal(err)
	}
	tt.Same(t, tt.Names(t, store, ".parquet"), files...)
	tt.Fails(t, revertOne(t, table, 4), "definition")
	redefine(t, table, alter.DropConstraint("large"))
	tt.OK(t, revertOne(t, table, 3))
	tt.OK(t, revertOne(t, table, 2))
	tt.Holds(t, table, `1,"a",null`, `2,"b",null`, `4,"d",7`)

	replaced := tt.Must(table.Overwrite(t.Context(), tt.Rows(t, "other INT", "5"), &deltalog.OverwriteOptions{OverwriteSchema: true}))(t)
	tt.Fails(t, revertOne(t, table, replaced.Version), "only a restore")
	refusedBy(t, revertOne(t, table, replaced.Version-1), dml.LaterCommitError{Version: replaced.Version})
}

func TestARevertCrossesAColumnThatGotItsTypeLater(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT")
	merging := &deltalog.WriteOptions{MergeSchema: true}
	tt.Must(table.Append(t.Context(), tt.Rows(t, "id INT, open VOID", "1,null", "2,null"), merging))(t)
	remove(t, table, "id = 1")
	tt.Must(table.Append(t.Context(), tt.Rows(t, "id INT, open INT", "3,7"), merging))(t)
	tt.OK(t, revertOne(t, table, 2))
	tt.OK(t, revertOne(t, table, 1))
	tt.Holds(t, table, "3,7")
}

func TestARevertMeetsAWriterThatGetsInFirst(t *testing.T) {
	for name, c := range map[string]struct {
		winner  func(*testing.T, *deltalog.Table)
		refusal *dml.LaterCommitError
		rows    string
	}{
		"an append":               {func(t *testing.T, table *deltalog.Table) { tt.Append(t, table, "2", "7") }, nil, "1 3 7 2 7"},
		"a compaction":            {compact, nil, "1 3 7"},
		"a delete of other rows":  {func(t *testing.T, table *deltalog.Table) { remove(t, table, "id = 7") }, nil, "1 3"},
		"a delete of its rows":    {func(t *testing.T, table *deltalog.Table) { remove(t, table, "id = 11") }, &dml.LaterCommitError{Version: 4}, "13 7"},
		"an append of an old row": {func(t *testing.T, table *deltalog.Table) { tt.Append(t, table, "3") }, &dml.LaterCommitError{Version: 4}, "11 13 7 3"},
		"the same revert":         {func(t *testing.T, table *deltalog.Table) { tt.OK(t, revertOne(t, table, 2)) }, &dml.LaterCommitError{Version: 4, Reverted: true}, "1 3 7"},
	} {
		t.Run(name, func(t *testing.T) {
			store := logstore.Memory()
			other := tt.Create(t, store, "id INT")
			tt.Append(t, other, "1", "3")
			tt.Must(dml.Update(t.Context(), other, dml.Assignments{"id": deltalog.SQL("id + 10")}, deltalog.SQL("true"), nil))(t)
			tt.Append(t, other, "7")
			raced := false
			err := revertOne(t, tt.Open(t, &tt.Hooked{Store: store, OnCreate: func(ctx context.Context, name string, data []byte) error {
				if !raced {
					raced = true
					c.winner(t, other)
				}
				return store.Create(ctx, name, data)
			}}), 2)
			if c.refusal != nil {
				refusedBy(t, err, *c.refusal)
			} else {
				tt.OK(t, err)
			}
			tt.Holds(t, other, strings.Fields(c.rows)...)
		})
	}
}
