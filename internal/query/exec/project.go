package exec

import (
	"context"

	"github.com/delta/delta/internal/query/plan"
)

func (r *run) project(ctx context.Context, n *plan.Project, d demand, emit sink) error {
	p, err := r.projection(ctx, n.Values, n.Input.Output())
	if err != nil {
		return err
	}
	origins := make([]plan.Column, len(n.Values))
	for i, value := range n.Values {
		origins[i] = value.Attribute()
	}
	d.sieves = renamed(d.sieves, n.Columns, origins)
	return r.produce(ctx, n.Input, d, func(worker int, b batch) (err error) {
		if b, err = p.apply(b); err != nil {
			return err
		}
		return emit(worker, b)
	})
}
