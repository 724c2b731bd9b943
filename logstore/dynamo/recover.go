package dynamo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/delta/delta/internal/logfile"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/arbiter"
)

// finishNewest puts every claimed commit into the log. It returns the newest
// claim, or nil if there is none.
func (s *store) finishNewest(ctx context.Context) (*claim, error) {
	for _, tablePath := range s.tablePaths {
		newest, err := s.items.newest(ctx, tablePath)
		switch {
		case err != nil:
			return nil, inconclusive(err)
		case newest == nil:
			continue
		case newest.complete:
			return newest, nil
		}
		// What a deleted table left behind is no reason to stop a reader.
		if err := s.ensureCopied(ctx, newest); err == nil {
			s.tryComplete(ctx, newest)
		} else if !errors.Is(err, errLeftOver) {
			return nil, inconclusive(fmt.Errorf("finish the commit %s: %w", newest.fileName, err))
		}
		return newest, nil
	}
	return nil, nil
}

// ensureCopied returns nil once the claim's file is in the log.
func (s *store) ensureCopied(ctx context.Context, c *claim) error {
	if present, err := s.has(ctx, c.target()); err != nil || present {
		return err
	}
	if c.complete {
		return s.leftOver(c)
	}
	name := logfile.Parse(c.target())
	hasParent := name.Kind == logfile.Commit && name.Version > 0
	if hasParent {
		if present, err := s.has(ctx, logfile.CommitName(name.Version-1)); err != nil {
			return err
		} else if !present {
			return s.leftOver(c)
		}
	}
	data, err := logstore.ReadAll(ctx, s.files, c.temp())
	switch {
	case errors.Is(err, fs.ErrNotExist) && hasParent:
		return refuse("%w: restore %s/%s, or give the commit up by stopping the table's writers and running %s",
			errTempLost, s.URL(), c.temp(), s.releaseCommand())
	case errors.Is(err, fs.ErrNotExist):
		return s.leftOver(c)
	case err != nil:
		return err
	}
	// Whoever races us here writes the same bytes.
	if err := s.files.Create(arbiter.With(ctx), c.target(), data); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// tryComplete may fail unnoticed: the file is in the log, and the writer of the
// next version insists on the mark.
func (s *store) tryComplete(ctx context.Context, c *claim) {
	if !c.complete {
		_ = s.items.markComplete(ctx, *c)
	}
}
