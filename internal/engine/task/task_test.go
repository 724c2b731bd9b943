package task_test

import (
	"testing"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/engine/task"
	"github.com/delta/delta/internal/log/state"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func newSnapshot(t *testing.T) *state.Snapshot {
	return tt.State(t, tt.Create(t, logstore.Memory(), "id BIGINT"))
}

func TestATaskFindsTheVersionThatItWasPlannedOn(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id BIGINT")
	tt.Append(t, table, "1")
	planned := tt.State(t, table)
	id := tt.ViaJSON(t, task.Plan("scan", planned, 2)[1])
	tt.Append(t, table, "2")
	if found := tt.Must(id.Snapshot(t.Context(), "scan", planned.Log))(t); found.Version != 1 || id.Index != 1 || id.Count != 2 {
		t.Errorf("%+v finds version %d", id, found.Version)
	}
}

func TestATaskOfSomethingElseIsRefused(t *testing.T) {
	planned := newSnapshot(t)
	for want, change := range map[string]func(*task.ID){
		"use one build":     func(id *task.ID) { id.Format++ },
		"not one of a plan": func(id *task.ID) { id.Index = id.Count },
		`not of "scan"`:     func(id *task.ID) { id.Operation = "optimize" },
		"another table":     func(id *task.ID) { id.Location += "/other" },
		"has been replaced": func(id *task.ID) { id.TableID = "other" },
		"plan was made on":  func(id *task.ID) { id.Version = 9 },
	} {
		id := task.Plan("scan", planned, 1)[0]
		change(&id)
		_, err := id.Snapshot(t.Context(), "scan", planned.Log)
		tt.Fails(t, err, want)
	}
}

type result struct {
	id   task.ID
	name string
}

func idOf(r result) task.ID { return r.id }

func TestCollectTakesTheFirstResultOfEachTaskInOrder(t *testing.T) {
	ids := task.Plan("scan", newSnapshot(t), 2)
	got := tt.Must(task.Collect([]result{{ids[1], "b"}, {ids[0], "a"}, {ids[1], "b again"}}, idOf))(t)
	if len(got) != 2 || got[0].name != "a" || got[1].name != "b" {
		t.Errorf("got %+v", got)
	}
}

func TestCollectNeedsAllOfOnePlan(t *testing.T) {
	planned := newSnapshot(t)
	ids, others := task.Plan("scan", planned, 3), task.Plan("scan", planned, 3)
	beyond := ids[0]
	beyond.Index = 3
	for want, results := range map[string][]result{
		"no results":                     nil,
		"2 of 3 tasks, first for task 0": {{id: ids[1]}, {id: ids[1]}},
		"another plan":                   {{id: ids[0]}, {id: others[1]}, {id: ids[2]}},
		"has no task 3":                  {{id: ids[0]}, {id: beyond}},
	} {
		_, err := task.Collect(results, idOf)
		tt.Fails(t, err, want)
	}
}

func TestTheFilesOfAResultAreChecked(t *testing.T) {
	log := newSnapshot(t).Log
	tt.Put(t, log.Store, "a b", "12345")
	written := &actions.Add{Path: "a%20b", Size: 5}
	tt.OK(t, task.CheckWritten(t.Context(), log, []*actions.Add{written}))
	tt.Fails(t, task.CheckWritten(t.Context(), log, []*actions.Add{{Path: "a%20b", Size: 4}}), "gone or changed")
	tt.Fails(t, task.CheckWritten(t.Context(), log, []*actions.Add{written, {Path: "gone"}}), "the file gone")
	tt.Fails(t, task.CheckDistinct([]*actions.Add{written, {Path: "a b"}}), "twice")
	tt.Fails(t, task.CheckNoSecret(written, &actions.Add{Path: "s3://key:secret@bucket/a"}), "s3://bucket/a with credentials")

	_, err := task.Files([]*actions.Add{written, nil})
	tt.Fails(t, err, "without a path")
	if copies := tt.Must(task.Files([]*actions.Add{written}))(t); copies[0] == written || copies[0].Path != written.Path {
		t.Errorf("%+v is no copy", copies[0])
	}
}
