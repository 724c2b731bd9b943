package retention

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
)

// Needed is files that a commit or a pin is about to depend on.
//
// A vacuum commits its start, then reads every commit up to that version and
// every pin, and only then deletes. So it spares what a commit before its start
// names, and what was pinned before its start. Whoever comes later finds the start
// in the log, and must ask CheckNotVacuumed.
type Needed struct {
	// Paths are spelt as in the log.
	Paths []string
	// After is a version up to which every vacuum is known to spare them, as it
	// does files that did not exist yet. It is -1 if none is known.
	After  int64
	Origin Origin
	// LiveAt is the version that Logged files are taken from.
	LiveAt int64
	// Found, if not nil, is told of each file that is there. Calls may overlap.
	Found func()
}

// Origin says where needed files come from.
type Origin uint8

const (
	// Written files have never been in the log.
	Written Origin = iota
	// Adopted files are a caller's, and may have been in the log.
	Adopted
	// Logged files are those of an earlier version.
	Logged
)

// CheckNotVacuumed fails unless the files exist, and no vacuum that had started by
// a version may still delete them. Pins do not count, as Spark's vacuum knows none.
// For a file that is gone, the error is fs.ErrNotExist.
func CheckNotVacuumed(ctx context.Context, s *state.Snapshot, needed Needed) error {
	if len(needed.Paths) == 0 {
		return nil
	}
	// Looking after this version was read shows the work of every vacuum that had ended by then.
	written, err := timesOf(ctx, s.Log, needed)
	if err != nil {
		return err
	}
	// A vacuum has not listed what was written after its start. That spares a commit
	// of new files from reading a day's history.
	var notBefore time.Time
	if needed.Origin != Logged {
		notBefore = slices.MinFunc(written, time.Time.Compare)
	}
	running, err := s.RunningVacuums(ctx, needed.After, notBefore)
	if err != nil {
		return err
	}
	for _, vacuum := range running {
		policy := Policy{Cutoff: vacuum.Cutoff, UnloggedCutoff: vacuum.UnloggedCutoff}
		standings, err := standingsAt(ctx, s.Log, vacuum.Version, policy, needed.Paths)
		if err != nil {
			return err
		}
		for i, path := range needed.Paths {
			standing := cmp.Or(standings[s.Log.Paths.Identity(path)], needed.worstStanding(vacuum.Version))
			if _, inside := s.Log.Paths.Name(path); inside && policy.MayDelete(standing, written[i]) {
				return fmt.Errorf("it needs %s, which the vacuum that started at version %d may delete", redact.URL(path), vacuum.Version)
			}
		}
	}
	return nil
}

func timesOf(ctx context.Context, l *state.Log, needed Needed) ([]time.Time, error) {
	written := make([]time.Time, len(needed.Paths))
	return written, parallel.Each(ctx, storeio.Workers(l.Store), len(written), func(ctx context.Context, i int) error {
		store, name, err := l.Locate(ctx, needed.Paths[i])
		if err != nil {
			return err
		}
		object, err := store.Stat(ctx, name)
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("it needs %s, which may have been vacuumed: %w", redact.URL(needed.Paths[i]), fs.ErrNotExist)
		}
		if written[i] = object.ModTime; err == nil && needed.Found != nil {
			needed.Found()
		}
		return err
	})
}

// standingsAt returns those of some files at a version, by their identity.
func standingsAt(ctx context.Context, l *state.Log, version int64, policy Policy, paths []string) (map[string]Standing, error) {
	snapshot, err := l.AtVersion(ctx, version)
	if err != nil {
		return nil, err
	}
	standings := make(map[string]Standing, len(paths))
	for _, path := range paths {
		standings[l.Paths.Identity(path)] = Unlogged
	}
	return standings, snapshot.EachKnownFile(ctx, func(path string, removed *actions.Remove) {
		identity := l.Paths.Identity(path)
		if known, wanted := standings[identity]; wanted {
			standings[identity] = max(known, policy.StandingOf(removed))
		}
	})
}

// worstStanding is what a vacuum may make of a file that the version of its start does not name.
func (n Needed) worstStanding(start int64) Standing {
	switch {
	case n.Origin == Written:
		return Unlogged
	case n.Origin == Adopted, n.LiveAt > start:
		return Forgotten // it may be new, or have been in the log long ago
	}
	return Expired
}
