package doctor_test

import (
	"strings"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/doctor"
	"github.com/delta/delta/internal/log/logfile"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// patient is a table at version 4 that holds 2 to 6, with checkpoints at 1 and 3.
func patient(t *testing.T) logstore.Store {
	store := logstore.Memory()
	table := tt.Create(t, store, "id INT", "delta.enableDeletionVectors=true")
	for i, rows := range [][]string{{"1", "2"}, {"3", "4"}, {"5", "6"}} {
		if tt.Append(t, table, rows...); i != 1 {
			tt.Must(table.Checkpoint(t.Context()))(t)
		}
	}
	tt.Must(dml.Delete(t.Context(), table, deltalog.SQL("id = 1"), nil))(t)
	tt.OK(t, table.Close())
	return store
}

func check(t *testing.T, store logstore.Store, options doctor.Options) *doctor.Report {
	return tt.Must(doctor.Check(t.Context(), tt.Open(t, store), &options))(t)
}

func content(t *testing.T, store logstore.Store, name string) string {
	return string(tt.Must(logstore.ReadAll(t.Context(), store, name))(t))
}

func TestASoundTableShowsItsHealth(t *testing.T) {
	r := check(t, patient(t), doctor.Options{Deep: true})
	if r.Damaged() || r.Version != 4 || r.OldestVersion != 0 || r.LogTail != 1 || r.Files != 3 || r.Sizes[0].Files != 3 ||
		r.Rows != 5 || r.DeletedRows != 1 || len(r.Findings) != 1 || r.Findings[0].Command[0] != "optimize" {
		t.Fatalf("%+v", r)
	}
}

func TestDamageIsFoundAndMendedOnlyWhereThatLosesNothing(t *testing.T) {
	file := func(s logstore.Store) string { return tt.Actions(t, s, 2)[1].Add.Path }
	for _, c := range []struct {
		says         string
		deep, mended bool
		damage       func(logstore.Store)
	}{
		{"cannot be read", false, true, func(s logstore.Store) { tt.Put(t, s, logfile.CheckpointName(3), "torn") }},
		{"it has 1 files, and they have 3", false, true, func(s logstore.Store) {
			tt.Put(t, s, logfile.CheckpointName(3), content(t, s, logfile.CheckpointName(1)))
		}},
		{logfile.ChecksumName(4), false, true, func(s logstore.Store) {
			tt.Put(t, s, logfile.ChecksumName(4), strings.Replace(content(t, s, logfile.ChecksumName(4)), `"numFiles":3`, `"numFiles":2`, 1))
		}},
		{"it has 3 files, and they have 2", false, false, func(s logstore.Store) { tt.Put(t, s, logfile.CommitName(2), `{"commitInfo":{}}`) }},
		{"malformed JSON", false, false, func(s logstore.Store) { tt.Put(t, s, logfile.CommitName(2), `{"add`) }},
		{"versions 2 to 2", false, false, func(s logstore.Store) { tt.OK(t, s.Delete(t.Context(), logfile.CommitName(2))) }},
		{"does not exist", false, false, func(s logstore.Store) { tt.OK(t, s.Delete(t.Context(), file(s))) }},
		{"has 5 bytes", false, false, func(s logstore.Store) { tt.Put(t, s, file(s), "short") }},
		{"bad deletion vector", false, false, func(s logstore.Store) { tt.Put(t, s, tt.Names(t, s, "deletion_vector")[0], "x") }},
		{"holds 5 in column id", true, false, func(s logstore.Store) { tt.Put(t, s, file(s), content(t, s, tt.Actions(t, s, 3)[1].Add.Path)) }},
	} {
		store := patient(t)
		c.damage(store)
		if r := check(t, store, doctor.Options{Deep: c.deep}); !r.Damaged() || !strings.Contains(r.Findings[0].Problem, c.says) {
			t.Errorf("%s: %+v", c.says, r.Findings)
		}
		check(t, store, doctor.Options{Deep: c.deep, Repair: true})
		if r := check(t, store, doctor.Options{Deep: c.deep}); r.Damaged() == c.mended || r.Version != 4 {
			t.Errorf("%s, after repair: %+v", c.says, r)
		} else if c.mended {
			tt.Holds(t, tt.Open(t, store), tt.Numbers(2, 7)...)
		}
	}
}

func TestLostFilesAreRemovedWhenToldTo(t *testing.T) {
	store := patient(t)
	tt.OK(t, store.Delete(t.Context(), tt.Actions(t, store, 2)[1].Add.Path))
	if r := check(t, store, doctor.Options{Repair: true, RemoveLost: true}); r.Damaged() {
		t.Fatalf("%+v", r)
	}
	tt.Holds(t, tt.Open(t, store), "2", "5", "6")
}
