package exec

import (
	"context"

	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/query/source"
)

// scan passes over the files that settle, which may be nil, takes from the log.
func (r *run) scan(ctx context.Context, n *plan.Scan, d demand, settle func(source.Summary) bool, emit sink) error {
	where, err := r.withFixed(ctx, n.Filter)
	if err != nil {
		return err
	}
	request, counts := source.Request{Where: plan.ByName(where), Settle: settle, AheadBytes: r.memory.limit / 8}, r.Profile.of(n)
	for _, c := range n.Columns {
		request.Columns = append(request.Columns, c.Field)
	}
	for _, s := range sievesOn(d.sieves, n.Columns) {
		if keys, ok := s.forScan(); ok {
			request.Keys, counts.sieved = append(request.Keys, keys), append(counts.sieved, keys.Column)
		}
	}
	if r.Profile != nil {
		request.Report = func(report engine.ScanReport) { counts.scan = &report }
	}
	// A scan may search for long without a match, so a worker that fails must end it.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	err = distribute(ctx, d.workers, n.Source.Read(ctx, request), func(worker int, rows engine.Rows) error {
		err := emit(worker, batch{columns: rows.Columns, rows: rows.Len, borrowed: rows.Lease != nil})
		if rows.Lease.End(); err != nil {
			cancel(err)
		}
		return err
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
