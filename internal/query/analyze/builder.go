package analyze

import (
	"slices"

	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
)

// builder puts steps on top of a plan.
type builder struct {
	*analyzer
	node plan.Node
	// joined counts the subqueries that have been joined to it.
	joined int
	// grouped is set once the rows have been grouped. It rewrites an expression over the rows as one over the groups.
	grouped func(*expr.Expr) (*expr.Expr, error)
}

func (b *builder) overGroups(e *expr.Expr) (*expr.Expr, error) {
	if b.grouped == nil {
		return e, nil
	}
	return b.grouped(e)
}

// prepare returns expressions in a form that can be evaluated on the plan's rows, and joins the subqueries that they need.
func (b *builder) prepare(values ...*expr.Expr) (_ []*expr.Expr, err error) {
	values = slices.Clone(values)
	for i := range values {
		if values[i], err = b.overGroups(values[i]); err != nil {
			return nil, err
		}
		for _, c := range values[i].Attributes() {
			if b.subqueries[c] != nil {
				if err := b.joinSubquery(c); err != nil {
					return nil, err
				}
			}
		}
	}
	return values, nil
}

// compute adds a column for each value that is not one yet. Equal values get the same.
func (b *builder) compute(values ...*expr.Expr) (columns []plan.Column, err error) {
	if values, err = b.prepare(values...); err != nil {
		return nil, err
	}
	project := plan.Extend(b.node)
	columns = make([]plan.Column, len(values))
	met := repeats[int]{}
	for i, value := range values {
		if earlier := met.first(i, values[i:i+1], func(other int) bool { return value.Equal(values[other]) }); earlier < i {
			columns[i] = columns[earlier]
		} else if columns[i], err = project.Compute(value.String(), value); err != nil {
			return nil, err
		}
	}
	b.node = project
	return columns, nil
}

// slot is a column that is to hold a value.
type slot struct {
	column *plan.Column
	value  *expr.Expr
}

// fill is compute for several lists at once. It passes over nil values.
func (b *builder) fill(slots []slot) error {
	slots = slices.DeleteFunc(slots, func(s slot) bool { return s.value == nil })
	values := make([]*expr.Expr, len(slots))
	for i, s := range slots {
		values[i] = s.value
	}
	columns, err := b.compute(values...)
	for i, c := range columns {
		*slots[i].column = c
	}
	return err
}

// slotsFor makes a list with a column for each value.
func slotsFor(columns *[]plan.Column, values []*expr.Expr) (slots []slot) {
	*columns = make([]plan.Column, len(values))
	for i, value := range values {
		slots = append(slots, slot{&(*columns)[i], value})
	}
	return slots
}

// filter takes the conjuncts with subqueries last, so that those are joined to fewer rows.
func (b *builder) filter(condition *expr.Expr) error {
	condition, err := b.overGroups(condition)
	if err != nil {
		return err
	}
	var plain, later []*expr.Expr
	for _, conjunct := range condition.Conjuncts() {
		if slices.ContainsFunc(conjunct.Attributes(), func(c plan.Column) bool { return b.subqueries[c] != nil }) {
			later = append(later, conjunct)
		} else {
			plain = append(plain, conjunct)
		}
	}
	b.node = plan.NewFilter(b.node, plain...)
	for _, conjunct := range later {
		if done, err := b.filterBySubquery(conjunct); err != nil {
			return err
		} else if done {
			continue
		}
		prepared, err := b.prepare(conjunct)
		if err != nil {
			return err
		}
		b.node = plan.NewFilter(b.node, prepared...)
	}
	return nil
}
