package budget

import (
	"math"
	"runtime/debug"
	"sync"
	"testing"
)

func poolOf(size int64) *Pool { return &Pool{size: func() int64 { return size }} }

func is(t *testing.T, got, want int64) {
	t.Helper()
	if got != want {
		t.Fatalf("got %d, want %d", got, want)
	}
}

func TestALoneShareGetsAllThatItAsksFor(t *testing.T) {
	share := poolOf(100).NewShare()
	is(t, share.Take(1, 500), 500)
	is(t, share.Resize(1, 900), 900)
	if !share.TryTake(100) {
		t.Error("it is refused")
	}
}

func TestSharesBesideTheLargestDivideThePool(t *testing.T) {
	pool := poolOf(100)
	large, first, second, third := pool.NewShare(), pool.NewShare(), pool.NewShare(), pool.NewShare()
	is(t, large.Take(5, 500), 500)
	is(t, first.Take(5, 70), 70)
	is(t, second.Take(5, 70), 30)
	if third.TryTake(1) || !third.TryTake(0) {
		t.Fatal("a full pool must give nothing, and no less")
	}
	is(t, third.Take(5, 70), 5)
	is(t, third.Resize(5, 3), 3)
	is(t, pool.InUse(), 603)

	first.Return(20)
	is(t, third.Resize(5, 70), 20)
	first.Release()
	is(t, second.Take(0, 70), 50)
	is(t, pool.InUse(), 600)
}

func TestASecondLargeShareGetsOnlyThePool(t *testing.T) {
	pool := poolOf(100)
	is(t, pool.NewShare().Take(1, 500), 500)
	is(t, pool.NewShare().Take(1, 500), 100)
}

func TestConcurrentSharesStayWithinTheBound(t *testing.T) {
	const size, shares, least, want = 100, 16, 1, 40
	pool := poolOf(size)
	var running sync.WaitGroup
	for range shares {
		running.Go(func() {
			share := pool.NewShare()
			defer share.Release()
			for range 200 {
				granted := share.Take(least, want)
				if inUse := pool.InUse(); granted < least || inUse > size+want+shares*least {
					t.Errorf("got %d, with %d in use", granted, inUse)
				}
				share.Return(granted / 2)
				share.Resize(0, 0)
			}
		})
	}
	running.Wait()
	is(t, pool.InUse(), 0)
	is(t, int64(len(pool.held)), 0)
}

func TestMemoryFollowsTheLimitOfTheRuntime(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(math.MaxInt64))
	is(t, Memory.size(), 1<<30)
	debug.SetMemoryLimit(6 << 30)
	is(t, Memory.size(), 3<<30)
}
