package dml

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/spill"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/values"
)

// paired is a merge whose join a query has done, as for SQL with subqueries. It only applies the clauses.
type paired struct {
	*merge
	given *engine.Paired
	pairs map[when]*engine.Pairs
}

func (r *mergeRequest) runPaired(ctx context.Context, table *deltalog.Table, given *engine.Paired) (Result, error) {
	r.source.columns, r.source.rows = given.Source, given.SourceRows
	return run(ctx, table, r.options.Options, r.now, func(tx *commit.Txn) (operation, error) {
		p := &paired{
			merge: &merge{mergeRequest: r, rules: map[when][]*rule{}, join: &joinCondition{}, where: &prune.Filter{}, insertedFor: roaring64.New()},
			given: given, pairs: map[when]*engine.Pairs{matched: given.Matched, notMatched: given.NotMatched, notMatchedBySource: given.NotMatchedBySource},
		}
		return p, p.plan(ctx, tx)
	})
}

func (p *paired) plan(ctx context.Context, tx *commit.Txn) error {
	if err := evolve(ctx, tx, p.assignedColumns(), p.options.MergeSchema, func() error { return nil }); err != nil {
		return err
	}
	p.scopes = p.scopesOn(tx.Table.Schema)
	for kind, pairs := range p.pairs {
		if sees := p.scopes[kind]; pairs != nil {
			// The first column stands where the source's marks do.
			computed := expr.Relation{Schema: slices.Concat(schema.Schema{{}}, pairs.Computed)}
			sees.relations = append(sees.relations, computed)
			p.scopes[kind] = sees
		}
	}
	if err := p.bindClauses(tx); err != nil {
		return err
	}
	if err := p.checkAllUsed(tx.Table.Schema); err != nil || !p.needsChanges() {
		return err
	}
	return tx.CheckMayRemove()
}

func (*paired) isIndivisible() {}

// eachBlock gives the rows of one kind with the columns that its clauses see besides the table's, and their addresses.
func (p *paired) eachBlock(ctx context.Context, kind when, visit func(b block, addresses []int64) error) error {
	pairs := p.pairs[kind]
	if pairs == nil {
		return nil
	}
	rows := source{columns: pairs.Rows.Columns()}
	defer rows.close()
	if err := rows.load(ctx, (*deltalog.Scanner)(pairs.Rows), p.options.memoryBytes(), p.options.TempDir); err != nil {
		return err
	}
	own := len(p.scopes[kind].source)
	end := own + len(pairs.Computed)
	for b, err := range rows.blocks(rows.everyColumn()...) {
		if err != nil {
			return err
		} else if b.Len == 0 {
			continue
		}
		var addresses []int64
		if kind != notMatched {
			addresses = values.Fixed[int64](b.Columns[end])
		}
		marks := b.Columns[len(b.Columns)-1]
		b.Columns = slices.Concat(b.Columns[:own], []arrow.Array{marks}, b.Columns[own:end])
		if err := visit(b, addresses); err != nil {
			return err
		}
	}
	return nil
}

func (p *paired) search(ctx context.Context, tx *commit.Txn, files []*target, out *output) error {
	if out.patches != nil {
		out.patches.singlePass = p.pairs[matched] == nil || p.pairs[notMatchedBySource] == nil
		out.patches.tempDir = p.options.TempDir
	}
	byPath := make(map[string]*target, len(files))
	for _, file := range files {
		byPath[file.Path] = file
	}
	for _, kind := range []when{matched, notMatchedBySource} {
		e := newEditor(tx, out, p.rules[kind], nil)
		e.repeated = p.refuseRepeat
		err := p.eachBlock(ctx, kind, func(b block, addresses []int64) error {
			return p.editBlock(ctx, e, p.rules[kind], b, addresses, byPath)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// editBlock reads just the rows that a block addresses, which come in the block's order.
func (p *paired) editBlock(ctx context.Context, e *editor, rules []*rule, b block, addresses []int64, byPath map[string]*target) error {
	var files []scan.File
	positions := make([]int64, len(addresses))
	for row := 0; row < len(addresses); {
		path, first, end := p.given.Addresses.Locate(addresses[row])
		file, start := byPath[path].toScan(), row
		for ; row < len(addresses) && addresses[row] < end; row++ {
			positions[row] = addresses[row] - first
		}
		file.Only = roaring64.BitmapOf(unsigned(positions[start:row])...)
		files = append(files, file)
	}
	next := 0
	return e.scan(ctx, scan.Options{}, files, func(file *target, rows rowSet) error {
		// A row of the table stands once for each source row that matches it.
		start, left := next, make([]int32, 0, rows.len())
		for row := range int32(rows.len()) {
			for address := addresses[next]; next < len(addresses) && addresses[next] == address; next++ {
				left = append(left, row)
			}
		}
		rows = rows.take(left)
		given := slice(spill.Rows{Columns: b.Columns}, start, next).Columns
		rows.columns = slices.Insert(slices.Clip(rows.columns), len(e.tx.Table.Schema), given...)
		return e.edit(file, rules, rows)
	})
}

func (p *paired) inserts(ctx context.Context, tx *commit.Txn, files []*target) (*output, error) {
	if err := noteDeletedKeys(ctx, tx, files, p.options.TempDir); err != nil || p.pairs[notMatched] == nil {
		return nil, err
	}
	p.inserted = newOutput(ctx, tx, nil, p.needsChanges())
	if err := p.eachBlock(ctx, notMatched, func(b block, _ []int64) error { return p.insertBlock(b) }); err != nil {
		return nil, err
	}
	return p.inserted, p.inserted.close()
}

func (p *paired) describe(tx *commit.Txn, result Result, vectors vectorCounts) {
	if p.given.Operation == "MERGE" {
		p.merge.describe(tx, result, vectors)
		return
	}
	(&filtered{name: p.given.Operation, where: &prune.Filter{Where: p.on}, rule: p.rules[matched][0]}).describe(tx, result, vectors)
}
