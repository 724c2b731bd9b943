package managed_test

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/doctor"
	"github.com/delta/delta/deltalog/index"
	"github.com/delta/delta/deltalog/refs"
	"github.com/delta/delta/erase"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/managed"
	"github.com/delta/delta/internal/log/managed/managedtest"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/optimize"
	"github.com/delta/delta/vacuum"
)

// withoutLogWrites lets commits be staged, and none be published.
type withoutLogWrites struct{ logstore.Store }

func (s withoutLogWrites) Put(ctx context.Context, name string, r io.Reader) error {
	if logfile.Parse(name).Kind != logfile.Other {
		return errors.New("the writer has died")
	}
	return s.Store.Put(ctx, name, r)
}

func failure[T any](_ T, err error) error { return err }

var everything = &vacuum.Options{Retain: new(time.Duration(0)), Force: true}

func TestMaintenanceNeedsTheCatalogsLeave(t *testing.T) {
	ctx, f := t.Context(), newFixture(t, "delta.autoOptimize.autoCompact=true", "delta.checkpointInterval=5")
	f.catalog.Allowed = nil
	table := f.open()
	for _, row := range tt.Numbers(0, 60) {
		tt.Append(t, table, row)
	}
	tt.OK(t, table.Shutdown(ctx))
	if version := tt.Latest(t, table).Version(); version != 60 || len(tt.Names(t, f.files, "60.checkpoint")) != 1 {
		t.Errorf("60 appends made %d versions, or no checkpoint", version)
	}
	tt.Fails(t, failure(optimize.Compact(ctx, f.open(), nil)), "does not let clients rewrite")
	tt.Fails(t, failure(alter.Repartition(ctx, f.open(), []string{"bucket(2, id)"}, nil)), "does not let clients rewrite")
	tt.Fails(t, failure(vacuum.NewPlan(ctx, f.open(), everything)), "does not let clients delete")
}

func TestTagsAndTheIndexWork(t *testing.T) {
	ctx, f := t.Context(), newFixture(t)
	f.appendUnpublished("1", "2")
	table := f.open()
	tt.Must(refs.CreateTag(ctx, table, "q4", nil))(t)
	tt.Must(index.Create(ctx, table, "id", nil))(t)
	tt.Same(t, tt.Read(t, tt.Latest(t, f.open()), "id = 2"), "2")
	tt.Must(dml.Delete(ctx, table, deltalog.SQL("id = 1"), nil))(t)
	tt.Append(t, table, "3")
	tt.Must(tt.Must(optimize.Compact(ctx, table, nil))(t).Run(ctx))(t)
	tt.Must(tt.Must(vacuum.NewPlan(ctx, table, everything))(t).Run(ctx))(t)
	tt.OK(t, table.Shutdown(ctx))
	tt.Same(t, tt.Read(t, tt.Must(refs.AtTag(ctx, f.open(), "q4"))(t), "true"), "1", "2")
	tt.Holds(t, f.open(), "2", "3")
	if report := tt.Must(doctor.Check(ctx, f.open(), &doctor.Options{Deep: true}))(t); report.Damaged() {
		t.Errorf("%+v", report.Findings)
	}
}

func TestWhatWouldGoPastTheCatalogIsRefusedWithTheReason(t *testing.T) {
	ctx, f := t.Context(), newFixture(t)
	table := f.open()
	tt.Append(t, table, "1")
	tt.Fails(t, failure(refs.CreateBranch(ctx, table, "dev", nil)), "catalog-managed", "second log")
	tt.Fails(t, failure(erase.NewPlan(ctx, table, deltalog.SQL("id = 1"), nil)), "catalog-managed", "rewrite commits")
	tt.Fails(t, failure(alter.Clone(ctx, tt.Latest(t, table), t.TempDir(), nil)), "catalog-managed", "deep")
	tt.Fails(t, failure(alter.DropFeature(ctx, table, "catalogManaged", nil)), "catalog-managed")
	off := alter.SetProperties(map[string]string{"delta.enableInCommitTimestamps": "false"})
	tt.Fails(t, failure(alter.Apply(ctx, table, []alter.Change{off}, nil)), "in-commit timestamps")
}

func TestADeepCloneLeavesOneCatalogAndJoinsAnother(t *testing.T) {
	ctx, f := t.Context(), newFixture(t, "io.unitycatalog.tableId=first")
	f.appendUnpublished("1")
	plain := tt.Must(logstore.Local(t.TempDir()))(t)
	second := fixture{t, tt.Must(logstore.Local(t.TempDir()))(t), managedtest.NewTable()}
	second.catalog.Required["io.unitycatalog.tableId"] = "second"
	for _, rows := range [][]string{{"1"}, {"1", "2"}} {
		tt.Must(alter.Clone(ctx, tt.Latest(t, f.open()), "", &alter.CloneOptions{Deep: true, Table: &deltalog.Options{Store: plain}}))(t)
		tt.Holds(t, tt.Open(t, plain), rows...)
		tt.Must(alter.Clone(ctx, tt.Latest(t, tt.Open(t, plain)), "", &alter.CloneOptions{Deep: true, Table: &deltalog.Options{Store: second.store()}}))(t)
		tt.Holds(t, second.open(), rows...)
		tt.Append(t, f.open(), "2")
	}
	for id, table := range map[string]*deltalog.Table{"": tt.Open(t, plain), "second": second.open()} {
		if got := tt.Latest(t, table).Metadata().Configuration["io.unitycatalog.tableId"]; got != id {
			t.Errorf("the clone is bound to %q, want %q", got, id)
		}
	}
}

func TestACommitSaysWhichPropertiesItRemoves(t *testing.T) {
	f := newFixture(t, "owner=ann", "team=a")
	table := f.open()
	tt.Must(alter.Apply(t.Context(), table, []alter.Change{alter.UnsetProperties("owner")}, nil))(t)
	var removed []string
	tt.Actions(t, f.store(), 1)[0].CommitInfo.Lookup(managed.RemovedProperties, &removed)
	tt.Same(t, removed, "owner")
}

func TestTheDoctorAdvisesNoMaintenanceThatIsTheCatalogs(t *testing.T) {
	f := newFixture(t)
	f.catalog.Allowed = nil
	f.appendUnpublished("1", "2", "3")
	if report := tt.Must(doctor.Check(t.Context(), f.open(), nil))(t); len(report.Findings) > 0 || report.Rows != 3 {
		t.Errorf("%+v", report)
	}
}

func TestARequiredPropertyStaysThoughTheCatalogDoesNotCheck(t *testing.T) {
	f := newFixture(t, "io.unitycatalog.tableId=first")
	f.catalog.Required["io.unitycatalog.tableId"] = "first"
	for _, change := range []alter.Change{alter.UnsetProperties("io.unitycatalog.tableId"), alter.SetProperties(map[string]string{"io.unitycatalog.tableId": "x"})} {
		tt.Fails(t, failure(alter.Apply(t.Context(), f.open(), []alter.Change{change}, nil)), "requires io.unitycatalog.tableId=first")
	}
}
