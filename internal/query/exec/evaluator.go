package exec

import (
	"context"
	"errors"
	"slices"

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

func (r *run) evaluator(ctx context.Context, e *expr.Expr, input layout) (*evaluator, error) {
	e, err := r.withFixed(ctx, e)
	if err != nil {
		return nil, err
	}
	bound, err := expr.BindAttributes(e)
	return &evaluator{bound, input.positionsOf(e.Attributes())}, err
}

func (e *evaluator) matches(b batch) ([]int32, error) {
	return e.bound.Select(pick(b.columns, e.positions), b.rows)
}

// projection computes a list of columns. Each sees the input's, followed by those before it in the list.
type projection []*evaluator

func (r *run) projection(ctx context.Context, list []*expr.Expr, input []plan.Column) (p projection, err error) {
	// Looking further back would take long in a wide list.
	const mostReused = 16
	p, positions := make(projection, len(list)), layoutOf(input)
	var computed []*expr.Expr
	var results []plan.Column
	for i, value := range list {
		if position, isColumn := positions[value.Attribute()]; isColumn {
			p[i] = &evaluator{positions: []int{position}}
			continue
		}
		shorter := value.Replace(func(part *expr.Expr) *expr.Expr {
			for earlier := max(len(computed)-mostReused, 0); earlier < len(computed); earlier++ {
				if part.Equal(computed[earlier]) {
					return results[earlier].Expr()
				}
			}
			return nil
		})
		if p[i], err = r.evaluator(ctx, shorter, positions); err != nil {
			return nil, err
		}
		if value.FieldName() == "" && len(plan.Uses(value)) > 0 && !value.IsVolatile() {
			result := plan.NewColumn(value.String(), p[i].bound.Type())
			computed, results, positions[result] = append(computed, value), append(results, result), len(input)+i
		}
	}
	return p, nil
}

func (p projection) apply(b batch) (batch, error) {
	columns := slices.Grow(slices.Clip(b.columns), len(p))
	for _, e := range p {
		if e.bound == nil {
			columns = append(columns, columns[e.positions[0]])
			continue
		}
		column, err := e.bound.Eval(pick(columns, e.positions), b.rows)
		if err != nil {
			return b, err
		}
		columns = append(columns, column)
	}
	b.columns = columns[len(b.columns):]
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
