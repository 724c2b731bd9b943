package parallel

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

var errBroken = errors.New("broken")

func endless(yield func(int, error) bool) {
	for i := 0; yield(i, nil); i++ {
	}
}

func TestResultsKeepTheirOrderAndWorkersTheirLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running atomic.Int32
		tasks := []int{9, 1, 7, 3, 5, 2}
		got, err := Collect(Map(t.Context(), 3, Slice(tasks), func(_ context.Context, n int) (int, error) {
			defer running.Add(-1)
			if running.Add(1) > 3 {
				return 0, errors.New("too many workers")
			}
			time.Sleep(time.Duration(n))
			return n, nil
		}))
		if err != nil || !slices.Equal(got, tasks) {
			t.Error(got, err)
		}
	})
}

// A synctest bubble fails if a goroutine is left blocked in it.
func TestEveryEndingLeavesNoGoroutine(t *testing.T) {
	for ending, want := range map[string]string{"break": "", "error": "broken", "panic": "internal error: broken", "cancel": "context canceled"} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var running atomic.Int32
			work := func(_ context.Context, task int, emit func(int) error) error {
				running.Add(1)
				defer running.Add(-1)
				switch {
				case task != 5:
				case ending == "error":
					return errBroken
				case ending == "panic":
					panic(errBroken)
				case ending == "cancel":
					cancel()
				}
				return errors.Join(emit(task), emit(task), emit(task))
			}
			got := ""
			for n, err := range Ordered(ctx, Limits{Workers: 4, Ahead: 1}, endless, work) {
				if err != nil {
					got, _, _ = strings.Cut(err.Error(), "\n")
				} else if n == 5 && ending == "break" {
					break
				}
			}
			if got != want || running.Load() != 0 {
				t.Errorf("%s: error %q, %d still running", ending, got, running.Load())
			}
		})
	}
}

func TestPanicInTheTasksIsAnError(t *testing.T) {
	tasks := func(func(int, error) bool) { panic(errBroken) }
	if _, err := Collect(Map(t.Context(), 2, tasks, func(context.Context, int) (int, error) { return 0, nil })); err == nil {
		t.Error("no error")
	}
}

func TestEachRunsAllAndTurnsPanicsIntoErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for workers := range 3 {
			var sum atomic.Int64
			err := Each(t.Context(), workers, 5, func(_ context.Context, i int) error { sum.Add(int64(i)); return nil })
			if err != nil || sum.Load() != 10 {
				t.Error(sum.Load(), err)
			}
			err = Each(t.Context(), workers, workers+1, func(context.Context, int) error { panic(errBroken) })
			if err == nil || !strings.Contains(err.Error(), "broken") {
				t.Error(err)
			}
		}
	})
}

func TestWaitingForALockEndsWithTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lock := NewLock()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if first, second := lock.Acquire(ctx), lock.Acquire(ctx); first != nil || !errors.Is(second, context.DeadlineExceeded) {
			t.Error(first, second)
		}
		lock.Release()
		if err := lock.Acquire(t.Context()); err != nil {
			t.Error(err)
		}
	})
}

func TestZipPairsResultsAndStopsEveryProducerAtAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got [][]int
		var last error
		for row, err := range Zip(t.Context(), 3, 1, func(_ context.Context, i int, emit func(int) error) (err error) {
			for n := 0; err == nil; n++ {
				if i == 1 && n == 2 {
					return errBroken
				}
				err = emit(10*n + i)
			}
			return err
		}) {
			got, last = append(got, row), err
		}
		if !slices.EqualFunc(got, [][]int{{0, 1, 2}, {10, 11, 12}, nil}, slices.Equal) || !errors.Is(last, errBroken) {
			t.Error(got, last)
		}
	})
}
