package retention

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
)

// Pins is one pin in each of some tables.
type Pins struct {
	name string
	logs []*state.Log
}

// Pin keeps files that a log names from the vacuum of whichever tables hold them.
// A pin lets its holder copy the files, so that table must be allowed to. After an
// error, nothing is pinned.
func Pin(ctx context.Context, l *state.Log, record pin.Pin, paths []string) (*Pins, error) {
	pins, pathsIn := &Pins{name: record.Name}, map[*state.Log][]string{}
	for _, path := range paths {
		owner, name, err := l.HolderOf(ctx, path)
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
		if err := PinOwn(ctx, owner, own, pathsIn[owner]); err != nil {
			pins.Release(ctx)
			return nil, err
		}
	}
	return pins, nil
}

// PinOwn pins files of the table itself, and others that no action names. After an error, the pin may
// be there. It writes the pin, and reads the log only then: see Needed for why that order holds.
func PinOwn(ctx context.Context, l *state.Log, record pin.Pin, paths []string, others ...string) error {
	if err := pin.Write(ctx, l.Store, record, slices.Concat(paths, others)); err != nil {
		return fmt.Errorf("%w in %s: %w", state.ErrNoPin, l.Store.URL(), err)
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
	return CheckNotVacuumed(ctx, latest, needed)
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
