package compact

import (
	"context"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/log/state"
)

// Overdue is Plan for whoever asks again and again. It waits until a task has some least number of
// files, rewrites each row a logarithmic number of times, and never undoes a Z-order.
func Overdue(ctx context.Context, snapshot *state.Snapshot, zOrderBy []string, least int) (tasks []Task, _ error) {
	taken := map[string]bool{}
	if len(zOrderBy) > 0 {
		ordering, err := Plan(ctx, snapshot, Request{ZOrderBy: zOrderBy})
		if err != nil {
			return nil, err
		}
		tasks = slices.DeleteFunc(ordering, func(task Task) bool { return !task.isWorthOrdering(least) })
		for _, task := range tasks {
			for _, file := range task.Files {
				taken[file.Path] = true
			}
		}
	}
	plain, err := Plan(ctx, snapshot, Request{})
	if err != nil {
		return nil, err
	}
	for _, task := range plain {
		if task.Order == Arrival {
			task.Files = slices.DeleteFunc(task.Files, func(file *actions.Add) bool { return taken[file.Path] })
			tasks = append(tasks, task.overduePacking(snapshot, least)...)
		} else if task.isPiledUp(task.Files, least) || slices.ContainsFunc(task.Files, Request{}.hasDebt) {
			tasks = append(tasks, task)
		}
	}
	return tasks, nil
}

// CheckZOrder says why a table cannot be ordered by some columns.
func CheckZOrder(snapshot *state.Snapshot, columns []string) error {
	_, err := Request{ZOrderBy: columns}.template(snapshot)
	return err
}

func (t Task) isPiledUp(files []*actions.Add, least int) bool {
	return len(files) >= least || sizeOf(files) >= t.TargetSize
}

// isWorthOrdering waits for a share of new bytes, as a Z-order rewrites the ordered files too.
func (t Task) isWorthOrdering(least int) bool {
	const newShare = 4
	columns := t.columnsText()
	unordered := slices.DeleteFunc(slices.Clone(t.Files), func(file *actions.Add) bool {
		return file.Tags[columnsTag] == columns && file.Tags[curveTag] == string(t.Order)
	})
	return t.isPiledUp(unordered, least) && sizeOf(unordered)*newShare >= t.Bytes()
}

// overduePacking joins no file that is in a Z-order. One of those with many deleted rows is ordered again on its own.
func (t Task) overduePacking(snapshot *state.Snapshot, least int) (tasks []Task) {
	var loose []*actions.Add
	for _, file := range t.Files {
		if ordering, isOrdered := zOrderOf(snapshot, file); !isOrdered {
			loose = append(loose, file)
		} else if alone, err := ordering.template(snapshot); err == nil && ordering.hasDebt(file) {
			alone.Files = []*actions.Add{file}
			tasks = append(tasks, alone)
		}
	}
	first := countOutgrown(loose)
	if young := loose[first:]; len(young) < least || sizeOf(young)/t.TargetSize+1 > int64(len(young))/2 {
		first = len(loose)
	}
	t.Files = nil
	for i, file := range loose {
		if i >= first || (Request{}).hasDebt(file) {
			t.Files = append(t.Files, file)
		}
	}
	if len(t.Files) > 0 {
		tasks = append(tasks, t)
	}
	return tasks
}
