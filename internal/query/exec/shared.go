package exec

import (
	"context"

	"github.com/delta/delta/internal/query/plan"
)

// readShared computes the rows for the first reader, and keeps them until the query ends.
func (r *run) readShared(ctx context.Context, n *plan.SharedRows, d demand, emit sink) error {
	root, rows := n.Shared.Root, r.shared[n.Shared]
	if rows == nil {
		rows = &store{disk: r.newDisk(root), memory: r.memory.reserve(holdingPercent)}
		r.shared[n.Shared] = rows
		if err := r.produce(ctx, root, demand{workers: r.workers}, func(_ int, b batch) error { return rows.add(b) }); err != nil {
			return err
		}
	}
	positions := positionsOf(n.From, root.Output())
	return distribute(ctx, d.workers, rows.all(), func(worker int, b batch) error { return emit(worker, b.pick(positions)) })
}
