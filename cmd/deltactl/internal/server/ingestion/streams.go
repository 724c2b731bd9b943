package ingestion

import (
	"context"
	"sync"
	"time"
)

// patience is how long a batch waits for the one before it, which may be on another connection.
const patience = time.Second

// streams puts the batches of each application in order. That only saves retries: the commit decides what is next.
type streams struct {
	mu    sync.Mutex
	byApp map[string]*stream
}

// stream lasts while its application has a request under way.
type stream struct {
	of    *streams
	app   string
	users int
	// reached is the last batch that is committed, or on its way to that.
	reached int64
	// moved is closed when that rises. It is nil while nobody waits.
	moved chan struct{}
}

func (all *streams) join(app string) *stream {
	all.mu.Lock()
	defer all.mu.Unlock()
	s := all.byApp[app]
	if s == nil {
		if s = (&stream{of: all, app: app}); all.byApp == nil {
			all.byApp = map[string]*stream{}
		}
		all.byApp[app] = s
	}
	s.users++
	return s
}

func (s *stream) leave() {
	s.of.mu.Lock()
	defer s.of.mu.Unlock()
	if s.users--; s.users == 0 {
		delete(s.of.byApp, s.app)
	}
}

func (s *stream) advance(batch int64) {
	s.of.mu.Lock()
	defer s.of.mu.Unlock()
	if batch <= s.reached {
		return
	}
	if s.reached = batch; s.moved != nil {
		close(s.moved)
		s.moved = nil
	}
}

// fallBack notes that what comes after a batch has failed.
func (s *stream) fallBack(batch int64) {
	s.of.mu.Lock()
	defer s.of.mu.Unlock()
	s.reached = min(s.reached, batch)
}

// behind returns nil if the stream has reached a batch, and otherwise what tells of its next move.
func (s *stream) behind(batch int64) (moved <-chan struct{}, isAlone bool) {
	s.of.mu.Lock()
	defer s.of.mu.Unlock()
	if s.reached >= batch {
		return nil, false
	}
	if s.moved == nil {
		s.moved = make(chan struct{})
	}
	return s.moved, s.users == 1
}

// await returns once the stream has reached a batch, or patience has run out.
func (s *stream) await(ctx context.Context, batch int64) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for moved, _ := s.behind(batch); moved != nil; moved, _ = s.behind(batch) {
		select {
		case <-moved:
		case <-ctx.Done():
			return
		}
	}
}
