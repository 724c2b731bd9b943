package lake

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/state"
)

const (
	// maxIdle bounds the handles that nobody uses, each of which may hold a table's list of files.
	maxIdle = 32
	// maxAge is how long a handle is given out, so that a name which a catalog has moved is looked up again.
	maxAge = time.Minute
)

// Table is a handle that callers share. Each calls Release, and none Close.
type Table struct {
	*deltalog.Table
	Name string

	of     *handles
	opened time.Time
	// users is guarded by the mutex of the handles.
	users int
}

// Engine returns the same handle as the packages below deltalog take it.
func (t *Table) Engine() *engine.Table { return (*engine.Table)(t.Table) }

// handles shares one for each name.
type handles struct {
	mu     sync.Mutex
	byName map[string]*Table
	// idle has the longest unused first.
	idle    []*Table
	closing sync.WaitGroup
}

// Use returns the table of a name, or fails with ErrBadName or deltalog.ErrNoTable. It creates none.
func (l *Lake) Use(ctx context.Context, name string) (*Table, error) {
	if t := l.handles.take(name, nil); t != nil {
		return t, nil
	}
	opened, err := l.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	return l.handles.take(name, opened), nil
}

// Open is Use for a caller that wants a handle of its own, which it closes.
func (l *Lake) Open(ctx context.Context, name string) (*deltalog.Table, error) {
	return l.open(ctx, name, engine.Background{}, nil)
}

func (l *Lake) open(ctx context.Context, name string, off engine.Background, gate commit.Gate) (*deltalog.Table, error) {
	parts, err := Parts(name)
	if err != nil {
		return nil, err
	}
	store, within, err := l.source.store(ctx, parts)
	if err != nil {
		return nil, err
	}
	if l.options.Adapt != nil {
		store = l.options.Adapt(store)
	}
	opened, err := engine.Open(ctx, "", engine.Options{
		Store: store, Logger: l.options.Logger, Meters: l.options.Meters, Access: state.Access{Within: within}, Background: off, Gate: gate,
	})
	return (*deltalog.Table)(opened), err
}

// take returns the name's handle. If it has none, that is one just opened, or nil.
func (h *handles) take(name string, opened *deltalog.Table) *Table {
	h.mu.Lock()
	defer h.mu.Unlock()
	t := h.byName[name]
	if t != nil && time.Since(t.opened) > maxAge {
		h.retire(t)
		t = nil
	}
	if t == nil {
		if opened == nil {
			return nil
		}
		if t = (&Table{Table: opened, Name: name, of: h, opened: time.Now()}); h.byName == nil {
			h.byName = map[string]*Table{}
		}
		h.byName[name] = t
	} else if opened != nil {
		h.close(opened) // Another caller was quicker.
	}
	if t.users++; t.users == 1 {
		h.idle = slices.DeleteFunc(h.idle, func(other *Table) bool { return other == t })
	}
	return t
}

// Release ends one use.
func (t *Table) Release() {
	h := t.of
	h.mu.Lock()
	defer h.mu.Unlock()
	if t.users--; t.users > 0 {
		return
	}
	if h.byName[t.Name] != t {
		h.close(t.Table)
	} else if h.idle = append(h.idle, t); len(h.idle) > maxIdle {
		h.retire(h.idle[0])
	}
}

// retire is called with the mutex held. A handle that is in use is closed by its last Release.
func (h *handles) retire(t *Table) {
	delete(h.byName, t.Name)
	if t.users == 0 {
		h.idle = slices.DeleteFunc(h.idle, func(other *Table) bool { return other == t })
		h.close(t.Table)
	}
}

func (h *handles) close(t *deltalog.Table) {
	h.closing.Go(func() { _ = t.Close() }) // which logs its failures
}

// Close waits for the work behind the commits, or until the context ends. The handles must have been released.
func (l *Lake) Close(ctx context.Context) (failure error) {
	h := &l.handles
	h.mu.Lock()
	open := h.byName
	h.byName, h.idle = nil, nil
	h.mu.Unlock()
	for _, t := range open {
		failure = errors.Join(failure, t.Shutdown(ctx))
	}
	h.closing.Wait()
	return failure
}
