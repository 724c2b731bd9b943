package commit

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/internal/base/telemetry"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/readers"
)

// observer reports one commit to the logger and to OpenTelemetry.
type observer struct {
	log       *state.Log
	span      telemetry.Commit
	operation string
	started   time.Time
	retries   int
}

func (t *Txn) observe(ctx context.Context) (context.Context, *observer) {
	log := t.committer.Log
	o := &observer{log: log, operation: t.Operation, started: log.Env.Now()}
	ctx, o.span = t.committer.Telemetry.StartCommit(ctx, log.Store.URL(), t.Operation)
	return ctx, o
}

func (o *observer) lost(ctx context.Context, version int64) {
	o.retries++
	o.span.Lost(ctx, version)
	o.log.Logger.LogAttrs(ctx, slog.LevelDebug, "commit lost its version",
		slog.String("table", o.log.Store.URL()), slog.Int64("version", version), slog.Int("retries", o.retries))
}

func (o *observer) end(ctx context.Context, result Result, err error) {
	outcome, version := telemetry.Failed, int64(-1)
	if unknown, ok := errors.AsType[*conflict.UnknownOutcomeError](err); ok {
		outcome, version = telemetry.Unknown, unknown.Version
	} else if lost, ok := errors.AsType[*conflict.Error](err); ok {
		outcome = telemetry.Conflicted
		o.span.Conflict(ctx, string(lost.Kind))
	} else if result.Skipped {
		outcome, version = telemetry.Skipped, result.Snapshot.Version
	} else if result.Snapshot != nil {
		outcome, version = telemetry.Committed, result.Snapshot.Version
	}
	took := o.log.Env.Now().Sub(o.started)
	o.span.End(ctx, outcome, version, took)
	o.log.Logger.LogAttrs(ctx, slog.LevelDebug, "commit ended",
		slog.String("table", o.log.Store.URL()), slog.String("operation", o.operation), slog.String("outcome", string(outcome)),
		slog.Int64("version", version), slog.Int("retries", o.retries), slog.Duration("duration", took))
}

// reportShutOut names the other engines that the committed definition has cost the table.
func (t *Txn) reportShutOut(ctx context.Context) {
	if !t.Read.Exists() || t.Table == t.Read.Table {
		return
	}
	for _, lost := range readers.ShutOut(t.Read.Table, t.Table) {
		t.Read.Log.Logger.WarnContext(ctx, "this change shuts out a reader: "+lost.String(), "table", t.Read.Log.Store.URL())
	}
}
