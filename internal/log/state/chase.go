package state

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/storeio"
)

// Chase is Refresh for a writer that has just lost a version. It asks for the
// next few commits by name, which takes one round trip where Refresh takes three:
// by then, a busy table has moved on again.
func (l *Log) Chase(ctx context.Context) (Head, error) {
	for _, window := range []int{4, 16} {
		head, started := l.Cached(), l.Env.Now()
		if !head.Fresh() || !head.Exists() || !l.isRecent(head.anchored) || !storeio.IsRemote(l.Store) {
			break
		}
		commits, reachedEnd, err := l.fetchAfter(ctx, head.Version, window)
		if err != nil {
			return Head{}, err
		}
		next := head.Snapshot
		if len(commits) > 0 {
			if next, err = l.extend(ctx, next, commits); err != nil {
				return Head{}, err
			}
		}
		if head = l.install(next); reachedEnd && head.Snapshot == next {
			return l.prove(next, started), nil
		}
	}
	return l.Refresh(ctx)
}

// fetchAfter returns the commits that follow a version without a gap, and whether
// it saw that there are no more.
func (l *Log) fetchAfter(ctx context.Context, version int64, window int) (commits []*commitFile, reachedEnd bool, err error) {
	commits = make([]*commitFile, window)
	err = parallel.Each(ctx, window, window, func(ctx context.Context, i int) error {
		file := namedCommit(version + 1 + int64(i))
		data, err := l.Coordinator.ReadCommit(ctx, file.version)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		file.data, file.size, commits[i] = data, int64(len(data)), file
		return err
	})
	end := slices.Index(commits, nil)
	if end < 0 {
		return commits, false, err
	}
	return commits[:end], !slices.ContainsFunc(commits[end:], func(file *commitFile) bool { return file != nil }), err
}

// extend returns the snapshot that some commits, which no snapshot shares yet, make of a known one.
func (l *Log) extend(ctx context.Context, known *Snapshot, commits []*commitFile) (*Snapshot, error) {
	list, err := l.summarize(ctx, commits)
	if err != nil {
		return nil, err
	}
	last := commits[len(commits)-1]
	start := last.data
	if start == nil {
		if start, err = l.readStart(ctx, last.name); err != nil {
			return nil, err
		}
	}
	return known.successor(list, known.segment.Load().extended(commits), newFingerprint(last.name, start))
}

// install makes a descendant of the head the head, and leaves the proof as it is.
func (l *Log) install(next *Snapshot) Head {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.head.Snapshot != nil && l.head.lineage == next.lineage && l.head.Version <= next.Version {
		l.head.Snapshot = next
	}
	return l.head
}

func (l *Log) prove(latest *Snapshot, at time.Time) Head {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.head.Snapshot == latest {
		l.head.Proved = at
	}
	return Head{Snapshot: latest, Proved: at, anchor: l.head.anchor, anchored: l.head.anchored}
}

// Next returns the version after this one, which must exist.
func (s *Snapshot) Next(ctx context.Context) (*Snapshot, error) {
	// A long walk starts afresh now and then, or it would hold every commit that it passed.
	const longestWalk = 1000
	held, commits := 0, s.segment.Load().commits
	for _, commit := range commits {
		held += len(commit.data)
	}
	if s.Version%longestWalk == longestWalk-1 || held > 2*keptCommitBytes {
		return s.Log.AtVersion(ctx, s.Version+1)
	}
	next, err := s.Log.extend(ctx, s, []*commitFile{namedCommit(s.Version + 1)})
	// This comes last, to show that the commit just read follows this very version.
	if intact, checkErr := s.InLog(ctx); checkErr != nil || !intact {
		return s.Log.AtVersion(ctx, s.Version+1)
	}
	return next, err
}
