package exec

import (
	"context"

	"github.com/delta/delta/internal/query/plan"
)

func (r *run) union(ctx context.Context, n *plan.Union, d demand, emit sink) error {
	for i, branch := range n.Branches {
		positions := positionsOf(n.From[i], branch.Output())
		err := r.produce(ctx, branch, demand{d.workers, renamed(d.sieves, n.Columns, n.From[i])}, func(worker int, b batch) error {
			return emit(worker, b.pick(positions))
		})
		if err != nil {
			return err
		}
	}
	return nil
}
