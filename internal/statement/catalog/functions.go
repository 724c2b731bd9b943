package catalog

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/delta/delta/deltalog/changes"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/source"
	"github.com/delta/delta/internal/sql/expr"
)

// tableFunction gives rows from a table's log. It takes between least and most arguments after the table.
type tableFunction struct {
	usage       string
	least, most int
	open        func(ctx context.Context, t *Table, args []*expr.Expr) (*source.Stream, error)
}

var tableFunctions = map[string]tableFunction{
	"table_changes": {"table, from [, to]", 1, 2, changeFeed},
	"history":       {"table", 0, 0, func(_ context.Context, t *Table, _ []*expr.Expr) (*source.Stream, error) { return t.History(), nil }},
	"files":         ofVersion(files),
	"partitions":    ofVersion(Partitions),
	"properties":    ofVersion(Properties),
}

func ofVersion(list func(*state.Snapshot) *source.Stream) tableFunction {
	return tableFunction{"table [, version or time]", 0, 1, func(ctx context.Context, t *Table, args []*expr.Expr) (_ *source.Stream, err error) {
		snapshot := t.Snapshot
		if len(args) > 0 && isVersion(args[0]) {
			snapshot, err = t.At(ctx, args[0], nil)
		} else if len(args) > 0 {
			snapshot, err = t.At(ctx, nil, args[0])
		}
		if err != nil {
			return nil, err
		}
		return list(snapshot), nil
	}}
}

func isVersion(e *expr.Expr) bool {
	_, err := versionOf(e)
	return err == nil
}

// Function implements analyze.Catalog.
func (c *Catalog) Function(ctx context.Context, call *parse.TableFunction) (source.Source, error) {
	if rows := c.bound[call]; rows != nil {
		return rows, nil
	}
	f, known := tableFunctions[call.Name]
	switch given := len(call.Args) - 1; {
	case !known:
		return nil, expr.UnknownName("table function", []string{call.Name}, call.Name, append(slices.Sorted(maps.Keys(tableFunctions)), "range", "explode"))
	case given < f.least || given > f.most:
		return nil, errs.BadExpression(fmt.Errorf("write %s(%s)", call.Name, f.usage))
	}
	written, err := c.tableIn(call.Args[0])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", call.Name, err)
	}
	t, err := c.Open(ctx, written)
	if err != nil {
		return nil, err
	}
	t.consultLog()
	rows, err := f.open(ctx, t, call.Args[1:])
	if err != nil {
		return nil, err
	}
	rows.Label = fmt.Sprintf("%s(%s)", call.Name, written)
	return rows, nil
}

func changeFeed(ctx context.Context, t *Table, args []*expr.Expr) (*source.Stream, error) {
	const guessedRows = 100_000
	commits, err := t.rangeOf(ctx, args)
	if err != nil {
		return nil, err
	}
	first, err := changes.Read(ctx, t.Handle, commits, nil)
	if err != nil {
		return nil, err
	}
	defer first.Release()
	t.exposesHistory = true
	open := func(ctx context.Context) iter.Seq2[engine.Rows, error] {
		return parallel.Generate(func(emit func(engine.Rows) bool) error {
			feed, err := changes.Read(ctx, t.Handle, commits, nil)
			if err != nil {
				return err
			}
			for batch, err := range feed.All() {
				if err != nil || !emit(engine.Rows{Columns: batch.Columns(), Len: int(batch.NumRows())}) {
					return err
				}
			}
			return nil
		})
	}
	return &source.Stream{Columns: first.Columns(), RowsGuess: guessedRows, Open: open}, nil
}

// rangeOf returns a range that ends no later than Snapshot.
func (t *Table) rangeOf(ctx context.Context, args []*expr.Expr) (commits changes.Range, _ error) {
	last := t.Snapshot.Version
	if len(args) > 1 {
		if to, err := versionOf(args[1]); err == nil {
			last = min(last, to)
		} else if at, err := t.At(ctx, nil, args[1]); err != nil {
			return commits, err
		} else {
			last = at.Version
		}
	}
	commits.To = changes.Version(last)
	if from, err := versionOf(args[0]); err == nil {
		if commits.From = changes.Version(from); from > t.Snapshot.Version {
			return commits, errs.New(errs.ErrNoVersion, "the changes cannot start at version %d, as the latest is %d", from, t.Snapshot.Version)
		}
		return commits, nil
	}
	from, err := timeOf(args[0])
	if err != nil {
		return commits, err
	}
	if to, err := timeOf(args[len(args)-1]); err == nil && from.After(to) {
		return commits, errors.New("the range of changes starts after its end")
	}
	commits.From = changes.Time(from)
	return commits, nil
}
