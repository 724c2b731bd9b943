package commit

import (
	"time"

	"github.com/delta/delta/internal/env"
)

const (
	// longestStreak is how many commits may follow each other without a gap.
	longestStreak = 8
	// rivalMemory is how long after its last sign another writer counts as active.
	rivalMemory = 3 * time.Second
)

// pacing shares a table between writers. One that has just won knows the head,
// and always beats one that must read it first, so winners leave gaps. It is
// used under the committer's turn.
type pacing struct {
	// roundTrip is a moving average of how long a commit's request takes.
	roundTrip time.Duration
	lastWin   time.Time
	lastLoss  time.Time
	streak    int
}

func (p *pacing) note(started, ended time.Time, won bool) {
	took := min(ended.Sub(started), longestPause)
	if !won {
		took /= 2 // a loser has also read the winner
	}
	if p.roundTrip == 0 {
		p.roundTrip = took
	}
	p.roundTrip += (took - p.roundTrip) / 8
	if won {
		p.lastWin = ended
	} else {
		p.lastLoss = ended
	}
}

// gap returns how long to wait before a commit's first attempt.
func (p *pacing) gap(surroundings *env.Env) time.Duration {
	now := surroundings.Now()
	idle := now.Sub(p.lastWin)
	if now.Sub(p.lastLoss) < rivalMemory {
		// Rivals need two round trips to read our commit and send theirs.
		return p.roundTrip + surroundings.Jitter(2*p.roundTrip) - idle
	}
	// A writer that always wins sees no rivals, so it has to assume some.
	if p.streak++; idle < p.roundTrip && p.streak < longestStreak {
		return 0
	}
	p.streak = 0
	return p.roundTrip - idle
}

// backOff returns how long to wait after a loss. It grows slowly, or those who
// have waited longest would have the least chance.
func (p *pacing) backOff(surroundings *env.Env, losses int) time.Duration {
	return surroundings.Jitter(max(p.roundTrip, time.Millisecond) * time.Duration(min(1+losses/16, 8)))
}
