package vacuum_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/vacuum"
)

func beside(store logstore.Store, name string) logstore.Store {
	return store.(logstore.Rerooter).Reroot(name)
}

func clone(t *testing.T, from *deltalog.Snapshot, to logstore.Store) (alter.CloneResult, error) {
	return alter.Clone(t.Context(), from, "", &alter.CloneOptions{Table: &deltalog.Options{Store: to}})
}

func TestAPinKeepsAClonesFilesUntilItIsReleased(t *testing.T) {
	onFakeClock(t, "id INT", []string{"delta.enableDeletionVectors=true"}, func(t *testing.T, store logstore.Store, table *deltalog.Table) {
		tt.Append(t, table, "1", "2")
		remove(t, table, "id = 1")
		first, second := beside(store, "first"), beside(store, "second")
		pinned := tt.Must(clone(t, tt.Latest(t, table), first))(t)
		tt.Must(clone(t, tt.Latest(t, tt.Open(t, first)), second))(t)
		remove(t, table, "true")
		// The pinned version leaves the log.
		tt.Must(table.Checkpoint(t.Context()))(t)
		time.Sleep(40 * day)
		tt.Must(table.Checkpoint(t.Context()))(t)

		plan := tt.Must(vacuum.NewPlan(t.Context(), table, nil))(t)
		if len(plan.Pins) != 2 || plan.Pins[0].Files != 2 || len(plan.Files) != 0 {
			t.Fatalf("%+v", plan)
		}
		run(t, table, &vacuum.Options{Release: []string{pinned.Pin}})
		tt.Holds(t, tt.Open(t, second), "2")
		if result := run(t, table, &vacuum.Options{Release: []string{second.URL()}}); result.Files != 2 {
			t.Fatalf("%+v", result)
		}
		_, err := vacuum.NewPlan(t.Context(), table, &vacuum.Options{Release: []string{pinned.Pin}})
		tt.Fails(t, err, "no pin")
	})
}

func TestOfAPinAndAVacuumTheFirstWins(t *testing.T) {
	for _, pinsFirst := range []bool{true, false} {
		onFakeClock(t, "id INT", nil, func(t *testing.T, store logstore.Store, table *deltalog.Table) {
			tt.Append(t, table, "1")
			old, target := tt.Latest(t, table), beside(store, "clone")
			remove(t, table, "true")
			time.Sleep(8 * day)
			slow := slowDeletes{store, make(chan struct{})}
			plan := tt.Must(vacuum.NewPlan(t.Context(), tt.Open(t, slow), nil))(t)
			if pinsFirst {
				tt.Must(clone(t, old, target))(t)
				close(slow.proceed)
				tt.Must(plan.Run(t.Context()))(t)
				tt.Holds(t, tt.Open(t, target), "1")
				return
			}
			go func() { tt.Must(plan.Run(t.Context()))(t) }()
			synctest.Wait()
			_, err := clone(t, old, target)
			tt.Fails(t, err, "vacuum that started")
			close(slow.proceed)
			synctest.Wait()
			_, err = clone(t, old, target)
			tt.Fails(t, err, "may have been vacuumed")
			tt.Same(t, slices.Concat(tt.Names(t, store, "_pins"), tt.Names(t, target, "")))
		})
	}
}

func TestAPinThatIsNotUnderstoodStopsTheVacuum(t *testing.T) {
	for content, says := range map[string]string{
		`{"formatVersion":2}`: "format 2", `{"formatVersion":1,"numFiles":2}` + "\n\"a\"": "1 of its 2", "": "damaged",
	} {
		onFakeClock(t, "id INT", nil, func(t *testing.T, store logstore.Store, table *deltalog.Table) {
			tt.Put(t, store, "_pins/x.json", content)
			_, err := vacuum.NewPlan(t.Context(), table, nil)
			tt.Fails(t, err, "pin x", says)
			run(t, table, &vacuum.Options{Release: []string{"x"}})
			tt.Same(t, planned(t, table, nil))
		})
	}
}

// Pins are stored, so these bytes must always mean the same.
func TestAPinOfFormat1KeepsItsFiles(t *testing.T) {
	onFakeClock(t, "id INT, p STRING", []string{"p"}, func(t *testing.T, store logstore.Store, table *deltalog.Table) {
		tt.Put(t, store, "p=a%2Fb/"+orphan, "x")
		tt.Put(t, store, "_pins/clone-1.json",
			`{"formatVersion":1,"holder":"s3://lake/c","version":3,"createdAt":1740000000000,"numFiles":1}`, `"p=a%252Fb/`+orphan+`"`, "")
		time.Sleep(8 * day)
		plan := tt.Must(vacuum.NewPlan(t.Context(), table, nil))(t)
		want := vacuum.Pin{Name: "clone-1", Holder: "s3://lake/c", CreatedAt: time.UnixMilli(1740000000000).UTC(), Files: 1}
		if len(plan.Files)+len(plan.Foreign) > 0 || !slices.Equal(plan.Pins, []vacuum.Pin{want}) {
			t.Fatalf("%+v", plan)
		}
	})
}

// Copying a table gives its files new times, which say nothing of when they were removed.
func TestAFileWithANewTimeAndAnExpiredTombstoneIsNotTakenBack(t *testing.T) {
	onFakeClock(t, "id INT", []string{"delta.checkpointInterval=3"}, func(t *testing.T, store logstore.Store, table *deltalog.Table) {
		tt.Append(t, table, "1")
		old, name := tt.Latest(t, table), tt.Names(t, store, "part-")[0]
		remove(t, table, "true")
		time.Sleep(8 * day)
		tt.Put(t, store, name, string(tt.Must(logstore.ReadAll(t.Context(), store, name))(t)))
		slow := slowDeletes{store, make(chan struct{})}
		go run(t, tt.Open(t, slow), nil)
		synctest.Wait()
		_, restoreErr := alter.Restore(t.Context(), table, old, nil)
		_, cloneErr := clone(t, old, beside(store, "clone"))
		close(slow.proceed)
		synctest.Wait()
		tt.Fails(t, restoreErr, "vacuum that started")
		tt.Fails(t, cloneErr, "vacuum that started")
	})
}
