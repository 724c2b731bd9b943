package exec

import (
	"context"

	"github.com/delta/delta/internal/query/plan"
)

func (r *run) filter(ctx context.Context, n *plan.Filter, d demand, emit sink) error {
	condition, err := r.evaluator(ctx, n.Condition, layoutOf(n.Input.Output()))
	if err != nil {
		return err
	}
	positions := positionsOf(n.Output(), n.Input.Output())
	return r.produce(ctx, n.Input, d, func(worker int, b batch) error {
		rows, err := condition.matches(b)
		if err != nil || len(rows) == 0 {
			return err
		}
		return emit(worker, b.pick(positions).keep(rows))
	})
}
