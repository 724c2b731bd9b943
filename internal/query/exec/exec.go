// Package exec runs a plan. Batches of columns are pushed from the scans up, by several workers at once.
// A step that must hold rows, such as a join, a group or a sort, moves them to disk when memory runs short.
package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/base/budget"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
)

// Options says how to run a query.
type Options struct {
	// Memory is about the most that it takes, in bytes. With 0 it is the process's budget.
	Memory int64
	// SpillDir is the system's temporary directory if it is empty.
	SpillDir string
	// Profile, if set, is filled in.
	Profile *Profile
}

// run is one execution of a query. Its steps are set up by one goroutine, and only batches flow in several.
type run struct {
	Options
	workers int
	memory  *memory
	scalars map[plan.Column]*plan.Scalar
	// These fill as they are first needed.
	fixed  map[plan.Column]*expr.Expr
	shared map[*plan.Shared]*store
}

// sink takes a step's rows. Calls with the same worker never overlap, and come in the order of the rows, if those have one.
type sink func(worker int, b batch) error

// demand is what a step is asked for.
type demand struct {
	// workers is how many may call its sink. With 1, a table's rows come in their order.
	workers int
	// sieves say which rows it may leave out.
	sieves []sieve
}

var errUnwanted = errors.New("no more rows are wanted")

// Run yields the rows of a query, in batches that the caller may keep.
func Run(ctx context.Context, q *plan.Query, options Options) iter.Seq2[engine.Rows, error] {
	return parallel.Generate(func(emit func(engine.Rows) bool) (err error) {
		defer errs.Recover(&err)
		r := &run{
			Options: options, workers: runtime.GOMAXPROCS(0), memory: newMemory(cmp.Or(options.Memory, budget.Memory.Size())),
			scalars: map[plan.Column]*plan.Scalar{}, fixed: map[plan.Column]*expr.Expr{}, shared: map[*plan.Shared]*store{},
		}
		defer r.close()
		for _, s := range q.Scalars {
			r.scalars[s.Fixed] = s
		}
		positions := positionsOf(q.Columns, q.Root.Output())
		err = r.produce(ctx, q.Root, demand{workers: 1}, func(_ int, b batch) error {
			if b = b.pick(positions).owned(); !emit(engine.Rows{Columns: b.columns, Len: b.rows}) {
				return errUnwanted
			}
			return nil
		})
		if errors.Is(err, errUnwanted) {
			return nil
		}
		return err
	})
}

func (r *run) close() {
	for _, rows := range r.shared {
		rows.close()
	}
	r.memory.close()
}

// produce runs a step to its end. No batch that it gives is empty.
func (r *run) produce(ctx context.Context, n plan.Node, d demand, out sink) error {
	counts := r.Profile.of(n)
	emit := func(worker int, b batch) error {
		if err := ctx.Err(); err != nil || b.rows == 0 {
			return err
		}
		counts.rows.Add(int64(b.rows))
		return out(worker, b)
	}
	switch n := n.(type) {
	case *plan.Scan:
		return r.scan(ctx, n, d, nil, emit)
	case *plan.Values:
		return r.values(ctx, n, emit)
	case *plan.SharedRows:
		return r.readShared(ctx, n, d, emit)
	case *plan.Filter:
		return r.filter(ctx, n, d, emit)
	case *plan.Project:
		return r.project(ctx, n, d, emit)
	case *plan.Expand:
		return r.expand(ctx, n, d, emit)
	case *plan.Explode:
		return r.explode(ctx, n, d, emit)
	case *plan.Union:
		return r.union(ctx, n, d, emit)
	case *plan.Limit:
		return r.limit(ctx, n, emit)
	case *plan.Join:
		return r.join(ctx, n, d, emit)
	case *plan.Aggregate:
		return r.aggregate(ctx, n, d, emit)
	case *plan.Sort:
		return r.sort(ctx, n, n, d.sieves, emit)
	case *plan.Window:
		return r.window(ctx, n, d, emit)
	}
	return fmt.Errorf("cannot run the step %s", n)
}

// distribute gives each item to one of some workers.
func distribute[T any](ctx context.Context, workers int, items iter.Seq2[T, error], work func(worker int, item T) error) error {
	if workers == 1 {
		for item, err := range items {
			if err == nil {
				err = work(0, item)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	queue := make(chan T, workers)
	return parallel.Each(ctx, workers+1, workers+1, func(ctx context.Context, worker int) error {
		if worker == workers {
			defer close(queue)
			return distribute(ctx, 1, items, func(_ int, item T) error {
				select {
				case queue <- item:
					return nil
				case <-ctx.Done():
					return ctx.Err()
				}
			})
		}
		for item := range queue {
			if err := cmp.Or(ctx.Err(), work(worker, item)); err != nil {
				return err
			}
		}
		return nil
	})
}

// layout has the position of each column in a batch.
type layout map[plan.Column]int

func layoutOf(columns []plan.Column) layout {
	l := make(layout, len(columns))
	for i, c := range columns {
		l[c] = i
	}
	return l
}

func (l layout) positionsOf(columns []plan.Column) []int {
	positions := make([]int, len(columns))
	for i, c := range columns {
		var known bool
		if positions[i], known = l[c]; !known {
			panic(fmt.Errorf("the plan lacks the column %s", c.Name))
		}
	}
	return positions
}

// positionsOf returns where each of some columns is among others.
func positionsOf(columns, among []plan.Column) []int { return layoutOf(among).positionsOf(columns) }

func pick(columns []arrow.Array, positions []int) []arrow.Array {
	picked := make([]arrow.Array, len(positions))
	for i, position := range positions {
		picked[i] = columns[position]
	}
	return picked
}
