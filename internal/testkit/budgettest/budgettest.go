// Package budgettest lets a test run as if other work had used up the process's budget.
package budgettest

import (
	"testing"

	"github.com/delta/delta/internal/base/budget"
)

// Exhaust leaves pipelines only their minimums until release is called, or the test ends.
// The test must not run in parallel with others.
func Exhaust(t testing.TB) (release func()) {
	const plenty = 1 << 50
	// The largest share of a pool is not counted, so it takes two.
	shares := []*budget.Share{budget.Memory.NewShare(), budget.Memory.NewShare(), budget.Workers.NewShare(), budget.Workers.NewShare()}
	for _, share := range shares {
		share.Take(plenty, plenty)
	}
	release = func() {
		for _, share := range shares {
			share.Release()
		}
	}
	t.Cleanup(release)
	return release
}

// CheckUnused fails the test if anything is still taken from the budget.
func CheckUnused(t testing.TB) {
	t.Helper()
	if bytes, workers := budget.Memory.InUse(), budget.Workers.InUse(); bytes != 0 || workers != 0 {
		t.Errorf("%d bytes and %d workers have not been given back", bytes, workers)
	}
}
