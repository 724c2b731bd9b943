package state

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/storeio"
)

// fingerprintBytes of a commit hold its time and ids, or a data file's unique name.
const fingerprintBytes = 4096

// fingerprint identifies the file that makes a version. If it has gone or
// changed, the log has been cleaned past that version or the table replaced.
type fingerprint struct {
	name string
	hash [sha256.Size]byte
}

func newFingerprint(name string, content []byte) fingerprint {
	return fingerprint{name, sha256.Sum256(content[:min(len(content), fingerprintBytes)])}
}

// fingerprintOf also returns the bytes that it was made from.
func (l *Log) fingerprintOf(ctx context.Context, planned *segment, files *listing) (fingerprint, []byte, error) {
	name := namedCommit(planned.version).name
	if _, listed := files.commits[planned.version]; !listed && len(planned.commits) > 0 {
		name = planned.commits[len(planned.commits)-1].name
	} else if !listed {
		name = planned.checkpoint.name()
	}
	start, err := l.readStart(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		err = &gapError{planned.version}
	}
	return newFingerprint(name, start), start, err
}

func (l *Log) readStart(ctx context.Context, name string) ([]byte, error) {
	body, err := l.Store.Get(ctx, name, 0, fingerprintBytes)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	defer func() { _ = body.Close() }()
	return io.ReadAll(body)
}

// InLog reports whether the snapshot's version is still in the log, unchanged.
func (s *Snapshot) InLog(ctx context.Context) (bool, error) {
	if !s.Exists() {
		return true, nil
	}
	start, err := s.Log.readStart(ctx, s.mark.name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && newFingerprint(s.mark.name, start) == s.mark, err
}

// StillPrecedes reports whether the next version's number cannot have been freed
// by log clean-up. Version 0 has no file before it, so that takes the absence of
// any checkpoint.
func (s *Snapshot) StillPrecedes(ctx context.Context) (bool, error) {
	if s.Exists() {
		return s.InLog(ctx)
	}
	files, err := s.Log.list(ctx, 0)
	return err == nil && len(files.checkpoints) == 0, err
}

// checkInLog vouches for files of the log that were just fetched by name alone.
func (s *Snapshot) checkInLog(ctx context.Context) error {
	if s.proposedOn != nil {
		return s.proposedOn.checkInLog(ctx)
	}
	if storeio.IsRemote(s.Log.Store) && s.Log.IsRecent(s.made) {
		return nil
	}
	intact, err := s.InLog(ctx)
	if err == nil && !intact {
		return errs.New(errs.ErrNoVersion, "version %d has left the log since it was loaded: the log was cleaned up, or the table replaced", s.Version)
	}
	return err
}

// intact reports whether the head and its anchor are both in the log. The head
// alone proves nothing if we wrote it, as we may have done so after the table
// was deleted.
func (h Head) intact(ctx context.Context) (bool, error) {
	headIntact, anchorIntact := false, true
	err := together(ctx,
		func(ctx context.Context) (err error) {
			headIntact, err = h.InLog(ctx)
			return err
		},
		func(ctx context.Context) (err error) {
			if h.anchor != h.Snapshot {
				anchorIntact, err = h.anchor.InLog(ctx)
			}
			return err
		})
	if err == nil && (!headIntact || !anchorIntact) {
		h.lineage.disowned.Store(true)
	}
	return headIntact && anchorIntact, err
}

// Audit reports whether a snapshot that this process committed still belongs to
// the table. Unless it must be thorough, it looks only just before its last look goes stale.
// A writer that always wins never reads the log otherwise, and would go on
// committing into a table that has been deleted.
func (s *Snapshot) Audit(ctx context.Context, thorough bool) (bool, error) {
	l := s.Log
	head, started := l.Cached(), l.Env.Now()
	if head.Snapshot == nil || head.lineage != s.lineage || !thorough && l.IsRecent(head.anchored.Add(-l.Coordinator.Freshness()/5)) {
		return !s.lineage.disowned.Load(), nil
	}
	intact, err := head.intact(ctx)
	if err != nil {
		return false, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.head.anchor != head.anchor:
	case intact:
		l.head.anchor, l.head.anchored = head.Snapshot, started
	default:
		l.head, l.finished = Head{}, 0
	}
	return intact, nil
}
