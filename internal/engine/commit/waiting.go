package commit

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/logstore"
)

const (
	// waitingName is the file by which an edit that has lost to an append asks the others to
	// pause. It is only a request: no commit is safe or unsafe because of it. Its dot
	// hides it from every engine.
	waitingName = logfile.Dir + "/.waiting"
	// lookInterval is how often a steady writer looks for that file.
	lookInterval = 200 * time.Millisecond
	// yieldRoundTrips bounds a pause. The other may have just begun a losing attempt, so it has to fit two.
	yieldRoundTrips = 32
	// longestYield bounds it where one slow request has made the round trip seem long.
	longestYield = 3 * time.Second
)

// waiting is a committer's side of those requests. An edit has files to read and write
// before it can try again, so it would never get in between the commits of a writer
// that does not pause. Such a writer reads nothing, and cannot know unless it looks.
type waiting struct {
	// own counts this committer's requests. While it has one, it heeds no other.
	own atomic.Int32
	// seen is the content of the last request that was found, and due says that it has
	// not been heeded yet. Each is heeded once, as its writer may have died.
	seen atomic.Pointer[string]
	due  atomic.Bool
	// lastLook is used under the committer's turn.
	lastLook time.Time
}

// pauseRequest is that of one operation. Its zero value has asked for nothing.
type pauseRequest struct{ committer *Committer }

// send may be repeated, for another pause. A failure only leaves the race as hard as it was.
func (r *pauseRequest) send(ctx context.Context, c *Committer) {
	if r.committer == nil {
		r.committer = c
		c.waiting.own.Add(1)
	}
	_ = c.Log.Store.Put(ctx, waitingName, strings.NewReader(c.Log.Env.UUID().String()))
}

func (r *pauseRequest) withdraw(ctx context.Context) {
	if c := r.committer; c != nil && c.waiting.own.Add(-1) == 0 {
		const patience = 5 * time.Second
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		_ = c.Log.Store.Delete(ctx, waitingName) // one that stays costs a writer one pause
	}
}

// lookForWaiting returns the hook by which a steady writer finds a request.
func (c *Committer) lookForWaiting() Hook {
	due := func(committed *state.Snapshot) bool {
		if committed.Properties.Is(property.IsolationLevel, "WriteSerializable") {
			return false // no edit has to take in an append
		}
		now := c.Log.Env.Now()
		if now.Sub(c.pacing.steadySince) < lookInterval || now.Sub(c.waiting.lastLook) < lookInterval {
			return false
		}
		c.waiting.lastLook = now
		return true
	}
	return Hook{Name: "look for waiting writers", Due: due, unaudited: true, Run: func(ctx context.Context, _ *state.Snapshot) error {
		content, err := logstore.ReadAll(ctx, c.Log.Store, waitingName)
		if err != nil {
			return nil // mostly there is none, and a failure harms nobody but who waits
		}
		if last := c.waiting.seen.Swap(new(string(content))); last == nil || *last != string(content) {
			c.waiting.due.Store(true)
		}
		return nil
	}}
}

// yield pauses until a request that has been found is withdrawn.
func (c *Committer) yield(ctx context.Context) error {
	if !c.waiting.due.Swap(false) || c.waiting.own.Load() > 0 {
		return nil
	}
	roundTrip := c.pacing.unit()
	for ends := c.Log.Env.Now().Add(min(yieldRoundTrips*roundTrip, longestYield)); c.Log.Env.Now().Before(ends); {
		if _, err := c.Log.Store.Stat(ctx, waitingName); err != nil {
			return nil
		}
		if err := env.Sleep(ctx, roundTrip/2); err != nil {
			return err
		}
	}
	// Its writer has died, or will ask again. Left there, it would hold up every new handle once.
	_ = c.Log.Store.Delete(ctx, waitingName)
	return nil
}
