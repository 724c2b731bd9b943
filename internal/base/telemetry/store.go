package telemetry

import (
	"context"
	"io"
	"iter"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/delta/delta/internal/base/fileperm"
	"github.com/delta/delta/internal/log/coordinator"
	"github.com/delta/delta/logstore"
)

// CountRequests returns a store that counts its calls. It is a logstore.Rerooter
// exactly if store is one. Any other optional interface must be forwarded here too.
func (r *Reporter) CountRequests(store logstore.Store) logstore.Store {
	table := tableAttribute(store.URL())
	of := func(operation string) []metric.AddOption {
		return adding(table, attribute.String("delta.store.operation", operation))
	}
	return counted(store, &operations{
		requests: r.storeRequests,
		get:      of("get"), stat: of("stat"), create: of("create"), put: of("put"), list: of("list"), delete: of("delete"),
	})
}

type operations struct {
	requests                             metric.Int64Counter
	get, stat, create, put, list, delete []metric.AddOption
}

func counted(store logstore.Store, as *operations) logstore.Store {
	counting := &countingStore{store, as}
	if rerooter, ok := store.(logstore.Rerooter); ok {
		return &rerootingStore{counting, rerooter}
	}
	return counting
}

type rerootingStore struct {
	*countingStore
	rerooter logstore.Rerooter
}

// Reroot returns a store whose calls count towards the same table.
func (s *rerootingStore) Reroot(path string) logstore.Store {
	return counted(s.rerooter.Reroot(path), s.as)
}

type countingStore struct {
	logstore.Store
	as *operations
}

func (s *countingStore) Unwrap() logstore.Store { return s.Store }

func (s *countingStore) Coordinator() coordinator.Coordinator {
	if provider, ok := s.Store.(coordinator.Provider); ok && provider.Coordinator() != nil {
		return countingCoordinator{provider.Coordinator(), s.as}
	}
	return nil
}

func (s *countingStore) Restrict(limit func() fileperm.Limit) logstore.Store {
	return counted(fileperm.Restrict(s.Store, limit), s.as)
}

func (s *countingStore) Get(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	s.as.requests.Add(ctx, 1, s.as.get...)
	return s.Store.Get(ctx, name, offset, length)
}

func (s *countingStore) Stat(ctx context.Context, name string) (logstore.Object, error) {
	s.as.requests.Add(ctx, 1, s.as.stat...)
	return s.Store.Stat(ctx, name)
}

func (s *countingStore) Create(ctx context.Context, name string, data []byte) error {
	s.as.requests.Add(ctx, 1, s.as.create...)
	return s.Store.Create(ctx, name, data)
}

func (s *countingStore) Put(ctx context.Context, name string, r io.Reader) error {
	s.as.requests.Add(ctx, 1, s.as.put...)
	return s.Store.Put(ctx, name, r)
}

func (s *countingStore) List(ctx context.Context, opts logstore.ListOptions) iter.Seq2[logstore.Object, error] {
	s.as.requests.Add(ctx, 1, s.as.list...)
	return s.Store.List(ctx, opts)
}

func (s *countingStore) Delete(ctx context.Context, names ...string) error {
	s.as.requests.Add(ctx, 1, s.as.delete...)
	return s.Store.Delete(ctx, names...)
}

// countingCoordinator counts each call as the one to a store that it stands for.
type countingCoordinator struct {
	coordinator.Coordinator
	as *operations
}

func (c countingCoordinator) Commit(ctx context.Context, version int64, data []byte) (coordinator.Outcome, error) {
	c.as.requests.Add(ctx, 1, c.as.create...)
	return c.Coordinator.Commit(ctx, version, data)
}

func (c countingCoordinator) ReadCommit(ctx context.Context, version int64) ([]byte, error) {
	c.as.requests.Add(ctx, 1, c.as.get...)
	return c.Coordinator.ReadCommit(ctx, version)
}

func (c countingCoordinator) Tail(ctx context.Context, from int64) iter.Seq2[logstore.Object, error] {
	c.as.requests.Add(ctx, 1, c.as.list...)
	return c.Coordinator.Tail(ctx, from)
}
