package ingest

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/engine/commit"
)

// batch is one call's rows, which are kept until it is settled.
type batch struct {
	rows          arrow.RecordBatch
	count, weight int64
	id            *commit.Batch
	fingerprint   int64
	typedFor      schema.Schema
	arrived       time.Time
	// refusal is why Submit failed, for a batch that only marks its place in a stream.
	refusal error

	state atomic.Int32
	// commit and err are set before done is closed.
	commit deltalog.Commit
	err    error
	done   chan struct{}
}

// The states of a batch. Whoever moves it from waiting decides its fate.
const (
	waiting int32 = iota
	claimed
	withdrawn
)

func (b *batch) withdraw() bool { return b.state.CompareAndSwap(waiting, withdrawn) }

func (b *batch) repeatsRefusal(other *batch) bool {
	return other.refusal != nil && b.id != nil && other.id != nil && other.id.AppID == b.id.AppID && other.id.Number == b.id.Number
}

// claim takes the batch into a commit, unless its caller has withdrawn it.
func (b *batch) claim() bool {
	b.state.CompareAndSwap(waiting, claimed)
	return b.state.Load() == claimed
}

func (a *Appender) settle(b *batch, commit deltalog.Commit, err error) {
	b.claim()
	if b.rows != nil {
		b.rows.Release()
		b.rows = nil
		a.budget.Release(b.weight)
		a.depth.Add(a.ctx, -1)
	}
	b.commit, b.err = commit, err
	close(b.done)
}

// Receipt is the promise of a batch's outcome.
type Receipt struct{ batch *batch }

// Done is closed once the outcome is known.
func (r *Receipt) Done() <-chan struct{} { return r.batch.done }

// Wait returns what Append would have. If the context ends first, the error is
// an UnknownOutcomeError, and Wait may be called again.
func (r *Receipt) Wait(ctx context.Context) (deltalog.Commit, error) {
	select {
	case <-r.batch.done:
	case <-ctx.Done():
	}
	select {
	case <-r.batch.done:
		return r.batch.commit, r.batch.err
	default:
		return deltalog.Commit{}, &deltalog.UnknownOutcomeError{Version: -1, Err: ctx.Err()}
	}
}
