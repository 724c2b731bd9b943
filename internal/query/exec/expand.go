package exec

import (
	"context"

	"github.com/delta/delta/internal/query/plan"
)

func (r *run) expand(ctx context.Context, n *plan.Expand, d demand, emit sink) (err error) {
	forms := make([]projection, len(n.Forms))
	for i, form := range n.Forms {
		if forms[i], err = r.projection(ctx, form, n.Input.Output()); err != nil {
			return err
		}
	}
	return r.produce(ctx, n.Input, demand{workers: d.workers}, func(worker int, b batch) error {
		for _, form := range forms {
			rows, err := form.apply(b)
			if err == nil {
				err = emit(worker, rows)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
