package maintain

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
)

type meters struct {
	jobs     metric.Int64Counter
	duration metric.Float64Histogram
}

func (m meters) count(ctx context.Context, run Run) {
	job, result := attribute.String("kind", run.Job), attribute.String("result", "done")
	if run.Failed {
		result = attribute.String("result", "failed")
	}
	m.jobs.Add(ctx, 1, metric.WithAttributes(job, result))
	m.duration.Record(ctx, run.Seconds, metric.WithAttributes(job))
}

// gauge has a value for each table, or nil.
type gauge struct {
	name, unit, description string
	of                      func(t *table) *int64
}

func (m *Maintainer) gauges() []gauge {
	return []gauge{
		{"delta.table.files", "{file}", "Live data files", func(t *table) *int64 { return &t.health.Files }},
		{"delta.table.small_files", "{file}", "Live data files below three quarters of the target size", func(t *table) *int64 { return &t.health.SmallFiles }},
		{"delta.table.last_commit_age", "s", "Time since the newest commit that a pass has seen", func(t *table) *int64 {
			if t.health.CommittedAt.IsZero() {
				return nil
			}
			return new(int64(m.options.Now().Sub(t.health.CommittedAt).Seconds()))
		}},
		{"delta.table.iceberg_lag", "{version}", "Versions that the Iceberg metadata is behind", func(t *table) *int64 { return t.lag.IcebergVersions }},
		{"delta.table.replica_lag", "{version}", "Versions that the replica is behind", func(t *table) *int64 { return t.lag.ReplicaVersions }},
		{"delta.table.index_lag", "{file}", "Data files that the record indexes lack", func(t *table) *int64 { return t.lag.IndexFiles }},
		{"delta.table.failing", "{table}", "1 while a table cannot be examined, or one of its jobs last failed", func(t *table) *int64 {
			return new(int64(min(len(t.health.Problem), 1)))
		}},
	}
}

func (m *Maintainer) registerMeters() error {
	meter := m.options.Meter
	if meter == nil {
		meter = noop.Meter{}
	}
	jobs, jobsErr := meter.Int64Counter("delta.maintenance.jobs", metric.WithUnit("{job}"), metric.WithDescription("Jobs that have ended"))
	duration, durationErr := meter.Float64Histogram("delta.maintenance.job_duration", metric.WithUnit("s"), metric.WithDescription("How long jobs took"),
		metric.WithExplicitBucketBoundaries(0.1, 1, 10, 60, 600, 3600))
	m.meters = meters{jobs, duration}
	failure := errors.Join(jobsErr, durationErr)
	for _, g := range m.gauges() {
		observe := func(_ context.Context, observer metric.Int64Observer) error {
			m.mu.Lock()
			defer m.mu.Unlock()
			for name, t := range m.tables {
				if value := g.of(t); value != nil && !t.health.CheckedAt.IsZero() {
					observer.Observe(*value, metric.WithAttributes(attribute.String("table", name)))
				}
			}
			return nil
		}
		_, err := meter.Int64ObservableGauge(g.name, metric.WithUnit(g.unit), metric.WithDescription(g.description), metric.WithInt64Callback(observe))
		failure = errors.Join(failure, err)
	}
	return failure
}
