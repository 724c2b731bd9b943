// Package telemetry reports to OpenTelemetry, by default to its global providers, which do
// nothing until a program installs some. It starts no goroutine. No attribute holds an
// error's text or a row's values.
package telemetry

import (
	"context"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/delta/delta/internal/base/redact"
)

const scope = "github.com/delta/delta"

// Reporter holds the tracer and the instruments of one pair of providers.
type Reporter struct {
	tracer                                        trace.Tracer
	commitDuration                                metric.Float64Histogram
	commitRetries, commitConflicts, storeRequests metric.Int64Counter
	queueDepth                                    metric.Int64UpDownCounter
}

// New returns a reporter. A provider that is nil is the global one.
func New(traces trace.TracerProvider, meters metric.MeterProvider) *Reporter {
	if traces == nil {
		traces = otel.GetTracerProvider()
	}
	if meters == nil {
		meters = otel.GetMeterProvider()
	}
	meter := meters.Meter(scope)
	return &Reporter{
		tracer: traces.Tracer(scope),
		commitDuration: instrument(meter.Float64Histogram("delta.commit.duration", metric.WithUnit("s"),
			metric.WithDescription("Time to commit, with waiting and retries."),
			metric.WithExplicitBucketBoundaries(.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30))),
		commitRetries: instrument(meter.Int64Counter("delta.commit.retries", metric.WithUnit("{retry}"),
			metric.WithDescription("Attempts that lost their version to another writer."))),
		commitConflicts: instrument(meter.Int64Counter("delta.commit.conflicts", metric.WithUnit("{conflict}"),
			metric.WithDescription("Commits that failed on a conflict."))),
		queueDepth: instrument(meter.Int64UpDownCounter("delta.ingest.queue.depth", metric.WithUnit("{batch}"),
			metric.WithDescription("Batches that an appender has accepted and not yet settled."))),
		storeRequests: instrument(meter.Int64Counter("delta.store.requests", metric.WithUnit("{request}"),
			metric.WithDescription("Calls to a table's store."))),
	}
}

// instrument hands an error to the program's handler. The API returns a usable
// instrument regardless.
func instrument[I any](made I, err error) I {
	if err != nil {
		otel.Handle(err)
	}
	return made
}

func tableAttribute(url string) attribute.KeyValue {
	return attribute.String("delta.table", redact.URL(url))
}

// adding prepares attributes once, so that counting allocates nothing.
func adding(attributes ...attribute.KeyValue) []metric.AddOption {
	return []metric.AddOption{metric.WithAttributeSet(attribute.NewSet(attributes...))}
}

// Outcome is how a commit ended.
type Outcome string

// The outcomes of a commit.
const (
	Committed  Outcome = "committed"
	Skipped    Outcome = "skipped"
	Conflicted Outcome = "conflict"
	Unknown    Outcome = "unknown"
	Failed     Outcome = "failed"
)

// Commit follows one commit through all its attempts.
type Commit struct {
	reporter *Reporter
	span     trace.Span
	table    attribute.KeyValue
}

// StartCommit begins a span, which End ends.
func (r *Reporter) StartCommit(ctx context.Context, table, operation string) (context.Context, Commit) {
	c := Commit{reporter: r, table: tableAttribute(table)}
	ctx, c.span = r.tracer.Start(ctx, "delta.commit", trace.WithAttributes(c.table, attribute.String("delta.operation", operation)))
	return ctx, c
}

// Lost notes that another writer took a version.
func (c Commit) Lost(ctx context.Context, version int64) {
	c.reporter.commitRetries.Add(ctx, 1, metric.WithAttributes(c.table))
	c.span.AddEvent("retry", trace.WithAttributes(attribute.Int64("delta.version", version)))
}

// Conflict notes the kind of conflict that ends the commit.
func (c Commit) Conflict(ctx context.Context, kind string) {
	named := attribute.String("delta.conflict.kind", kind)
	c.reporter.commitConflicts.Add(ctx, 1, metric.WithAttributes(c.table, named))
	c.span.SetAttributes(named)
}

// End records the outcome. A negative version stands for none.
func (c Commit) End(ctx context.Context, outcome Outcome, version int64, took time.Duration) {
	named := attribute.String("delta.outcome", string(outcome))
	c.reporter.commitDuration.Record(ctx, took.Seconds(), metric.WithAttributes(c.table, named))
	c.span.SetAttributes(named)
	if version >= 0 {
		c.span.SetAttributes(attribute.Int64("delta.version", version))
	}
	if outcome != Committed && outcome != Skipped {
		c.span.SetStatus(codes.Error, string(outcome))
	}
	c.span.End()
}

// Queue measures the batches that wait for one table.
type Queue struct {
	depth   metric.Int64UpDownCounter
	options []metric.AddOption
}

// NewQueue returns the measure for the table at a URL.
func (r *Reporter) NewQueue(table string) Queue {
	return Queue{r.queueDepth, adding(tableAttribute(table))}
}

// Add changes the depth.
func (q Queue) Add(ctx context.Context, batches int64) { q.depth.Add(ctx, batches, q.options...) }
