package state

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/storeio"
)

// ErrNoPin marks a pin that could not be written.
var ErrNoPin = errors.New("no pin can be written")

// Pins is one pin in each of some tables.
type Pins struct {
	name string
	logs []*Log
}

// Pin keeps files that this log names from the vacuum of whichever tables hold them.
// A pin lets its holder copy the files, so this table must be allowed to. After an
// error, nothing is pinned.
func (l *Log) Pin(ctx context.Context, record pin.Pin, paths []string) (*Pins, error) {
	pins, pathsIn := &Pins{name: record.Name}, map[*Log][]string{}
	for _, path := range paths {
		owner, name, err := l.holderOf(ctx, path)
		if err != nil {
			return nil, err
		}
		if owner == nil {
			continue // no vacuum reaches it
		}
		if pathsIn[owner] == nil {
			pins.logs = append(pins.logs, owner)
		}
		pathsIn[owner] = append(pathsIn[owner], storeio.EncodePath(name))
	}
	record.CreatedAt = l.Env.Now().UnixMilli()
	for _, owner := range pins.logs {
		own := record
		if owner != l {
			own.Version = nil
		}
		if err := owner.pinOwn(ctx, own, pathsIn[owner]); err != nil {
			pins.Release(ctx)
			return nil, err
		}
	}
	return pins, nil
}

func (l *Log) holderOf(ctx context.Context, logPath string) (*Log, string, error) {
	if name, inside := l.Paths.Name(logPath); inside {
		return l, name, nil
	}
	if err := l.CheckCopy(ctx, logPath); err != nil {
		return nil, "", fmt.Errorf("%w for a file of a third table: %w", ErrNoPin, err)
	}
	owner, name, err := l.ownerOf(ctx, logPath)
	if owner == nil {
		return nil, "", err
	}
	return owner.log, name, nil
}

// pinOwn writes the pin, and reads the log only then: see Needed for why that order holds.
func (l *Log) pinOwn(ctx context.Context, record pin.Pin, paths []string) error {
	if err := pin.Write(ctx, l.Store, record, paths); err != nil {
		return fmt.Errorf("%w in %s: %w", ErrNoPin, l.Store.URL(), err)
	}
	latest, err := l.Latest(ctx)
	if err != nil {
		return err
	}
	live := map[string]bool{}
	err = latest.EachKnownFile(ctx, func(path string, removed *actions.Remove) {
		if removed == nil {
			live[l.Paths.Identity(path)] = true
		}
	})
	if err != nil {
		return err
	}
	exposed := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return live[l.Paths.Identity(path)] })
	needed := Needed{Paths: exposed, After: -1, Origin: Logged}
	if record.Version != nil {
		needed.LiveAt = *record.Version
	}
	return latest.CheckNotVacuumed(ctx, needed)
}

// Release takes the pins back, even if the context has ended. One that stays only costs storage.
func (p *Pins) Release(ctx context.Context) {
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	for _, log := range p.logs {
		_ = pin.Release(ctx, log.Store, p.name)
	}
}

// Unpinned returns the files outside this table that need a pin for it, by the URL
// of the table that holds them.
func (l *Log) Unpinned(ctx context.Context, paths []string) (map[string][]string, error) {
	unpinned := map[string][]string{}
	for _, path := range paths {
		if _, inside := l.Paths.Name(path); inside {
			continue
		}
		owner, name, err := l.ownerOf(ctx, path)
		if err != nil {
			return nil, err
		} else if owner == nil {
			continue
		}
		// Each miss reads the pins again, so the files after the first are taken to lack one too.
		url := owner.log.Store.URL()
		pinned := false
		if unpinned[url] == nil {
			if pinned, err = owner.pins(ctx, l.Store.URL(), name); err != nil {
				return nil, err
			}
		}
		if !pinned {
			unpinned[url] = append(unpinned[url], path)
		}
	}
	return unpinned, nil
}
