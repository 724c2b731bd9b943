package ingestion

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/ingest"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/state"
)

const (
	// idleTime is how long a table stays open without a request.
	idleTime = 30 * time.Second
	// Beyond maxFeeds, a table is closed as soon as it has no request.
	maxFeeds = 256
)

// feed is a table that is open for rows.
type feed struct {
	name     string
	streams  streams
	lines    atomic.Pointer[plannedLines]
	lookedUp atomic.Pointer[time.Time]

	// opening sets err, or else the three below it.
	opening  sync.Once
	err      error
	table    *deltalog.Table
	log      *state.Log
	appender *ingest.Appender

	// The mutex of the feeds guards these.
	users int
	idle  *time.Timer
}

// feeds shares one for each name.
type feeds struct {
	tables door.Services
	memory int64

	mu       sync.Mutex
	byName   map[string]*feed
	isClosed bool
	// retiring counts the feeds that have lost their name and are not yet closed.
	retiring sync.WaitGroup
}

// use runs some work on a table's feed, and once more on a new one if the name has come to stand for another table.
func (all *feeds) use(ctx context.Context, name string, work func(*feed) error) error {
	err := all.useOnce(ctx, name, work)
	if errors.Is(err, deltalog.ErrReplaced) {
		err = all.useOnce(ctx, name, work)
	}
	return err
}

func (all *feeds) useOnce(ctx context.Context, name string, work func(*feed) error) (err error) {
	f := all.take(name)
	if f == nil {
		return errStopping
	}
	defer func() {
		all.release(f, f.err != nil || errors.Is(err, deltalog.ErrReplaced) || errors.Is(err, deltalog.ErrNoTable))
	}()
	f.opening.Do(func() {
		// Other requests wait for this too, so it outlasts its own.
		if f.table, f.err = all.tables.Open(context.WithoutCancel(ctx), name); f.err == nil {
			f.log = (*engine.Table)(f.table).Log()
			f.appender = ingest.New(f.table, &ingest.Options{Chained: true, MaxPendingBytes: all.memory})
			f.lookedUp.Store(new(time.Now()))
		}
	})
	if f.err != nil {
		return f.err
	}
	if f.hasMoved(ctx, all.tables.Lake) {
		return deltalog.ErrReplaced
	}
	return work(f)
}

var errStopping = unavailable.errorf("the server is stopping")

func (all *feeds) take(name string) *feed {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.isClosed {
		return nil
	}
	f := all.byName[name]
	if f == nil {
		f = &feed{name: name}
		f.idle = time.AfterFunc(idleTime, func() { all.expire(f) })
		all.byName[name] = f
	}
	f.users++
	return f
}

func (all *feeds) release(f *feed, isSpoilt bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if f.users--; all.byName[f.name] == f && (isSpoilt || f.users == 0 && len(all.byName) > maxFeeds) {
		all.unname(f)
	}
	switch {
	case f.users > 0:
	case all.byName[f.name] == f:
		f.idle.Reset(idleTime)
	default:
		go all.retire(f)
	}
}

func (all *feeds) expire(f *feed) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if f.users == 0 && all.byName[f.name] == f {
		all.unname(f)
		go all.retire(f)
	}
}

// unname is called with the mutex held. The feed's last user retires it.
func (all *feeds) unname(f *feed) {
	f.idle.Stop()
	delete(all.byName, f.name)
	all.retiring.Add(1)
}

// retire closes a feed that has no batch pending.
func (all *feeds) retire(f *feed) {
	defer all.retiring.Done()
	if f.appender != nil {
		_ = f.appender.Close(context.Background()) // which fails only with its context
		_ = f.table.Close()                        // which logs its failures
	}
}

// close drains the appenders, and waits for the work behind their commits, or until the context ends.
func (all *feeds) close(ctx context.Context) error {
	all.mu.Lock()
	all.isClosed = true
	for _, f := range all.byName {
		if all.unname(f); f.users == 0 {
			go all.retire(f)
		}
	}
	all.mu.Unlock()
	retired := make(chan struct{})
	go func() {
		all.retiring.Wait()
		close(retired)
	}()
	select {
	case <-retired:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
