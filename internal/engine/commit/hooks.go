package commit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/state"
)

// hookTimeout keeps a store that never answers from blocking Close for ever.
const hookTimeout = 30 * time.Minute

// Hook is work after a commit, such as a checkpoint. It runs in the background,
// and its failure never fails a commit. One that falls behind skips to the newest
// version that it is due for.
type Hook struct {
	Name string
	// Due is called once after each commit, and never twice at a time.
	Due func(committed *state.Snapshot) bool
	Run func(ctx context.Context, committed *state.Snapshot) error
	// Harmless marks a hook that can do no damage to a table that has replaced ours.
	// Before any other, the log is read to make sure that none has.
	Harmless bool
	// unaudited spares it even the look that a harmless hook gets every few seconds.
	unaudited bool
}

// hookRunner gives each group of hooks a goroutine, for as long as the group has work.
type hookRunner struct {
	log    *state.Log
	groups []*hookGroup
	// ctx outlives the commits' own, which may end the moment that they are acknowledged.
	ctx  context.Context
	stop context.CancelFunc

	mu      sync.Mutex
	running int
	// idle is closed when running falls to 0.
	idle chan struct{}
}

// hookGroup and hookState are guarded by the runner's mutex.
type hookGroup struct {
	hooks     []*hookState
	isRunning bool
}

type hookState struct {
	Hook
	pending *state.Snapshot
	// failure is that of its last run.
	failure error
}

func newHookRunner(log *state.Log, groups [][]Hook) *hookRunner {
	r := &hookRunner{log: log}
	r.ctx, r.stop = context.WithCancel(context.Background())
	for _, hooks := range groups {
		group := &hookGroup{}
		for _, hook := range hooks {
			group.hooks = append(group.hooks, &hookState{Hook: hook})
		}
		r.groups = append(r.groups, group)
	}
	return r
}

// schedule follows each commit.
func (r *hookRunner) schedule(committed *state.Snapshot) {
	for _, group := range r.groups {
		if r.markDue(group, committed) {
			r.log.Env.Go(func() { r.drain(group) })
		}
	}
}

// markDue reports whether the group needs a goroutine.
func (r *hookRunner) markDue(group *hookGroup, committed *state.Snapshot) (start bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, hook := range group.hooks {
		if hook.Due(committed) {
			hook.pending, start = committed, !group.isRunning
		}
	}
	if start {
		group.isRunning = true
		if r.running++; r.running == 1 {
			r.idle = make(chan struct{})
		}
	}
	return start
}

// drain goes round the group, so that a hook that is always due cannot starve the others.
func (r *hookRunner) drain(group *hookGroup) {
	for r.staysRunning(group) {
		for _, hook := range group.hooks {
			r.mu.Lock()
			committed := hook.pending
			hook.pending = nil
			r.mu.Unlock()
			if committed != nil {
				r.record(hook, committed, r.run(hook.Hook, committed))
			}
		}
	}
}

// staysRunning marks the group as idle if nothing is pending.
func (r *hookRunner) staysRunning(group *hookGroup) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.ContainsFunc(group.hooks, func(hook *hookState) bool { return hook.pending != nil }) {
		return true
	}
	group.isRunning = false
	if r.running--; r.running == 0 {
		close(r.idle)
	}
	return false
}

func (r *hookRunner) run(hook Hook, committed *state.Snapshot) (err error) {
	defer errs.Recover(&err)
	ctx, cancel := context.WithTimeout(r.ctx, hookTimeout)
	defer cancel()
	if !hook.unaudited {
		if ours, err := committed.Audit(ctx, !hook.Harmless); err != nil || !ours {
			return err
		}
	}
	return hook.Run(ctx, committed)
}

func (r *hookRunner) record(hook *hookState, committed *state.Snapshot, err error) {
	if err != nil {
		r.log.Logger.Warn("work behind a commit failed; the commit stands",
			"work", hook.Name, "table", r.log.Store.URL(), "version", committed.Version, "error", err)
		err = fmt.Errorf("%s after version %d, whose commit stands: %w", hook.Name, committed.Version, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	hook.failure = err
}

// wait returns once no hook is running, with the failures of their last runs.
func (r *hookRunner) wait(ctx context.Context) error {
	r.mu.Lock()
	idle := r.idle
	r.mu.Unlock()
	var failures []error
	if idle != nil && !parallel.IsClosed(idle) {
		select {
		case <-idle:
		case <-ctx.Done():
			failures = append(failures, ctx.Err())
			r.stop()
			<-idle
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, group := range r.groups {
		for _, hook := range group.hooks {
			failures = append(failures, hook.failure)
		}
	}
	return errors.Join(failures...)
}
