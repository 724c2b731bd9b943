package dynamo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/arbiter"
)

func (s *store) Create(ctx context.Context, name string, data []byte) error {
	if path.Dir(name) != logfile.Dir {
		return s.files.Create(ctx, name, data)
	}
	parsed := logfile.Parse(name)
	if parsed.Kind != logfile.Commit {
		return s.createUnlessPresent(ctx, name, data)
	}
	ours, err := s.prepare(ctx, parsed.Version, data)
	if errors.Is(err, fs.ErrExist) {
		return err
	} else if err != nil {
		return errs.Rejected(s.adviseOnMissingTable(ctx, err))
	}

	winner, err := s.contend(ctx, ours)
	if err != nil {
		return err
	}
	if winner.tempPath == ours.tempPath {
		// Our claim stays, and may yet be copied, so a failure here settles nothing.
		if err := s.requireUndisputed(ctx, winner); err != nil {
			return inconclusive(err)
		}
		return s.publish(ctx, winner, data)
	}
	// The caller reads the file next. It may find its own bytes there, if the
	// winner is a late claim from its earlier call.
	if err := s.ensureCopied(ctx, winner); err != nil {
		if errors.Is(err, errLeftOver) || errors.Is(err, errTempLost) {
			return errs.Rejected(err)
		}
		return inconclusive(err)
	}
	s.tryComplete(ctx, winner)
	// With the version in the log, nobody has a reason to read our file.
	_ = s.files.Delete(ctx, ours.temp())
	return s.taken(name)
}

// prepare does all that comes before the claim, and returns the claim to send.
func (s *store) prepare(ctx context.Context, version int64, data []byte) (_ *claim, err error) {
	name := logfile.CommitName(version)
	if present, err := s.has(ctx, name); err != nil {
		return nil, err
	} else if present {
		return nil, s.taken(name)
	}
	var previous *claim
	if version > 0 {
		if previous, err = s.items.claimOn(ctx, s.tablePaths[0], path.Base(logfile.CommitName(version-1))); err != nil {
			return nil, err
		}
	}
	if err := s.admit(ctx, version, previous); err != nil {
		return nil, err
	}
	if version > 0 {
		if err := s.requireCommit(ctx, logfile.CommitName(version-1), previous); err != nil {
			return nil, err
		}
	}
	ours := &claim{tablePath: s.tablePaths[0], fileName: path.Base(name), tempPath: newTempPath(path.Base(name), *s.arbiterID.Load())}
	// The name is ours alone, so "exists" answers a repeat of our request.
	if err := s.files.Create(arbiter.With(ctx), ours.temp(), data); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return ours, ctx.Err()
}

// requireCommit keeps every claim but the newest complete, which is why
// recovery needs to look at the newest alone.
func (s *store) requireCommit(ctx context.Context, name string, previous *claim) error {
	if previous != nil && !previous.complete {
		if err := s.ensureCopied(ctx, previous); err != nil {
			return err
		}
		return s.items.markComplete(ctx, *previous)
	}
	present, err := s.has(ctx, name)
	if err == nil && !present {
		return refuse("the previous commit, %s/%s, does not exist: the log was cleaned up, or the table deleted", s.URL(), name)
	}
	return err
}

// contend sends our claim, and returns the one that holds the version.
func (s *store) contend(ctx context.Context, ours *claim) (*claim, error) {
	putErr := s.items.putIfAbsent(ctx, ours.item())
	if putErr == nil {
		return ours, nil
	}
	if isRefusal(putErr) {
		return nil, errs.Rejected(putErr)
	}
	// Even a failed condition may be the answer to a repeat of our own request.
	winner, err := s.items.claimOn(ctx, ours.tablePath, ours.fileName)
	if winner == nil {
		return nil, inconclusive(fmt.Errorf("claim %s: %w", ours.fileName, errors.Join(putErr, err)))
	}
	return winner, nil
}

// publish copies the commit whose claim we hold into the log.
func (s *store) publish(ctx context.Context, ours *claim, data []byte) error {
	err := s.createUnlessPresent(ctx, ours.target(), data)
	if err != nil {
		// A file that is there may be a recoverer's copy of ours, or belong to a
		// writer whose item has expired or who does not use DynamoDB.
		stored, readErr := logstore.ReadAll(ctx, s.files, ours.target())
		switch {
		case readErr == nil && !bytes.Equal(stored, data):
			s.tryComplete(ctx, ours)
			return s.taken(ours.target())
		case errors.Is(readErr, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist):
			return nil // the claim is the commit, and the next reader copies it
		case readErr != nil:
			return inconclusive(readErr)
		}
	}
	s.tryComplete(ctx, ours)
	return nil
}

// createUnlessPresent looks first, as the store of files may overwrite.
func (s *store) createUnlessPresent(ctx context.Context, name string, data []byte) error {
	if present, err := s.has(ctx, name); err != nil {
		return errs.Rejected(err)
	} else if present {
		return s.taken(name)
	}
	return s.files.Create(arbiter.With(ctx), name, data)
}

func (s *store) has(ctx context.Context, name string) (bool, error) {
	_, err := s.files.Stat(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (s *store) taken(name string) error {
	return &fs.PathError{Op: "create", Path: s.URL() + "/" + name, Err: fs.ErrExist}
}
