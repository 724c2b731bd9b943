package state

import (
	"context"
	"time"

	"github.com/delta/delta/internal/log/coordinator"
	"github.com/delta/delta/internal/storeio"
)

// Chase is Refresh for a writer among others, which needs the head before that moves on.
func (l *Log) Chase(ctx context.Context) (Head, error) {
	for _, count := range []int{4, 16} {
		head, started := l.Cached(), l.Env.Now()
		if !l.mayChase(head) {
			break
		}
		winners, err := coordinator.ReadWinners(ctx, l.Coordinator, head.Version+1, count)
		if err != nil {
			return Head{}, err
		}
		if head, isLatest, err := l.takeIn(ctx, head.Snapshot, winners, started); err != nil || isLatest {
			return head, err
		}
	}
	return l.Refresh(ctx)
}

// ChaseWith is Chase for a writer that has lost to some commits, which were read no earlier than a time.
func (l *Log) ChaseWith(ctx context.Context, winners coordinator.Winners, read time.Time) (Head, error) {
	if head := l.Cached(); l.mayChase(head) && head.Version+1 == winners.First {
		if head, isLatest, err := l.takeIn(ctx, head.Snapshot, winners, read); err != nil || isLatest {
			return head, err
		}
	}
	return l.Chase(ctx)
}

// mayChase reports whether commits that are fetched by name are sure to follow a head, and save time.
func (l *Log) mayChase(head Head) bool {
	return head.Fresh() && head.Exists() && l.IsRecent(head.anchored) && storeio.IsRemote(l.Store)
}

// takeIn moves the head on by the commits after a snapshot.
func (l *Log) takeIn(ctx context.Context, known *Snapshot, winners coordinator.Winners, read time.Time) (_ Head, isLatest bool, err error) {
	commits := make([]*commitFile, len(winners.Commits))
	for i, data := range winners.Commits {
		commits[i] = namedCommit(winners.First + int64(i))
		commits[i].data, commits[i].size = data, int64(len(data))
	}
	next := known
	if len(commits) > 0 {
		if next, err = l.extend(ctx, known, commits); IsGap(err) {
			return Head{}, false, nil // they have been erased, so the head has to be loaded afresh
		} else if err != nil {
			return Head{}, false, err
		}
	}
	if head := l.install(next); !winners.ReachEnd || head.Snapshot != next {
		return Head{}, false, nil
	}
	return l.prove(next, read), true, nil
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
