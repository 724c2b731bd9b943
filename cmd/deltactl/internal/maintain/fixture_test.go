package maintain_test

import (
	"context"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/delta/delta/cmd/deltactl/internal/lake"
	"github.com/delta/delta/cmd/deltactl/internal/maintain"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/internal/table/property"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// fixture is a lake on a disk, which maintainers reach through a watched store.
type fixture struct {
	*testing.T
	dir      string
	options  maintain.Options
	requests atomic.Int64
	// before, if set, sees each request, and may fail it.
	before func(ctx context.Context, verb, name string) error
	ahead  atomic.Int64
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, dir: filepath.ToSlash(t.TempDir())}
	f.options = maintain.Options{
		Jobs: 2, MemoryBytes: 64 << 20, JobTimeout: time.Hour, Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
		Now: func() time.Time { return time.Now().Add(time.Duration(f.ahead.Load())) },
	}
	logstore.Register("watched", func(_ context.Context, location string) (logstore.Store, error) {
		files, err := logstore.Local(f.dir + strings.TrimPrefix(location, "watched://lake"))
		return watched{files, f, location}, err
	})
	return f
}

func (f *fixture) wait(d time.Duration) { f.ahead.Add(int64(d)) }

func (f *fixture) store(name string) logstore.Store {
	return tt.Must(logstore.Local(f.dir + "/" + strings.ReplaceAll(name, ".", "/")))(f)
}

// create returns a writer that leaves all upkeep undone. A setting that starts with a dot is one of the policy.
func (f *fixture) create(name, ddl string, settings ...string) *deltalog.Table {
	for i, setting := range settings {
		if rest, isPolicy := strings.CutPrefix(setting, "."); isPolicy {
			settings[i] = property.PolicyPrefix + rest
		}
	}
	tt.OK(f, tt.Create(f, f.store(name), ddl, settings...).Close())
	lazy := deltalog.Background{NoCheckpoints: true, NoLogCleanup: true, NoChecksums: true, NoViews: true, NoIndexing: true}
	table := tt.Must(deltalog.Open(f.Context(), "", &deltalog.Options{Store: f.store(name), Background: lazy}))(f)
	f.Cleanup(func() { _ = table.Close() })
	return table
}

// trickle makes a file of each number.
func (f *fixture) trickle(table *deltalog.Table, from, to int) {
	for _, row := range tt.Numbers(from, to) {
		tt.Append(f, table, row)
	}
}

func (f *fixture) set(table *deltalog.Table, key, value string) {
	tt.Must(alter.Apply(f.Context(), table, []alter.Change{alter.SetProperties(map[string]string{key: value})}, nil))(f)
}

// start is a new process.
func (f *fixture) start() *maintain.Maintainer {
	tables := tt.Must(lake.InFolder(f.Context(), "watched://lake", lake.Options{Logger: f.options.Logger}))(f)
	return tt.Must(maintain.New(f.Context(), tables, f.options))(f)
}

// expect makes a pass, whose jobs must be those given, in any order, as "TABLE JOB" or "TABLE JOB failed".
func (f *fixture) expect(m *maintain.Maintainer, want ...string) []maintain.Run {
	f.Helper()
	runs := tt.Must(m.Once(f.Context()))(f).Runs
	var got []string
	for _, run := range runs {
		if f.Logf("%+v", run); run.Failed {
			run.Job += " failed"
		}
		got = append(got, run.Table+" "+run.Job)
	}
	tt.Same(f, got, want...)
	return runs
}

func (f *fixture) equal(got, want any) {
	f.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.Fatalf("got %v, want %v", got, want)
	}
}

func (f *fixture) mentions(text, part string) {
	f.Helper()
	if !strings.Contains(text, part) {
		f.Fatalf("%q lacks %q", text, part)
	}
}

type watched struct {
	logstore.Store
	f   *fixture
	url string
}

func (w watched) URL() string { return w.url }

func (w watched) request(ctx context.Context, verb, name string) error {
	if w.f.requests.Add(1); w.f.before == nil {
		return nil
	}
	return w.f.before(ctx, verb, w.url+"/"+name)
}

func (w watched) Get(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	if err := w.request(ctx, "get", name); err != nil {
		return nil, err
	}
	return w.Store.Get(ctx, name, offset, length)
}

func (w watched) Stat(ctx context.Context, name string) (logstore.Object, error) {
	if err := w.request(ctx, "stat", name); err != nil {
		return logstore.Object{}, err
	}
	return w.Store.Stat(ctx, name)
}

func (w watched) Put(ctx context.Context, name string, r io.Reader) error {
	if err := w.request(ctx, "put", name); err != nil {
		return err
	}
	return w.Store.Put(ctx, name, r)
}

func (w watched) Create(ctx context.Context, name string, data []byte) error {
	if err := w.request(ctx, "create", name); err != nil {
		return err
	}
	return w.Store.Create(ctx, name, data)
}

func (w watched) List(ctx context.Context, opts logstore.ListOptions) iter.Seq2[logstore.Object, error] {
	if err := w.request(ctx, "list", opts.Dir); err != nil {
		return func(yield func(logstore.Object, error) bool) { yield(logstore.Object{}, err) }
	}
	return w.Store.List(ctx, opts)
}
