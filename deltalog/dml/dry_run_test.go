package dml_test

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestADryRunGivesTheTrueCountsAndStoresNothing(t *testing.T) {
	const columns = "id BIGINT, note STRING"
	ctx, some := t.Context(), deltalog.SQL("id >= 2")
	for name, operation := range map[string]func(*deltalog.Table, bool) (dml.Result, error){
		"delete": func(table *deltalog.Table, dry bool) (dml.Result, error) {
			return dml.Delete(ctx, table, some, &dml.Options{DryRun: dry, Once: deltalog.Batch("app", 1)})
		},
		"update": func(table *deltalog.Table, dry bool) (dml.Result, error) {
			return dml.Update(ctx, table, dml.Assignments{"note": deltalog.SQL("'z'")}, some, &dml.Options{DryRun: dry})
		},
		"upsert": func(table *deltalog.Table, dry bool) (dml.Result, error) {
			return dml.Upsert(ctx, table, tt.Rows(t, columns, `2,"x"`, `9,"y"`), []string{"id"}, &dml.MergeOptions{Options: dml.Options{DryRun: dry}})
		},
		"replace": func(table *deltalog.Table, dry bool) (dml.Result, error) {
			return dml.Replace(ctx, table, tt.Rows(t, columns, `9,"y"`), some, &deltalog.WriteOptions{DryRun: dry})
		},
	} {
		for _, vectors := range []string{"false", "true"} {
			store := logstore.Memory()
			table := tt.Create(t, store, columns, "delta.enableChangeDataFeed=true", "delta.enableDeletionVectors="+vectors)
			tt.Append(t, table, `1,"a"`, `2,"b"`, `3,"c"`)
			stored := errors.New("a dry run has stored a file")
			dry := tt.Must(operation(tt.Open(t, &tt.Hooked{
				Store:    store,
				OnPut:    func(context.Context, string, io.Reader) error { return stored },
				OnCreate: func(context.Context, string, []byte) error { return stored },
			}), true))(t)
			want := tt.Must(operation(table, false))(t)
			if want.Version, want.Committed = want.Version-1, !want.Committed; dry != want {
				t.Errorf("%s: got %+v, want %+v", name, dry, want)
			}
		}
	}
}
