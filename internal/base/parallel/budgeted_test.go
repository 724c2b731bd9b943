package parallel_test

import (
	"context"
	"errors"
	"iter"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/delta/delta/internal/base/budget"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/testkit/budgettest"
)

const tasks, perTask = 6, 10

// counter is a pipeline that counts from zero, in three tasks at a time that are four results ahead.
type counter struct {
	made atomic.Int64
	next func() (int, error, bool)
	stop func()
	read int
}

func newCounter(t *testing.T) *counter {
	c := new(counter)
	cost := func(int) parallel.Cost { return parallel.Cost{Workers: 1, Results: perTask, ResultBytes: 100} }
	c.next, c.stop = iter.Pull2(parallel.Budgeted(t.Context(), parallel.Limits{Workers: 3, Ahead: 4}, parallel.Slice([]int{0, 1, 2, 3, 4, 5}), cost,
		func(_ context.Context, task int, emit func(int) error) (err error) {
			for i := 0; i < perTask && err == nil; i++ {
				c.made.Add(1)
				err = emit(task*perTask + i)
			}
			return err
		}))
	return c
}

// take reads some results, and returns how many more have been made once all work has stopped.
func (c *counter) take(t *testing.T, count int) (ahead int) {
	t.Helper()
	for range count {
		if got, err, _ := c.next(); got != c.read || err != nil {
			t.Fatalf("got %d, %v; want %d", got, err, c.read)
		}
		c.read++
	}
	synctest.Wait()
	return int(c.made.Load()) - c.read
}

func TestALonePipelineUsesItsLimitsAndHoldsNoWorkerWhilePaused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCounter(t)
		if ahead := c.take(t, 1); ahead != 3*5 || budget.Memory.InUse() != 1500 || budget.Workers.InUse() != 0 {
			t.Errorf("it is %d ahead, with %d bytes and %d workers", ahead, budget.Memory.InUse(), budget.Workers.InUse())
		}
		c.stop()
		budgettest.CheckUnused(t)
	})
}

func TestAPipelineTakesMoreOnceOthersGiveTheirsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release, c := budgettest.Exhaust(t), newCounter(t)
		defer c.stop()
		if ahead := c.take(t, 1); ahead != 2 {
			t.Errorf("without a budget it is %d ahead", ahead)
		}
		release()
		if ahead := c.take(t, perTask); ahead != 3*5 {
			t.Errorf("at its next task it is %d ahead", ahead)
		}
	})
}

func TestPipelinesThatAreReadInTurnsFinishWithoutABudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release, a, b := budgettest.Exhaust(t), newCounter(t), newCounter(t)
		for range tasks * perTask {
			a.take(t, 1)
			b.take(t, 1)
		}
		for _, c := range []*counter{a, b} {
			if _, err, more := c.next(); more {
				t.Errorf("it goes on, with %v", err)
			}
		}
		release()
		budgettest.CheckUnused(t)
	})
}

func TestAFailedPipelineGivesEverythingBack(t *testing.T) {
	failure := errors.New("failure")
	cost := func(int) parallel.Cost { return parallel.Cost{Workers: 1, Results: 1, ResultBytes: 100} }
	_, err := parallel.Collect(parallel.Budgeted(t.Context(), parallel.Limits{Workers: 2, Ahead: 1}, parallel.Slice([]int{0, 1, 2, 3}), cost,
		func(context.Context, int, func(int) error) error { return failure }))
	if !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	budgettest.CheckUnused(t)
}
