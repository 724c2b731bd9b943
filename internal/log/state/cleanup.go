package state

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/managed"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/logstore"
)

const (
	day = 24 * time.Hour
	// youngestDeleted keeps a version's number from being freed while a writer may
	// still take the version before it for the head.
	youngestDeleted = time.Hour
	deleteBatch     = 1000
)

// CleanLog deletes what has outlived the table's log retention, by the protocol's
// steps: all before the newest checkpoint that is no newer than the cut-off.
func (s *Snapshot) CleanLog(ctx context.Context) error {
	if !s.Properties.Bool(property.LogCleanup) {
		return nil
	}
	cutoff := s.logCutoff(s.Log.Env.Now())
	if due, err := s.Log.mayHoldOlder(ctx, cutoff); err != nil || !due {
		return err
	}
	if err := s.Log.Permit(ctx, managed.LogCleanup); errors.Is(err, errs.ErrUnsupported) {
		return nil // the catalog does it
	} else if err != nil {
		return err
	}
	kept, err := s.oldestToKeep(ctx, cutoff)
	if err != nil || kept < s.ProtectedBefore() {
		return err
	}
	return s.deleteBefore(ctx, kept)
}

// deleteBefore deletes the log before a version whose checkpoint has been verified.
func (s *Snapshot) deleteBefore(ctx context.Context, kept int64) error {
	l, now := s.Log, s.Log.Env.Now()
	expired, err := l.expiredFiles(ctx, kept, s.ProtectedBefore(), now.Add(-youngestDeleted))
	if err != nil || len(expired) == 0 {
		return err
	}
	for batch := range slices.Chunk(expired, deleteBatch) {
		if err := l.Store.Delete(ctx, batch...); err != nil {
			return err
		}
	}
	return l.cleanSidecars(ctx, now.Add(-day).Truncate(day))
}

// logCutoff returns the time after which a commit is too young for its version number to be freed.
func (s *Snapshot) logCutoff(now time.Time) time.Time {
	retention, _ := s.Properties.Duration(property.LogRetention)
	return now.Add(-max(retention, youngestDeleted)).Truncate(day)
}

// mayHoldOlder looks at the first commits of the listing only, which on the stores with
// long logs are their oldest, so that a checkpoint does not cost the whole.
func (l *Log) mayHoldOlder(ctx context.Context, cutoff time.Time) (bool, error) {
	const enough = 200
	seen := 0
	// Hidden files sort before the digits, and there may be any number of them.
	for object, err := range l.Store.List(ctx, logstore.ListOptions{Dir: logfile.Dir, After: logfile.Dir + "/0"}) {
		if err != nil {
			return false, err
		}
		if logfile.Parse(object.Name).Kind != logfile.Commit {
			continue
		}
		if seen++; !object.ModTime.After(cutoff) || seen == enough {
			return !object.ModTime.After(cutoff), nil
		}
	}
	return false, nil
}

// lastExpired returns the newest version at or before a time that the log may start from, or -1.
func (s *Snapshot) lastExpired(ctx context.Context, cutoff time.Time) (int64, error) {
	timeline, err := s.Timeline(ctx)
	if err != nil {
		return -1, err
	}
	version, err := timeline.VersionAt(ctx, cutoff)
	if errors.Is(err, errs.ErrNoVersion) {
		return -1, nil
	} else if err != nil {
		return -1, err
	}
	// Writers learn from its start that a vacuum is running.
	if s.Log.Env.Now().Sub(cutoff) <= VacuumLifetime {
		running, err := s.RunningVacuums(ctx, -1, time.Time{})
		if err != nil {
			return -1, err
		}
		for _, vacuum := range running {
			version = min(version, vacuum.Version)
		}
	}
	return version, nil
}

// oldestToKeep returns the version of the newest checkpoint at or before a time,
// having read all of it, or -1 if there is nothing before it to delete.
func (s *Snapshot) oldestToKeep(ctx context.Context, cutoff time.Time) (int64, error) {
	version, err := s.lastExpired(ctx, cutoff)
	if err != nil || version < 0 {
		return -1, err
	}
	files, err := s.Log.list(ctx, 0)
	if err != nil {
		return -1, err
	}
	start := files.checkpointFor(version, nil)
	if start == nil || !files.holdsBefore(start.version) && !files.hasStubs {
		return -1, nil
	}
	return start.version, s.Log.verifyCheckpoint(ctx, start)
}

// verifyCheckpoint reads all of one that is about to be the only record of the commits before it.
func (l *Log) verifyCheckpoint(ctx context.Context, start *checkpointFiles) error {
	reader, err := l.openCheckpoint(ctx, start)
	if err != nil {
		return err
	}
	var found Totals
	for batch, err := range reader.Files(ctx, checkpointio.Query{Want: checkpointio.All}) {
		if err != nil {
			return start.unreadable(ctx, err)
		}
		found.add(batch)
	}
	if recorded, known := l.ReadChecksum(ctx, start.version).totals(); known && recorded != found {
		return errs.New(errs.ErrCorrupt, "%s disagrees with its checksum, so the commits before it are kept", start.name())
	}
	return nil
}

func (f *listing) holdsBefore(version int64) bool {
	for listed := range f.commits {
		if listed < version {
			return true
		}
	}
	return f.earliest() < version
}

// expiredFiles returns the names of what lies before a version, or nothing if a commit there is too young.
func (l *Log) expiredFiles(ctx context.Context, kept, protected int64, youngest time.Time) (names []string, _ error) {
	files, err := l.filesBefore(ctx, kept, protected)
	for _, file := range files {
		if file.Kind == logfile.Commit && file.ModTime.After(youngest) {
			return nil, nil
		}
		names = append(names, file.Object.Name)
	}
	return names, err
}

type expiredFile struct {
	logstore.Object
	logfile.Name
}

// filesBefore returns what lies before a version, oldest first. Protected checkpoints
// come only after the commits that need them.
func (l *Log) filesBefore(ctx context.Context, kept, protected int64) (files []expiredFile, _ error) {
	for object, err := range l.Store.List(ctx, logstore.ListOptions{Dir: logfile.Dir, Recursive: true}) {
		if err != nil {
			return nil, err
		}
		name := logfile.Parse(object.Name)
		if dir := path.Base(path.Dir(object.Name)); dir == ".tmp" || dir == path.Base(managed.StagedDir) {
			digits, _, _ := strings.Cut(path.Base(object.Name), ".")
			name = logfile.Parse(logfile.Dir + "/" + digits + ".json")
		}
		if checked, ok := logfile.HadoopChecksumOf(object.Name); ok && logfile.Parse(checked).Kind != logfile.Other {
			name = logfile.Name{Kind: logfile.Checksum, Version: logfile.Parse(checked).Version}
		}
		if name.Kind == logfile.Other || name.Version > kept || name.Version == kept && name.Kind != logfile.Compaction {
			continue
		}
		if name.Kind == logfile.Checkpoint && name.Version < protected {
			name.Version = kept
		}
		files = append(files, expiredFile{object, name})
	}
	slices.SortFunc(files, func(a, b expiredFile) int {
		return cmp.Or(cmp.Compare(a.Version, b.Version), cmp.Compare(a.Object.Name, b.Object.Name))
	})
	return files, nil
}

// cleanSidecars deletes those that no checkpoint names and that none under way can.
func (l *Log) cleanSidecars(ctx context.Context, cutoff time.Time) error {
	unused := map[string]bool{}
	for object, err := range l.Store.List(ctx, logstore.ListOptions{Dir: logfile.SidecarDir}) {
		if err != nil {
			return err
		}
		if !object.IsDir && strings.HasSuffix(object.Name, ".parquet") && object.ModTime.Before(cutoff) {
			unused[object.Name] = true
		}
	}
	if len(unused) == 0 {
		return nil
	}
	files, err := l.list(ctx, 0)
	if err != nil {
		return err
	}
	for reader, err := range parallel.Map(ctx, storeio.Workers(l.Store), parallel.Slice(files.checkpoints), l.openCheckpoint) {
		if err != nil {
			return err
		}
		for _, action := range reader.Summary() {
			if action.Sidecar != nil {
				delete(unused, logfile.SidecarName(storeio.DecodePath(action.Sidecar.Path)))
			}
		}
	}
	return l.Store.Delete(ctx, slices.Sorted(maps.Keys(unused))...)
}
