package state

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/table/property"
)

// CommitInfo returns the commitInfo of this or an earlier version, which is
// empty if it has none. It reads no further into the commit than it must.
func (s *Snapshot) CommitInfo(ctx context.Context, version int64) (actions.CommitInfo, error) {
	if version == s.Version && s.info != nil {
		return maps.Clone(s.info), nil
	}
	file := s.segment.Load().commit(version)
	var content io.Reader = bytes.NewReader(file.data)
	if file.data == nil {
		body, err := s.Log.Store.Get(ctx, file.name, 0, -1)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, &gapError{version}
		} else if err != nil {
			return nil, fmt.Errorf("read version %d from %s: %w", version, file.name, err)
		}
		defer func() { _ = body.Close() }()
		content = body
	}
	lines := bufio.NewScanner(content)
	lines.Buffer(nil, logfile.MaxLineBytes)
	for lines.Scan() {
		if IsStub(lines.Bytes()) {
			return nil, &gapError{version}
		}
		list, err := decodeSummary(lines.Bytes())
		if err != nil && lines.Err() == nil {
			return nil, errs.New(errs.ErrCorrupt, "version %d, %s: %w", version, file.name, errors.Unwrap(err))
		}
		if len(list) > 0 && list[0].CommitInfo != nil {
			return list[0].CommitInfo, nil
		}
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("read version %d from %s: %w", version, file.name, err)
	}
	return actions.CommitInfo{}, nil
}

// Timeline gives each commit in the log, up to a snapshot, its time: the
// in-commit timestamp where the table has those, and otherwise the time of its
// file, made to rise by at least a millisecond a version.
type Timeline struct {
	snapshot *Snapshot
	versions []int64
	// fileTimes belongs to the versions before in-commit timestamps began.
	fileTimes []int64
	// rebuildsFrom is the first version that the log can still give.
	rebuildsFrom int64
}

// Entry is one commit of a timeline.
type Entry struct {
	Version int64
	Time    time.Time
	Info    actions.CommitInfo
	Actions []actions.Action
}

// Timeline lists the whole log.
func (s *Snapshot) Timeline(ctx context.Context) (*Timeline, error) { return s.timelineFrom(ctx, 0, 0) }

// Continue returns the timeline from this one's last version up to a later snapshot.
func (t *Timeline) Continue(ctx context.Context, later *Snapshot) (*Timeline, error) {
	var floor int64
	if len(t.fileTimes) > 0 {
		floor = t.fileTimes[len(t.fileTimes)-1]
	}
	return later.timelineFrom(ctx, t.snapshot.Version, floor)
}

// timelineFrom gives its first version a file time of at least floor.
func (s *Snapshot) timelineFrom(ctx context.Context, from, floor int64) (*Timeline, error) {
	files, err := s.Log.list(ctx, from)
	if err != nil {
		return nil, err
	}
	t := &Timeline{snapshot: s, versions: slices.Sorted(maps.Keys(files.commits))}
	t.versions = slices.DeleteFunc(t.versions, func(version int64) bool { return version > s.Version })
	// What lies before a gap cannot be placed in time: the missing commit might be the one asked for.
	for i := len(t.versions) - 1; i > 0; i-- {
		if before := t.versions[i] - 1; t.versions[i-1] != before {
			object, err := s.Log.findCommit(ctx, files, before)
			if _, isGap := errors.AsType[*gapError](err); isGap {
				t.versions = t.versions[i:]
				break
			} else if err != nil {
				return nil, err
			}
			files.commits[before], t.versions = object, slices.Insert(t.versions, i, before)
			i++
		}
	}
	if len(t.versions) > 0 && t.versions[0] > 0 {
		t.rebuildsFrom = s.Version
		for _, checkpoint := range files.checkpoints {
			if checkpoint.version >= t.versions[0]-1 {
				t.rebuildsFrom = min(t.rebuildsFrom, checkpoint.version)
			}
		}
	}
	inCommitFrom := s.Version + 1
	if s.HasInCommitTimestamps() {
		inCommitFrom = s.Properties.Int(property.InCommitTimestampVersion)
	}
	for _, version := range t.versions {
		if version >= inCommitFrom {
			break
		}
		millis := max(files.commits[version].ModTime.UnixMilli(), floor)
		t.fileTimes, floor = append(t.fileTimes, millis), millis+1
	}
	return t, nil
}

// Versions returns the versions whose commits are in the log, oldest first.
func (t *Timeline) Versions() []int64 { return t.versions }

// TimeOf returns the time of a version. Info is its commitInfo, or nil to have that read.
func (t *Timeline) TimeOf(ctx context.Context, version int64, info actions.CommitInfo) (time.Time, error) {
	i, found := slices.BinarySearch(t.versions, version)
	if !found {
		return time.Time{}, errs.New(errs.ErrNoVersion, "the commit of version %d is not in the log", version)
	}
	if i < len(t.fileTimes) {
		return time.UnixMilli(t.fileTimes[i]).UTC(), nil
	}
	if info == nil {
		var err error
		if info, err = t.snapshot.CommitInfo(ctx, version); err != nil {
			return time.Time{}, err
		}
	}
	var millis int64
	if !info.Lookup("inCommitTimestamp", &millis) {
		return time.Time{}, errs.New(errs.ErrCorrupt, "version %d, %s, has no in-commit timestamp", version, namedCommit(version).name)
	}
	return time.UnixMilli(millis).UTC(), nil
}

// VersionAt returns the last version that was committed at or before a time.
func (t *Timeline) VersionAt(ctx context.Context, at time.Time) (int64, error) {
	// File times say nothing about the order of the versions that have their
	// own, so the time picks one of the two ranges first.
	low, high := 0, len(t.fileTimes)
	if high < len(t.versions) {
		first, err := t.TimeOf(ctx, t.versions[high], nil)
		if err != nil {
			return 0, err
		}
		if !first.After(at) {
			low, high = high+1, len(t.versions)
		}
	}
	for low < high {
		middle := (low + high) / 2
		committed, err := t.TimeOf(ctx, t.versions[middle], nil)
		if err != nil {
			return 0, err
		}
		if committed.After(at) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	if low > 0 {
		return t.versions[low-1], nil
	}
	if len(t.versions) == 0 {
		return 0, errs.New(errs.ErrNoVersion, "the log holds no commit to tell the time by")
	}
	earliest, err := t.TimeOf(ctx, t.versions[0], nil)
	if err != nil {
		return 0, err
	}
	return 0, errs.New(errs.ErrNoVersion, "%s is before the earliest commit in the log, version %d at %s",
		at.UTC().Format(time.RFC3339Nano), t.versions[0], earliest.Format(time.RFC3339Nano))
}

// Entries yields the commits, newest first. They have their file actions only if that is asked for.
func (t *Timeline) Entries(ctx context.Context, withFiles bool) iter.Seq2[Entry, error] {
	decode := decodeSummary
	if withFiles {
		decode = actions.Decode
	}
	versions := slices.Clone(t.versions)
	slices.Reverse(versions)
	workers := min(storeio.Workers(t.snapshot.Log.Store), 8)
	return parallel.Map(ctx, workers, parallel.Slice(versions), func(ctx context.Context, version int64) (entry Entry, err error) {
		entry.Version = version
		if entry.Actions, err = t.snapshot.Log.decodeCommit(ctx, t.snapshot.segment.Load().commit(version), decode); err == nil {
			entry.Info = Commit{Actions: entry.Actions}.Info()
			entry.Time, err = t.TimeOf(ctx, version, entry.Info)
		}
		return entry, err
	})
}

// AtTime returns the version that was the latest at a time.
func (l *Log) AtTime(ctx context.Context, at time.Time) (*Snapshot, error) {
	latest, err := l.Latest(ctx)
	if err != nil {
		return nil, err
	}
	timeline, err := latest.Timeline(ctx)
	if err != nil {
		return nil, err
	}
	version, err := timeline.VersionAt(ctx, at)
	if err != nil {
		return nil, err
	}
	return l.AtVersion(ctx, version)
}

// Time returns when the snapshot's version was committed.
func (s *Snapshot) Time(ctx context.Context) (time.Time, error) {
	timeline := &Timeline{snapshot: s, versions: []int64{s.Version}}
	if !s.HasInCommitTimestamps() {
		var err error
		if timeline, err = s.Timeline(ctx); err != nil {
			return time.Time{}, err
		}
	}
	return timeline.TimeOf(ctx, s.Version, nil)
}
