package state

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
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
