package coordinator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/delta/delta/internal/base/parallel"
)

// Winners is commits that follow each other without a gap.
type Winners struct {
	First   int64
	Commits [][]byte
	// ReachEnd says that no later version had been won when the reading began.
	ReachEnd bool
}

// LostError comes with the outcome Lost. Its Winners start with the version that was
// tried for, so that the writer can try again without another round trip.
type LostError struct{ Winners }

func (e *LostError) Error() string { return fmt.Sprintf("another writer has version %d", e.First) }

// ReadWinners asks for some versions by name, all at once. That takes one round trip
// where a listing and its reads take three: by then, a busy table has moved on again.
func ReadWinners(ctx context.Context, c Coordinator, first int64, count int) (Winners, error) {
	commits, failures := make([][]byte, count), make([]error, count)
	err := parallel.Each(ctx, count, count, func(ctx context.Context, i int) error {
		commits[i], failures[i] = c.ReadCommit(ctx, first+int64(i))
		return nil
	})
	if err != nil {
		return Winners{}, err
	}
	end := slices.IndexFunc(failures, func(err error) bool { return err != nil })
	if end < 0 {
		return Winners{First: first, Commits: commits}, nil
	}
	// Only the first matters enough to fail for. After any other failure, more may follow.
	mayExist := func(err error) bool { return !errors.Is(err, fs.ErrNotExist) }
	if end == 0 && mayExist(failures[0]) {
		return Winners{}, failures[0]
	}
	return Winners{First: first, Commits: commits[:end], ReachEnd: !slices.ContainsFunc(failures[end:], mayExist)}, nil
}
