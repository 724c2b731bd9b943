package ingest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
)

// maxReplans bounds how often one commit is planned again after a conflict.
const maxReplans = 100

// commitAll commits groups in order, as many at a time as are ready.
func (a *Appender) commitAll(groups <-chan *group, slots <-chan struct{}) {
	defer close(a.stopped)
	broken := breaks{}
	for next := <-groups; next != nil; {
		<-next.staged
		_ = (*engine.Table)(a.table).Committer().Pace(a.ctx) // the commit notices an ended context
		ready, rows := []*group{next}, next.rows
		for next = poll(groups); next != nil && parallel.IsClosed(next.staged) && rows+next.rows <= a.options.MaxRows; next = poll(groups) {
			ready, rows = append(ready, next), rows+next.rows
		}
		if broken = a.commit(ready, broken); a.options.Chained {
			clear(broken)
		}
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

// plan decides the fate of each batch, given one version of the table.
type plan struct {
	*draft
	*findings
	broken    breaks
	isChained bool
	// progress holds the last batch of each stream that the commit takes.
	progress map[string]*batch
	failures map[*batch]error
	skipped  map[*batch]bool
}

// findings is what one plan passes on to the next.
type findings struct {
	// ruledOut holds batches that add no rows, and so must add no columns, with their errors.
	ruledOut map[*batch]error
	// confirmed says that the log has been read since the batches arrived.
	confirmed bool
}

// commit settles every batch of the groups, and returns the streams that are then broken.
func (a *Appender) commit(groups []*group, broken breaks) breaks {
	var p *plan
	findings, batches := &findings{ruledOut: map[*batch]error{}}, 0
	for _, g := range groups {
		batches += len(g.batches)
	}
	done, err := commit.Operation[deltalog.Commit]{
		MaxAttempts: maxReplans + batches, // each batch may have to be ruled out
		Begin: func(context.Context, commit.Attempts) (_ *commit.Txn, err error) {
			defer errs.Recover(&err)
			p = &plan{findings: findings, broken: maps.Clone(broken), isChained: a.options.Chained, progress: map[string]*batch{}, failures: map[*batch]error{}, skipped: map[*batch]bool{}}
			if p.draft, err = a.begin(p.ruledOut, groups...); err != nil {
				return nil, err
			}
			return p.Txn, nil
		},
		Attempt: func(context.Context, *commit.Txn) (deltalog.Commit, error) { return a.attempt(p, groups) },
	}.Run(a.ctx)
	if err != nil {
		// What the plan got past was not committed after all.
		p.broken = maps.Clone(broken)
	}
	for _, g := range groups {
		g.discard(a.ctx)
		for _, b := range g.batches {
			if p.skipped[b] && b.id.LandedIn(p.Read) {
				a.settle(b, deltalog.Commit{Version: p.Read.Version, Skipped: true}, nil)
			} else if cause := cmp.Or(p.failures[b], err); cause != nil {
				p.broken.note(b.id, cause)
				a.halt = cmp.Or(a.halt, a.haltAfter(cause))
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

// haltAfter returns the error of the batches that follow a failure, or nil if they go on.
func (a *Appender) haltAfter(failure error) error {
	if failure == nil || !a.options.StopAtFailure {
		return nil
	}
	return fmt.Errorf("%w: the appender stops at its first failure, which was: %.300s", ErrStreamBroken, failure.Error())
}

func (a *Appender) attempt(p *plan, groups []*group) (_ deltalog.Commit, err error) {
	defer errs.Recover(&err)
	wanted, used := make([][]int, len(groups)), map[*input]bool{}
	halt := a.halt
	for n, g := range groups {
		g.conform(a.ctx, p.draft)
		for i, b := range g.batches {
			if !p.takes(b, cmp.Or(halt, p.ruledOut[b], g.conformed[i].err)) {
				halt = cmp.Or(halt, a.haltAfter(p.failures[b]))
				continue
			}
			if used[p.inputOf(b)] = true; b.count > 0 {
				wanted[n] = append(wanted[n], i)
			}
		}
	}
	// No batch is skipped or failed on the word of a cache.
	if len(p.failures)+len(p.skipped) > 0 && !p.confirmed {
		_, err := a.log.Refresh(a.ctx)
		p.confirmed, p.failures, p.skipped = true, nil, nil
		return deltalog.Commit{}, cmp.Or(err, commit.ErrRedo)
	}
	if p.Table != p.Read.Table && p.ruleOutUnused(groups, used) {
		return deltalog.Commit{}, commit.ErrRedo
	}
	err = parallel.Each(a.ctx, len(groups), len(groups), func(_ context.Context, n int) error { return groups[n].write(a.ctx, p.draft, wanted[n]) })
	if err != nil || len(used) == 0 {
		return deltalog.Commit{Version: p.Read.Version}, err
	}
	for _, g := range groups {
		p.Include(g.files)
		p.Adds, p.WrittenAfter = append(p.Adds, g.adds...), min(p.WrittenAfter, g.files.Read.Version)
	}
	for _, app := range slices.Sorted(maps.Keys(p.progress)) {
		p.Txns = append(p.Txns, &actions.Txn{AppID: app, Version: p.progress[app].id.Number})
		if fingerprint := p.progress[app].fingerprint; fingerprint != 0 {
			p.Txns = append(p.Txns, &actions.Txn{AppID: app + FingerprintSuffix, Version: fingerprint})
		}
	}
	done, err := engine.Finish(a.ctx, p.Txn)
	return deltalog.Commit(done), err
}

// ruleOutUnused reports whether an input that shaped the table has no batch in the commit.
// It rules out only the first, as its types may be why later ones failed.
func (p *plan) ruleOutUnused(groups []*group, used map[*input]bool) bool {
	shaping := slices.DeleteFunc(slices.Clone(p.inputs), func(in *input) bool { return !in.shapes })
	first := slices.IndexFunc(shaping, func(in *input) bool { return !used[in] })
	if first < 0 || len(used) == 0 && len(shaping) == 1 {
		return false
	}
	for _, g := range groups {
		for _, b := range g.batches {
			if _, out := p.ruledOut[b]; b.rows != nil && !out && p.inputOf(b) == shaping[first] {
				p.ruledOut[b] = p.failures[b]
			}
		}
	}
	return true
}

// takes reports whether a batch goes into the commit, and notes why if it does not.
func (p *plan) takes(b *batch, unfit error) bool {
	if !b.claim() {
		unfit = context.Canceled
	}
	if id := b.id; id != nil {
		last, started := p.AppVersion(id.AppID)
		if taken := p.progress[id.AppID]; taken != nil {
			last, started = taken.id.Number, true
		}
		if started {
			p.broken.forget(id.AppID, last)
		}
		if started && id.Number <= last {
			p.skipped[b] = true
			return false
		}
		if p.isChained {
			unfit = cmp.Or(checkLink(id, last, started), unfit)
		} else if unfit = cmp.Or(p.broken.blocking(id), unfit); unfit == nil && started {
			unfit = id.Overlap(last, p.Read.Version)
		}
		if unfit == nil {
			p.progress[id.AppID] = b
			p.broken.forget(id.AppID, id.Number)
		} else {
			p.broken.note(id, unfit)
		}
	}
	if unfit != nil {
		p.failures[b] = unfit
	}
	return unfit == nil
}
