// Package parallel runs bounded parallel pipelines. No goroutine outlives the call
// that started it, and a panic in one becomes an error.
package parallel

import (
	"context"
	"iter"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/delta/delta/internal/base/errs"
)

// Each calls work for 0 to n-1, at most workers at a time, and returns the first error.
func Each(ctx context.Context, workers, n int, work func(ctx context.Context, i int) error) error {
	guarded := func(ctx context.Context, i int) (err error) {
		defer errs.Recover(&err)
		if err := ctx.Err(); err != nil {
			return err
		}
		return work(ctx, i)
	}
	if n == 1 {
		return guarded(ctx, 0)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(workers, 1))
	for i := range n {
		group.Go(func() error { return guarded(ctx, i) })
	}
	return group.Wait()
}

// Limits bounds an Ordered pipeline.
type Limits struct {
	// Workers is how many tasks may be under way.
	Workers int
	// Ahead is how many results a task may hold before the consumer gets to it.
	Ahead int
	// Bytes, if set, is what the tasks of a Budgeted pipeline may cost together. One alone may cost more.
	Bytes int64
}

// Work turns one task into results. Emit fails once nobody wants more of them.
type Work[T, R any] func(ctx context.Context, task T, emit func(R) error) error

// lane carries the results of one task. Its error is set before it is closed.
type lane[R any] struct {
	results chan R
	err     error
	grant   grant
}

func (l *lane[R]) emit(ctx context.Context, result R) error {
	if len(l.results) == cap(l.results) {
		l.grant.stopWork()
		defer l.grant.resumeWork()
	}
	return send(ctx, l.results, result)
}

func fill[T, R any](ctx context.Context, l *lane[R], task T, work Work[T, R]) {
	defer close(l.results)
	defer l.grant.stopWork()
	defer errs.Recover(&l.err)
	l.err = work(ctx, task, func(result R) error { return l.emit(ctx, result) })
}

// Ordered runs tasks in parallel and yields their results in the tasks' order.
// It ends at the first error.
func Ordered[T, R any](ctx context.Context, limits Limits, tasks iter.Seq2[T, error], work Work[T, R]) iter.Seq2[R, error] {
	return ordered(ctx, limits.Workers, tasks, func(context.Context, T) (grant, error) { return grant{ahead: limits.Ahead}, nil }, work)
}

// ordered starts each task once admit has returned.
func ordered[T, R any](ctx context.Context, workers int, tasks iter.Seq2[T, error], admit func(context.Context, T) (grant, error), work Work[T, R]) iter.Seq2[R, error] {
	return func(yield func(R, error) bool) {
		var running sync.WaitGroup
		defer running.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		// The lane being consumed has left the channel, hence one fewer.
		lanes := make(chan *lane[R], max(workers, 1)-1)
		var tasksErr error
		running.Go(func() {
			defer close(lanes)
			defer errs.Recover(&tasksErr)
			for task, err := range tasks {
				l := new(lane[R])
				if err == nil {
					l.grant, err = admit(ctx, task)
				}
				if err == nil {
					l.results = make(chan R, l.grant.ahead)
					err = send(ctx, lanes, l)
				}
				if err != nil {
					tasksErr = err
					return
				}
				running.Go(func() { fill(ctx, l, task, work) })
			}
		})

		var none R
		for l := range lanes {
			for result := range l.results {
				if !yield(result, nil) {
					return
				}
			}
			if l.err != nil {
				yield(none, l.err)
				return
			}
			l.grant.end()
		}
		if tasksErr != nil {
			yield(none, tasksErr)
		}
	}
}

// Map is Ordered for tasks that give one result each.
func Map[T, R any](ctx context.Context, workers int, tasks iter.Seq2[T, error], work func(context.Context, T) (R, error)) iter.Seq2[R, error] {
	return Ordered(ctx, Limits{Workers: workers, Ahead: 1}, tasks, func(ctx context.Context, task T, emit func(R) error) error {
		result, err := work(ctx, task)
		if err != nil {
			return err
		}
		return emit(result)
	})
}

// Zip runs n producers side by side, and yields the first result of each, then
// the second of each, until one ends. Each may be ahead results ahead.
func Zip[R any](ctx context.Context, n, ahead int, produce Work[int, R]) iter.Seq2[[]R, error] {
	return func(yield func([]R, error) bool) {
		var running sync.WaitGroup
		defer running.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		lanes := make([]*lane[R], n)
		for i := range lanes {
			lanes[i] = &lane[R]{results: make(chan R, ahead)}
			running.Go(func() { fill(ctx, lanes[i], i, produce) })
		}
		for n > 0 {
			row := make([]R, n)
			for i, l := range lanes {
				var open bool
				if row[i], open = <-l.results; !open {
					if l.err != nil {
						yield(nil, l.err)
					}
					return
				}
			}
			if !yield(row, nil) {
				return
			}
		}
	}
}

func send[T any](ctx context.Context, to chan<- T, value T) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case to <- value:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Slice yields the items of a slice.
func Slice[T any](items []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

// Filter yields the items that pass a test, and any error.
func Filter[T any](items iter.Seq2[T, error], keep func(T) bool) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for item, err := range items {
			if (err != nil || keep(item)) && !yield(item, err) {
				return
			}
		}
	}
}

// Collect gathers a sequence, up to its first error.
func Collect[T any](items iter.Seq2[T, error]) ([]T, error) {
	var all []T
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

// Generate yields what produce emits, then its error if it has one. Emit
// returns false once the consumer has stopped.
func Generate[T any](produce func(emit func(T) bool) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		wanted := true
		err := produce(func(item T) bool {
			wanted = wanted && yield(item, nil)
			return wanted
		})
		if err != nil && wanted {
			var none T
			yield(none, err)
		}
	}
}

// Lock is a mutex that can be held across I/O, as waiting for it ends with a context.
type Lock chan struct{}

// NewLock returns a Lock that nobody holds.
func NewLock() Lock { return make(Lock, 1) }

// Acquire takes the lock, unless ctx ends first.
func (l Lock) Acquire(ctx context.Context) error { return send(ctx, l, struct{}{}) }

// TryAcquire takes the lock if it is free.
func (l Lock) TryAcquire() bool {
	select {
	case l <- struct{}{}:
		return true
	default:
		return false
	}
}

// Release gives the lock up.
func (l Lock) Release() { <-l }

// IsClosed reports whether a signal has been given, without waiting.
func IsClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
