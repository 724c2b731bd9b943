package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore"
)

// listing is what the log directory held from some version on.
type listing struct {
	from    int64
	commits map[int64]logstore.Object
	// hasStubs says that stubs have been left out of commits, and hasCommitsAmongStubs that other commits have too.
	hasStubs, hasCommitsAmongStubs bool
	// checkpoints holds those with all their parts, newest first.
	checkpoints []*checkpointFiles
	checksums   []int64
	// compactions holds the files that start at each version.
	compactions map[int64][]*commitFile
	// latest is -1 if there is neither a commit nor a checkpoint.
	latest int64
	// traces holds the checksums, compactions and parts of checkpoints that belong to
	// versions after latest.
	traces map[int64][]string
	// hint is the version that _last_checkpoint named before the listing, if that was read.
	hint int64
}

func (l *Log) list(ctx context.Context, from int64) (*listing, error) {
	found := &listing{
		from: max(from, 0), latest: -1, hint: -1,
		commits: map[int64]logstore.Object{}, compactions: map[int64][]*commitFile{}, traces: map[int64][]string{},
	}
	multipart := map[[2]int64][]logstore.Object{}
	for object, err := range l.Coordinator.Tail(ctx, from) {
		if err != nil {
			return nil, fmt.Errorf("list the log of %s: %w", l.Store.URL(), err)
		}
		name := logfile.Parse(object.Name)
		if version, isTrace := logfile.TracedVersion(object.Name); isTrace && !object.IsDir && version > found.latest {
			found.traces[version] = append(found.traces[version], object.Name)
		}
		switch {
		case object.IsDir:
		case name.Kind == logfile.Commit:
			found.commits[name.Version] = object
			found.latest = max(found.latest, name.Version)
		case name.Kind == logfile.Checksum:
			found.checksums = append(found.checksums, name.Version)
		case name.Kind == logfile.Compaction:
			file := &commitFile{first: name.Version, version: name.Last, name: object.Name, size: object.Size}
			found.compactions[name.Version] = append(found.compactions[name.Version], file)
		case name.Kind == logfile.Checkpoint && name.Parts == 1:
			found.addCheckpoint(name.Version, []logstore.Object{object})
		case name.Kind == logfile.Checkpoint:
			key := [2]int64{name.Version, name.Parts}
			if multipart[key] = append(multipart[key], object); int64(len(multipart[key])) == name.Parts {
				found.addCheckpoint(name.Version, multipart[key])
			}
		}
	}
	maps.DeleteFunc(found.traces, func(version int64, _ []string) bool { return version <= found.latest })
	slices.Sort(found.checksums)
	slices.SortFunc(found.checkpoints, func(a, b *checkpointFiles) int {
		return cmp.Or(cmp.Compare(b.version, a.version), cmp.Compare(a.name(), b.name()))
	})
	return found, l.hideStubs(ctx, found)
}

func (f *listing) addCheckpoint(version int64, parts []logstore.Object) {
	slices.SortFunc(parts, func(a, b logstore.Object) int { return cmp.Compare(a.Name, b.Name) })
	f.checkpoints = append(f.checkpoints, &checkpointFiles{version: version, parts: parts})
	f.latest = max(f.latest, version)
}

// checkpointFor returns the newest checkpoint at or before a version, or nil.
func (f *listing) checkpointFor(version int64, avoid map[string]bool) *checkpointFiles {
	for _, candidate := range f.checkpoints {
		if candidate.version <= version && !avoid[candidate.name()] {
			return candidate
		}
	}
	return nil
}

// commitsBetween returns the files that take a table from one version to a
// later one. Compaction files are used where they fit and are not avoided.
func (l *Log) commitsBetween(ctx context.Context, f *listing, after, upTo int64, avoid map[string]bool) ([]*commitFile, error) {
	var files []*commitFile
	for version := after + 1; version <= upTo; version = files[len(files)-1].version + 1 {
		var best *commitFile
		for _, candidate := range f.compactions[version] {
			if candidate.version <= upTo && !avoid[candidate.name] && (best == nil || candidate.version > best.version) {
				best = candidate
			}
		}
		if best == nil {
			object, err := l.findCommit(ctx, f, version)
			if err != nil {
				return nil, err
			}
			best = &commitFile{first: version, version: version, name: object.Name, size: object.Size}
		}
		files = append(files, best)
	}
	return files, nil
}

// findCommit asks the store about a commit that the listing lacks, since a
// listing can miss a file that was created while it ran.
func (l *Log) findCommit(ctx context.Context, f *listing, version int64) (logstore.Object, error) {
	if object, listed := f.commits[version]; listed {
		return object, nil
	}
	object, err := l.Store.Stat(ctx, logfile.CommitName(version))
	if errors.Is(err, fs.ErrNotExist) {
		return object, &gapError{version}
	}
	return object, err
}

// gapError says that a commit that is needed is not in the log.
type gapError struct{ version int64 }

func (e *gapError) Error() string {
	return fmt.Sprintf("%v: %s, the commit of version %d, is missing", errs.ErrCorrupt, logfile.CommitName(e.version), e.version)
}

func (e *gapError) Unwrap() error { return errs.ErrCorrupt }

// earliest returns the oldest version that a whole listing can rebuild, or -1.
func (f *listing) earliest() int64 {
	if _, ok := f.commits[0]; ok {
		return 0
	}
	if len(f.checkpoints) == 0 {
		return -1
	}
	return f.checkpoints[len(f.checkpoints)-1].version
}
