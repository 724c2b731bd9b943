package exec

import (
	"context"

	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/values"
)

func (r *run) values(ctx context.Context, n *plan.Values, emit sink) error {
	for from, to := range spans(len(n.Rows), batchRows) {
		b, cells := batch{rows: to - from}, make([]any, to-from)
		for i, c := range n.Columns {
			for number, row := range n.Rows[from:to] {
				value, err := r.withFixed(ctx, row[i])
				if err == nil {
					_, cells[number], err = expr.Evaluate(value)
				}
				if err != nil {
					return err
				}
			}
			b.columns = append(b.columns, values.Array(c.Type, cells...))
		}
		if err := emit(0, b); err != nil {
			return err
		}
	}
	return nil
}
