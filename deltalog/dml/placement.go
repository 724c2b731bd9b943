package dml

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/rewrite"
	"github.com/delta/delta/internal/values"
)

const (
	// A merge is large if its source has a row for every largeShare rows in reach.
	largeShare = 16
	// sampledRows at the start of a file show how much a large merge changes.
	sampledRows = 512
)

// isBetterMoved says that a merge changes most columns of many rows. Patches would then leave
// little to copy, and break up the runs that compress well, so such rows go to new files.
func (p *pairing) isBetterMoved(ctx context.Context, tx *commit.Txn, files []scan.File) bool {
	wide := slices.IndexFunc(p.rules[matched], func(r *rule) bool { return r.action == updates && 2*len(r.keeps) < len(r.values) })
	if wide < 0 || len(files) == 0 {
		return false
	}
	if len(p.source.shelved) > 1 {
		return true // whatever they change, the values would go to disk once more
	}
	var rows int64
	for _, file := range files {
		live, _ := scan.LiveRows(file.Add)
		rows += live
	}
	if rows < 4*sampledRows || p.source.rows*largeShare < rows {
		return false
	}
	// The search itself reports what goes wrong.
	source, err := rewrite.NewScan(tx.Stage, scan.Options{Columns: tx.Table.Schema})
	if err != nil {
		return false
	}
	start := scan.File{Add: files[len(files)/2].Add, Only: roaring64.Flip(roaring64.New(), 0, sampledRows)}
	for batch, err := range source.Read(ctx, parallel.Slice([]scan.File{start})) {
		return err == nil && 2*p.changedColumns(p.rules[matched][wide], batch.Columns[:len(tx.Table.Schema)], batch.Rows) > len(tx.Table.Schema)
	}
	return false
}

// changedColumns counts those that a rule would change in some rows of the table.
func (p *pairing) changedColumns(r *rule, columns []arrow.Array, rows int) (changed int) {
	keys, err := p.join.evaluate(false, columns, rows)
	if err != nil {
		return 0
	}
	found, firsts := p.index.probe(keys, rows)
	if len(found) == 0 {
		return 0
	}
	for i := range firsts {
		firsts[i]--
	}
	pairs := rowSet{columns: slices.Concat(values.TakeAll(columns, found), values.TakeAll(p.block.Columns, firsts)), origins: make([]int64, len(found))}
	for i, v := range r.values {
		if v == nil {
			continue
		}
		if made, err := v.eval(pairs, pairs.columns[i]); err == nil && !values.Identical(pairs.columns[i], nil, made) {
			changed++
		}
	}
	return changed
}
