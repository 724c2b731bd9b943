package source

import (
	"context"
	"iter"
	"sync/atomic"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/keyindex"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/sql/expr"
)

// Table is a Source that is one version of a Delta table.
type Table struct {
	Label    string
	Snapshot *state.Snapshot
}

// Name implements Source.
func (t *Table) Name() string { return t.Label }

// Schema implements Source.
func (t *Table) Schema() schema.Schema { return t.Snapshot.Schema }

// Read implements Source.
func (t *Table) Read(ctx context.Context, request Request) iter.Seq2[engine.Rows, error] {
	return parallel.Generate(func(emit func(engine.Rows) bool) error {
		own, err := prune.New(t.Snapshot.Table, request.Where)
		if err != nil {
			return err
		}
		options := scan.Options{Columns: request.Columns, Where: own.Residual, Leased: true, AheadBytes: request.AheadBytes}
		for _, keys := range request.Keys {
			options.Sieves = append(options.Sieves, scan.Sieve{Column: keys.Column, Mark: keys.Mark})
			options.Skipping = expr.And(options.Skipping, keys.Condition)
		}
		filter, err := prune.New(t.Snapshot.Table, expr.And(options.Skipping, request.Where))
		if err != nil {
			return err
		}
		rows, err := scan.New(t.Snapshot, options)
		if err != nil {
			return err
		}
		var counts *prune.Counts
		var skipped *atomic.Int64
		if request.Report != nil {
			counts = &prune.Counts{}
			skipped = &counts.SkippedByIndex
			defer func() { request.Report(engine.ReportOn(counts, &rows.Counts)) }()
		}
		files := t.Snapshot.Files(ctx, filter.Query(counts))
		if request.Settle != nil {
			summaries := t.newSummaries(request.Columns)
			files = parallel.Filter(files, func(add *actions.Add) bool {
				summary, known := summaries.of(add)
				return !known || !own.MatchesWhole(add) || !request.Settle(summary)
			})
		}
		for batch, err := range rows.Read(ctx, keyindex.Narrow(ctx, t.Snapshot, files, t.sought(own, request.Keys), skipped)) {
			if err != nil || !emit(engine.Rows{Columns: batch.Columns, Len: batch.Rows, Lease: batch.Lease}) {
				return err
			}
		}
		return nil
	})
}

// sought returns what a filter and some joins ask of the indexed columns.
func (t *Table) sought(filter *prune.Filter, joined []Keys) []*keyindex.Keys {
	sought := keyindex.KeysIn(t.Snapshot, filter)
	for _, keys := range joined {
		if keys.Values != nil {
			indexed := keyindex.KeysOn(t.Snapshot, []string{keys.Column})
			indexed.Add(keys.Values)
			sought = append(sought, indexed)
		}
	}
	return sought
}
