// Package ingest appends many small batches to one table at a high rate. Batches
// that arrive together share Parquet files and a commit, and the next files are
// uploaded while that commit is under way. When a batch is acknowledged, its rows
// are durable and visible.
//
// Batches with the same application id form a stream. Send them in order, from
// one goroutine at a time. Each lands once: a repeat is reported as skipped. Once
// one fails, later ones fail with ErrStreamBroken until it is sent again, since it
// would otherwise be skipped for ever. To give a batch up, send it without rows.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	arrowutil "github.com/apache/arrow-go/v18/arrow/util"
	"golang.org/x/sync/semaphore"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/telemetry"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/state"
)

// ErrStreamBroken means that an earlier batch of the same application failed, or with Options.StopAtFailure, any.
var ErrStreamBroken = errors.New("an earlier batch of this application failed")

// Options adjusts an Appender. Nil, or a zero field, means the default.
type Options struct {
	// MaxRows is the most rows in a commit, unless one batch has more. The default is a million.
	MaxRows int64
	// MaxBytes of batches are written without waiting for more. The default is 32 MiB.
	MaxBytes int64
	// MaxWait is how long a batch waits for others to share a file with. The default is 20 ms.
	MaxWait time.Duration
	// MaxPendingBytes bounds the batches that are not yet acknowledged. Beyond it,
	// calls block. A slice of a batch counts as all of the memory that it keeps alive.
	// The default is 256 MiB.
	MaxPendingBytes int64
	// MergeSchema adds a batch's new columns to the table, instead of refusing it.
	MergeSchema bool
	// StopAtFailure makes every batch after one that fails fail too, with ErrStreamBroken,
	// so that the table has a prefix of the input even without batch ids.
	StopAtFailure bool
	// Chained is for streams whose batches may arrive in any order. Each id must have an
	// After, which is 0 for an application's first. A batch fails with ErrStreamBroken
	// unless the table is at just that number, so no failure has to be remembered.
	Chained bool
}

// BatchOptions adjusts one batch. Nil means the defaults.
type BatchOptions struct {
	// Once places the batch in an application's stream.
	Once deltalog.BatchID
	// Fingerprint, unless it is 0, is committed with Once, so that a producer can check
	// that it resumes the same input. It is the last batch of the application's id
	// followed by FingerprintSuffix.
	Fingerprint int64
	// TypedFor is the table's schema, if the rows were made from text by it. Should the table
	// have other columns or types by the commit, the batch fails with ErrSchemaMismatch.
	TypedFor schema.Schema
}

// FingerprintSuffix follows an application's id in that of its fingerprint.
const FingerprintSuffix = "#fingerprint"

// Appender appends batches to a table. It is safe for concurrent use.
type Appender struct {
	table   *deltalog.Table
	log     *state.Log
	options Options
	budget  *semaphore.Weighted
	depth   telemetry.Queue

	// ctx ends only if Close gives up on draining.
	ctx     context.Context
	abandon context.CancelFunc
	// arrived wakes the packer, and stopped is closed when the last batch is settled.
	arrived chan struct{}
	stopped chan struct{}
	// halt is set by the committer alone, once StopAtFailure applies.
	halt error

	mu          sync.Mutex
	queue       []*batch
	queuedRows  int64
	queuedBytes int64
	closed      bool
}

// New starts an appender. Close it before the table.
func New(table *deltalog.Table, opts *Options) *Appender {
	var o Options
	if opts != nil {
		o = *opts
	}
	o.MaxRows, o.MaxWait = cmp.Or(max(o.MaxRows, 0), 1_000_000), cmp.Or(o.MaxWait, 20*time.Millisecond)
	o.MaxBytes, o.MaxPendingBytes = cmp.Or(max(o.MaxBytes, 0), 32<<20), cmp.Or(max(o.MaxPendingBytes, 0), 256<<20)
	// Callers that wait for room cannot fill a group.
	o.MaxBytes = min(o.MaxBytes, o.MaxPendingBytes/2+1)

	a := &Appender{
		table: table, log: (*engine.Table)(table).Log(), options: o, budget: semaphore.NewWeighted(o.MaxPendingBytes),
		arrived: make(chan struct{}, 1), stopped: make(chan struct{}), depth: (*engine.Table)(table).Committer().Telemetry.NewQueue(table.URL()),
	}
	a.ctx, a.abandon = context.WithCancel(context.Background())
	groups, slots := make(chan *group, groupsInFlight), make(chan struct{}, groupsInFlight)
	a.log.Env.Go(func() { a.pack(groups, slots) })
	a.log.Env.Go(func() { a.commitAll(groups, slots) })
	return a
}

// Append returns once the rows are committed, or have failed. A batch that does
// not fit the table fails alone. In the result, Rows counts the batch's own, and
// Files and Bytes the whole commit's.
//
// If the context ends first, the batch is withdrawn, or if its commit is already
// under way, the error is an UnknownOutcomeError.
func (a *Appender) Append(ctx context.Context, rows arrow.RecordBatch, opts *BatchOptions) (deltalog.Commit, error) {
	receipt, err := a.Submit(ctx, rows, opts)
	if err != nil {
		return deltalog.Commit{}, err
	}
	select {
	case <-receipt.Done():
	case <-ctx.Done():
		if receipt.batch.withdraw() {
			return deltalog.Commit{}, ctx.Err()
		}
	}
	return receipt.Wait(ctx)
}

// Submit is Append without the wait. It blocks only while too much is pending,
// and the context governs only that. It retains the batch until its receipt is done.
func (a *Appender) Submit(ctx context.Context, rows arrow.RecordBatch, opts *BatchOptions) (_ *Receipt, err error) {
	defer errs.Recover(&err)
	b := &batch{done: make(chan struct{})}
	if opts != nil {
		b.id, b.fingerprint, b.typedFor = engine.BatchID(opts.Once).Batch(), opts.Fingerprint, opts.TypedFor
	}
	if err = b.id.Check(); err != nil {
		return nil, err
	}
	if a.options.Chained && b.id != nil && b.id.After == nil {
		return nil, errors.New("a chained batch must say which one it comes after")
	}
	if rows == nil {
		err = errors.New("there is no batch to append")
	} else {
		// The constant stands for what a batch costs besides its buffers.
		weight := min(arrowutil.TotalRecordSize(rows)+1024, a.options.MaxPendingBytes)
		if err = a.budget.Acquire(ctx, weight); err == nil {
			rows.Retain()
			a.depth.Add(a.ctx, 1)
			b.rows, b.count, b.weight = rows, rows.NumRows(), weight
		}
	}
	// A refused batch is queued too, as it breaks its stream from that place on.
	if b.refusal = err; err != nil && b.id == nil && !a.options.StopAtFailure {
		return nil, err
	}
	if !a.enqueue(b) {
		a.settle(b, deltalog.Commit{}, deltalog.ErrClosed)
		return nil, deltalog.ErrClosed
	}
	if err != nil {
		return nil, err
	}
	return &Receipt{b}, nil
}

func (a *Appender) enqueue(b *batch) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed {
		return false
	}
	if b.refusal != nil && slices.ContainsFunc(a.queue, b.repeatsRefusal) {
		return true
	}
	b.arrived = a.log.Env.Now()
	a.queue, a.queuedRows, a.queuedBytes = append(a.queue, b), a.queuedRows+b.count, a.queuedBytes+b.weight
	if len(a.queue) == 1 || a.isFull() {
		a.wake()
	}
	return true
}

func (a *Appender) isFull() bool {
	return a.queuedRows >= a.options.MaxRows || a.queuedBytes >= a.options.MaxBytes
}

func (a *Appender) wake() {
	select {
	case a.arrived <- struct{}{}:
	default:
	}
}

// LastBatch returns the highest batch id that an application has committed, and
// whether there is one: a restarted producer resumes after it.
func (a *Appender) LastBatch(ctx context.Context, appID string) (number int64, found bool, err error) {
	defer errs.Recover(&err)
	head, err := a.log.Refresh(ctx)
	if err != nil {
		return 0, false, err
	}
	number, found = head.AppVersion(appID)
	return number, found, nil
}

// Close refuses new batches, and returns once the pending ones are settled. If
// the context ends first, those that are left fail. Whether a batch succeeded is
// told by its receipt alone.
func (a *Appender) Close(ctx context.Context) error {
	a.mu.Lock()
	a.closed = true
	a.mu.Unlock()
	a.wake()
	defer a.abandon()
	select {
	case <-a.stopped:
		return nil
	case <-ctx.Done():
		a.abandon()
		<-a.stopped
		return ctx.Err()
	}
}
