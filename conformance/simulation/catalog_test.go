package simulation_test

import (
	"bytes"
	"context"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/managed"
	"github.com/delta/delta/internal/log/managed/managedtest"
	"github.com/delta/delta/internal/table/property"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// startCatalog makes the ratified commits the history that is checked, and holds the log to the protocol's rules for publishing.
func (w *world) startCatalog(random *rand.Rand) {
	ctx, published := context.Background(), int64(-1)
	delete(w.definition.Properties, property.InCommitTimestamps) // the catalog requires them
	w.catalog = managedtest.NewTable()
	w.catalog.Backlog = 1 + random.IntN(6)
	w.catalog.OnRatified = func(p managed.Proposal) {
		if staged, _ := logstore.ReadAll(ctx, w.bucket.live, managed.StagedDir+"/"+p.Name); !bytes.Equal(staged, p.Data) {
			w.violate("version %d was ratified without its staged file", p.Version)
		}
		tt.OK(w.t, w.bucket.archive.Put(ctx, logfile.CommitName(p.Version), bytes.NewReader(p.Data)))
	}
	w.catalog.OnPublished = func(version int64) {
		if version > published {
			w.violate("version %d was reported before it was published", version)
		}
	}
	w.bucket.beforeWrite = func(name string, data []byte) {
		if version, isTrace := logfile.TracedVersion(name); isTrace && version > published {
			w.violate("%s was written before its commit was published", name)
		}
		if parsed := logfile.Parse(name); parsed.Kind == logfile.Commit {
			if ratified, _ := logstore.ReadAll(ctx, w.bucket.archive, name); !bytes.Equal(ratified, data) || parsed.Version > published+1 {
				w.violate("%s was published out of order, or is not what was ratified", name)
			}
			published = max(published, parsed.Version)
		}
	}
}

// throughCatalog returns a store of the finished run as a reader must open it.
func (w *world) throughCatalog(store logstore.Store) logstore.Store {
	switch {
	case w.catalog == nil:
		return store
	case store == w.bucket.archive:
		return managed.New(store, allPublished{w.catalog.Client(nil)})
	}
	return managed.New(store, w.catalog.Client(nil))
}

// allPublished is the catalog of the archive, whose log has each commit from when that is ratified.
type allPublished struct{ managed.Catalog }

func (c allPublished) Load(ctx context.Context) (managed.State, error) {
	state, err := c.Catalog.Load(ctx)
	state.Commits = nil
	return state, err
}

// These find requests in a trace.
var (
	ratification = regexp.MustCompile(`: ratify `)
	publication  = regexp.MustCompile(`: (PUT _delta_log/\d+\.json|published \d+) `)
)

// count returns how many of some requests met one of some faults.
func (s *scheduler) count(requests *regexp.Regexp, faults ...fault) (n int) {
	for _, line := range s.trace {
		if slices.ContainsFunc(faults, func(f fault) bool { return strings.Contains(line, " "+string(f)+", succeeded") }) && requests.MatchString(line) {
			n++
		}
	}
	return n
}
