package maintain_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/delta/delta/cmd/deltactl/internal/lake"
	"github.com/delta/delta/cmd/deltactl/internal/maintain"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/index"
	"github.com/delta/delta/internal/log/managed"
	"github.com/delta/delta/internal/log/managed/managedtest"
	"github.com/delta/delta/internal/table/property"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/optimize"
)

func TestNothingIsDeletedUntilAPolicyAsks(t *testing.T) {
	f := newFixture(t)
	table := f.create("t", "id BIGINT", "delta.deletedFileRetentionDuration=interval 0 seconds", "delta.checkpointInterval=2")
	f.trickle(table, 0, 4)
	tt.Must(table.Checkpoint(t.Context()))(t)
	f.trickle(table, 4, 9) // so that the compaction is a version at which writers clean the log
	long := time.Now().AddDate(0, -3, 0)
	for _, name := range tt.Names(t, f.store("t"), "_delta_log/0") {
		tt.OK(t, os.Chtimes(f.dir+"/t/"+name, long, long))
	}
	before := tt.Names(t, f.store("t"), "")
	f.expect(f.start(), "t compact")
	f.trickle(table, 9, 12)
	f.expect(f.start(), "t checkpoint")
	after := tt.Names(t, f.store("t"), "")
	tt.Same(t, slices.DeleteFunc(before, func(name string) bool { return slices.Contains(after, name) }))

	f.set(table, property.PolicyVacuum, "true")
	f.set(table, property.PolicyCleanLog, "true")
	f.expect(f.start(), "t vacuum", "t clean-log")
	f.equal(len(tt.Names(t, f.store("t"), "part-")), 4)
	tt.Same(t, tt.Names(t, f.store("t"), "00000000000000000000.json"))
	tt.Holds(t, tt.Open(t, f.store("t")), tt.Numbers(0, 12)...)
}

func TestCompactionLeavesAZOrderAlone(t *testing.T) {
	f := newFixture(t)
	table := f.create("t", "id BIGINT", ".checkpoint=false")
	f.trickle(table, 0, 2)
	tt.Must(tt.Must(optimize.ZOrder(t.Context(), table, []string{"id"}, nil))(t).Run(t.Context()))(t)
	ordered := tt.Files(t, f.store("t"))[0].Path
	f.trickle(table, 2, 10)
	f.equal(f.expect(f.start(), "t compact")[0].Result, "rewrote 8 files as 1")
	f.equal(tt.Files(t, f.store("t"))[0].Path, ordered)
	tt.Holds(t, table, tt.Numbers(0, 10)...)
}

func TestAPolicyKeepsAZOrder(t *testing.T) {
	f := newFixture(t)
	table := f.create("t", "id BIGINT", ".zorderBy=id")
	f.trickle(table, 0, 8)
	f.expect(f.start(), "t cluster")
	f.mentions(tt.Files(t, f.store("t"))[0].Tags["ZCUBE_ZORDER_BY"], "id")
	f.trickle(table, 8, 9)
	f.expect(f.start())
	tt.Holds(t, table, tt.Numbers(0, 9)...)
}

func TestRetentionDeletesOnlyRowsPastTheirAge(t *testing.T) {
	for kind, layout := range map[string]string{"TIMESTAMP": time.RFC3339, "TIMESTAMP_NTZ": "2006-01-02T15:04:05", "DATE": time.DateOnly} {
		f := newFixture(t)
		table := f.create("t", "id BIGINT, seen "+kind, ".retainRowsBy=seen", ".retainRowsFor=interval 10 days")
		for id, hours := range []int{12 * 24, 10*24 - 1, 0} {
			tt.Append(t, table, fmt.Sprintf("%d,%q", id, time.Now().UTC().Add(-time.Duration(hours)*time.Hour).Format(layout)))
		}
		tt.Append(t, table, "3,null")
		ids := func() (ids []string) {
			for _, row := range tt.Read(t, tt.Latest(t, table), "") {
				ids = append(ids, row[:1])
			}
			return ids
		}
		f.expect(f.start(), "t retain")
		tt.Same(t, ids(), "1", "2", "3")
		f.expect(f.start())
		f.wait(48 * time.Hour)
		f.expect(f.start(), "t retain")
		tt.Same(t, ids(), "2", "3")
	}
}

func TestRetentionNeedsATimeColumnAndAnAge(t *testing.T) {
	f := newFixture(t)
	f.create("number", "id BIGINT", ".retainRowsBy=id", ".retainRowsFor=interval 1 day")
	f.create("text", "seen DATE", ".retainRowsBy=true OR seen", ".retainRowsFor=interval 1 day")
	f.create("ageless", "seen DATE", ".retainRowsBy=seen")
	f.create("nameless", "seen DATE", ".retainRowsFor=interval 1 day")
	f.expect(f.start(), "number retain failed", "text retain failed", "ageless retain failed", "nameless retain failed")
}

func TestViewsAndIndexesCatchUp(t *testing.T) {
	f := newFixture(t)
	shared := f.create("shared", "id BIGINT", "delta.enableIcebergCompatV2=true", "delta.universalFormat.enabledFormats=iceberg")
	indexed := f.create("indexed", "id BIGINT")
	tt.Must(index.Create(t.Context(), indexed, "id", nil))(t)
	f.expect(f.start())
	f.trickle(shared, 0, 2)
	f.trickle(indexed, 0, 2)
	m := f.start()
	f.expect(m, "shared iceberg", "indexed index")
	f.equal(m.Runs("shared")[0].Reason, "the metadata is 2 versions behind")
	f.equal(tt.Must(index.Inspect(t.Context(), indexed, "id", nil))(t).IndexedFiles, 2)
	f.wait(48 * time.Hour)
	f.expect(m)
}

func TestRulesReadOnlyTheirOwnTable(t *testing.T) {
	f := newFixture(t)
	f.trickle(f.create("other", "id BIGINT"), 0, 1)
	f.create("nosy", "id BIGINT", ".rules=RULE r NO ROWS SELECT * FROM '"+f.dir+"/other'")
	table := f.create("t", "id BIGINT", ".rules=RULE positive EVERY ROW id > 0")
	m := f.start()
	f.expect(m, "nosy rules failed", "t rules")
	f.mentions(m.Runs("nosy")[0].Result, "may read only current and previous")
	tt.Append(t, table, "-77")
	f.expect(f.start(), "nosy rules failed")
	f.wait(2 * time.Hour)
	f.expect(m, "nosy rules failed", "t rules failed")
	f.equal(m.Runs("t")[0].Result, "version 1 fails positive (1 violation)")
}

func TestAReplicaFollowsAndGoesOnlyWhereTheConfigSays(t *testing.T) {
	f := newFixture(t)
	backup, elsewhere := t.TempDir(), t.TempDir()
	f.options.Replicas = map[string]string{"backup": backup}
	table := f.create("sales.orders", "id BIGINT", ".replicateTo=backup")
	f.create("stray", "id BIGINT", ".replicateTo="+elsewhere)
	for _, rows := range []int{1, 2} {
		f.trickle(table, rows-1, rows)
		f.expect(f.start(), "sales.orders replicate", "stray replicate failed")
		tt.Holds(t, tt.Open(t, tt.Must(logstore.Local(backup+"/sales/orders"))(t)), tt.Numbers(0, rows)...)
	}
	f.expect(f.start(), "stray replicate failed")
	f.equal(len(tt.Must(os.ReadDir(elsewhere))(t)), 0)

	f.options.Replicas["backup"] = f.dir + "/backup"
	_, err := maintain.New(t.Context(), tt.Must(lake.InFolder(t.Context(), f.dir, lake.Options{}))(t), f.options)
	tt.Fails(t, err, "one inside the other")
}

func TestTheRecordIsNotWrittenThroughALink(t *testing.T) {
	f := newFixture(t)
	f.create("t", "id BIGINT")
	outside := t.TempDir()
	tt.OK(t, os.Symlink(outside, f.dir+"/t/_maintenance"))
	f.expect(f.startOn(lake.Options{}))
	f.equal(len(tt.Must(os.ReadDir(outside))(t)), 0)
}

// startOn is start without the watched store.
func (f *fixture) startOn(options lake.Options) *maintain.Maintainer {
	return tt.Must(maintain.New(f.Context(), tt.Must(lake.InFolder(f.Context(), f.dir, options))(f), f.options))(f)
}

func TestWhatACatalogKeepsToItselfIsLeftToIt(t *testing.T) {
	f := newFixture(t)
	manager := managedtest.NewTable()
	manager.Allowed = nil
	manage := func(files logstore.Store) logstore.Store { return managed.New(files, manager.Client(nil)) }
	table := tt.Create(t, manage(f.store("t")), "id BIGINT", property.PolicyVacuum+"=true", property.PolicyCleanLog+"=true")
	f.trickle(table, 0, 8)
	tt.OK(t, table.Close())
	f.expect(f.startOn(lake.Options{Adapt: manage}))
	manager.Allowed = []managed.Maintenance{managed.Reorganization}
	f.wait(48 * time.Hour)
	f.expect(f.startOn(lake.Options{Adapt: manage}), "t compact")
}

// TestMain is also the stand-in for Spark.
func TestMain(m *testing.M) {
	if len(os.Args) != 7 || os.Args[1] != "run" {
		os.Exit(m.Run())
	}
	if err := runTask(context.Background(), os.Args[2], os.Args[4], os.Args[6]); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func runTask(ctx context.Context, location, tasksPath, resultsPath string) error {
	table, err := deltalog.Open(ctx, location, nil)
	if err != nil {
		return err
	}
	var task optimize.Task
	data, _ := os.ReadFile(tasksPath)
	if err := json.Unmarshal(data, &task); err != nil {
		return err
	}
	result, err := optimize.RunTask(ctx, table, task, nil)
	if err != nil {
		return err
	}
	data, _ = json.Marshal(result)
	return os.WriteFile(resultsPath, data, 0o600)
}

func TestOnlyALargeJobGoesToSpark(t *testing.T) {
	f := newFixture(t)
	large := f.create("large", "id BIGINT")
	f.trickle(large, 0, 8)
	f.trickle(f.create("small", "id BIGINT", ".compactMinFiles=2"), 0, 2)
	f.options.SparkAbove = 4 * tt.Files(t, f.store("small"))[0].Size
	f.options.SparkCommand = []string{filepath.Join(f.dir, "missing")}
	f.expect(f.startOn(lake.Options{}), "large compact failed", "small compact")
	f.options.SparkCommand = []string{tt.Must(os.Executable())(t)}
	f.equal(f.expect(f.startOn(lake.Options{}), "large compact")[0].Result, "Spark rewrote 8 files as 1")
	tt.Holds(t, large, tt.Numbers(0, 8)...)
}
