package commit

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/base/telemetry"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/meta"
)

// Committer commits to one table, one transaction at a time, and runs the
// post-commit hooks. It is safe for concurrent use.
type Committer struct {
	Log       *state.Log
	Telemetry *telemetry.Reporter

	userMetadata string

	admit       func(*meta.Table) error
	gate        Gate
	beforeFirst func(context.Context, *state.Snapshot) error
	turn        parallel.Lock
	pacing      pacing
	waiting     waiting
	hooks       *hookRunner
	closed      atomic.Bool
}

// Config is what a Committer takes from the table handle. Its zero value runs no hook.
type Config struct {
	// Hooks are in groups. Those of one group run in turn, and the groups side by side.
	Hooks [][]Hook
	// Admit, if set, may refuse a commit for the definition that it leaves.
	Admit func(*meta.Table) error
	// Gate, if set, may refuse a commit for the version that it would make.
	Gate Gate
	// BeforeFirst, if set, is shown version 0 once the gate has passed it. Its error fails the commit.
	BeforeFirst func(context.Context, *state.Snapshot) error
	// UserMetadata goes into the commits that have none, other than those of hooks.
	UserMetadata string
	// Telemetry is that of the global providers if nil.
	Telemetry *telemetry.Reporter
}

// New returns a committer that has started nothing.
func New(log *state.Log, config Config) *Committer {
	if config.Telemetry == nil {
		config.Telemetry = telemetry.New(nil, nil)
	}
	c := &Committer{
		Log: log, Telemetry: config.Telemetry, userMetadata: config.UserMetadata,
		admit: config.Admit, gate: config.Gate, beforeFirst: config.BeforeFirst, turn: parallel.NewLock(),
	}
	groups := append(slices.Clip(config.Hooks), []Hook{c.lookForWaiting()})
	if log.Manager != nil {
		groups = append(groups, []Hook{publishRatified(log.Manager)})
	}
	c.hooks = newHookRunner(log, groups)
	return c
}

// Shutdown refuses further commits, and waits for one under way and for the hooks.
// If the context ends first, it stops the hooks. It returns the failures of those
// that have not succeeded since.
func (c *Committer) Shutdown(ctx context.Context) error {
	c.closed.Store(true)
	if c.turn.TryAcquire() {
		c.turn.Release()
		return c.hooks.wait(ctx)
	}
	if err := c.turn.Acquire(ctx); err != nil {
		c.hooks.stop() // also those that the commit under way will start
		return errors.Join(err, c.hooks.wait(ctx))
	}
	c.turn.Release()
	return c.hooks.wait(ctx)
}

// AwaitHooks returns once no hook is running, or the context has ended. It stops none.
func (c *Committer) AwaitHooks(ctx context.Context) {
	c.hooks.mu.Lock()
	idle := c.hooks.idle
	c.hooks.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-ctx.Done():
		}
	}
}

// Close is Shutdown without a deadline, for a caller to whom the hooks' warnings are enough.
func (c *Committer) Close() { _ = c.Shutdown(context.Background()) }
