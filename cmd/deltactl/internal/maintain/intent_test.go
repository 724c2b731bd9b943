package maintain_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/delta/delta/cmd/deltactl/internal/lake"
	"github.com/delta/delta/cmd/deltactl/internal/maintain"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/internal/table/property"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

const oldDay, lateDay = `"2001-01-01"`, `"8001-01-01"`

func (f *fixture) alter(table *deltalog.Table, change alter.Change) {
	f.Helper()
	tt.Must(alter.Apply(f.Context(), table, []alter.Change{change}, nil))(f)
}

func (f *fixture) rows(name string) int {
	return len(tt.Read(f, tt.Latest(f, tt.Open(f, f.store(name))), ""))
}

func TestAPolicyFollowsItsColumns(t *testing.T) {
	f := newFixture(t)
	table := f.create("t", "seen DATE, born DATE", "delta.columnMapping.mode=name", ".retainRowsBy=seen", ".retainRowsFor=interval 1 day", ".zorderBy=seen")
	tt.Append(t, table, lateDay+","+oldDay)
	before := tt.Latest(t, table)
	f.alter(table, alter.RenameColumn("seen", "last seen"))
	f.alter(table, alter.RenameColumn("born", "seen"))
	f.expect(f.start())
	f.equal(tt.Latest(t, table).Metadata().Configuration[property.PolicyZOrderBy], "`last seen`")

	tt.Must(alter.Restore(t.Context(), table, before, nil))(t)
	tt.Append(t, table, oldDay+","+lateDay)
	f.expect(f.start(), "t retain")
	f.equal(f.rows("t"), 1)

	f.alter(table, alter.DropColumns("seen"))
	f.alter(table, alter.RenameColumn("born", "seen"))
	f.wait(48 * time.Hour)
	f.expect(f.start())
}

func TestRetentionGoesOnByAColumnThatBecomesAPartition(t *testing.T) {
	f := newFixture(t)
	table := f.create("t", "id BIGINT, seen DATE", ".retainRowsBy=seen", ".retainRowsFor=interval 1 day")
	tt.Append(t, table, "1,"+oldDay, "2,"+lateDay)
	tt.Must(alter.Repartition(t.Context(), table, []string{"seen"}, nil))(t)
	f.expect(f.start(), "t retain")
	f.equal(f.rows("t"), 1)
}

func TestARestoreDoesNotBringBackThePolicyThatDeletedTheRows(t *testing.T) {
	f := newFixture(t)
	table := f.create("t", "seen DATE", ".retainRowsBy=seen", ".retainRowsFor=interval 1 day", ".vacuum=true")
	tt.Append(t, table, oldDay)
	whole := tt.Latest(t, table)
	f.expect(f.start(), "t retain", "t vacuum")
	f.alter(table, alter.UnsetProperties(property.PolicyRetainRowsBy, property.PolicyRetainRowsFor, property.PolicyVacuum))
	tt.Must(alter.Restore(t.Context(), table, whole, nil))(t)
	f.wait(48 * time.Hour)
	f.expect(f.start())
	f.equal(f.rows("t"), 1)
}

func TestACloneKeepsItsOldRows(t *testing.T) {
	f := newFixture(t)
	table := f.create("t", "seen DATE", ".retainRowsBy=seen", ".retainRowsFor=interval 1 day")
	tt.Append(t, table, oldDay)
	for range 2 {
		f.equal(tt.Must(alter.Clone(t.Context(), tt.Latest(t, table), f.dir+"/archive", &alter.CloneOptions{Deep: true}))(t).Version, 0)
	}
	f.expect(f.start(), "t retain")
	f.equal(f.rows("archive"), 1)
}

func TestAServerAtTheSecondLocationLeavesAReplicaAlone(t *testing.T) {
	f := newFixture(t)
	backup := t.TempDir()
	f.options.Replicas = map[string]string{"backup": backup}
	table := f.create("t", "seen DATE", ".replicateTo=backup", ".retainRowsBy=seen", ".retainRowsFor=interval 1 day")
	options := f.options
	options.Replicas, options.Now = nil, func() time.Time { return time.Now().AddDate(6500, 0, 0) }
	second := tt.Must(maintain.New(t.Context(), tt.Must(lake.InFolder(t.Context(), backup, lake.Options{}))(t), options))(t)
	for range 2 {
		tt.Append(t, table, lateDay)
		f.expect(f.start(), "t replicate")
		f.expect(second)
	}
	replica := tt.Latest(t, tt.Open(t, tt.Must(logstore.Local(backup+"/t"))(t)))
	f.equal(len(tt.Read(t, replica, "")), 2)
	f.equal(replica.Metadata().Configuration[property.PolicyRetainRowsBy], "seen")
}

func TestATimeWithoutAZoneIsKeptUntilItIsOldEverywhere(t *testing.T) {
	const layout = "2006-01-02T15:04:05"
	f := newFixture(t)
	f.options.Now = func() time.Time { return time.Date(2020, 6, 2, 3, 0, 0, 0, time.UTC) }
	inHawaii := f.options.Now().In(time.FixedZone("", -10*3600))
	times := f.create("times", "seen TIMESTAMP_NTZ", ".retainRowsBy=seen", ".retainRowsFor=interval 1 hour")
	tt.Append(t, times, fmt.Sprintf("%q", inHawaii.Format(layout)), fmt.Sprintf("%q", inHawaii.Add(-4*time.Hour).Format(layout)))
	days := f.create("days", "seen DATE", ".retainRowsBy=seen", ".retainRowsFor=interval 1 hour")
	tt.Append(t, days, `"2020-06-01"`, `"2020-05-31"`)
	f.expect(f.start(), "times retain", "days retain")
	f.equal([]int{f.rows("times"), f.rows("days")}, "[1 1]")
}

func TestAPolicyLiftedDuringItsJobDeletesNothing(t *testing.T) {
	f := newFixture(t)
	table := f.create("t", "seen DATE", ".retainRowsBy=seen", ".retainRowsFor=interval 1 day")
	tt.Append(t, table, oldDay, lateDay)
	var once sync.Once
	f.before = func(_ context.Context, verb, name string) error {
		if verb == "get" && strings.Contains(name, "/part-") {
			once.Do(func() { f.set(table, property.PolicyRetainRowsBy, "") })
		}
		return nil
	}
	f.mentions(f.expect(f.start(), "t retain failed")[0].Result, "the policy has changed")
	f.equal(f.rows("t"), 2)
}

func TestADefaultThatDoesNotFitATableStopsNoOtherWork(t *testing.T) {
	f := newFixture(t)
	f.options.Defaults = property.Map{property.PolicyZOrderBy: "id", property.PolicyRetainRowsBy: "seen"}
	f.trickle(f.create("fits", "id BIGINT"), 0, 8)
	f.trickle(f.create("other", "n BIGINT"), 0, 8)
	f.trickle(f.create("wrong", "n BIGINT", ".zorderBy=id"), 0, 8)
	clustered := f.create("clustered", "id BIGINT", ".checkpoint=false")
	f.alter(clustered, alter.ClusterBy("id"))
	f.trickle(clustered, 0, 8)
	f.expect(f.start(), "fits cluster", "other compact", "clustered cluster", "wrong cluster failed", "wrong compact")
}

func TestADefaultColumnThatATableLacksIsNamedAsOne(t *testing.T) {
	f := newFixture(t)
	f.options.Defaults = property.Map{property.PolicyRetainRowsBy: "seen", property.PolicyRetainRowsFor: "interval 1 day"}
	f.create("lacks", "id BIGINT")
	f.create("declines", "id BIGINT", ".retainRowsBy=")
	f.mentions(f.expect(f.start(), "lacks retain failed")[0].Result, "is the config file's default")
}

func TestAClockThatWasAheadPutsNothingOff(t *testing.T) {
	f := newFixture(t)
	f.create("t", "id BIGINT", ".vacuum=true")
	f.wait(1000 * time.Hour)
	f.expect(f.start(), "t vacuum")
	f.wait(-1000 * time.Hour)
	f.expect(f.start(), "t vacuum")
	f.expect(f.start())
}

func TestAMovedTableIsReplicatedUnderItsNewName(t *testing.T) {
	f := newFixture(t)
	f.options.Replicas = map[string]string{"backup": t.TempDir()}
	f.create("a", "id BIGINT", ".replicateTo=backup")
	f.expect(f.start(), "a replicate")
	tt.OK(t, os.Rename(f.dir+"/a", f.dir+"/b"))
	f.expect(f.start(), "b replicate")
}

func TestARecordThatOutlivesItsTableHidesNoOther(t *testing.T) {
	f := newFixture(t)
	f.create("sales", "id BIGINT")
	f.expect(f.start())
	tt.OK(t, os.RemoveAll(f.dir+"/sales/_delta_log"))
	f.trickle(f.create("sales.orders", "id BIGINT"), 0, 8)
	f.expect(f.start(), "sales.orders compact")
	f.equal(tt.Must(f.start().Once(t.Context()))(t).Tables, 1)
}
