package statement

import (
	"context"
	"iter"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/query/analyze"
	"github.com/delta/delta/internal/query/exec"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/query/rewrite"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/statement/catalog"
)

func (r *run) analyze(ctx context.Context, written *parse.Query) (*plan.Query, error) {
	if r.changes {
		return analyze.QueryOfChange(ctx, written, r.catalog, r.now)
	}
	return analyze.Query(ctx, written, r.catalog, r.now)
}

func (r *run) plan(ctx context.Context, written *parse.Query) (*plan.Query, error) {
	q, err := r.analyze(ctx, written)
	if err != nil {
		return nil, err
	}
	return q, rewrite.Query(ctx, q)
}

func (r *run) execOptions() exec.Options {
	return exec.Options{Memory: r.MemoryBytes, SpillDir: r.TempDir}
}

// start reads nothing until the first batch is asked for.
func (r *run) start(ctx context.Context, q *plan.Query) *deltalog.Scanner {
	read := func(ctx context.Context) iter.Seq2[engine.Rows, error] { return exec.Run(ctx, q, r.execOptions()) }
	return (*deltalog.Scanner)(engine.NewScanner(ctx, q.Schema, read))
}

// selecting returns the query of some values from a relation, which may be nil.
func selecting(with []parse.NamedQuery, from parse.Relation, items ...*expr.Expr) *parse.Query {
	s := &parse.Select{From: from}
	for _, item := range items {
		s.Items = append(s.Items, parse.Item{Value: item})
	}
	return &parse.Query{With: with, Body: s}
}

func star() *expr.Expr { return expr.Extend(&parse.Star{}) }

func (r *run) explain(ctx context.Context, s *parse.Explain) (*Result, error) {
	q, err := r.plan(ctx, s.Query)
	if err != nil {
		return nil, err
	}
	note := exec.Note
	if s.Analyze {
		options := r.execOptions()
		options.Profile = &exec.Profile{}
		for _, err := range exec.Run(ctx, q, options) {
			if err != nil {
				return nil, err
			}
		}
		note = options.Profile.Note
	}
	var lines [][]any
	for _, line := range q.Explain(note) {
		lines = append(lines, []any{line})
	}
	return resultOf(ctx, catalog.Fixed(catalog.Columns("plan STRING"), lines...)), nil
}
