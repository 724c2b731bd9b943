package maintain

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

// crew examines tables, and works on those that need it, within the budgets.
type crew struct {
	*Maintainer
	report  func(Run)
	looking chan struct{}
	busy    sync.WaitGroup

	queueing sync.Mutex
	queue    []waiting
	workers  int
	// isRanking keeps workers from starting while a pass has only begun to fill the queue.
	isRanking bool
}

// waiting is a table that needs work. It holds no plan, which would go stale, and may be large.
type waiting struct {
	*table
	due   []Run
	gain  int64
	since time.Time
}

// priority grows with the wait, so that busy tables cannot starve a quiet one.
func (w waiting) priority(now time.Time) float64 {
	return float64(w.gain) * (1 + now.Sub(w.since).Truncate(time.Minute).Minutes())
}

func (m *Maintainer) newCrew(report func(Run)) *crew {
	return &crew{Maintainer: m, report: report, looking: make(chan struct{}, lookers)}
}

// visitAll returns once every table is examined, or if some are slow, being examined.
func (c *crew) visitAll(ctx context.Context, names []string) {
	c.setRanking(ctx, true)
	defer c.setRanking(ctx, false)
	var looks sync.WaitGroup
	started, ended := make(chan struct{}), make(chan struct{})
	c.busy.Go(func() {
		for _, name := range names {
			if ctx.Err() != nil {
				break
			}
			if t := c.claim(name); t != nil {
				c.looking <- struct{}{}
				looks.Go(func() {
					defer func() { <-c.looking }()
					c.visit(ctx, t)
				})
			}
		}
		close(started)
		looks.Wait()
		close(ended)
	})
	select {
	case <-ended:
	case <-time.After(rankingTime):
		c.setRanking(ctx, false)
		<-started
	}
}

func (c *crew) visit(ctx context.Context, t *table) {
	w := c.look(ctx, t, c.report)
	if len(w.due) == 0 {
		c.release(t)
		return
	}
	c.queueing.Lock()
	defer c.queueing.Unlock()
	c.queue = append(c.queue, w)
	c.startWorkers(ctx)
}

func (c *crew) setRanking(ctx context.Context, isRanking bool) {
	c.queueing.Lock()
	defer c.queueing.Unlock()
	c.isRanking = isRanking
	c.startWorkers(ctx)
}

// startWorkers is called with the queue locked.
func (c *crew) startWorkers(ctx context.Context) {
	most := c.options.Jobs
	if c.options.OnlyLook {
		most = 1 // which lists the jobs in their order
	}
	for range min(len(c.queue), most-c.workers) {
		if !c.isRanking {
			c.workers++
			c.busy.Go(func() { c.drain(ctx) })
		}
	}
}

func (c *crew) drain(ctx context.Context) {
	for w, isAny := c.take(); isAny; w, isAny = c.take() {
		if c.options.OnlyLook {
			for _, run := range w.due {
				run.StartedAt, run.Result = c.options.Now(), "not run"
				c.report(run)
			}
		} else if ctx.Err() == nil {
			c.work(ctx, w.table, c.report)
		}
		c.release(w.table)
	}
}

// take returns the table with the most to gain. If there is none, the worker must end.
func (c *crew) take() (waiting, bool) {
	c.queueing.Lock()
	defer c.queueing.Unlock()
	if len(c.queue) == 0 {
		c.workers--
		return waiting{}, false
	}
	now := c.options.Now()
	best := slices.MaxFunc(c.queue, func(a, b waiting) int {
		return cmp.Or(cmp.Compare(a.priority(now), b.priority(now)), cmp.Compare(b.name, a.name))
	})
	c.queue = slices.DeleteFunc(c.queue, func(other waiting) bool { return other.table == best.table })
	return best, true
}
