package exec

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/values"
)

// evaluator is an expression over the batches of some step. It is safe for concurrent use.
type evaluator struct {
	// bound is nil for one that is just a column.
	bound     *expr.Bound
	positions []int
}

func (r *run) evaluator(ctx context.Context, e *expr.Expr, input []plan.Column) (*evaluator, error) {
	e, err := r.withFixed(ctx, e)
	if err != nil {
		return nil, err
	}
	bound, err := expr.BindAttributes(e)
	return &evaluator{bound, positionsOf(e.Attributes(), input)}, err
}

func (e *evaluator) matches(b batch) ([]int32, error) {
	return e.bound.Select(pick(b.columns, e.positions), b.rows)
}

// projection computes a list of columns.
type projection []*evaluator

func (r *run) projection(ctx context.Context, list []*expr.Expr, input []plan.Column) (p projection, err error) {
	positions := map[plan.Column]int{}
	for i, c := range input {
		positions[c] = i
	}
	p = make(projection, len(list))
	for i, value := range list {
		if position, isColumn := positions[value.Attribute()]; isColumn {
			p[i] = &evaluator{positions: []int{position}}
		} else if p[i], err = r.evaluator(ctx, value, input); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p projection) apply(b batch) (_ batch, err error) {
	columns := make([]arrow.Array, len(p))
	for i, e := range p {
		if e.bound == nil {
			columns[i] = b.columns[e.positions[0]]
		} else if columns[i], err = e.bound.Eval(pick(b.columns, e.positions), b.rows); err != nil {
			return b, err
		}
	}
	b.columns = columns
	return b, nil
}

var errSeveralRows = errors.New("a subquery that is used as a value gave more than one row")

// withFixed puts in the values of the subqueries that an expression uses, and runs those that have not run yet.
func (r *run) withFixed(ctx context.Context, e *expr.Expr) (*expr.Expr, error) {
	found := false
	for _, c := range e.Attributes() {
		if found = found || c.Fixed; c.Fixed && r.fixed[c] == nil {
			value, err := r.scalar(ctx, r.scalars[c])
			if err != nil {
				return nil, err
			}
			r.fixed[c] = expr.Value(c.Type, value)
		}
	}
	if !found {
		return e, nil
	}
	return e.Substitute(func(c plan.Column) *expr.Expr { return r.fixed[c] }), nil
}

func (r *run) scalar(ctx context.Context, s *plan.Scalar) (value any, err error) {
	position, rows := positionsOf([]plan.Column{s.Value}, s.Root.Output())[0], 0
	err = r.produce(ctx, s.Root, demand{workers: 1}, func(_ int, b batch) error {
		if rows += b.rows; rows > 1 {
			return errSeveralRows
		}
		value = values.At(b.columns[position], 0)
		return nil
	})
	return value, err
}
