package collector

import (
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"testing"
)

func TestGarbageIsAllowedByWhatACollectionCosts(t *testing.T) {
	const mb = 1 << 20
	for _, c := range []struct {
		heap          string
		live, scanned uint64
		want          int
	}{
		{"empty", 0, 0, 100},
		{"small", 20 * mb, mb, 100},
		{"some buffers", 48 * mb, mb, 50},
		{"near the bound", 300 * mb, 30 * mb, 40},
		{"at the bound", 400 * mb, mb, 6},
		{"many buffers", 1000 * mb, mb, 20},
		{"a few pointers", 1000 * mb, 50 * mb, 40},
		{"mostly pointers", 1000 * mb, 900 * mb, 100},
	} {
		if got := gcPercent(c.live, c.scanned); got != c.want {
			t.Errorf("%s: got %d%%, want %d%%", c.heap, got, c.want)
		}
	}
}

func TestPacingGoesOnAfterTheFirstCollection(t *testing.T) {
	var calls atomic.Int64
	afterEachCollection(func() { calls.Add(1) })
	for collections := 0; calls.Load() < 3; collections++ {
		if collections == 10_000 {
			t.Fatalf("%d calls in %d collections", calls.Load(), collections)
		}
		runtime.GC()
	}
}

func TestABudgetNeverRaisesTheUsersMemoryLimit(t *testing.T) {
	const users = 8 << 30
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(users))
	for budget, want := range map[int64]int64{1: leastMemoryLimit, 4 << 30: 4 << 30, 16 << 30: users} {
		restore := LimitMemory(budget)
		during := debug.SetMemoryLimit(-1)
		restore()
		if after := debug.SetMemoryLimit(-1); during != want || after != users {
			t.Errorf("a budget of %d gave a limit of %d, then %d", budget, during, after)
		}
	}
}
