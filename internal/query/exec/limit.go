package exec

import (
	"context"
	"errors"

	"github.com/delta/delta/internal/query/plan"
)

func (r *run) limit(ctx context.Context, n *plan.Limit, emit sink) error {
	if n.Count == 0 {
		return nil
	}
	// Each limit has its own, so that it does not stop one from above.
	errReached := errors.New("the limit is reached")
	skip, left := n.Offset, n.Count
	err := r.produce(ctx, n.Input, demand{workers: 1}, func(_ int, b batch) error {
		from := min(skip, int64(b.rows))
		rows := int64(b.rows) - from
		if skip -= from; n.Count != plan.NoLimit {
			rows = min(rows, left)
			left -= rows
		}
		if err := emit(0, b.slice(int(from), int(from+rows))); err != nil || left != 0 {
			return err
		}
		return errReached
	})
	if errors.Is(err, errReached) {
		return nil
	}
	return err
}
