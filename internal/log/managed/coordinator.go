package managed

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/google/uuid"

	"github.com/delta/delta/internal/log/coordinator"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore"
)

// mostWinners bounds the commits that a loser is shown.
const mostWinners = 16

// ratifying gives version N to the staged commit that the catalog ratifies.
type ratifying struct{ store *Store }

// Coordinator implements coordinator.Provider.
func (s *Store) Coordinator() coordinator.Coordinator { return ratifying{s} }

func (r ratifying) Commit(ctx context.Context, version int64, data []byte) (coordinator.Outcome, error) {
	// The name follows from the bytes, so that the catalog knows a repeated request for one.
	proposal := Proposal{Version: version, Name: fmt.Sprintf("%020d.%s.json", version, uuid.NewSHA1(uuid.Nil, data)), Data: data}
	if err := r.store.Store.Put(ctx, StagedDir+"/"+proposal.Name, bytes.NewReader(data)); err != nil {
		// An earlier call may have won.
		if state, loadErr := r.store.refresh(ctx); loadErr == nil && state.Latest >= version {
			return r.judge(ctx, proposal, state)
		}
		return coordinator.Refused, err
	}
	return r.propose(ctx, proposal)
}

// propose clears a backlog, such as writers that have died leave, and then tries once more.
func (r ratifying) propose(ctx context.Context, proposal Proposal) (coordinator.Outcome, error) {
	s := r.store
	for cleared := false; ; cleared = true {
		state, answer := s.catalog.Ratify(ctx, proposal)
		if answer == nil {
			s.keepOwn(proposal)
			if answer = s.learn(state); answer == nil && state.Latest >= proposal.Version {
				return coordinator.Won, nil
			}
		} else if errors.Is(answer, logstore.ErrRejected) && !errors.Is(answer, ErrTaken) && !errors.Is(answer, ErrBacklog) {
			return coordinator.Refused, answer
		}
		// Even a refusal for want of room may be the answer to a repeat of our own request.
		state, err := s.refresh(ctx)
		switch {
		case err != nil:
			return coordinator.Unknown, errors.Join(answer, err)
		case state.Latest >= proposal.Version:
			return r.judge(ctx, proposal, state)
		case errors.Is(answer, ErrTaken):
			return coordinator.Refused, fmt.Errorf("%w, though its latest is %d", answer, state.Latest)
		case !errors.Is(answer, ErrBacklog):
			// Absent is not lost, as the request may still land.
			return coordinator.Unknown, cmp.Or(answer, errors.New("the catalog has accepted the commit, and does not show it"))
		case cleared:
			return coordinator.Refused, answer
		}
		if err := s.Publish(ctx, state.Latest); err != nil {
			return coordinator.Refused, fmt.Errorf("%w: %w", answer, err)
		}
	}
}

func (k *knowledge) keepOwn(proposal Proposal) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.own[proposal.Version] = proposal.Data
}

// judge finds out whose commit a version is that has been ratified.
func (r ratifying) judge(ctx context.Context, proposal Proposal, state State) (coordinator.Outcome, error) {
	count := min(state.Latest-proposal.Version+1, mostWinners)
	winners, err := coordinator.ReadWinners(ctx, r, proposal.Version, int(count))
	switch {
	case err != nil:
		return coordinator.Unknown, err
	case len(winners.Commits) == 0:
		return coordinator.Unknown, fmt.Errorf("the commit of version %d has left the log", proposal.Version)
	case bytes.Equal(winners.Commits[0], proposal.Data):
		return coordinator.Won, nil
	}
	winners.ReachEnd = winners.First+int64(len(winners.Commits)) > state.Latest
	return coordinator.Lost, &coordinator.LostError{Winners: winners}
}

func (r ratifying) ReadCommit(ctx context.Context, version int64) ([]byte, error) {
	return logstore.ReadAll(ctx, r.store, logfile.CommitName(version))
}

func (r ratifying) Tail(ctx context.Context, from int64) iter.Seq2[logstore.Object, error] {
	return coordinator.PutIfAbsent{Store: r.store}.Tail(ctx, from)
}

// Freshness is no matter of safety here, as a catalog never gives a number twice.
func (ratifying) Freshness() time.Duration { return coordinator.PutIfAbsent{}.Freshness() }
