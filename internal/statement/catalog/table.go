package catalog

import (
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/fileperm"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/ref"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/source"
	"github.com/delta/delta/internal/sql/expr"
)

// Table is a table, at the version that the statement takes for its latest.
type Table struct {
	Handle   *deltalog.Table
	Snapshot *state.Snapshot
	// IsRead says that the statement's rows depend on that version.
	IsRead bool

	label string
	// exposed has the versions whose rows are read, and exposesHistory says that any may be.
	exposed        []*state.Snapshot
	exposesHistory bool

	mu sync.Mutex
	// filters describes the rows of Snapshot that have been asked for.
	filters []*prune.Filter
}

func (t *Table) pinLatest(ctx context.Context) error {
	head, err := (*engine.Table)(t.Handle).Log().Refresh(ctx)
	t.Snapshot, t.IsRead, t.filters = head.Snapshot, false, nil
	return err
}

// wayToBucket matches what may differ between two URLs of one place in a cloud: the scheme, and Azure's account.
var wayToBucket = regexp.MustCompile(`^[^/]*//([^/@]*)(@[^/]*)?`)

// isSameAs goes by the place as well as the id, which a copy of the directory has too.
func (t *Table) isSameAs(other *Table) bool {
	own, others := t.Handle.URL(), other.Handle.URL()
	switch {
	case own == others:
		return true
	case !t.Snapshot.Exists() || !other.Snapshot.Exists() || t.Snapshot.Metadata.ID != other.Snapshot.Metadata.ID:
		return false
	case t.Snapshot.Log.Paths.OnDisk():
		return os.SameFile(statOf(own), statOf(others))
	}
	return wayToBucket.ReplaceAllString(own, "$1") == wayToBucket.ReplaceAllString(others, "$1")
}

func statOf(url string) os.FileInfo {
	path := strings.TrimPrefix(url, "file://")
	if rest := strings.TrimPrefix(path, "/"); filepath.VolumeName(rest) != "" {
		path = rest
	}
	info, _ := os.Stat(path) // nil is like no file
	return info
}

// At returns the version that a number, a tag or a time gives. Without any, that is Snapshot.
func (t *Table) At(ctx context.Context, version, timestamp *expr.Expr) (*state.Snapshot, error) {
	switch log := t.Snapshot.Log; {
	case version != nil:
		if name, err := textOf(version); err == nil && !isVersion(version) {
			return ref.Tagged(ctx, log, name)
		}
		number, err := versionOf(version)
		if err != nil || number == t.Snapshot.Version {
			return t.Snapshot, err
		}
		return log.AtVersion(ctx, number)
	case timestamp != nil:
		at, err := timeOf(timestamp)
		if err != nil {
			return nil, err
		}
		if found, err := log.AtTime(ctx, at); err != nil || found.Version < t.Snapshot.Version {
			return found, err
		}
	}
	return t.Snapshot, nil
}

// Given returns a handle for one write, which loses to any commit that changes what the statement reads of the table.
func (t *Table) Given() *deltalog.Table {
	filters := func() []*prune.Filter {
		t.mu.Lock()
		defer t.mu.Unlock()
		return slices.Clone(t.filters)
	}
	return (*deltalog.Table)((*engine.Table)(t.Handle).Given(engine.Premise{Read: t.Snapshot, Filters: filters}))
}

func (t *Table) consult(filter *prune.Filter) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.filters = append(t.filters, filter)
}

// consultLog notes that the statement reads the log itself, which any change of the files changes.
func (t *Table) consultLog() {
	t.IsRead = true
	t.consult(&prune.Filter{})
}

func (t *Table) expose(snapshot *state.Snapshot) {
	if !slices.Contains(t.exposed, snapshot) {
		t.exposed = append(t.exposed, snapshot)
	}
}

func (t *Table) limit(ctx context.Context) (limit fileperm.Limit, err error) {
	if !t.Snapshot.Exists() {
		return limit, nil
	}
	if t.exposesHistory {
		limit, err = engine.NewSnapshot(t.Snapshot).LimitOfHistory(ctx)
	}
	for i := 0; i < len(t.exposed) && err == nil; i++ {
		var ofRows fileperm.Limit
		ofRows, err = engine.NewSnapshot(t.exposed[i]).LimitOfRows(ctx, engine.Expr{})
		limit = limit.And(ofRows)
	}
	return limit.And(t.Snapshot.Log.Limit()).And(t.Snapshot.Log.Paths.RootLimit()), err
}

func (t *Table) rows(written *parse.Table, snapshot *state.Snapshot) source.Source {
	t.expose(snapshot)
	rows := source.Table{Label: written.String(), Snapshot: snapshot}
	if written.Version != nil || snapshot != t.Snapshot {
		rows.Label += fmt.Sprintf(" VERSION AS OF %d", snapshot.Version)
		return &rows
	}
	t.IsRead = true
	return &latestRows{rows, t}
}

// latestRows notes what is read of the version that another writer may be changing.
type latestRows struct {
	source.Table
	owner *Table
}

// Read implements source.Source.
func (r *latestRows) Read(ctx context.Context, request source.Request) iter.Seq2[engine.Rows, error] {
	r.note(request)
	return r.Table.Read(ctx, request)
}

// note returns the filter that keeps each file with a row of use.
func (r *latestRows) note(request source.Request) *prune.Filter {
	where := request.Where
	for _, keys := range request.Keys {
		where = expr.And(where, keys.Condition)
	}
	filter, err := prune.New(r.Snapshot.Table, where)
	if err != nil {
		filter = &prune.Filter{} // the scan will say why
	}
	r.owner.consult(filter)
	return filter
}
