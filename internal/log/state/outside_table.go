package state

import (
	"context"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/storeio"
)

// outsideTable is another table, whose files a log names. It remembers the files
// that it has vouched for, and looks again for any other.
type outsideTable struct {
	log *Log

	lock           parallel.Lock
	pinned, logged map[string]bool
}

// pins reports whether the table has a pin of a file for a holder.
func (t *outsideTable) pins(ctx context.Context, holder, name string) (bool, error) {
	return t.lookUp(ctx, &t.pinned, name, func(note func(logPath string)) error {
		names, err := pin.Names(ctx, t.log.Store)
		if err != nil {
			return err
		}
		held, err := pin.Read(ctx, t.log.Store, names, func(p pin.Pin) bool { return isHeldBy(p, holder) })
		for _, p := range held {
			for _, path := range p.Paths {
				note(path)
			}
		}
		return err
	})
}

// isHeldBy lets a branch use the pins of its main line, in whose folder it lies.
func isHeldBy(p pin.Pin, holder string) bool {
	return holder != "" && (storeio.SamePlace(p.Holder, holder) || isHeldBy(p, pin.MainLineOf(holder)))
}

// names reports whether the table's log names a file, as it does those of any name that were converted.
func (t *outsideTable) names(ctx context.Context, name string) (bool, error) {
	return t.lookUp(ctx, &t.logged, name, func(note func(logPath string)) error {
		latest, err := t.log.Latest(ctx)
		if err == nil {
			err = latest.EachKnownFile(ctx, func(path string, _ *actions.Remove) { note(path) })
		}
		if err != nil || t.logged[name] {
			return err
		}
		timeline, err := latest.Timeline(ctx)
		if err != nil || len(timeline.Versions()) == 0 {
			return err
		}
		for commit, err := range latest.Commits(ctx, timeline.Versions()[0]) {
			if err != nil {
				return err
			}
			for _, action := range commit.Actions {
				if action.Remove != nil {
					note(action.Remove.Path)
				}
			}
		}
		return nil
	})
}

// hasNamed is names, by what has been read so far.
func (t *outsideTable) hasNamed(ctx context.Context, name string) bool {
	if t.lock.Acquire(ctx) != nil {
		return false
	}
	defer t.lock.Release()
	return t.logged[name]
}

func (t *outsideTable) lookUp(ctx context.Context, known *map[string]bool, name string, read func(note func(logPath string)) error) (bool, error) {
	if err := t.lock.Acquire(ctx); err != nil {
		return false, err
	}
	defer t.lock.Release()
	if (*known)[name] {
		return true, nil
	}
	*known = map[string]bool{}
	err := read(func(logPath string) {
		if found, inside := t.log.Paths.Name(logPath); inside {
			(*known)[found] = true
		}
	})
	return err == nil && (*known)[name], err
}
