package parallel

import (
	"context"
	"iter"

	"github.com/delta/delta/internal/base/budget"
)

// Cost is what one task takes from the process's budget.
type Cost struct {
	// Workers is 0 for a task that only waits for a store.
	Workers int64
	// Results is the most that it emits, and ResultBytes about the memory of each.
	Results, ResultBytes int64
	// WorkingBytes is about what it holds besides.
	WorkingBytes int64
}

// Budgeted is Ordered within the process's budget. Its limits are what it uses when
// that has room. Otherwise it runs fewer tasks, down to one that is one result ahead.
func Budgeted[T, R any](ctx context.Context, limits Limits, tasks iter.Seq2[T, error], cost func(T) Cost, work Work[T, R]) iter.Seq2[R, error] {
	return func(yield func(R, error) bool) {
		a := &admission{
			limits: limits, memory: budget.Memory.NewShare(), workers: budget.Workers.NewShare(),
			consumed: make(chan struct{}, max(limits.Workers, 1)),
		}
		defer a.memory.Release()
		defer a.workers.Release()
		admit := func(ctx context.Context, task T) (grant, error) { return a.admit(ctx, cost(task)) }
		ordered(ctx, limits.Workers, tasks, admit, work)(yield)
	}
}

// admission decides when a pipeline starts its next task. It waits only for the
// pipeline's own consumer, never for another pipeline, so it cannot deadlock.
type admission struct {
	limits          Limits
	memory, workers *budget.Share
	// consumed gets a signal for each task whose results have all been taken.
	consumed chan struct{}
	// underWay counts the tasks whose signal has not been read.
	underWay int
}

func (a *admission) admit(ctx context.Context, cost Cost) (grant, error) {
	// A task holds one more result in hand than it has queued.
	bytesFor := func(ahead int) int64 { return cost.WorkingBytes + min(cost.Results, int64(ahead)+1)*cost.ResultBytes }
	g := grant{from: a, ahead: a.limits.Ahead, workers: cost.Workers, bytes: bytesFor(a.limits.Ahead)}
	for ; a.underWay > 0; a.underWay-- {
		if a.underWay < a.limits.Workers && a.tryTake(g) {
			a.underWay++
			return g, nil
		}
		select {
		case <-a.consumed:
		case <-ctx.Done():
			return grant{}, ctx.Err()
		}
	}
	a.underWay++
	a.workers.Take(g.workers, g.workers)
	if granted := a.memory.Take(bytesFor(1), g.bytes); granted < g.bytes {
		g.ahead, g.bytes = int((granted-cost.WorkingBytes)/cost.ResultBytes)-1, granted
	}
	return g, nil
}

func (a *admission) tryTake(g grant) bool {
	if a.limits.Bytes > 0 && a.memory.Held()+g.bytes > a.limits.Bytes || !a.memory.TryTake(g.bytes) {
		return false
	}
	if !a.workers.TryTake(g.workers) {
		a.memory.Return(g.bytes)
		return false
	}
	return true
}

// grant is what one task may use.
type grant struct {
	ahead int
	// from is nil in a pipeline that is outside the budget.
	from           *admission
	workers, bytes int64
}

// stopWork gives the task's workers back, so that a consumer that has paused holds none.
func (g grant) stopWork() {
	if g.workers > 0 {
		g.from.workers.Return(g.workers)
	}
}

// resumeWork takes them again, free or not, as the consumer is waiting for this task.
func (g grant) resumeWork() {
	if g.workers > 0 {
		g.from.workers.Take(g.workers, g.workers)
	}
}

// end gives the task's memory back, once its results have been consumed.
func (g grant) end() {
	if g.from != nil {
		g.from.memory.Return(g.bytes)
		g.from.consumed <- struct{}{}
	}
}
