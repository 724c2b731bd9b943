package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/bridge"
	"github.com/delta/delta/internal/commit"
	"github.com/delta/delta/internal/fault"
)

// maxReplans bounds how often one commit is planned again after a conflict.
const maxReplans = 100

// breaks holds the batches of each stream that failed and have not landed since,
// in rising order. Its slices are shared, and so are never changed.
type breaks map[string][]failure

type failure struct {
	number int64
	cause  error
}

func (b breaks) note(id *commit.Batch, cause error) {
	if id == nil {
		return
	}
	failed := b[id.AppID]
	i, known := slices.BinarySearchFunc(failed, id.Number, func(f failure, number int64) int { return cmp.Compare(f.number, number) })
	if !known {
		b[id.AppID] = slices.Insert(slices.Clip(failed), i, failure{id.Number, cause})
	}
}

// forget drops the failures that a stream has got past, by a repeat or through a rival.
func (b breaks) forget(app string, last int64) {
	for len(b[app]) > 0 && b[app][0].number <= last {
		b[app] = b[app][1:]
	}
	if len(b[app]) == 0 {
		delete(b, app)
	}
}

// blocking returns an error if a batch would make a failed one be skipped for ever.
func (b breaks) blocking(id *commit.Batch) error {
	failed := b[id.AppID]
	if len(failed) == 0 || id.Number <= failed[0].number || id.After != nil && *id.After < failed[0].number {
		return nil
	}
	// The cause is only quoted, as this batch has not shared its fate.
	return fmt.Errorf("%w: send batch %d of %q again first (it failed with: %.300s)", ErrStreamBroken, failed[0].number, id.AppID, failed[0].cause.Error())
}

// commitAll commits groups in order, as many at a time as are ready.
func (a *Appender) commitAll(groups <-chan *group, slots <-chan struct{}) {
	defer close(a.stopped)
	broken := breaks{}
	for next := <-groups; next != nil; {
		<-next.staged
		ready, rows := []*group{next}, next.rows
		for next = poll(groups); next != nil && isClosed(next.staged) && rows+next.rows <= a.options.MaxRows; next = poll(groups) {
			ready, rows = append(ready, next), rows+next.rows
		}
		broken = a.commit(ready, broken)
		for range ready {
			<-slots
		}
		if next == nil {
			next = <-groups
		}
	}
}

func poll(groups <-chan *group) *group {
	select {
	case g := <-groups:
		return g
	default:
		return nil
	}
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// plan decides the fate of each batch, given one version of the table.
type plan struct {
	*draft
	broken breaks
	// progress holds the last batch of each stream that the commit takes.
	progress map[string]int64
	failures map[*batch]error
	skipped  map[*batch]bool
}

// commit settles every batch of the groups, and returns the streams that are then broken.
func (a *Appender) commit(groups []*group, broken breaks) breaks {
	var p *plan
	var done deltalog.Commit
	var err error
	for range maxReplans {
		p = &plan{broken: maps.Clone(broken), progress: map[string]int64{}, failures: map[*batch]error{}, skipped: map[*batch]bool{}}
		done, err = a.attempt(p, groups)
		if _, lost := errors.AsType[*conflict.Error](err); !lost {
			break
		}
	}
	if err != nil {
		// What the plan got past was not committed after all.
		p.broken = maps.Clone(broken)
	}
	_, unknown := errors.AsType[*deltalog.UnknownOutcomeError](err)
	for _, g := range groups {
		if err != nil && !unknown {
			g.discard(a.ctx)
		}
		for _, b := range g.batches {
			if p.skipped[b] && b.id.LandedIn(p.Read) {
				a.settle(b, deltalog.Commit{Version: p.Read.Version, Skipped: true}, nil)
			} else if cause := firstOf(p.failures[b], err); cause != nil {
				p.broken.note(b.id, cause)
				a.settle(b, deltalog.Commit{}, cause)
			} else if p.skipped[b] {
				a.settle(b, deltalog.Commit{Version: done.Version, Skipped: true}, nil)
			} else {
				done.Rows = b.count
				a.settle(b, done, nil)
			}
		}
	}
	return p.broken
}

func (a *Appender) attempt(p *plan, groups []*group) (_ deltalog.Commit, err error) {
	defer fault.Recover(&err)
	if err := a.confirmSkips(groups); err != nil {
		return deltalog.Commit{}, err
	}
	if p.draft, err = a.begin(groups...); err != nil {
		return deltalog.Commit{}, err
	}
	taken := 0
	for _, g := range groups {
		g.conform(a.ctx, p.draft)
		var wanted []int
		for i, b := range g.batches {
			if !p.takes(b, g.conformed[i].err) {
				continue
			}
			if taken++; b.count > 0 {
				wanted = append(wanted, i)
			}
		}
		if err := g.write(a.ctx, p.draft, wanted); err != nil {
			return deltalog.Commit{}, err
		}
		p.Adds = append(p.Adds, g.adds...)
	}
	if taken == 0 {
		return deltalog.Commit{Version: p.Read.Version}, nil
	}
	for _, app := range slices.Sorted(maps.Keys(p.progress)) {
		p.Txns = append(p.Txns, &actions.Txn{AppID: app, Version: p.progress[app]})
	}
	done, err := bridge.Finish(a.ctx, p.Txn)
	return done.(deltalog.Commit), err
}

// confirmSkips reads the log before a batch is called skipped on the word of a cache.
func (a *Appender) confirmSkips(groups []*group) error {
	head := a.log.Cached()
	for _, g := range groups {
		if head.Snapshot != nil && slices.ContainsFunc(g.batches, func(b *batch) bool { return b.id.LandedIn(head.Snapshot) }) {
			_, err := a.log.Refresh(a.ctx)
			return err
		}
	}
	return nil
}

// takes reports whether a batch goes into the commit, and notes why if it does not.
func (p *plan) takes(b *batch, unfit error) bool {
	if !b.claim() {
		unfit = context.Canceled
	}
	if id := b.id; id != nil {
		last, started := p.progress[id.AppID]
		if !started {
			last, started = p.AppVersion(id.AppID)
		}
		if started {
			p.broken.forget(id.AppID, last)
		}
		if started && id.Number <= last {
			p.skipped[b] = true
			return false
		}
		if unfit = firstOf(p.broken.blocking(id), unfit); unfit == nil && started {
			unfit = id.Overlap(last, p.Read.Version)
		}
		if unfit == nil {
			p.progress[id.AppID] = id.Number
		} else {
			p.broken.note(id, unfit)
		}
	}
	if unfit != nil {
		p.failures[b] = unfit
	}
	return unfit == nil
}
