package maintain

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/delta/delta/cmd/deltactl/internal/lake"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/compact"
	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/property"
)

// never is a time that no job waits for.
var never = time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC)

// onlyByPolicy is the work behind a commit that deletes history, or can undo a Z-order.
var onlyByPolicy = deltalog.Background{NoLogCleanup: true, NoAutoCompaction: true}

// exam is an open table at one version.
type exam struct {
	*Maintainer
	*table
	handle *deltalog.Table
	latest *state.Snapshot
	now    time.Time
	// stored is the record as the table has it.
	stored record

	// asked is the policy, unless there is a fault in it.
	asked property.Map
	fault error
	// isCheckpointed says that there is one within the table's interval.
	isCheckpointed bool
	// rewrites is nil until they are planned.
	rewrites *[]compact.Task
	// next is when the first job that goes by the clock falls due.
	next time.Time
}

func (m *Maintainer) examine(ctx context.Context, t *table) (_ *exam, err error) {
	e := &exam{Maintainer: m, table: t, now: m.options.Now(), next: never}
	t.wake = time.Time{}
	if e.handle, err = m.lake.OpenWith(ctx, t.name, onlyByPolicy, e.checkStillAsked); err != nil {
		return nil, err
	}
	t.url = e.handle.URL()
	if err := e.read(ctx); err != nil {
		e.close(ctx)
		return nil, err
	}
	e.asked, e.fault = e.latest.Properties.Policy(m.options.Defaults)
	if policy := digest(fmt.Sprint(e.latest.Metadata.ID, e.asked, e.fault)); policy != t.policy {
		t.policy, t.setbacks = policy, nil
	}
	delete(t.setbacks, examineJob)
	return e, nil
}

// checkStillAsked is the gate of a job that changes rows, which would otherwise be redone on whatever the table has become.
func (e *exam) checkStillAsked(_ context.Context, _, parent *state.Snapshot) error {
	asked, err := parent.Properties.Policy(e.options.Defaults)
	if err != nil || !maps.Equal(asked, e.asked) || parent.Metadata.ID != e.latest.Metadata.ID {
		return errors.New("the policy has changed meanwhile, so no row was deleted")
	}
	return nil
}

func (e *exam) engine() *engine.Table { return (*engine.Table)(e.handle) }

func (e *exam) snapshot() *deltalog.Snapshot {
	return (*deltalog.Snapshot)(engine.NewSnapshot(e.latest))
}

func (e *exam) close(ctx context.Context) {
	_ = e.handle.Shutdown(ctx) // It logs its failures, and the next pass finds what they have left undone.
}

func (e *exam) read(ctx context.Context) (err error) {
	log := e.engine().Log()
	if e.latest, err = log.Latest(ctx); err != nil {
		return err
	}
	if e.stored, err = readRecord(ctx, lake.Files{Store: log.Store}); err != nil {
		return err
	}
	fresh := record{Format: recordFormat, TableID: e.latest.Metadata.ID, Settings: e.settingsFor(e.name), Done: map[string]success{}}
	for _, earlier := range []record{e.record, e.stored} {
		for _, j := range jobs {
			done := earlier.Done[j.name]
			if earlier.TableID == fresh.TableID && done.At.After(fresh.Done[j.name].At) && !isToCome(done.At, e.now) {
				fresh.Done[j.name] = done
			}
		}
	}
	if err := errors.Join(e.readTail(ctx, &fresh), e.countFiles(ctx, &fresh)); err != nil {
		return err
	}
	e.record, e.isRecalled = fresh, true
	return nil
}

func (e *exam) readTail(ctx context.Context, into *record) (err error) {
	version := e.latest.Version
	from := max(version-e.latest.Properties.Int(property.CheckpointInterval), 0)
	into.Head.Version, e.isCheckpointed = version, from == 0
	for object, err := range e.latest.Log.Coordinator.Tail(ctx, from) {
		if err != nil {
			return err
		}
		if name := logfile.Parse(object.Name); name.Kind == logfile.Checkpoint {
			e.isCheckpointed = true
		} else if name.Kind == logfile.Commit && name.Version == version {
			into.Head, into.CommittedAt = headOf(version, object), object.ModTime.UTC()
		}
	}
	if e.latest.HasInCommitTimestamps() {
		into.CommittedAt, err = e.latest.Time(ctx)
	}
	return err
}

func (e *exam) countFiles(ctx context.Context, into *record) error {
	small := e.latest.Properties.Int(property.TargetFileSize) / 4 * 3
	for batch, err := range e.latest.Batches(ctx, state.Query{Query: checkpointio.Query{Want: checkpointio.Size}, Passing: true}) {
		if err != nil {
			return err
		}
		for i := range batch.Len() {
			if into.Files, into.Bytes = into.Files+1, into.Bytes+batch.Size(i); batch.Size(i) < small {
				into.SmallFiles++
			}
		}
	}
	return nil
}

// needOf returns nil for a job that is not due. One that cannot tell has failed.
func (e *exam) needOf(ctx context.Context, j job, report func(Run)) *need {
	if e.fault != nil || !e.asked.Bool(property.PolicyEnabled) {
		return nil
	}
	n, err := j.need(e, ctx)
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return nil
	case err != nil:
		e.fail(ctx, j.name, err, report)
		return nil
	case n == nil:
		delete(e.setbacks, j.name)
		return nil
	}
	n.job = j.name
	return n
}

// fail reports a fault again only once its wait is over.
func (e *exam) fail(ctx context.Context, job string, err error, report func(Run)) {
	if now := e.options.Now(); !e.mustWait(job, now) {
		report(e.finish(ctx, e.table, Run{Table: e.name, Job: job, Reason: "to find what it needs", StartedAt: now}, err))
	}
}

// firstNeed also returns the jobs after it.
func (e *exam) firstNeed(ctx context.Context, among []job, report func(Run)) (*need, []job) {
	for i, j := range among {
		if n := e.needOf(ctx, j, report); n != nil && !e.mustWait(j.name, e.now) {
			return n, among[i+1:]
		}
	}
	return nil, nil
}

// survey notes what the table needs, and when to look again.
func (e *exam) survey(ctx context.Context, report func(Run)) waiting {
	w := waiting{table: e.table, since: e.now}
	if e.fault != nil {
		e.fail(ctx, policyJob, fmt.Errorf("no job runs, as %w", e.fault), report)
	}
	var due []string
	for _, j := range jobs {
		if n := e.needOf(ctx, j, report); n != nil {
			if due = append(due, j.name); !e.mustWait(j.name, e.now) {
				w.due, w.gain = append(w.due, Run{Table: e.name, Job: j.name, Reason: n.reason}), w.gain+n.gain
			}
		}
	}
	if ctx.Err() != nil {
		return waiting{}
	}
	if len(due) == 0 && len(e.setbacks) == 0 {
		e.record.IdleSince, e.record.IdleUntil = e.now.UTC(), e.next.UTC()
	}
	for _, s := range e.setbacks {
		e.wakeAt(s.retry)
	}
	if len(w.due) == 0 || e.options.OnlyLook {
		e.wake = e.next
		e.save(ctx)
	}
	e.publish(e.table, due)
	return w
}

func (e *exam) wakeAt(at time.Time) {
	if at.Before(e.next) {
		e.next = at
	}
}

// save leaves alone a table whose policy says so, or may mean to.
func (e *exam) save(ctx context.Context) {
	if e.options.OnlyLook || e.fault != nil || !e.asked.Bool(property.PolicyEnabled) {
		return
	}
	if err := writeRecord(ctx, e.latest.Log, e.record, e.stored); err != nil && ctx.Err() == nil {
		e.options.Logger.WarnContext(ctx, "what maintenance has done is not recorded, so another process may repeat it", "table", e.name, "error", err)
	}
}
