package maintain

import (
	"context"
	"errors"
	"time"

	"github.com/delta/delta/cmd/deltactl/internal/lake"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
)

// examineJob names a failure to read a table, and policyJob one to make sense of its policy.
const examineJob, policyJob = "examine", "policy"

// look finds what a table needs. One that is idle costs a single request.
func (m *Maintainer) look(ctx context.Context, t *table, report func(Run)) (w waiting) {
	if t.mustWait(examineJob, m.options.Now()) {
		return w
	}
	m.guard(ctx, t, report, func() error {
		ctx, cancel := context.WithTimeout(ctx, lookTimeout)
		defer cancel()
		if idle, err := m.isIdle(ctx, t); idle || err != nil {
			return err
		}
		e, err := m.examine(ctx, t)
		if err != nil {
			return err
		}
		defer e.close(ctx)
		w = e.survey(ctx, report)
		return nil
	})
	return w
}

// guard deals with a table that cannot be read, or has gone.
func (m *Maintainer) guard(ctx context.Context, t *table, report func(Run), visit func() error) {
	started := m.options.Now()
	err := func() (err error) {
		defer errs.Recover(&err)
		return visit()
	}()
	switch {
	case err == nil || ctx.Err() != nil:
	case errors.Is(err, deltalog.ErrNoTable):
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.tables, t.name)
	default:
		report(m.finish(ctx, t, Run{Table: t.name, Job: examineJob, Reason: "to find what it needs", StartedAt: started}, err))
		t.wake = time.Time{}
		m.publish(t, nil)
	}
}

func (m *Maintainer) recall(ctx context.Context, t *table, files lake.Files) error {
	stored, err := readRecord(ctx, files)
	if err != nil {
		return err
	}
	if t.record, t.isRecalled = stored, true; stored.Settings == m.settingsFor(t.name) && !isToCome(stored.IdleSince, m.options.Now()) {
		t.wake = stored.IdleUntil
	}
	return nil
}

func (m *Maintainer) isIdle(ctx context.Context, t *table) (bool, error) {
	if t.isRecalled && !m.options.Now().Before(t.wake) {
		return false, nil
	}
	files, err := m.lake.FilesOf(ctx, t.name)
	if err == nil && !t.isRecalled {
		err = m.recall(ctx, t, files)
	}
	if err != nil || !m.options.Now().Before(t.wake) {
		return false, err
	}
	idle, err := isStillHead(ctx, files, t.record.Head)
	if idle {
		health, _ := m.Health(t.name)
		m.publish(t, health.Due)
	}
	return idle, err
}

// work runs the jobs that a table needs. Each is judged on the version that the one before has left.
func (m *Maintainer) work(ctx context.Context, t *table, report func(Run)) {
	m.guard(ctx, t, report, func() error {
		for left := jobs; ctx.Err() == nil; {
			looking, cancel := context.WithTimeout(ctx, lookTimeout)
			e, err := m.examine(looking, t)
			if err != nil {
				cancel()
				return err
			}
			next, rest := e.firstNeed(looking, left, report)
			if next == nil {
				e.survey(looking, report)
				e.close(looking)
				cancel()
				break
			}
			cancel()
			e.run(ctx, next, report)
			left = rest
		}
		return nil
	})
}

// run also closes the handle, so that the next job finds the work behind this one's commits done.
func (e *exam) run(ctx context.Context, n *need, report func(Run)) {
	limited, cancel := context.WithTimeoutCause(ctx, e.options.JobTimeout, errors.New("it was stopped after "+e.options.JobTimeout.String()))
	defer cancel()
	run, started := Run{Table: e.name, Job: n.job, Reason: n.reason, StartedAt: e.options.Now()}, time.Now()
	err := func() (err error) {
		defer errs.Recover(&err)
		run.Result, err = n.run(limited)
		return err
	}()
	if err == nil {
		e.record.Done[n.job] = success{At: e.now, Version: e.latest.Version, Setting: n.setting}
		e.save(limited) // in case the process is killed in a later job
	} else if limited.Err() != nil {
		err = context.Cause(limited)
	}
	e.close(limited)
	run.Seconds = time.Since(started).Seconds()
	report(e.finish(ctx, e.table, run, err))
}
