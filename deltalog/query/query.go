// Package query runs Spark SQL over Delta tables.
package query

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"
	_ "time/tzdata" // for machines without zone files

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	_ "github.com/delta/delta/deltalog/collations" // so that a query can compare under any collation
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/query/analyze"
	"github.com/delta/delta/internal/query/exec"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/query/rewrite"
	"github.com/delta/delta/internal/query/source"
	"github.com/delta/delta/internal/values"
)

// Options says where tables are, and what a statement may use.
type Options struct {
	// Tables gives names to paths and URLs.
	Tables map[string]string
	// MemoryBytes is about the most that a statement takes. Beyond that it uses temporary files.
	MemoryBytes int64
}

// Run starts a statement. Each ? stands for the next of args.
func Run(ctx context.Context, sql string, opts *Options, args ...any) (_ *deltalog.Scanner, err error) {
	defer errs.Recover(&err)
	statements, err := parse.Script(sql, args...)
	if err != nil {
		return nil, err
	}
	if len(statements) != 1 {
		return nil, fmt.Errorf("there are %d statements, not one", len(statements))
	}
	written, isQuery := statements[0].(*parse.Query)
	explain, _ := statements[0].(*parse.Explain)
	if !isQuery {
		written = explain.Query
	}
	q, err := analyze.Query(ctx, written, &catalog{*opts, map[string]source.Source{}}, time.Now())
	if err == nil {
		err = rewrite.Query(ctx, q)
	}
	if err != nil {
		return nil, err
	}
	options := exec.Options{Memory: opts.MemoryBytes}
	if explain != nil {
		return explained(ctx, q, explain.Analyze, options)
	}
	return (*deltalog.Scanner)(engine.NewScanner(ctx, q.Schema, func(ctx context.Context) iter.Seq2[engine.Rows, error] { return exec.Run(ctx, q, options) })), nil
}

func explained(ctx context.Context, q *plan.Query, analyzes bool, options exec.Options) (*deltalog.Scanner, error) {
	note := exec.Note
	if analyzes {
		options.Profile = &exec.Profile{}
		for _, err := range exec.Run(ctx, q, options) {
			if err != nil {
				return nil, err
			}
		}
		note = options.Profile.Note
	}
	var lines []any
	for _, line := range q.Explain(note) {
		lines = append(lines, line)
	}
	columns := schema.Schema{{Name: "plan", Type: schema.Type{Kind: schema.String}}}
	return (*deltalog.Scanner)(engine.NewScanner(ctx, columns, func(context.Context) iter.Seq2[engine.Rows, error] {
		return func(yield func(engine.Rows, error) bool) {
			yield(engine.Rows{Columns: []arrow.Array{values.Array(columns[0].Type, lines...)}, Len: len(lines)}, nil)
		}
	})), nil
}

type catalog struct {
	Options
	opened map[string]source.Source
}

func (c *catalog) Table(ctx context.Context, written *parse.Table) (source.Source, error) {
	location := written.Path
	if written.Name != nil {
		location = c.Tables[written.String()]
	}
	if location == "" || written.Version != nil || written.Timestamp != nil {
		return nil, fmt.Errorf("cannot find %s", written)
	}
	if c.opened[location] == nil {
		table, err := deltalog.Open(ctx, location, nil)
		if err != nil {
			return nil, err
		}
		snapshot, err := table.Latest(ctx)
		if err != nil {
			return nil, err
		}
		c.opened[location] = &source.Table{Label: written.String(), Snapshot: (*engine.Snapshot)(snapshot).State()}
	}
	return c.opened[location], nil
}

func (c *catalog) Function(_ context.Context, call *parse.TableFunction) (source.Source, error) {
	return nil, errors.New("unknown table function " + call.Name)
}
