package state

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/internal/log/logfile"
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

// HoldsBefore reports whether the log has a commit or a checkpoint from before a version.
func (l *Log) HoldsBefore(ctx context.Context, version int64) (bool, error) {
	files, err := l.list(ctx, 0)
	return err == nil && files.holdsBefore(version), err
}

// DropHistory checkpoints this version, and deletes all of the log before it, however young.
// With that go the unused sidecars and the temporary files from before a time on the store's clock.
//
// That frees version numbers, so no writer may still trust a head from before this version.
func (s *Snapshot) DropHistory(ctx context.Context, cutoff time.Time) (deleted int64, _ error) {
	l := s.Log
	if err := s.checkpointToStartFrom(ctx); err != nil {
		return 0, err
	}
	files, err := l.filesBefore(ctx, s.Version, 0)
	if err != nil {
		return 0, err
	}
	atOnce, err := l.temporaryFiles(ctx, cutoff)
	if err != nil {
		return 0, err
	}
	// A writer whose request was slow believes its win if the commit before is there. So
	// where there may be such a writer, no commit goes before the one that it follows.
	var inOrder []string
	young := l.Env.Now().Add(-youngestDeleted)
	last := logfile.CommitName(s.Version - 1)
	for _, file := range files {
		switch {
		case file.Object.Name == last:
		case logfile.Parse(file.Object.Name).Kind == logfile.Commit && (len(inOrder) > 0 || file.ModTime.After(young)):
			inOrder = append(inOrder, file.Object.Name)
		default:
			atOnce = append(atOnce, file.Object.Name)
		}
	}
	for _, batch := range slices.AppendSeq(slices.Collect(slices.Chunk(atOnce, deleteBatch)), slices.Chunk(inOrder, 1)) {
		if err := l.Store.Delete(ctx, batch...); err != nil {
			return deleted, err
		}
		deleted += int64(len(batch))
	}
	if err := l.cleanSidecars(ctx, cutoff); err != nil {
		return deleted, err
	}
	// Until this one is gone, it shows that the work is not done.
	return deleted + 1, l.Store.Delete(ctx, last)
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
