package commit_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/internal/engine/commit"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

const waitingFile = "_delta_log/.waiting"

// pausesWithin commits every 20 ms for a while, and returns the commits that took longer.
func (f *fixture) pausesWithin(commits int) (pauses []time.Duration) {
	f.script.replies = slices.Repeat([]reply{after(func() { time.Sleep(10 * time.Millisecond) })}, commits)
	for range commits {
		start := time.Now()
		tt.Must(f.commit(f.begin()))(f.T)
		if took := time.Since(start); took > 10*time.Millisecond {
			pauses = append(pauses, took)
		}
		time.Sleep(10 * time.Millisecond)
	}
	return pauses
}

func TestASteadyWriterPausesOnceForARequestWhoseWriterHasDied(t *testing.T) {
	run(t, commit.Config{}, func(f *fixture) {
		if pauses := f.pausesWithin(50); len(pauses) > 0 {
			f.Errorf("a lone writer paused for %v", pauses)
		}
		tt.Put(f.T, f.files, waitingFile, "dead")
		if pauses := f.pausesWithin(50); !slices.Equal(pauses, []time.Duration{330 * time.Millisecond}) {
			f.Errorf("it paused for %v", pauses)
		}
		tt.Same(f.T, tt.Names(f.T, f.files, waitingFile))
	}, "delta.checkpointInterval=1000")
}

func TestAnEditThatLosesToAnAppendAsksForAPauseUntilItEnds(t *testing.T) {
	run(t, commit.Config{}, func(f *fixture) {
		var asked []int
		ctx, cancel := context.WithCancel(f.Context())
		defer cancel()
		_, err := commit.Operation[int]{MaxAttempts: 2, Begin: f.OnLatest, Attempt: func(context.Context, *commit.Txn) (int, error) {
			if asked = append(asked, len(tt.Names(f.T, f.files, waitingFile))); len(asked) == 2 {
				cancel()
			}
			return 0, &conflict.Error{Kind: conflict.ConcurrentAppend}
		}}.Run(ctx)
		tt.Fails(f.T, err, "conflict")
		if tt.Same(f.T, tt.Names(f.T, f.files, waitingFile)); !slices.Equal(asked, []int{0, 1}) {
			f.Errorf("requests at each attempt: %v", asked)
		}
	})
}
