package vacuum_test

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/dml"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/vacuum"
)

func planEverything(t *testing.T, table *deltalog.Table) *vacuum.Plan {
	return tt.Must(vacuum.NewPlan(t.Context(), table, &vacuum.Options{Retain: new(time.Duration), Force: true}))(t)
}

func TestThePlanSaysWhichVersionsItEnds(t *testing.T) {
	ctx := t.Context()
	table := tt.Create(t, logstore.Memory(), "id BIGINT")
	overwrite := func(row string) { tt.Must(table.Overwrite(ctx, tt.Rows(t, "id BIGINT", row), nil))(t) }
	ends := func(want ...vacuum.VersionRange) {
		t.Helper()
		plan := planEverything(t, table)
		if got := tt.Must(plan.EndedVersions(ctx))(t); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		tt.Must(plan.Run(ctx))(t)
	}
	overwrite("1")
	overwrite("2")
	overwrite("3")
	tt.Must(alter.Restore(ctx, table, tt.Must(table.AtVersion(ctx, 1))(t), nil))(t)
	ends(vacuum.VersionRange{From: 2, To: 3}) // which makes versions 5 and 6
	ends()
	overwrite("7")
	ends(vacuum.VersionRange{From: 1, To: 1}, vacuum.VersionRange{From: 4, To: 6})
}

func TestEmptiedFoldersGoAndOthersStay(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	store := tt.Must(logstore.Local(dir))(t)
	table := tt.Create(t, store, "id BIGINT, a INT, b INT", "a", "b")
	tt.Append(t, table, "1,1,1", "2,2,1", "3,2,2")
	tt.Put(t, store, "a=1/b=1/.gone.parquet.crc", "as Hadoop leaves")
	tt.OK(t, os.Mkdir(filepath.Join(dir, "mine"), 0o700))
	tt.Must(dml.Delete(ctx, table, deltalog.SQL("b = 1"), nil))(t)
	tt.Must(planEverything(t, table).Run(ctx))(t)
	for name, stays := range map[string]bool{"a=1": false, "a=2/b=1": false, "a=2/b=2": true, "mine": true} {
		if _, err := os.Stat(filepath.Join(dir, name)); (err == nil) != stays {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAWriterMakesAFolderAgainThatIsBeingRemoved(t *testing.T) {
	store := tt.Must(logstore.Local(t.TempDir()))(t)
	paths := tt.State(t, tt.Create(t, store, "id BIGINT")).Log.Paths
	var writers sync.WaitGroup
	for _, name := range []string{"a=1/b=1/x", "a=1/b=1/y", "a=1/b=2/z"} {
		writers.Go(func() {
			for range 100 {
				if err := store.Create(t.Context(), name, nil); err != nil {
					t.Error(err)
				}
				if err := store.Delete(t.Context(), name); err != nil {
					t.Error(err)
				}
				paths.RemoveEmptiedDirs([]string{name})
			}
		})
	}
	writers.Wait()
}
