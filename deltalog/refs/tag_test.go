package refs_test

import (
	"errors"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/changes"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/doctor"
	"github.com/delta/delta/deltalog/refs"
	"github.com/delta/delta/erase"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/testkit/traces"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/vacuum"
)

const day = 24 * time.Hour

// age lets time pass until all before the table's latest version has left the log, and the storage.
func age(t *testing.T, table *deltalog.Table) {
	tt.Must(table.Checkpoint(t.Context()))(t)
	time.Sleep(35 * day)
	tt.Must(table.Checkpoint(t.Context()))(t)
	sweep(t, table)
}

func TestATagOutlastsVacuumAndLogCleanUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, store := t.Context(), logstore.Memory()
		table := seeded(t, store, withVectors, withRowIDs, "delta.checkpointPolicy=v2", "delta.columnMapping.mode=name")
		remove(t, table, "id = 2")
		if tag := tt.Must(refs.CreateTag(ctx, table, "training", nil))(t); tag.Version != 3 || tt.Latest(t, table).Version() != 3 {
			t.Fatalf("%+v", tag)
		}
		overwrite(t, table, `5,"gone"`)
		overwrite(t, table, `6,"new"`)
		age(t, table)
		_, err := table.AtVersion(ctx, 3)
		is(t, err, deltalog.ErrNoVersion)
		if files := tt.Names(t, store, "part-"); len(files) != 3 {
			t.Fatalf("the tag and the table need three data files, and there are %q", files)
		}

		tagged, want := tt.Must(refs.AtTag(ctx, tt.Open(t, store), "training"))(t), []string{`1,"a"`, `11,"k"`, `12,"l"`}
		tt.Same(t, tt.Read(t, tagged, ""), want...)
		tt.Same(t, tt.Read(t, tagged, "id > 11"), `12,"l"`)
		tasks := tt.Must(tagged.PlanScan(ctx, &deltalog.ScanOptions{Columns: []string{"id"}}))(t)
		tt.Same(t, tt.Must(tt.Drain(tt.Must(table.RunScanTask(ctx, tasks[0], nil))(t)))(t), "1", "11", "12")
		if differing := tt.Must(tt.Drain(tt.Must(changes.Diff(ctx, tagged, tt.Latest(t, table), nil))(t)))(t); len(differing) != 4 {
			t.Fatalf("the diff is %q", differing)
		}
		tt.Must(refs.CreateBranch(ctx, table, "again", &refs.BranchOptions{At: tagged}))(t)
		tt.Holds(t, tt.Must(refs.OpenBranch(ctx, table, "again"))(t), want...)
		tt.Must(refs.DropBranch(ctx, table, "again", nil))(t)
		tt.Must(alter.Restore(ctx, table, tagged, nil))(t)
		tt.Holds(t, table, want...)

		overwrite(t, table, `7,"last"`)
		tt.Must(refs.DropTag(ctx, table, "training", nil))(t)
		age(t, table)
		if left := append(tt.Names(t, store, "training"), tt.Names(t, store, "part-")...); len(left) != 1 {
			t.Fatalf("left: %q", left)
		}
	})
}

func TestATagKeepsWhatChangeCaptureRemembers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, table := t.Context(), tt.Create(t, logstore.Memory(), "id BIGINT, seq BIGINT", "delta-go.captureRetentionDuration=interval 300 days")
		capture(t, table, `1,5,true`)
		tt.Must(refs.CreateTag(ctx, table, "early", nil))(t)
		capture(t, table, `2,6,true`)
		age(t, table)
		tt.Must(alter.Restore(ctx, table, tt.Must(refs.AtTag(ctx, table, "early"))(t), nil))(t)
		capture(t, table, `1,4,false`, `2,4,false`)
		tt.Holds(t, table, `2,4`)
	})
}

// capture takes changes as an id, a sequence, and whether the change is a delete.
func capture(t *testing.T, table *deltalog.Table, rows ...string) {
	t.Helper()
	source, options := tt.Rows(t, "id BIGINT, seq BIGINT, gone BOOLEAN", rows...), &dml.ChangeOptions{DeleteWhen: deltalog.SQL("gone")}
	tt.Must(dml.ApplyChanges(t.Context(), table, source, []string{"id"}, []string{"seq"}, options))(t)
}

func TestATagExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, store := t.Context(), logstore.Memory()
		table := seeded(t, store, noRetention)
		tt.Must(refs.CreateTag(ctx, table, "short", &refs.TagOptions{Retain: 2 * day}))(t)
		overwrite(t, table, `5,"e"`)
		if time.Sleep(day); sweep(t, table).Files != 0 || len(tt.Must(refs.Tags(ctx, table))(t)) != 1 {
			t.Fatal("the tag ended early")
		}
		time.Sleep(day)
		_, err := refs.AtTag(ctx, table, "short")
		is(t, err, refs.ErrNotFound)
		tt.Fails(t, err, "expired")
		if sweep(t, table).Files != 3 || len(tt.Names(t, store, "short")) != 0 {
			t.Fatalf("left: %q", tt.Names(t, store, ""))
		}
	})
}

func TestNamesAreCheckedAndTakenOnce(t *testing.T) {
	ctx, table := t.Context(), seeded(t, logstore.Memory())
	for _, name := range []string{"", "12", "../x", "a/b", ".a", "a b", strings.Repeat("a", 101)} {
		_, err := refs.CreateTag(ctx, table, name, nil)
		tt.Fails(t, err, "cannot name a tag")
		_, err = refs.DropTag(ctx, table, name, nil)
		tt.Fails(t, err, "cannot name a tag")
	}
	var racers sync.WaitGroup
	var made atomic.Int64
	for range 6 {
		racers.Go(func() {
			if _, err := refs.CreateTag(ctx, table, "v1.0", nil); err == nil {
				made.Add(1)
			} else if !errors.Is(err, refs.ErrExists) {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	tt.Must(refs.CreateTag(ctx, table, "v1", nil))(t)
	if tags := tt.Must(refs.Tags(ctx, table))(t); made.Load() != 1 || len(tags) != 2 || tags[1].Name != "v1.0" {
		t.Fatalf("%d made: %+v", made.Load(), tags)
	}
	_, err := refs.CreateTag(ctx, table, "other", &refs.TagOptions{At: tt.Latest(t, seeded(t, logstore.Memory()))})
	tt.Fails(t, err, "another table")
	_, err = refs.DropBranch(ctx, table, "v1", nil)
	is(t, err, refs.ErrNotFound)
	pinned := tt.Must(vacuum.NewPlan(ctx, table, nil))(t).Pins
	_, err = vacuum.NewPlan(ctx, table, &vacuum.Options{Release: []string{pinned[0].Name}})
	tt.Fails(t, err, "belongs to the tag")
}

func TestAVacuumedVersionCannotBeTagged(t *testing.T) {
	ctx, store := t.Context(), logstore.Memory()
	table := seeded(t, store, noRetention)
	old := tt.Latest(t, table)
	overwrite(t, table, `5,"e"`)
	sweep(t, table)
	_, err := refs.CreateTag(ctx, table, "late", &refs.TagOptions{At: old})
	is(t, err, fs.ErrNotExist)
	tt.Same(t, tt.Names(t, store, "late"))
}

func TestVacuumTakesWhatACrashLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, store := t.Context(), logstore.Memory()
		table := seeded(t, store)
		tt.Must(refs.CreateTag(ctx, table, "unfinished", nil))(t)
		tt.Append(t, fork(t, table), `3,"c"`)
		tt.OK(t, store.Delete(ctx, append(tt.Names(t, store, "_tags/"), tt.Names(t, store, "_pins/branch")...)...))
		_, err := refs.CreateTag(ctx, table, "unfinished", nil)
		tt.Fails(t, err, "if that has died, drop the tag")
		time.Sleep(8 * day)
		tt.Must(tt.Must(vacuum.NewPlan(ctx, table, nil))(t).Run(ctx))(t)
		tt.Same(t, append(tt.Names(t, store, "_pins"), tt.Names(t, store, "_branches")...))
	})
}

func TestDoctorReportsWhatAnotherVacuumBroke(t *testing.T) {
	ctx, store := t.Context(), logstore.Memory()
	table := seeded(t, store)
	tt.Must(refs.CreateTag(ctx, table, "q4", nil))(t)
	fork(t, table)
	taken := tt.Files(t, store)[0].Path
	overwrite(t, table, `5,"e"`)
	if report := tt.Must(doctor.Check(ctx, table, nil))(t); len(report.Findings) > 0 {
		t.Fatalf("%+v", report.Findings)
	}
	tt.OK(t, store.Delete(ctx, taken))
	report := tt.Must(doctor.Check(ctx, table, nil))(t)
	if found := report.Findings; !report.Damaged() || len(found) != 2 ||
		!strings.Contains(found[0].Problem, "the tag q4 has lost 1") || !strings.Contains(found[1].Problem, "the branch work has lost 1") {
		t.Fatalf("%+v", found)
	}
}

func TestEraseNamesTheTagsAndBranchesThatHoldTheRows(t *testing.T) {
	ctx, store := t.Context(), logstore.Memory()
	table := seeded(t, store)
	run := func(want ...string) {
		t.Helper()
		options := &erase.Options{Force: true, Grace: new(time.Duration)}
		report := tt.Must(tt.Must(erase.NewPlan(ctx, table, deltalog.SQL("v = 'zebulon'"), options))(t).Run(ctx))(t)
		var holders []string
		for _, remnant := range report.Remnants {
			holders = append(holders, remnant.Tag+"/"+remnant.Branch)
		}
		if tt.Same(t, holders, want...); report.Complete != (len(want) == 0) {
			t.Fatalf("%+v", report)
		}
	}
	tt.Must(refs.CreateTag(ctx, table, "before", nil))(t)
	branch := fork(t, table)
	tt.Append(t, branch, `8,"zebulon"`)
	tt.Append(t, table, `9,"zebulon"`)
	tt.Must(refs.CreateTag(ctx, table, "after", nil))(t)
	run("after/", "/work")

	// The branch's log still has the statistics of its file, and the predicate.
	remove(t, branch, "v = 'zebulon'")
	sweepAll := &vacuum.Options{Force: true, Retain: new(time.Duration)}
	tt.Must(tt.Must(vacuum.NewPlan(ctx, branch, sweepAll))(t).Run(ctx))(t)
	tt.Must(refs.DropTag(ctx, table, "after", nil))(t)
	run("/work", "/work")

	tt.OK(t, branch.Close())
	tt.OK(t, store.Delete(ctx, tt.Names(t, store, "_pins/branch")...)) // a drop that was cut short
	run()
	tt.Same(t, traces.Of(t, store, "zebulon"))
	tt.Same(t, tt.Read(t, tt.Must(refs.AtTag(ctx, table, "before"))(t), "id < 3"), `1,"a"`, `2,"b"`)
}

func TestEraseReadsATagAndABranchUnderTheirOwnColumns(t *testing.T) {
	ctx, table := t.Context(), seeded(t, logstore.Memory(), "delta.columnMapping.mode=name")
	replaceColumn := func(in *deltalog.Table) {
		change(t, in, alter.DropColumns("v"))
		change(t, in, alter.AddColumns("", tt.Schema(t, "v STRING")...))
	}
	tt.Append(t, table, `8,"zebulon"`)
	tt.Must(refs.CreateTag(ctx, table, "old", nil))(t)
	replaceColumn(table)
	overwrite(t, table, `5,"e"`)
	tt.Must(refs.CreateTag(ctx, table, "clean", nil))(t)
	branch := fork(t, table)
	replaceColumn(branch)
	tt.Append(t, branch, `9,"zebulon"`)
	options := &erase.Options{Force: true, Grace: new(time.Duration)}
	report := tt.Must(tt.Must(erase.NewPlan(ctx, table, deltalog.SQL("v = 'zebulon'"), options))(t).Run(ctx))(t)
	var holders []string
	for _, remnant := range report.Remnants {
		holders = append(holders, remnant.Tag+"/"+remnant.Branch)
	}
	if tt.Same(t, holders, "old/", "/work"); report.Complete {
		t.Fatalf("%+v", report)
	}
}
