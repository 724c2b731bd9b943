package commit

import (
	"context"
	"sync"
	"time"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/property"
)

// chorePatience keeps a store that never answers from blocking Close for ever.
const chorePatience = 30 * time.Minute

// Committer commits to one table, one transaction at a time, and does the work
// that follows commits. It is safe for concurrent use.
type Committer struct {
	Log *state.Log

	turn   parallel.Lock
	pacing pacing
	chores []*chore

	mu     sync.Mutex
	closed bool
	// idle is closed when the background work ends, and nil while there is none.
	idle chan struct{}
}

// chore is work behind a commit. Its failure never fails a commit, and a late
// one gives way to the newest that is due.
type chore struct {
	name string
	due  func(*state.Snapshot) bool
	run  func(context.Context, *state.Snapshot) error
	// thorough marks work that would do harm in a table that has replaced ours.
	thorough bool
	pending  *state.Snapshot
}

// New returns a committer that has started nothing.
func New(log *state.Log) *Committer {
	always := func(*state.Snapshot) bool { return true }
	var cleaned time.Time
	cleanUp := func(ctx context.Context, s *state.Snapshot) error {
		// The cut-off moves once a day, so a busy writer need not look at every checkpoint.
		if now := log.Env.Now(); now.Sub(cleaned) >= time.Hour {
			cleaned = now
			return s.CleanLog(ctx)
		}
		return nil
	}
	c := &Committer{Log: log, turn: parallel.NewLock(), chores: []*chore{
		{name: "checkpoint", due: checkpointDue, run: Checkpoint, thorough: true},
		{name: "log clean-up", due: checkpointDue, run: cleanUp},
		{name: "checksum", due: always, run: func(ctx context.Context, s *state.Snapshot) error { return s.WriteChecksum(ctx) }},
		{name: "claim clean-up", due: func(s *state.Snapshot) bool { return s.Version == 0 }, run: sweepClaims},
	}}
	for _, extra := range registered {
		c.AddChore(extra.name, extra.due, extra.run)
	}
	return c
}

// AddChore adds work behind the commits for which it is due. It must come before the first commit.
func (c *Committer) AddChore(name string, due func(*state.Snapshot) bool, run func(context.Context, *state.Snapshot) error) {
	c.chores = append(c.chores, &chore{name: name, due: due, run: run, thorough: true})
}

func checkpointDue(s *state.Snapshot) bool {
	return s.Version > 0 && s.Version%s.Properties.Int(property.CheckpointInterval) == 0
}

// Checkpoint writes a snapshot's checkpoint, and the checksum that it makes known.
func Checkpoint(ctx context.Context, s *state.Snapshot) error {
	if err := s.CheckWritable(); err != nil {
		return err
	}
	if err := s.WriteCheckpoint(ctx); err != nil {
		return err
	}
	return s.WriteChecksum(ctx)
}

// follow is the one hook behind a commit.
func (c *Committer) follow(committed *state.Snapshot) {
	c.mu.Lock()
	for _, chore := range c.chores {
		if chore.due(committed) {
			chore.pending = committed
		}
	}
	start := c.idle == nil
	if start {
		c.idle = make(chan struct{})
	}
	c.mu.Unlock()
	if start {
		c.Log.Env.Go(c.work)
	}
}

func (c *Committer) work() {
	for c.hasPending() {
		for _, chore := range c.chores {
			c.mu.Lock()
			snapshot := chore.pending
			chore.pending = nil
			c.mu.Unlock()
			if snapshot == nil {
				continue
			}
			if err := chore.do(snapshot); err != nil {
				c.Log.Logger.Warn("work behind a commit failed; the commit stands",
					"work", chore.name, "table", c.Log.Store.URL(), "version", snapshot.Version, "error", err)
			}
		}
	}
}

// hasPending ends the background work if there is none left.
func (c *Committer) hasPending() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, chore := range c.chores {
		if chore.pending != nil {
			return true
		}
	}
	close(c.idle)
	c.idle = nil
	return false
}

func (c *chore) do(snapshot *state.Snapshot) (err error) {
	defer errs.Recover(&err)
	// The commit's own context may end the moment that it is acknowledged.
	ctx, cancel := context.WithTimeout(context.Background(), chorePatience)
	defer cancel()
	if ours, err := snapshot.Audit(ctx, c.thorough); err != nil || !ours {
		return err
	}
	return c.run(ctx, snapshot)
}

func (c *Committer) isClosed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.closed
}

// Close refuses further commits, and waits for one under way and for the work behind it.
func (c *Committer) Close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	if c.turn.Acquire(context.Background()) == nil {
		c.turn.Release()
	}
	c.mu.Lock()
	idle := c.idle
	c.mu.Unlock()
	if idle != nil {
		<-idle
	}
}
