package changes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/state"
)

// ErrErased means that an erasure has given up the changes that were asked for. Start
// again with FollowOptions.CurrentRows, and drop all that you have from before.
var ErrErased = errors.New("the history has been erased")

// orErased returns ErrErased if that is why the changes from a version on could not be found.
func orErased(ctx context.Context, log *state.Log, from int64, err error) error {
	if !errors.Is(err, errs.ErrNoVersion) && !errors.Is(err, fs.ErrNotExist) && !state.IsGap(err) {
		return err
	}
	latest, latestErr := log.Latest(ctx)
	if latestErr != nil || from < 0 || from >= latest.ErasedBefore() {
		return err
	}
	return errs.Mark(errs.ErrNoVersion, fmt.Errorf("%w before version %d: start again from the current rows", ErrErased, latest.ErasedBefore()))
}

// watchErasure is orErased for an erasure that comes while the rows are being read.
func watchErasure[T any](ctx context.Context, f *feed, items iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for item, err := range items {
			if !yield(item, orErased(ctx, f.end.Log, f.from, err)) {
				return
			}
		}
	}
}
