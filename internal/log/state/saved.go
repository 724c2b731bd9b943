package state

import (
	"context"
	"fmt"

	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/logstore"
)

// Save writes this version's state, without tombstones, as a checkpoint outside the log.
func (s *Snapshot) Save(ctx context.Context, name string) (logstore.Object, error) {
	written, err := checkpointio.Write(ctx, s.Log.Store, checkpointio.Content{
		Version: s.Version, Outside: name, Format: s.checkpointFormat(), Summary: s.Summary(),
		Files: s.Batches(ctx, Query{Query: checkpointio.Query{Want: checkpointio.All, ForWrite: true}, Passing: true}),
	})
	if err != nil {
		return written, fmt.Errorf("save version %d: %w", s.Version, err)
	}
	return written, nil
}

// Saved returns the version that Save wrote to a file. Reading it needs nothing of the log.
func (l *Log) Saved(ctx context.Context, version int64, file logstore.Object) (*Snapshot, error) {
	start, err := l.readStart(ctx, file.Name)
	if err != nil {
		return nil, err
	}
	only := &segment{version: version, checkpoint: &checkpointFiles{version: version, parts: []logstore.Object{file}}}
	summary, err := l.replaySummary(ctx, only)
	if err != nil {
		return nil, err
	}
	// The mark is set afterwards, as the table's new files go by the permissions of the log, and not of this file.
	saved, err := l.Empty().successor(summary, only, fingerprint{})
	if err == nil {
		saved.mark, saved.strict = newFingerprint(file.Name, start), true
	}
	return saved, err
}
