package refs_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/refs"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/optimize"
	"github.com/delta/delta/vacuum"
)

const (
	columns     = "id BIGINT, v STRING"
	noRetention = "delta.deletedFileRetentionDuration=interval 0 hours"
	withVectors = "delta.enableDeletionVectors=true"
	withFeed    = "delta.enableChangeDataFeed=true"
	withRowIDs  = "delta.enableRowTracking=true"
)

// seeded returns a table whose version 1 holds the ids 1 and 2, and whose version 2 adds 11 and 12.
func seeded(t *testing.T, store logstore.Store, settings ...string) *deltalog.Table {
	table := tt.Create(t, store, columns, settings...)
	tt.Append(t, table, `1,"a"`, `2,"b"`)
	tt.Append(t, table, `11,"k"`, `12,"l"`)
	return table
}

// fork makes the branch "work", and opens it.
func fork(t *testing.T, table *deltalog.Table) *deltalog.Table {
	t.Helper()
	tt.Must(refs.CreateBranch(t.Context(), table, "work", nil))(t)
	branch := tt.Must(refs.OpenBranch(t.Context(), table, "work"))(t)
	t.Cleanup(func() { tt.OK(t, branch.Close()) })
	return branch
}

// publish also drops the branch, on which the main line must not depend.
func publish(t *testing.T, table *deltalog.Table) refs.PublishResult {
	t.Helper()
	result := tt.Must(refs.Publish(t.Context(), table, "work", nil))(t)
	tt.Must(refs.DropBranch(t.Context(), table, "work", nil))(t)
	for file, err := range tt.Latest(t, table).Files(t.Context(), deltalog.Expr{}) {
		tt.OK(t, err)
		if strings.Contains(file.Path, ":/") || strings.HasPrefix(file.Path, "_") || file.DeletionVector != nil && file.DeletionVector.StorageType == "p" {
			t.Fatalf("the table names %+v", file)
		}
	}
	return result
}

func conflictOf(err error) conflict.Kind {
	if lost, ok := errors.AsType[*conflict.Error](err); ok {
		return lost.Kind
	} else if err != nil {
		return conflict.Kind(err.Error())
	}
	return ""
}

func remove(t *testing.T, table *deltalog.Table, where string) {
	t.Helper()
	tt.Must(dml.Delete(t.Context(), table, deltalog.SQL(where), nil))(t)
}

func update(t *testing.T, table *deltalog.Table, value, where string) {
	t.Helper()
	tt.Must(dml.Update(t.Context(), table, dml.Assignments{"v": deltalog.SQL("?", value)}, deltalog.SQL(where), nil))(t)
}

func upsert(t *testing.T, table *deltalog.Table, rows ...string) {
	t.Helper()
	tt.Must(dml.Upsert(t.Context(), table, tt.Rows(t, columns, rows...), []string{"id"}, nil))(t)
}

func overwrite(t *testing.T, table *deltalog.Table, rows ...string) {
	t.Helper()
	tt.Must(table.Overwrite(t.Context(), tt.Rows(t, columns, rows...), nil))(t)
}

func compact(t *testing.T, table *deltalog.Table) {
	t.Helper()
	tt.Must(tt.Must(optimize.Compact(t.Context(), table, nil))(t).Run(t.Context()))(t)
}

func change(t *testing.T, table *deltalog.Table, changes ...alter.Change) {
	t.Helper()
	tt.Must(alter.Apply(t.Context(), table, changes, nil))(t)
}

func sweep(t *testing.T, table *deltalog.Table) vacuum.Result {
	t.Helper()
	return tt.Must(tt.Must(vacuum.NewPlan(t.Context(), table, &vacuum.Options{Force: true}))(t).Run(t.Context()))(t)
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}
