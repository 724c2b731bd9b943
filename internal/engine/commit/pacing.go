package commit

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
)

const (
	// longestStreak is how many commits may follow each other without a gap.
	longestStreak = 8
	// After a reign of wins without a loss comes a gap of editRoundTrips. Where
	// those are long, it has to be rare enough to stay out of the 99th percentile.
	localReign, remoteReign = 128, 512
	// An edit may have just begun a losing attempt, so the gap has to fit two.
	editRoundTrips = 32
	// contentionMemory is how long after its last sign another writer counts as active.
	contentionMemory = 3 * time.Second
)

// pacing shares a table between writers. One that has just won knows the head,
// and always beats one that must read it first, so winners leave gaps. All but
// gapEnds is used under the committer's turn.
type pacing struct {
	// roundTrip is a moving average of how long a commit's request takes.
	roundTrip         time.Duration
	lastWin, lastLoss time.Time
	streak, reign     int
	gapEnds           atomic.Pointer[time.Time]
}

func (p *pacing) note(log *state.Log, sent time.Time, won bool) {
	surroundings := log.Env
	now := surroundings.Now()
	took := min(now.Sub(sent), longestPause)
	if !won {
		took /= 2 // a loser has also read the winner
	}
	p.roundTrip = cmp.Or(p.roundTrip, took)
	p.roundTrip += (took - p.roundTrip) / 8
	if !won {
		p.lastLoss, p.reign = now, 0
		return
	}
	if p.streak++; sent.Sub(p.lastWin) >= p.roundTrip {
		p.streak = 1
	}
	switch p.lastWin = now; {
	case !storeio.IsRemote(log.Store):
		// Learning of a commit on a disk takes no time.
	case p.isContended(now):
		// Each needs up to three round trips to learn of our commit and send its own.
		p.gapEnds.Store(new(now.Add(3*p.roundTrip + surroundings.Jitter(2*p.roundTrip))))
	case p.streak >= longestStreak:
		// A writer that always wins sees no other, so it has to assume some.
		p.gapEnds.Store(new(now.Add(p.roundTrip)))
	}
}

// yieldToEdits follows a win that a delete or a merge in another process may have
// to take in. That has files to read and write before it can try again, which no
// ordinary gap is long enough for.
func (p *pacing) yieldToEdits(log *state.Log) {
	if p.reign++; p.reign%remoteReign == 0 || p.reign%localReign == 0 && !storeio.IsRemote(log.Store) {
		p.gapEnds.Store(new(p.lastWin.Add(editRoundTrips * max(p.roundTrip, time.Millisecond))))
	}
}

func (p *pacing) isContended(now time.Time) bool { return now.Sub(p.lastLoss) < contentionMemory }

// backOff returns how long to wait after a loss. It shrinks at first, to favour
// those who have waited longest, and grows only if the crowd is large.
func (p *pacing) backOff(surroundings *env.Env, losses int) time.Duration {
	unit := max(p.roundTrip, time.Millisecond)
	if losses < 16 {
		return surroundings.Jitter(unit >> min(losses, 3))
	}
	return surroundings.Jitter(unit * time.Duration(min(losses/16, 8)))
}

// Pace waits out the gap after this committer's last commit. Commit does that
// too; a caller that groups its work calls it first, to group more.
func (c *Committer) Pace(ctx context.Context) error {
	if ends := c.pacing.gapEnds.Load(); ends != nil {
		if gap := ends.Sub(c.Log.Env.Now()); gap > 0 {
			return env.Sleep(ctx, gap)
		}
	}
	return nil
}
