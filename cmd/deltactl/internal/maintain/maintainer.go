package maintain

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/delta/delta/cmd/deltactl/internal/config"
	"github.com/delta/delta/cmd/deltactl/internal/lake"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/logstore"
)

// Options needs its budgets and its Logger. The rest may be zero.
type Options struct {
	config.Maintenance
	// Jobs is how many tables are worked on at a time. Each has an equal share of MemoryBytes.
	Jobs        int
	MemoryBytes int64
	JobTimeout  time.Duration
	// OnlyLook runs no job, and writes nothing.
	OnlyLook bool

	// OpenReplica takes the place of logstore.Open for the copy of a table.
	OpenReplica func(ctx context.Context, location string) (logstore.Store, error)
	// UpdateEntries brings a table's entries in Iceberg catalogs up to date.
	UpdateEntries func(ctx context.Context, synced *state.Snapshot) error

	// Report is told of each job as it ends. Calls may overlap.
	Report        func(Run)
	Logger, Audit *slog.Logger
	Meter         metric.Meter
	// Now is the clock by which jobs fall due.
	Now func() time.Time
}

// Maintainer is a Status. Only one call of Once or Serve may run at a time.
type Maintainer struct {
	lake    *lake.Lake
	options Options
	// settings stands for all that decides, besides a table itself, what it needs.
	settings string
	meters   meters

	mu     sync.Mutex
	tables map[string]*table
}

// New sends no request.
func New(ctx context.Context, tables *lake.Lake, options Options) (_ *Maintainer, err error) {
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.OpenReplica == nil {
		options.OpenReplica = logstore.Open
	}
	if options.Replicas, err = replicaURLs(ctx, tables, options.Maintenance); err != nil {
		return nil, err
	}
	settings, _ := json.Marshal([]map[string]string{options.Defaults, options.Replicas}) // text always encodes
	m := &Maintainer{lake: tables, options: options, settings: digest(string(settings)), tables: map[string]*table{}}
	return m, m.registerMeters()
}

// replicaURLs refuses a place in the lake, where each copy would be found, and copied in its turn.
func replicaURLs(ctx context.Context, tables *lake.Lake, settings config.Maintenance) (map[string]string, error) {
	if name := settings.Defaults.Text(property.PolicyReplicateTo); name != "" && settings.Replicas[name] == "" {
		return nil, fmt.Errorf("[policy] replicates to %q, which [replicas] does not name", name)
	}
	urls := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(settings.Replicas)) {
		store, err := logstore.Open(ctx, settings.Replicas[name])
		if err != nil {
			return nil, fmt.Errorf("the replica %s: %w", name, err)
		}
		if urls[name] = store.URL(); storeio.IsAbsolute(tables.Label) && (store.URL() == tables.Label || storeio.Nested(store.URL(), tables.Label)) {
			return nil, fmt.Errorf("the replica %s and the lake must not lie one inside the other", name)
		}
	}
	return urls, nil
}

// Health implements Status.
func (m *Maintainer) Health(name string) (Health, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	t := m.tables[name]
	if t == nil || t.health.CheckedAt.IsZero() {
		return Health{}, false
	}
	health := t.health
	health.Due = append([]string{}, health.Due...)
	return health, true
}

// Runs implements Status.
func (m *Maintainer) Runs(name string) []Run {
	m.mu.Lock()
	defer m.mu.Unlock()
	return append([]Run{}, cmp.Or(m.tables[name], &table{}).runs...)
}

// settingsFor includes the name, which says where a replica goes, as a record moves with its folder.
func (m *Maintainer) settingsFor(name string) string { return digest(m.settings + name) }

func (m *Maintainer) memoryPerJob() int64 { return max(m.options.MemoryBytes/int64(m.options.Jobs), 1) }

// finish makes a job known, and has one that failed wait.
func (m *Maintainer) finish(ctx context.Context, t *table, run Run, failure error) Run {
	const keptRuns = 20
	if failure != nil {
		run.Failed, run.Result = true, redact.Text(m.withoutLocations(t, failure.Error()))
		t.setBack(run.Job, run.Result, m.options.Now())
	} else {
		delete(t.setbacks, run.Job)
	}
	m.mu.Lock()
	t.runs = append([]Run{run}, t.runs[:min(len(t.runs), keptRuns-1)]...)
	m.mu.Unlock()
	m.meters.count(ctx, run)
	if audit := m.options.Audit; audit != nil {
		audit.InfoContext(ctx, "job", "table", run.Table, "job", run.Job, "reason", run.Reason, "seconds", run.Seconds, "failed", run.Failed, "result", run.Result)
	}
	if m.options.Report != nil {
		m.options.Report(run)
	}
	return run
}
