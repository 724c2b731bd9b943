// Package symlink keeps the manifests through which Presto, Athena and Redshift read
// a table as a Hive table: for each partition, a text file of its data files' URLs.
package symlink

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/logstore"
)

const (
	dir      = "_symlink_format_manifest"
	baseName = "manifest"
	// markerName holds the table's id, and the version up to which the manifests are
	// right. Its underscore hides it from their readers.
	markerName = dir + "/_version"

	// replayLimit is how many commits are read to learn which manifests have changed.
	replayLimit = 100
	// maxRounds keeps a busy table from holding a writer for ever. The writers that
	// are ahead of it take over.
	maxRounds = 5
)

var errCannotDescribe = errors.New("manifests cannot describe")

// View is the manifests as a view.View.
type View struct{}

func (View) Name() string                  { return "symlink manifests" }
func (View) Dir() string                   { return dir }
func (View) Wanted(table *meta.Table) bool { return table.Properties.Bool(property.SymlinkManifests) }

// Update brings the manifests up to the latest version. It goes on while the table
// moves, as it may have put an older manifest over that of a later writer.
func (v View) Update(ctx context.Context, committed *state.Snapshot) error {
	log := committed.Log
	var described marker
	text, err := logstore.ReadAll(ctx, log.Store, markerName)
	if err == nil {
		described = parseMarker(string(text))
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for range maxRounds {
		latest, err := log.Latest(ctx)
		if err != nil || !v.Wanted(latest.Table) || markerOf(latest) == described {
			return err
		}
		if err := write(ctx, latest, changedSince(ctx, latest, described)); err != nil {
			return err
		}
		described = markerOf(latest)
		if err := log.Store.Put(ctx, markerName, strings.NewReader(described.String())); err != nil {
			return err
		}
	}
	return nil
}

type marker struct {
	tableID string
	version int64
}

func markerOf(s *state.Snapshot) marker { return marker{s.Metadata.ID, s.Version} }

func (m marker) String() string { return fmt.Sprintf("%d %s\n", m.version, m.tableID) }

// parseMarker gives the zero marker, which is of no table, for text that is none.
func parseMarker(text string) marker {
	number, id, _ := strings.Cut(strings.TrimSpace(text), " ")
	version, err := strconv.ParseInt(number, 10, 64)
	if err != nil {
		return marker{}
	}
	return marker{id, version}
}

// changedSince returns the names of the manifests that are out of date, or nil if any may be.
func changedSince(ctx context.Context, s *state.Snapshot, described marker) map[string]bool {
	if behind := s.Version - described.version; described.tableID != s.Metadata.ID || behind < 0 || behind > replayLimit {
		return nil
	}
	changed := map[string]bool{}
	for commit, err := range s.Commits(ctx, described.version+1) {
		if err != nil {
			return nil
		}
		for _, action := range commit.Actions {
			switch {
			case action.Metadata != nil, action.Remove != nil && action.Remove.PartitionValues == nil:
				return nil
			case action.Remove != nil:
				changed[manifestName(s, *action.Remove.PartitionValues)] = true
			case action.Add != nil:
				changed[manifestName(s, action.Add.PartitionValues)] = true
			}
		}
	}
	return changed
}

// write replaces or deletes the changed manifests, or all if that is nil.
func write(ctx context.Context, s *state.Snapshot, changed map[string]bool) error {
	store := s.Log.Store
	urls, err := listFiles(ctx, s, func(name string) bool { return changed == nil || changed[name] })
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(urls))
	err = parallel.Each(ctx, storeio.Workers(store), len(names), func(ctx context.Context, i int) error {
		return store.Put(ctx, names[i], strings.NewReader(strings.Join(urls[names[i]], "")))
	})
	if err != nil {
		return err
	}
	candidates := slices.Sorted(maps.Keys(changed))
	if changed == nil {
		if candidates, err = listManifests(ctx, store); err != nil {
			return err
		}
	}
	return store.Delete(ctx, slices.DeleteFunc(candidates, func(name string) bool { return urls[name] != nil })...)
}

// listFiles returns the lines of each wanted manifest that is to exist.
func listFiles(ctx context.Context, s *state.Snapshot, wanted func(name string) bool) (map[string][]string, error) {
	if s.Mapping != parquetio.NoMapping {
		return nil, fmt.Errorf("%w a table with column mapping: unset %s", errCannotDescribe, property.SymlinkManifests)
	}
	urls := map[string][]string{}
	if name := manifestName(s, nil); len(s.Partitions) == 0 && wanted(name) {
		urls[name] = []string{}
	}
	for add, err := range s.Files(ctx, state.Query{Passing: true}) {
		if err != nil {
			return nil, err
		}
		if add.DeletionVector != nil {
			return nil, fmt.Errorf("%w files with deletion vectors: rewrite those with optimize, or unset %s", errCannotDescribe, property.SymlinkManifests)
		}
		if name := manifestName(s, add.PartitionValues); wanted(name) {
			url := storeio.DecodePath(s.Log.Paths.Absolute(add.Path))
			if strings.ContainsAny(url, "\r\n") {
				return nil, fmt.Errorf("a manifest cannot name the file %q, which would take two lines", url)
			}
			urls[name] = append(urls[name], url+"\n")
		}
	}
	return urls, nil
}

func listManifests(ctx context.Context, store logstore.Store) (names []string, _ error) {
	for object, err := range store.List(ctx, logstore.ListOptions{Dir: dir, Recursive: true}) {
		if err != nil {
			return nil, err
		}
		if path.Base(object.Name) == baseName {
			names = append(names, object.Name)
		}
	}
	return names, nil
}

// manifestName must be Spark's to the letter, or a partition would get two manifests.
func manifestName(s *state.Snapshot, partition actions.PartitionValues) string {
	name := dir + "/"
	for _, column := range s.Metadata.PartitionColumns {
		value := "__HIVE_DEFAULT_PARTITION__"
		if partition[column] != "" {
			value = escapeAsHive(partition[column])
		}
		name += escapeAsHive(column) + "=" + value + "/"
	}
	return name + baseName
}

func escapeAsHive(text string) string {
	var out strings.Builder
	for _, c := range []byte(text) {
		if c < ' ' || strings.IndexByte("\"#%'*/:=?\\\x7f{[]^", c) >= 0 {
			fmt.Fprintf(&out, "%%%02X", c)
		} else {
			out.WriteByte(c)
		}
	}
	return out.String()
}
