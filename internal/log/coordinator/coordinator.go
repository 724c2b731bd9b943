// Package coordinator decides who gets each version of a table, and knows where its log ends.
package coordinator

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"iter"
	"time"

	"github.com/delta/delta/logstore"
)

// Outcome is what became of a commit.
type Outcome int

const (
	// Unknown is the outcome of a commit that may have landed, or may still land.
	Unknown Outcome = iota
	// Won says that the version is these bytes, durably.
	Won
	// Lost says that the version is another writer's.
	Lost
	// Refused says that this call has written nothing and never will, for example for
	// want of permission. It says nothing of an earlier call.
	Refused
)

// Coordinator gives each version of one table to exactly one commit. It is safe for
// concurrent use, also with others of its kind in other processes. Package
// coordinatortest holds every implementation to what is said here.
type Coordinator interface {
	// Commit tries once to make data a version. Data must be unlike any other writer's,
	// as a call that finds its own bytes in the log has won: so after Unknown, the same
	// call may be made again. The error gives the cause of Unknown and Refused, and for
	// Lost it is a *LostError.
	Commit(ctx context.Context, version int64, data []byte) (Outcome, error)

	// ReadCommit returns a version's bytes, or fs.ErrNotExist if nobody had won it
	// before the call, or log clean-up has taken it.
	ReadCommit(ctx context.Context, version int64) ([]byte, error)

	// Tail yields the files of the log from a version on, in no order. Every commit
	// that was won before the call is among them, and can be read from the store.
	Tail(ctx context.Context, from int64) iter.Seq2[logstore.Object, error]

	// Freshness is how long a writer may go on taking a version for the latest, after
	// seeing that it was. Later on, the next number may be free only because log
	// clean-up, or the table's deletion, has freed it.
	Freshness() time.Duration
}

// Provider is a store that may come with a Coordinator. Its own Create must exclude
// that one's commits, as a user's wrapper around it hides this method.
type Provider interface {
	// Coordinator returns nil if there is none.
	Coordinator() Coordinator
}

// Of returns the coordinator of the table in a store.
func Of(store logstore.Store) Coordinator {
	if provider, ok := store.(Provider); ok {
		if own := provider.Coordinator(); own != nil {
			return own
		}
	}
	return PutIfAbsent{store}
}

// Judge returns the outcome of a commit from the answer to its request to a store, which
// is in the terms of Create.
func Judge(ctx context.Context, c Coordinator, store logstore.Store, version int64, data []byte, answer error) (Outcome, error) {
	switch {
	case answer == nil:
		return Won, nil
	case errors.Is(answer, logstore.ErrRejected):
		return Refused, answer
	}
	// Even "exists" may be the answer to a repeat of our own request. But mostly it
	// is a loss, after which the writer needs the next few commits too.
	count := 1
	if errors.Is(answer, fs.ErrExist) && !logstore.CapabilitiesOf(store).CheapRequests {
		count = 4
	}
	winners, err := ReadWinners(ctx, c, version, count)
	switch {
	case err != nil:
		return Unknown, err
	case len(winners.Commits) == 0:
		return Unknown, answer // absent is not lost, as the request may still land
	case bytes.Equal(winners.Commits[0], data):
		return Won, nil
	}
	return Lost, &LostError{winners}
}
