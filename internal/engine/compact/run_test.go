package compact_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/engine/compact"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/optimize"
)

func inOrder(t *testing.T, table *deltalog.Table) []string {
	return tt.Must(tt.Drain(tt.Must(tt.Latest(t, table).Scan(t.Context(), nil))(t)))(t)
}

func TestARunKeepsTheRowsInOrderAndLeavesNothingToDo(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id BIGINT")
	for _, row := range []string{"3", "1", "2"} {
		tt.Append(t, table, row)
	}
	result := tt.Must(tt.Must(optimize.Compact(t.Context(), table, nil))(t).Run(t.Context()))(t)
	if rows := inOrder(t, table); result.FilesRemoved != 3 || result.FilesAdded != 1 || !slices.Equal(rows, []string{"3", "1", "2"}) {
		t.Errorf("got %+v and the rows %v", result, rows)
	}
	for _, action := range tt.Actions(t, store, result.Version) {
		if action.Add != nil && action.Add.DataChange || action.Remove != nil && action.Remove.DataChange {
			t.Errorf("%+v claims to change rows", action)
		}
	}
	if tasks := tt.Must(compact.Plan(t.Context(), tt.State(t, table), compact.Request{}))(t); len(tasks) != 0 {
		t.Errorf("%+v is left to do", tasks)
	}
}

func TestATaskThatLosesAFileIsDoneAgainWithoutTheDeletedRows(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id BIGINT")
	for _, row := range tt.Numbers(0, 3) {
		tt.Append(t, table, row)
	}
	plan := tt.Must(optimize.Compact(t.Context(), table, nil))(t)
	tt.Must(dml.Delete(t.Context(), table, deltalog.SQL("id = 1"), nil))(t)
	result := tt.Must(plan.Run(t.Context()))(t)
	tt.Holds(t, table, "0", "2")
	// The three old files wait for vacuum, and that of the first attempt is gone.
	if stored := tt.Names(t, store, "part-"); result.FilesRemoved != 2 || result.FilesAdded != 1 || len(stored) != 4 {
		t.Errorf("got %+v and the files %v", result, stored)
	}
}

func TestAZOrderThatSpillsPutsEachQuadrantTogether(t *testing.T) {
	const side = 16
	table := tt.Create(t, logstore.Memory(), "x INT, y INT")
	var rows []string
	for x := range side {
		for y := range side {
			rows = append(rows, fmt.Sprint(x, ",", y))
		}
	}
	for part := range slices.Chunk(rows, len(rows)/4) {
		tt.Append(t, table, part...)
	}
	options := &optimize.Options{MemoryBytes: 4 << 10, TempDir: t.TempDir()}
	tt.Must(tt.Must(optimize.ZOrder(t.Context(), table, []string{"x", "y"}, options))(t).Run(t.Context()))(t)
	sorted := inOrder(t, table)
	tt.Same(t, sorted, rows...)
	var quadrants [][2]bool
	for _, row := range sorted {
		var x, y int
		tt.Must(fmt.Sscanf(row, "%d,%d", &x, &y))(t)
		// The median itself is in the lower half.
		quadrants = append(quadrants, [2]bool{x > side/2, y > side/2})
	}
	if visits := slices.Compact(quadrants); len(visits) != 4 {
		t.Errorf("the rows go through the quadrants %v", visits)
	}
}

func TestNewFilesMustHaveTheLiveRowsOfTheOld(t *testing.T) {
	task := compact.Task{Files: []*actions.Add{{Stats: `{"numRecords":5}`, DeletionVector: &actions.DeletionVector{Cardinality: 2}}}}
	tt.OK(t, task.CheckRows([]*actions.Add{{Stats: `{"numRecords":1}`}, {Stats: `{"numRecords":2}`}}))
	tt.Fails(t, task.CheckRows([]*actions.Add{{Stats: `{"numRecords":5}`}}), "files of 3 rows were rewritten into 5")
}
