package alter_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/doctor"
	"github.com/delta/delta/erase"
	"github.com/delta/delta/internal/log/logfile"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/vacuum"
)

// protectedTable has the rows 2 and 3, and deletion vectors were dropped from it in its last version.
type protectedTable struct {
	logstore.Store
	dir     string
	lowered int64
}

func newProtectedTable(t *testing.T) protectedTable {
	p := protectedTable{dir: t.TempDir()}
	p.Store = tt.Must(logstore.Local(p.dir))(t)
	table := tt.Create(t, p.Store, "n INT", withVectors)
	tt.Append(t, table, "1", "2", "3")
	deleteWhere(t, table, "n = 1")
	p.lowered = drop(t, table, "deletionVectors").Version
	tt.OK(t, table.Close())
	return p
}

// age returns a handle once the commits up to a version are some days old.
func (p protectedTable) age(t *testing.T, upTo int64, days int) *deltalog.Table {
	for version := range upTo + 1 {
		at := time.Now().AddDate(0, 0, -days).Add(time.Duration(version) * time.Second)
		tt.OK(t, os.Chtimes(filepath.Join(p.dir, logfile.CommitName(version)), at, at))
	}
	return quiet(t, p.Store)
}

// isTruncated checks that the log starts with the version that lowered the protocol.
func (p protectedTable) isTruncated(t *testing.T) {
	t.Helper()
	tt.Same(t, tt.Names(t, p.Store, logfile.Dir+"/0")[:1], logfile.CheckpointName(p.lowered))
	tt.Holds(t, tt.Open(t, p.Store), "2", "3")
}

func TestCleanUpTakesTheProtectedLogWholeOrNotAtAll(t *testing.T) {
	p := newProtectedTable(t)
	before := tt.Names(t, p.Store, ".json")
	tt.Must(p.age(t, p.lowered-1, 40).Checkpoint(t.Context()))(t)
	tt.Same(t, tt.Names(t, p.Store, ".json"), before...)

	table := p.age(t, p.lowered, 40)
	tt.Must(table.Checkpoint(t.Context()))(t)
	p.isTruncated(t)
	if result := drop(t, table, "checkpointProtection"); !result.Dropped || result.TruncatedBefore != 0 {
		t.Fatalf("%+v", result)
	}
}

func TestDroppingTheProtectionDeletesHistoryOnlyWhenAskedAndOld(t *testing.T) {
	p := newProtectedTable(t)
	before, truncate := tt.Names(t, p.Store, ""), alter.DropFeatureOptions{TruncateHistory: true}
	_, err := alter.DropFeature(t.Context(), p.age(t, p.lowered-1, 2), "checkpointProtection", &truncate)
	tt.Fails(t, err, "try again after")
	table := p.age(t, p.lowered, 2)
	_, err = alter.DropFeature(t.Context(), table, "checkpointProtection", nil)
	tt.Fails(t, err, "give --truncate-history")
	preview := tt.Must(alter.DropFeature(t.Context(), table, "checkpointProtection", &alter.DropFeatureOptions{TruncateHistory: true, DryRun: true}))(t)
	tt.Same(t, tt.Names(t, p.Store, ""), before...)

	result := tt.Must(alter.DropFeature(t.Context(), table, "checkpointProtection", &truncate))(t)
	if fmt.Sprint(result.Protocol) != "{1 2 [] []}" || result.TruncatedBefore != p.lowered || preview.TruncatedBefore != p.lowered {
		t.Fatalf("%+v after the dry run %+v", result, preview)
	}
	p.isTruncated(t)
	tt.Holds(t, table, "2", "3")
	if properties := tt.Latest(t, table).Metadata().Configuration; len(properties) > 0 {
		t.Fatal(properties)
	}
}

func TestDoctorWritesNoProtectedCheckpoint(t *testing.T) {
	p := newProtectedTable(t)
	barrier := logfile.CheckpointName(p.lowered - 1)
	tt.Put(t, p.Store, barrier, "damaged")
	report := tt.Must(doctor.Check(t.Context(), quiet(t, p.Store), &doctor.Options{Deep: true, Repair: true}))(t)
	if stored := tt.Must(logstore.ReadAll(t.Context(), p.Store, barrier))(t); !report.Damaged() || string(stored) != "damaged" {
		t.Fatalf("%+v", report.Findings)
	}
}

func TestVacuumAndErasureGoOnAfterADrop(t *testing.T) {
	for _, cleansUp := range []bool{false, true} {
		p := newProtectedTable(t)
		table := p.age(t, p.lowered, 40)
		tt.Must(tt.Must(vacuum.NewPlan(t.Context(), table, nil))(t).Run(t.Context()))(t)
		if tt.Same(t, rowsAt(t, table, 2), "2", "3"); cleansUp {
			tt.Must(table.Checkpoint(t.Context()))(t)
			p.isTruncated(t)
		}
		plan := tt.Must(erase.NewPlan(t.Context(), table, deltalog.SQL("n = 2"), &erase.Options{Force: true, Grace: new(time.Duration(0))}))(t)
		report := tt.Must(plan.Run(t.Context()))(t)
		tt.Same(t, tt.Names(t, p.Store, ".checkpoint."), logfile.CheckpointName(report.OldestVersion))
		if tt.Same(t, tt.Names(t, p.Store, "deletion_vector")); !report.Complete || !drop(t, table, "checkpointProtection").Dropped {
			t.Fatalf("%+v", report)
		}
		tt.Holds(t, tt.Open(t, p.Store), "3")
	}
}
