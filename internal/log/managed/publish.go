package managed

import (
	"bytes"
	"context"
	"fmt"

	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore"
)

// Publish copies the ratified commits up to a version into the log, whoever made
// them, and then tells the catalog. Any number of processes may do so at once.
func (s *Store) Publish(ctx context.Context, upTo int64) error {
	state, err := s.covering(ctx, upTo)
	if err != nil {
		return err
	}
	if upTo > state.Latest {
		return fmt.Errorf("version %d has not been ratified: the catalog's latest is %d", upTo, state.Latest)
	}
	if err := s.publishing.Acquire(ctx); err != nil {
		return err
	}
	defer s.publishing.Release()
	for _, commit := range state.Commits {
		if commit.Version > upTo {
			break
		}
		if err := s.copyIntoLog(ctx, commit); err != nil {
			return fmt.Errorf("publish version %d: %w", commit.Version, err)
		}
	}
	return s.report(ctx)
}

func (s *Store) copyIntoLog(ctx context.Context, commit Commit) (err error) {
	s.mu.Lock()
	data, isDone := s.own[commit.Version], commit.Version <= s.published
	s.mu.Unlock()
	if isDone {
		return nil
	}
	if data == nil {
		if data, err = logstore.ReadAll(ctx, s.Store, commit.path()); err != nil {
			return s.unlessPublished(ctx, commit, err)
		}
	}
	// Once the catalog has forgotten the commit, this copy is the only record of it.
	if int64(len(data)) != commit.Size {
		return fmt.Errorf("%s has %d bytes, and the catalog has ratified %d", commit.path(), len(data), commit.Size)
	}
	// Every publisher writes the same bytes, so the store need not have conditional writes.
	if err := s.Store.Put(ctx, logfile.CommitName(commit.Version), bytes.NewReader(data)); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notePublished(commit.Version)
	return nil
}

// unlessPublished allows for a staged file that has been cleaned up since the catalog listed it.
func (s *Store) unlessPublished(ctx context.Context, commit Commit, cause error) error {
	if state, err := s.refresh(ctx); err == nil {
		if _, isListed := state.commit(commit.Version); !isListed {
			return nil
		}
	}
	return cause
}

func (s *Store) report(ctx context.Context) error {
	s.mu.Lock()
	published, reported := s.published, s.reported
	s.mu.Unlock()
	if published <= reported {
		return nil
	}
	if err := s.catalog.Published(ctx, published); err != nil {
		return fmt.Errorf("tell the catalog that version %d is published: %w", published, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reported = max(s.reported, published)
	return nil
}
