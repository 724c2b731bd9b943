package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/catalog/entrynote"
	"github.com/delta/delta/internal/engine/view"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/logstore"
)

const (
	dir      = view.IcebergDir
	hintName = dir + "/version-hint.text"

	// Metadata stays while it is among the newest keptVersions, and for keptFor after it was replaced.
	keptVersions = 10
	keptFor      = time.Hour
)

var (
	metadataPattern = regexp.MustCompile(`^metadata/v([1-9]\d{0,17})\.metadata\.json$`)
	// An Avro file's name has the number of the metadata file that it was written for.
	avroPattern = regexp.MustCompile(`^metadata/(?:manifest|snap)-v([1-9]\d{0,17})-[0-9a-f-]{36}\.avro$`)
	// A catalog keeps its own copies of the metadata, under the names that Iceberg gives them.
	catalogPattern = regexp.MustCompile(`^metadata/\d{5,}-[0-9a-f-]{36}\.metadata\.json$`)
)

var errNotAView = errors.New("it belongs to an Iceberg table of its own")

func metadataName(number int64) string { return fmt.Sprintf("%s/v%d.metadata.json", dir, number) }

func locate(store logstore.Store, name string) string { return store.URL() + "/" + name }

func nameOf(location string) string { return dir + "/" + path.Base(location) }

// numberIn returns the number in a name that matches a pattern, or 0.
func numberIn(pattern *regexp.Regexp, name string) (number int64) {
	if match := pattern.FindStringSubmatch(name); match != nil {
		number, _ = strconv.ParseInt(match[1], 10, 64)
	}
	return number
}

// newestNumber lists, as the hint may lag and clean-up frees old numbers.
func newestNumber(ctx context.Context, store logstore.Store) (newest int64, err error) {
	for file, err := range store.List(ctx, logstore.ListOptions{Dir: dir, After: dir + "/v"}) {
		if err != nil {
			return 0, err
		}
		newest = max(newest, numberIn(metadataPattern, file.Name))
	}
	return newest, nil
}

func readCurrent(ctx context.Context, store logstore.Store) (*metadata, error) {
	number, err := newestNumber(ctx, store)
	if err != nil || number == 0 {
		return &metadata{}, err
	}
	return readMetadata(ctx, store, number)
}

// readMetadata takes a damaged file for an empty one, so that the next one starts afresh.
func readMetadata(ctx context.Context, store logstore.Store, number int64) (*metadata, error) {
	data, err := logstore.ReadAll(ctx, store, metadataName(number))
	if err != nil {
		return nil, err
	}
	m := &metadata{number: number}
	if json.Unmarshal(data, m) != nil {
		return &metadata{number: number}, nil
	}
	if m.FormatVersion > 0 && m.deltaVersion() < 0 {
		return nil, fmt.Errorf("%s has no %s, so %w: move that table's %s/ away first",
			locate(store, metadataName(number)), versionProperty, errNotAView, dir)
	}
	return m, nil
}

// updateHint points the hint at the newest metadata. It cannot be written on a
// condition, so each writer looks again afterwards, in case it undid a newer one.
func updateHint(ctx context.Context, store logstore.Store) error {
	hint, err := logstore.ReadAll(ctx, store, hintName)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for written := string(hint); ; {
		newest, err := newestNumber(ctx, store)
		text := strconv.FormatInt(newest, 10)
		if err != nil || text == written {
			return err
		}
		if err := store.Put(ctx, hintName, strings.NewReader(text)); err != nil {
			return err
		}
		written = text
	}
}

// clean deletes old metadata, and what syncs that lost or failed have left.
func clean(ctx context.Context, log *state.Log) error {
	files, err := parallel.Collect(log.Store.List(ctx, logstore.ListOptions{Dir: dir}))
	if err != nil {
		return err
	}
	oldest := oldestKept(files, log.Env.Now())
	if oldest == 0 {
		return nil
	}
	behind, err := entrynote.Behind(ctx, log.Store, oldest)
	if err != nil {
		return err
	}
	for _, note := range behind {
		log.Logger.WarnContext(ctx, "a catalog's entry lags far behind the table, and old Iceberg metadata is kept for it: "+note.Advice(log.Store),
			"table", log.Store.URL(), "entry", note.String())
		oldest = min(oldest, note.Shows)
	}
	// An erasure deletes what a lagging entry shows, so that may be gone.
	return cleanBefore(ctx, log, files, firstFrom(files, oldest))
}

// firstFrom returns the lowest number of a metadata file that is no less than one.
func firstFrom(files []logstore.Object, least int64) int64 {
	first := int64(math.MaxInt64)
	for _, file := range files {
		if number := numberIn(metadataPattern, file.Name); number >= least {
			first = min(first, number)
		}
	}
	return first
}

// cleanBefore deletes those of the files that no metadata from a number on needs.
func cleanBefore(ctx context.Context, log *state.Log, files []logstore.Object, oldest int64) error {
	// A later version uses only this one's manifests, and files with higher numbers.
	used, err := filesOf(ctx, log.Store, oldest)
	if err != nil || used == nil {
		return err
	}
	var expired, unused []string
	for _, file := range files {
		if number := numberIn(metadataPattern, file.Name); number > 0 && number < oldest {
			expired = append(expired, file.Name)
		} else if number := numberIn(avroPattern, file.Name); number > 0 && number <= oldest && !used[file.Name] {
			unused = append(unused, file.Name)
		}
	}
	if err := log.Store.Delete(ctx, expired...); err != nil {
		return err
	}
	return log.Store.Delete(ctx, unused...)
}

// oldestKept returns the number of the metadata before which all may go, or 0.
func oldestKept(files []logstore.Object, now time.Time) int64 {
	var newest, oldest int64
	for _, file := range files {
		newest = max(newest, numberIn(metadataPattern, file.Name))
	}
	for _, file := range files {
		if number := numberIn(metadataPattern, file.Name); newest-number >= keptVersions-1 && now.Sub(file.ModTime) >= keptFor {
			oldest = max(oldest, number)
		}
	}
	return oldest
}

// filesOf returns the names of a metadata file's Avro files, or nil if it is not one of ours.
func filesOf(ctx context.Context, store logstore.Store, number int64) (map[string]bool, error) {
	m, err := readMetadata(ctx, store, number)
	if err != nil || m.Properties[layoutProperty] == "" || len(m.Snapshots) != 1 {
		return nil, err
	}
	list := m.Snapshots[0].ManifestList
	manifests, err := readAvro[manifest](ctx, store, list)
	if err != nil {
		return nil, err
	}
	names := map[string]bool{nameOf(list): true}
	for _, listed := range manifests {
		names[nameOf(listed.Path)] = true
	}
	return names, nil
}
