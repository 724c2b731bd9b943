package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/base/redact"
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

// VacuumFreeAfter reports whether it is known that no vacuum has started between a
// version and this one. It reads nothing: false only means that one may have.
func (s *Snapshot) VacuumFreeAfter(version int64) bool {
	return max(version, 0) >= s.vacuumFreeAfter.Load() // version 0 makes the table
}

// NeverVacuumed reports whether the log is whole, and has the start of no vacuum.
func (s *Snapshot) NeverVacuumed(ctx context.Context) (bool, error) {
	for info, err := range parallel.Map(ctx, storeio.Workers(s.Log.Store), versionsDown(s.vacuumFreeAfter.Load(), 0), s.CommitInfo) {
		if IsGap(err) {
			return false, nil
		} else if err != nil || operationOf(info) == VacuumStart {
			return false, err
		}
	}
	s.vacuumFreeAfter.Store(0)
	return true, nil
}

// CheckNotVacuumed fails unless the files exist, and no vacuum that had started by
// this version may still delete them. For a file that is gone, the error is fs.ErrNotExist.
func (s *Snapshot) CheckNotVacuumed(ctx context.Context, needed Needed) error {
	if len(needed.Paths) == 0 {
		return nil
	}
	// Looking after this version was read shows the work of every vacuum that had ended by then.
	written, err := s.Log.timesOf(ctx, needed)
	if err != nil {
		return err
	}
	// A vacuum has not listed what was written after its start. That spares a commit
	// of new files from reading a day's history.
	var notBefore time.Time
	if needed.Origin != Logged {
		notBefore = slices.MinFunc(written, time.Time.Compare)
	}
	running, err := s.runningVacuums(ctx, needed.After, notBefore)
	if err != nil {
		return err
	}
	for _, vacuum := range running {
		spared, err := s.Log.sparedBy(ctx, vacuum, needed.Paths)
		if err != nil {
			return err
		}
		cutoff := vacuum.unloggedCutoff
		if needed.Origin != Written {
			cutoff = vacuum.cutoff
		}
		// A file that was in the log before the vacuum, and has no tombstone any more,
		// has expired, whatever its time. One of a later version may simply be new.
		goesByTime := needed.Origin != Logged || needed.LiveAt > vacuum.version
		for i, path := range needed.Paths {
			safe, logged := spared[s.Log.Paths.Identity(path)]
			if !logged && goesByTime {
				safe = !written[i].Before(cutoff)
			}
			if _, inside := s.Log.Paths.Name(path); inside && !safe {
				return fmt.Errorf("it needs %s, which the vacuum that started at version %d may delete", redact.URL(path), vacuum.version)
			}
		}
	}
	return nil
}

func (l *Log) timesOf(ctx context.Context, needed Needed) ([]time.Time, error) {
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

// sparedBy says, for each of the files that the log knew of at a vacuum's start,
// whether it was live or had been removed no earlier than the cutoff.
func (l *Log) sparedBy(ctx context.Context, vacuum runningVacuum, paths []string) (map[string]bool, error) {
	start, err := l.AtVersion(ctx, vacuum.version)
	if err != nil {
		return nil, err
	}
	wanted, spared := make(map[string]bool, len(paths)), map[string]bool{}
	for _, path := range paths {
		wanted[l.Paths.Identity(path)] = true
	}
	err = start.EachKnownFile(ctx, func(path string, removed *actions.Remove) {
		if identity := l.Paths.Identity(path); wanted[identity] {
			spared[identity] = spared[identity] || removed == nil ||
				removed.DeletionTimestamp != nil && *removed.DeletionTimestamp >= vacuum.cutoff.UnixMilli()
		}
	})
	return spared, err
}
