package commit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/log/coordinator"
	"github.com/delta/delta/internal/log/state"
)

const (
	// settleAttempts bounds the tries at learning the outcome of one commit.
	settleAttempts = 10
	firstPause     = 20 * time.Millisecond
	longestPause   = 2 * time.Second
)

// publish sends a commit, and sends the same again for as long as its outcome is unknown.
func publish(ctx context.Context, log *state.Log, version int64, data []byte) (coordinator.Outcome, error) {
	outcome, err := log.Coordinator.Commit(ctx, version, data)
	for attempt := 1; outcome == coordinator.Unknown && attempt < settleAttempts && !errors.Is(err, coordinator.ErrMayNotLast); attempt++ {
		if stopped := pause(ctx, log.Env, attempt); stopped != nil {
			return outcome, errors.Join(stopped, err)
		}
		if outcome, err = log.Coordinator.Commit(ctx, version, data); outcome == coordinator.Refused {
			outcome = coordinator.Unknown // the earlier request may still land
		}
	}
	return outcome, err
}

// mayHaveBeenErased reports whether the stub that a request has lost to may be what is left of
// its own commit. That takes an erasure's grace, which is longer than a head stays fresh.
func mayHaveBeenErased(log *state.Log, loss error, sent time.Time) bool {
	lost, isLost := errors.AsType[*coordinator.LostError](loss)
	return isLost && state.IsStub(lost.Commits[0]) && !log.IsRecent(sent)
}

func pause(ctx context.Context, surroundings *env.Env, attempt int) error {
	limit := min(firstPause<<attempt, longestPause)
	return env.Sleep(ctx, limit/2+surroundings.Jitter(limit/2))
}

// confirm fails unless the version before a commit that has won is still in the log.
func confirm(ctx context.Context, parent *state.Snapshot) (err error) {
	for attempt := range settleAttempts {
		var intact bool
		if intact, err = parent.StillPrecedes(ctx); err == nil && !intact {
			return fmt.Errorf("the log may have been cleaned up or replaced while version %d was being written", parent.Version+1)
		}
		if err == nil || pause(ctx, parent.Log.Env, attempt) != nil {
			break
		}
	}
	return err
}
