// Package ingestion takes rows over HTTP. Requests for one table share commits, and each is answered once its rows are durable.
package ingestion

import (
	_ "embed"
	"errors"
	"log/slog"
	"net/http"
	"runtime"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/delta/delta/cmd/deltactl/internal/server/access"
	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/deltalog"
)

//go:embed openapi.json
var openAPI []byte

type service struct {
	logger *slog.Logger
	budget *budget
	feeds  *feeds
	// decoders has a place for each body that is being decompressed or typed, as that takes memory which is not counted.
	decoders chan struct{}

	rows, repeats, refusals metric.Int64Counter
}

// New returns the door. Its requests hold at most about so many bytes, over all tables.
func New(services door.Services, memory int64) (door.Door, error) {
	s := &service{
		logger: services.Logger, budget: &budget{limit: memory}, decoders: make(chan struct{}, runtime.GOMAXPROCS(0)),
		feeds: &feeds{tables: services, memory: memory, byName: map[string]*feed{}},
	}
	return door.Door{OpenAPI: openAPI, Close: s.feeds.close, Routes: []door.Route{
		{Pattern: "POST /v1/tables/{table}/rows", Needs: access.Write, Table: door.PathTable, MaxBodyBytes: maxBodyBytes, Handle: s.postRows},
		{Pattern: "GET /v1/tables/{table}/last-batch", Needs: access.Write, Table: door.PathTable, Handle: s.getLastBatch},
	}}, s.instrument(services.Meter)
}

// answer is that to rows which are durable.
type answer struct {
	Version  int64    `json:"version"`
	Rows     int64    `json:"rows"`
	Skipped  bool     `json:"skipped"`
	Warnings []string `json:"warnings,omitempty"`
}

func (s *service) postRows(c *door.Call) error {
	ctx := c.R.Context()
	done, err := s.take(c)
	if err != nil {
		s.refusals.Add(ctx, 1, metric.WithAttributes(attribute.String("reason", reasonOf(err))))
		return err
	}
	if table := metric.WithAttributes(attribute.String("table", c.Table)); done.Skipped {
		s.repeats.Add(ctx, 1, table)
	} else {
		s.rows.Add(ctx, done.Rows, table)
	}
	c.Audit = append(c.Audit, slog.Int64("version", done.Version), slog.Int64("rows", done.Rows), slog.Bool("skipped", done.Skipped))
	return c.JSON(http.StatusOK, done)
}

func (s *service) take(c *door.Call) (answer, error) {
	r, err := parseRequest(c.R)
	if err != nil {
		return answer{}, err
	}
	if r.batch > 0 {
		c.Audit = append(c.Audit, slog.String("app", r.app), slog.Int64("batch", r.batch))
	}
	held := &lease{of: s.budget}
	defer held.end()
	if err := held.admit(c.R.ContentLength); err != nil {
		return answer{}, err
	}
	if r.body, err = s.readBody(c.R, r.compression, held); err != nil {
		return answer{}, err
	}
	var done answer
	err = s.feeds.use(c.R.Context(), c.Table, func(f *feed) (err error) {
		done, err = s.deliver(c.R.Context(), f, r, held)
		return err
	})
	return done, err
}

type lastBatch struct {
	// LastBatch is 0 for an application that has committed none.
	LastBatch int64 `json:"lastBatch"`
}

func (s *service) getLastBatch(c *door.Call) error {
	app, err := storedApp(c.R.URL.Query().Get("app-id"))
	if err != nil {
		return err
	}
	var last lastBatch
	err = s.feeds.use(c.R.Context(), c.Table, func(f *feed) error {
		latest, err := f.log.Latest(c.R.Context())
		if err == nil {
			last.LastBatch = lastBatchIn(latest, app)
		}
		return err
	})
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, last)
}

func (s *service) instrument(meter metric.Meter) error {
	var failures [4]error
	s.rows, failures[0] = meter.Int64Counter("delta.server.ingest.rows", metric.WithDescription("Rows that have been acknowledged."))
	s.repeats, failures[1] = meter.Int64Counter("delta.server.ingest.repeats", metric.WithDescription("Batches that were skipped, as the table had them."))
	s.refusals, failures[2] = meter.Int64Counter("delta.server.ingest.refusals", metric.WithDescription("Requests with rows that were not acknowledged."))
	_, failures[3] = meter.Int64ObservableGauge("delta.server.ingest.held", metric.WithUnit("By"),
		metric.WithDescription("Memory that requests under way have reserved."), metric.WithInt64Callback(s.budget.observe))
	return errors.Join(failures[:]...)
}

func reasonOf(err error) string {
	if failure, ok := errors.AsType[*door.Error](err); ok {
		return failure.Code
	}
	if errors.Is(err, deltalog.ErrNoTable) {
		return "no-table"
	}
	return "failure"
}
