package state

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/storeio/datafile"
	"github.com/delta/delta/logstore"
)

// ErasureApp is the application whose number is the first version that the last
// erasure kept. Every engine carries such a record into its checkpoints.
const ErasureApp = "delta-go.erasure"

// ErasedBefore returns the version before which an erasure has given up the history, or 0.
func (s *Snapshot) ErasedBefore() int64 {
	version, _ := s.AppVersion(ErasureApp)
	return version
}

// Earliest returns the oldest version that the log can rebuild.
func (l *Log) Earliest(ctx context.Context) (int64, error) {
	files, err := l.list(ctx, 0)
	if err != nil {
		return 0, err
	}
	if files.earliest() < 0 {
		return 0, l.noTable()
	}
	return files.earliest(), nil
}

// HoldsBefore reports whether the log has a commit or a checkpoint from before a version. Stubs do not count.
func (l *Log) HoldsBefore(ctx context.Context, version int64) (bool, error) {
	files, err := l.list(ctx, 0)
	return err == nil && (files.holdsBefore(version) || files.hasCommitsAmongStubs), err
}

// DropHistory checkpoints this version, and removes all of the log before it, however young.
// With that go the unused sidecars and the temporary files from before a time on the store's clock.
//
// A commit that log clean-up would keep becomes a stub, so its version number stays taken.
func (s *Snapshot) DropHistory(ctx context.Context, cutoff time.Time) (removed int64, _ error) {
	l := s.Log
	if err := s.checkpointToStartFrom(ctx); err != nil {
		return 0, err
	}
	files, err := l.filesBefore(ctx, s.Version, 0)
	if err != nil {
		return 0, err
	}
	doomed, err := l.temporaryFiles(ctx, cutoff)
	if err != nil {
		return 0, err
	}
	var young []expiredFile
	oldest, last := s.logCutoff(cutoff), logfile.CommitName(s.Version-1)
	for _, file := range files {
		// With a version 0, readers would take the log for whole.
		isLaterCommit := logfile.Parse(file.Object.Name).Kind == logfile.Commit && file.Version > 0
		if isLaterCommit && (len(young) > 0 || file.ModTime.After(oldest) || file.Object.Name == last) {
			young = append(young, file)
		} else if file.Object.Name != last {
			doomed = append(doomed, file.Object.Name)
		}
	}
	// The checkpoints go before the first stub is written, so that no replay leads through one.
	for batch := range slices.Chunk(doomed, deleteBatch) {
		if err := l.Store.Delete(ctx, batch...); err != nil {
			return removed, err
		}
		removed += int64(len(batch))
	}
	if err := l.cleanSidecars(ctx, cutoff); err != nil {
		return removed, err
	}
	// The last commit goes last: until then, it shows that the work is not done.
	if len(young) == 0 {
		return removed + 1, l.Store.Delete(ctx, last)
	}
	for _, commits := range [][]expiredFile{young[:len(young)-1], young[len(young)-1:]} {
		replaced, err := s.replaceWithStubs(ctx, commits)
		if removed += replaced; err != nil {
			return removed, err
		}
	}
	return removed, nil
}

// replaceWithStubs leaves the stubs of earlier erasures as they are, so that they grow old.
func (s *Snapshot) replaceWithStubs(ctx context.Context, commits []expiredFile) (int64, error) {
	kept, err := s.Time(ctx)
	if err != nil {
		return 0, err
	}
	var replaced atomic.Int64
	err = parallel.Each(ctx, storeio.Workers(s.Log.Store), len(commits), func(ctx context.Context, i int) error {
		commit := commits[i]
		if done, err := s.Log.holdsStub(ctx, commit.Object); done || err != nil {
			return err
		}
		// In-commit timestamps must rise with the versions.
		stub := newStub(kept.Add(-time.Duration(s.Version-commit.Version) * time.Millisecond))
		if err := s.Log.Store.Put(ctx, commit.Object.Name, bytes.NewReader(stub)); err != nil {
			return err
		}
		replaced.Add(1)
		return nil
	})
	return replaced.Load(), err
}

// checkpointToStartFrom fails unless every reader can do without the log before this version.
func (s *Snapshot) checkpointToStartFrom(ctx context.Context) error {
	if err := s.WriteCheckpoint(ctx); err != nil {
		return err
	}
	if err := s.Log.verifyCheckpoint(ctx, s.segment.Load().checkpoint); err != nil {
		return err
	}
	pointed, err := checkpointio.LastVersion(ctx, s.Log.Store)
	if err == nil && pointed >= 0 && pointed < s.Version {
		return fmt.Errorf("%s still names the checkpoint of version %d", logfile.Pointer, pointed)
	}
	return err
}

// temporaryFiles returns what writers on a disk had not yet renamed into the log when they died.
func (l *Log) temporaryFiles(ctx context.Context, cutoff time.Time) (names []string, _ error) {
	for object, err := range l.Store.List(ctx, logstore.ListOptions{Dir: logfile.Dir, Recursive: true}) {
		if err != nil {
			return nil, err
		}
		isTemporary := datafile.IsTemporary(object.Name) || strings.HasSuffix(strings.TrimSuffix(object.Name, ".crc"), ".tmp")
		if isTemporary && object.ModTime.Before(cutoff) {
			names = append(names, object.Name)
		}
	}
	return names, nil
}
