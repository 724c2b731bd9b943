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
	// contentionMemory is how long after its last sign another writer counts as active.
	contentionMemory = 3 * time.Second
)

// pacing shares a table between writers. One that has just won knows the head,
// and always beats one that must read it first, so winners leave gaps. All but
// its atomic fields are used under the committer's turn.
type pacing struct {
	// roundTrip is a moving average of how long a commit's request takes.
	roundTrip         atomic.Int64
	lastWin, lastLoss time.Time
	streak            int
	// steadySince is when it last left a gap that an edit could have used.
	steadySince time.Time
	gapEnds     atomic.Pointer[time.Time]
}

// unit is the round trip, as a measure of waits.
func (p *pacing) unit() time.Duration {
	return max(time.Duration(p.roundTrip.Load()), time.Millisecond)
}

func (p *pacing) note(log *state.Log, sent time.Time, won bool) {
	surroundings := log.Env
	now := surroundings.Now()
	took := min(now.Sub(sent), longestPause)
	if !won {
		took /= 2 // a loser has also read the winner
	}
	roundTrip := cmp.Or(time.Duration(p.roundTrip.Load()), took)
	roundTrip += (took - roundTrip) / 8
	p.roundTrip.Store(int64(roundTrip))
	if !won {
		p.lastLoss = now
		return
	}
	if p.streak++; sent.Sub(p.lastWin) >= roundTrip {
		p.streak = 1
	}
	if sent.Sub(p.lastWin) >= 2*yieldRoundTrips*p.unit() {
		p.steadySince = now
	}
	switch p.lastWin = now; {
	case !storeio.IsRemote(log.Store):
		// Learning of a commit on a disk takes no time.
	case p.isContended(now):
		// Each needs up to two round trips to learn of our commit and send its own.
		p.gapEnds.Store(new(now.Add(2*roundTrip + surroundings.Jitter(roundTrip))))
	case p.streak >= longestStreak:
		// A writer that always wins sees no other, so it has to assume some.
		p.gapEnds.Store(new(now.Add(roundTrip)))
	}
}

func (p *pacing) isContended(now time.Time) bool { return now.Sub(p.lastLoss) < contentionMemory }

// backOff returns how long to wait after a loss. Those who lost a version learn of it in
// the order in which they tried, so without a wait, the next in line wins. It takes a
// large crowd for a wait to be worth it.
func (p *pacing) backOff(log *state.Log, losses int) time.Duration {
	const crowd = 16
	switch {
	case losses >= crowd:
		return log.Env.Jitter(p.unit() * time.Duration(min(losses/crowd, 8)))
	case storeio.IsRemote(log.Store):
		return 0
	}
	// A disk keeps no such order, so the wait shrinks, to favour those who have lost most often.
	return log.Env.Jitter(p.unit() >> min(losses, 3))
}

// giveWay comes between reading the head and the first try. A writer that had the last
// word arrives late on purpose, so that it wins only a version that nobody has been waiting for.
func (p *pacing) giveWay(ctx context.Context, log *state.Log) error {
	if storeio.IsRemote(log.Store) && p.isContended(log.Env.Now()) && !p.lastWin.Before(p.lastLoss) {
		return env.Sleep(ctx, p.unit())
	}
	return nil
}

// Pace waits out the gap after this committer's last commit. Commit does that
// too; a caller that groups its work calls it first, to group more.
func (c *Committer) Pace(ctx context.Context) error {
	if ends := c.pacing.gapEnds.Load(); ends != nil {
		if gap := ends.Sub(c.Log.Env.Now()); gap > 0 {
			if err := env.Sleep(ctx, gap); err != nil {
				return err
			}
		}
	}
	return c.yield(ctx)
}
