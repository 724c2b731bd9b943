// Package owner finds the table that keeps a data file. Only that table's log
// says which of its files, and which of their rows, count.
package owner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/storeio/datafile"
	"github.com/delta/delta/logstore"
)

// kind is a table format, known by a directory in the table's root.
type kind struct {
	name, dir string
	// isProof tells a file of that directory from one that anybody might put there. Nil takes any.
	isProof func(name string) bool
	// keeps takes a name relative to the root.
	keeps func(name string) bool
}

var (
	delta   = &kind{name: "a Delta table", dir: logfile.Dir, keeps: deltaKeeps}
	lostLog = &kind{name: "a Delta table that has lost its log", dir: datafile.ChangeDir, keeps: deltaKeeps}
	// Delta is first, as its tables may have Iceberg metadata too.
	kinds = []*kind{
		delta, lostLog,
		{name: "an Iceberg table", dir: "metadata", isProof: isIcebergMetadata, keeps: isParquet},
		{name: "a Hudi table", dir: ".hoodie", keeps: isParquet},
		{name: "a Paimon table", dir: "snapshot", isProof: isPaimonSnapshot, keeps: isParquet},
		{name: "the output of a Spark stream", dir: "_spark_metadata", keeps: isPart},
	}
)

func isParquet(name string) bool { return strings.HasSuffix(strings.ToLower(name), ".parquet") }

func isPart(name string) bool { return strings.HasPrefix(path.Base(name), "part-") }

func isIcebergMetadata(name string) bool {
	return strings.HasSuffix(strings.TrimSuffix(name, ".gz"), ".metadata.json")
}

func isPaimonSnapshot(name string) bool { return strings.TrimRight(name, "0123456789") == "snapshot-" }

// deltaKeeps allows for a converted table, whose files may have any name but lie only in partitions.
func deltaKeeps(name string) bool {
	dirs := strings.Split(name, "/")
	isPlain := func(dir string) bool { return !strings.Contains(dir, "=") }
	return datafile.NamedByAWriter(name) || isParquet(name) && !slices.ContainsFunc(dirs[:len(dirs)-1], isPlain)
}

// Table is a directory whose files are not its rows.
type Table struct {
	URL  string
	kind *kind
}

// IsDelta reports whether this engine can read the table.
func (t *Table) IsDelta() bool { return t.kind == delta }

// Refusal says why the table's files are not read, and what to do.
func (t *Table) Refusal() error {
	advice := "copy the rows with an engine that reads it"
	switch t.kind {
	case delta:
		advice = "name the table itself"
	case lostLog:
		advice = "put the log back"
	}
	return fmt.Errorf("%s is %s, whose files may hold rows that do not count: %s", strings.TrimPrefix(t.URL, "file://"), t.kind.name, advice)
}

// Finder looks at each directory once. It is safe for concurrent use.
type Finder struct {
	paths *storeio.Resolver
	mu    sync.Mutex
	known map[string]*Table
}

// New returns a Finder for the files of a store. It looks above the store's root too.
func New(store logstore.Store) *Finder {
	return &Finder{paths: storeio.NewResolver(store, nil), known: map[string]*Table{}}
}

// Of returns the table that keeps a file, or nil.
func (f *Finder) Of(ctx context.Context, name string) (*Table, error) {
	if !isParquet(name) && !isPart(name) && !datafile.NamedByAWriter(name) {
		return nil, nil
	}
	for url, inner := range f.paths.Dirs(f.paths.Follow(storeio.EncodePath(name))) {
		if datafile.IsHidden(inner, false) {
			break
		}
		if table, err := f.at(ctx, url, nil); err != nil || table != nil && table.kind.keeps(inner) {
			return table, err
		}
	}
	return nil, nil
}

// In returns the table whose root is a directory with the given entries, or nil.
func (f *Finder) In(ctx context.Context, dir string, entries []string) (*Table, error) {
	return f.at(ctx, f.urlOf(dir), append([]string{}, entries...))
}

// IsRoot reports whether a table is the Finder's store itself.
func (f *Finder) IsRoot(t *Table) bool { return t.URL == f.urlOf("") }

// urlOf spells a directory as those above a file are spelled.
func (f *Finder) urlOf(dir string) string {
	for url := range f.paths.Dirs(storeio.EncodePath(path.Join(dir, logfile.Dir))) {
		return url
	}
	return ""
}

// at saves requests if it is told the directory's entries.
func (f *Finder) at(ctx context.Context, url string, entries []string) (*Table, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if table, ok := f.known[url]; ok {
		return table, nil
	}
	store, err := f.paths.OpenDir(ctx, url)
	if err != nil {
		return nil, err
	}
	var table *Table
	if slices.ContainsFunc(entries, datafile.IsVector) || slices.Contains(entries, logfile.Dir) {
		table = &Table{url, lostLog}
	}
	for _, kind := range kinds {
		if entries != nil && !slices.Contains(entries, kind.dir) {
			continue
		}
		if found, err := kind.isAt(ctx, store); err != nil {
			return nil, err
		} else if found {
			table = &Table{url, kind}
			break
		}
	}
	f.known[url] = table
	return table, nil
}

func (k *kind) isAt(ctx context.Context, root logstore.Store) (bool, error) {
	for object, err := range root.List(ctx, logstore.ListOptions{Dir: k.dir}) {
		// The right to read a file often comes without that to list what is above it.
		if errors.Is(err, fs.ErrPermission) {
			break
		}
		if err != nil || k.isProof == nil || k.isProof(path.Base(object.Name)) {
			return err == nil, err
		}
	}
	return false, nil
}
