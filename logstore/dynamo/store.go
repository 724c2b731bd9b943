package dynamo

import (
	"context"
	"io"
	"iter"
	"path"

	"github.com/delta/delta/internal/log/coordinator"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore"
)

// store carries a coordinator to the engine, in the type that users pass around.
// Its own reads and writes of commits go through the coordinator too, so that it
// stays safe inside a wrapper, or when a program uses it directly.
type store struct {
	logstore.Store
	commits *dynamoCoordinator
}

func wrap(files logstore.Store, items itemTable) logstore.Store {
	s := &store{files, &dynamoCoordinator{files: files, items: items, tablePaths: spellings(files.URL())}}
	if rerooter, ok := files.(logstore.Rerooter); ok {
		return rerootable{s, rerooter}
	}
	return s
}

type rerootable struct {
	*store
	rerooter logstore.Rerooter
}

func (r rerootable) Reroot(path string) logstore.Store {
	return wrap(r.rerooter.Reroot(path), r.commits.items)
}

func (s *store) Coordinator() coordinator.Coordinator { return s.commits }

func (s *store) Capabilities() logstore.Capabilities { return logstore.CapabilitiesOf(s.Store) }

func (s *store) Create(ctx context.Context, name string, data []byte) error {
	if path.Dir(name) != logfile.Dir {
		return s.Store.Create(ctx, name, data)
	}
	if parsed := logfile.Parse(name); parsed.Kind == logfile.Commit {
		return s.commits.claimAndPublish(ctx, parsed.Version, data)
	}
	return s.commits.createUnlessPresent(ctx, name, data)
}

func (s *store) Get(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	return readFinished(ctx, s.commits, name, func() (io.ReadCloser, error) { return s.Store.Get(ctx, name, offset, length) })
}

func (s *store) Stat(ctx context.Context, name string) (logstore.Object, error) {
	return readFinished(ctx, s.commits, name, func() (logstore.Object, error) { return s.Store.Stat(ctx, name) })
}

func (s *store) List(ctx context.Context, opts logstore.ListOptions) iter.Seq2[logstore.Object, error] {
	if opts.Dir == logfile.Dir || opts.Dir == "" && opts.Recursive {
		return s.commits.listFinished(ctx, func(yield func(logstore.Object, error) bool) { s.Store.List(ctx, opts)(yield) })
	}
	return s.Store.List(ctx, opts)
}
