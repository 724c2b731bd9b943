package view_test

import (
	"context"
	"testing"
	"time"

	"github.com/delta/delta/deltalog"
	_ "github.com/delta/delta/deltalog/iceberg"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/view"
	"github.com/delta/delta/internal/log/state"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/vacuum"
)

// settings holds, by the view's folder, the properties that ask for it.
var settings = map[string][]string{
	"metadata":                 {"delta.enableIcebergCompatV2=true", "delta.universalFormat.enabledFormats=iceberg"},
	"_symlink_format_manifest": {"delta.compatibility.symlinkFormatManifest.enabled=true"},
}

func latest(t *testing.T, table *deltalog.Table) *state.Snapshot {
	return (*engine.Snapshot)(tt.Latest(t, table)).State()
}

func TestEveryViewKeepsToItsFolderAndCanBeRebuilt(t *testing.T) {
	for _, v := range view.All() {
		t.Run(v.Name(), func(t *testing.T) {
			ctx, store := t.Context(), logstore.Memory()
			if v.Wanted(latest(t, tt.Create(t, logstore.Memory(), "id BIGINT")).Table) {
				t.Error("a plain table wants it")
			}
			tt.OK(t, tt.Create(t, store, "id BIGINT", settings[v.Dir()]...).Close())
			tt.OK(t, store.Delete(ctx, tt.Names(t, store, v.Dir()+"/")...))
			table := tt.Must(deltalog.Open(ctx, "", &deltalog.Options{Store: store, Background: deltalog.Background{NoViews: true}}))(t)
			tt.Append(t, table, "1")
			tt.OK(t, table.Shutdown(ctx))
			before := tt.Names(t, store, "")
			tt.Same(t, tt.Names(t, store, v.Dir()+"/"))

			tt.OK(t, parallel.Each(ctx, 4, 4, func(ctx context.Context, _ int) error { return v.Update(ctx, latest(t, table)) }))
			own := tt.Names(t, store, v.Dir()+"/")
			if len(own) == 0 || !v.Wanted(latest(t, table).Table) {
				t.Fatal("the view is not wanted, or has no file")
			}
			tt.OK(t, v.Update(ctx, latest(t, table)))
			tt.Same(t, tt.Names(t, store, ""), append(before, own...)...)

			plan := tt.Must(vacuum.NewPlan(ctx, table, &vacuum.Options{Retain: new(time.Duration), Force: true, DeleteForeign: true}))(t)
			if len(plan.Files) > 0 {
				t.Errorf("vacuum would delete %v", plan.Files)
			}
		})
	}
}
