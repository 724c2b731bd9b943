package erase_test

import (
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/erase"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/testkit/traces"
	"github.com/delta/delta/logstore"
)

const sequenced = "id BIGINT, name STRING, seq BIGINT"

var firstChanges = []string{`1,"zebulon",5`, `2,"bob",6`}

// apply takes a change without a name for a delete.
func apply(t *testing.T, table *deltalog.Table, keepsHistory bool, changes ...string) dml.Result {
	t.Helper()
	opts := &dml.ChangeOptions{KeepHistory: keepsHistory, DeleteWhen: deltalog.SQL("name IS NULL")}
	return tt.Must(dml.ApplyChanges(t.Context(), table, tt.Rows(t, sequenced, changes...), []string{"id"}, []string{"seq"}, opts))(t)
}

func requireIgnored(t *testing.T, table *deltalog.Table, keepsHistory bool, changes ...string) {
	t.Helper()
	if result := apply(t, table, keepsHistory, changes...); result.Committed {
		t.Fatalf("%q gave %+v", changes, result)
	}
}

func TestOnlyANewerChangeMakesAnErasedRowAgain(t *testing.T) {
	for _, settings := range [][]string{nil, {vectors, feed}, {"id", "delta.columnMapping.mode=name"}} {
		store := logstore.Memory()
		table := tt.Create(t, store, sequenced, settings...)
		apply(t, table, false, firstChanges...)
		run(t, table, byName, atOnce)
		requireIgnored(t, table, false, append(firstChanges, `1,"zebulon",4`)...)
		tt.Same(t, traces.Of(t, store, person, avroRecords))

		// The log no longer has the merge.
		run(t, table, "id = 2", atOnce)
		requireIgnored(t, table, false, firstChanges...)
		apply(t, table, false, `1,"zebulon",5`, `1,"new",6`)
		tt.Holds(t, table, `1,"new",6`)
	}
}

func TestAnErasureOfEveryRowIsNotUndoneByAReplay(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), sequenced)
	apply(t, table, false, firstChanges...)
	run(t, table, "true", atOnce)
	requireIgnored(t, table, false, firstChanges...)
}

func TestAnErasedHistoryStaysErased(t *testing.T) {
	for ddl, want := range map[string][]string{
		sequenced:                {`1,"new",10,10,12`, `2,"bob",6,6,null`},
		"id BIGINT, name STRING": {`1,"new",10,12`, `2,"bob",6,null`},
	} {
		table := tt.Create(t, logstore.Memory(), ddl)
		apply(t, table, true, firstChanges...)
		apply(t, table, true, `1,null,9`)
		apply(t, table, true, `1,null,12`)
		run(t, table, "id = 1", atOnce)
		old := append(slices.Clone(firstChanges), `1,"zebulon",2`, `1,"zebulon",7`, `1,"zebulon",9`)
		requireIgnored(t, table, true, old...)
		apply(t, table, true, `1,"new",10`)
		requireIgnored(t, table, true, old...)
		tt.Holds(t, table, want...)
	}
}

func TestErasedRowsOfAHistoryLeaveTheOthers(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id BIGINT, name STRING")
	changes := []string{`1,"a",1`, `1,"zebulon",5`, `1,"b",9`}
	apply(t, table, true, changes...)
	run(t, table, byName, atOnce)
	apply(t, table, true, append(changes, `1,"c",11`)...)
	tt.Holds(t, table, `1,"a",1,5`, `1,"b",9,11`, `1,"c",11,null`)
}

func TestANotedSequenceDoesNotShowThePerson(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, columns)
	send := func(change string) {
		tt.Must(dml.ApplyChanges(t.Context(), table, tt.Rows(t, columns, change), []string{"id"}, []string{"note"}, nil))(t)
	}
	const long = "-so-long-that-it-takes-two-pads-zebulon"
	send(`1,"a","zebulon5` + long + `"`)
	run(t, table, "id = 1", atOnce)
	send(`1,"a","zebulon5` + long + `"`)
	tt.Same(t, traces.Of(t, store, person, avroRecords))
	send(`1,"b","zebulon6` + long + `"`)
	tt.Holds(t, table, `1,"b","zebulon6`+long+`"`)
}

func TestAKilledErasureLeavesNoGapForAReplay(t *testing.T) {
	for step, survived := 0, false; !survived && !t.Failed(); step++ {
		synctest.Test(t, func(t *testing.T) {
			ctx, store, forced := t.Context(), logstore.Memory(), &erase.Options{Force: true}
			first := tt.Create(t, store, sequenced)
			apply(t, first, false, firstChanges...)
			tt.OK(t, first.Close())
			dying := &mortal{Store: store, lands: step%2 == 1}
			dying.left.Store(int64(step / 2))
			table := tt.Must(deltalog.Open(ctx, "", &deltalog.Options{Store: dying, Logger: slog.New(slog.DiscardHandler)}))(t)
			_, err := tt.Must(erase.NewPlan(ctx, table, deltalog.SQL(byName), forced))(t).Run(ctx)
			tt.OK(t, table.Close())
			survived = dying.left.Load() >= 0
			time.Sleep(time.Second)
			again := tt.Open(t, store)
			if requireIgnored(t, again, false, firstChanges...); err != nil {
				run(t, again, byName, forced)
			}
			requireIgnored(t, again, false, firstChanges...)
			tt.Holds(t, again, `2,"bob",6`)
			tt.Same(t, traces.Of(t, store, person, avroRecords))
		})
	}
}

func TestARowThatWasDeletedBeforeItsErasureStaysErased(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, sequenced)
	apply(t, table, false, firstChanges...)
	tt.Must(dml.Delete(t.Context(), table, deltalog.SQL(byName), nil))(t)
	run(t, table, byName, atOnce)
	requireIgnored(t, table, false, firstChanges...)
	tt.Holds(t, table, `2,"bob",6`)
	tt.Same(t, traces.Of(t, store, person, avroRecords))
}
