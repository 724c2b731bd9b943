package telemetry_test

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/ingest"
	"github.com/delta/delta/deltalog/rows"
	"github.com/delta/delta/internal/base/telemetry"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

var (
	spans   = tracetest.NewInMemoryExporter()
	metrics = sdkmetric.NewManualReader()
	items   = []struct{ ID int }{{1}}
)

func TestMain(m *testing.M) {
	otel.SetTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSyncer(spans)))
	otel.SetMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(metrics)))
	m.Run()
}

// expect checks a table's sum, or its number of samples, where some attribute is label.
func expect(t *testing.T, table, name, label string, want int64) {
	t.Helper()
	var all metricdata.ResourceMetrics
	if err := metrics.Collect(t.Context(), &all); err != nil {
		t.Fatal(err)
	}
	var got int64
	add := func(m metricdata.Metrics, set attribute.Set, value int64) {
		text := set.Encoded(attribute.DefaultEncoder()) + ","
		if m.Name == name && strings.Contains(text, "delta.table="+table+",") && strings.Contains(text, label) {
			got += value
		}
	}
	for _, m := range all.ScopeMetrics[0].Metrics {
		switch data := m.Data.(type) {
		case metricdata.Sum[int64]:
			for _, p := range data.DataPoints {
				add(m, p.Attributes, p.Value)
			}
		case metricdata.Histogram[float64]:
			for _, p := range data.DataPoints {
				add(m, p.Attributes, int64(p.Count))
			}
		}
	}
	if got != want {
		t.Errorf("%s{%s} is %d, want %d", name, label, got, want)
	}
}

// contested lets a rival go first, once.
type contested struct {
	logstore.Store
	rival func()
}

func (s *contested) Create(ctx context.Context, name string, data []byte) error {
	if rival := s.rival; rival != nil {
		s.rival = nil
		rival()
	}
	return s.Store.Create(ctx, name, data)
}

func open(t *testing.T, store logstore.Store, logger *slog.Logger) *deltalog.Table {
	table := tt.Must(deltalog.Open(t.Context(), "", &deltalog.Options{Store: store, Logger: logger, CreateOnWrite: &deltalog.Definition{}}))(t)
	t.Cleanup(func() { _ = table.Close() })
	return table
}

func TestRetriesAndConflictsAreReported(t *testing.T) {
	ctx, disk := t.Context(), tt.Must(logstore.Local(t.TempDir()))(t)
	var logged strings.Builder
	store, rival := &contested{Store: disk}, open(t, disk, nil)
	table := open(t, store, slog.New(slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelDebug})))
	tt.Must(rows.Append(ctx, rival, items, nil))(t)
	_ = rival.Close()
	spans.Reset()

	store.rival = func() {
		other := open(t, disk, nil)
		tt.Must(rows.Append(ctx, other, items, &deltalog.WriteOptions{Once: deltalog.Batch("app", 5)}))(t)
	}
	ctx, parent := otel.Tracer("test").Start(ctx, "request")
	if _, err := rows.Append(ctx, table, items, &deltalog.WriteOptions{Once: deltalog.Batch("app", 9).After(0)}); err == nil {
		t.Fatal("overlapping batches both landed")
	}
	expect(t, disk.URL(), "delta.commit.retries", "", 1)
	expect(t, disk.URL(), "delta.commit.conflicts", "kind=ConcurrentTransaction", 1)
	expect(t, disk.URL(), "delta.commit.duration", "outcome=committed", 2)
	expect(t, disk.URL(), "delta.commit.duration", "outcome=conflict", 1)
	span := spans.GetSpans()[1]
	if span.Parent.SpanID() != parent.SpanContext().SpanID() || len(span.Events) != 1 || span.Status.Description != "conflict" ||
		!slices.Contains(span.Attributes, attribute.String("delta.operation", "WRITE")) {
		t.Errorf("span %+v", span)
	}
	_ = table.Close()
	if text := logged.String(); !strings.Contains(text, "commit lost its version") || !strings.Contains(text, "outcome=conflict version=-1 retries=1") {
		t.Errorf("logged %s", text)
	}
}

func TestQueueDepthRisesAndFalls(t *testing.T) {
	table := open(t, tt.Must(logstore.Local(t.TempDir()))(t), nil)
	appender := ingest.New(table, &ingest.Options{MaxWait: time.Hour})
	for range 3 {
		tt.Must(appender.Submit(t.Context(), tt.Must(rows.RecordBatch(items))(t), nil))(t)
	}
	expect(t, table.URL(), "delta.ingest.queue.depth", "", 3)
	if err := appender.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	expect(t, table.URL(), "delta.ingest.queue.depth", "", 0)
	expect(t, table.URL(), "delta.commit.duration", "outcome=committed", 1)
}

func TestCountingKeepsAStoresAbilities(t *testing.T) {
	ctx, disk := t.Context(), tt.Must(logstore.Local(t.TempDir()))(t)
	if _, ok := telemetry.New(nil, nil).CountRequests(&contested{Store: disk}).(logstore.Rerooter); ok {
		t.Error("a plain store became a Rerooter")
	}
	store := telemetry.New(nil, nil).CountRequests(disk).(logstore.Rerooter).Reroot(t.TempDir())
	if err := store.Create(ctx, "a", []byte("x")); err != nil {
		t.Fatal(err)
	}
	tt.Must(logstore.ReadAll(ctx, store, "a"))(t)
	tt.Must(logstore.ReadAll(ctx, store, "a"))(t)
	for operation, want := range map[string]int64{"create": 1, "get": 2, "put": 0} {
		expect(t, disk.URL(), "delta.store.requests", "operation="+operation, want)
	}
}
