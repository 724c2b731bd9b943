package analyze

import (
	"fmt"
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
)

// commonTypes returns a type for each column of some rows, which must have the same number of those.
func commonTypes(place string, rows [][]typed) ([]schema.Type, error) {
	types := make([]schema.Type, len(rows[0]))
	// Strings come last, so that they yield to the other types.
	for _, takeStrings := range []bool{false, true} {
		for number, row := range rows {
			if len(row) != len(types) {
				return nil, invalid("in %s, part %d has %d columns and the first has %d", place, number+1, len(row), len(types))
			}
			for i, value := range row {
				if value.typ.Kind == schema.String != takeStrings {
					continue
				}
				common, ok := expr.CommonType(types[i], value.typ)
				if !ok {
					return nil, invalid("in %s, column %d is %s in part %d, but %s in others", place, i+1, value.typ, number+1, types[i])
				}
				types[i] = common
			}
		}
	}
	return types, nil
}

// unite converts the rows of some plans to common types, as a Union of them.
func unite(place string, inputs []plan.Node, rows [][]typed) (*plan.Union, error) {
	types, err := commonTypes(place, rows)
	if err != nil {
		return nil, err
	}
	u := &plan.Union{From: make([][]plan.Column, len(inputs))}
	padded := make([]bool, len(types))
	for i, t := range types {
		c := plan.NewColumn(rows[0][i].Label(), t)
		if padded[i] = !slices.ContainsFunc(rows, func(row []typed) bool { return !isCharColumn(row[i].as(t)) }); padded[i] {
			c.Metadata = rows[0][i].Attribute().Metadata
		}
		u.Columns = append(u.Columns, c)
	}
	for branch, input := range inputs {
		project := plan.NewProject(input)
		for i, value := range rows[branch] {
			converted := value.as(types[i])
			// A filter must compare alike above the union and when it is pushed into a branch.
			if !padded[i] && isCharColumn(converted) {
				converted = expr.Call("concat", converted)
			}
			c, err := project.Compute(value.Label(), converted)
			if err != nil {
				return nil, err
			}
			u.From[branch] = append(u.From[branch], c)
		}
		u.Branches = append(u.Branches, project)
	}
	return u, nil
}

func isCharColumn(e *expr.Expr) bool {
	if c := e.Attribute(); c == nil || c.Type.Kind != schema.String {
		return false
	}
	bound, err := expr.BindAttributes(e)
	return err == nil && bound.IsChar()
}

func (a *analyzer) setOperation(written *parse.SetOperation, outer *scope) (r relation, err error) {
	inputs, rows := make([]plan.Node, len(written.Operands)), make([][]typed, len(written.Operands))
	for i, operand := range written.Operands {
		if r, err = a.body(operand, outer); err != nil {
			return r, err
		}
		inputs[i] = r.node
		for _, n := range r.columns {
			rows[i] = append(rows[i], typed{Expr: n.expr(), typ: n.column.Type})
		}
	}
	u, err := unite(written.Operator, inputs, rows)
	if err != nil {
		return r, err
	}
	if r = (relation{u, namesOf("", u.Columns)}); written.Operator == "UNION" && written.All {
		return r, nil
	}
	for _, c := range u.Columns {
		if err := checkOrdered(written.Operator, typed{Expr: c.Expr(), typ: c.Type}); err != nil {
			return r, err
		}
	}
	if written.Operator != "UNION" {
		r.node = matchRows(u, written.Operator == "INTERSECT", written.All)
		for i := range r.columns {
			r.columns[i].column = u.From[0][i]
		}
	}
	if !written.All {
		r.node = plan.NewAggregate(r.node, columnsOf(r.columns))
	}
	return r, nil
}

// matchRows keeps the rows of the first of two branches that are in the second, or those that are not.
func matchRows(u *plan.Union, inBoth, countsCopies bool) plan.Node {
	sides, columns := [2]plan.Node(u.Branches), [2][]plan.Column(u.From)
	for i := 0; countsCopies && i < len(sides); i++ {
		// Numbered, the copies of a row match one to one.
		number := plan.NewColumn("copy", schema.Type{Kind: schema.Integer})
		sides[i] = plan.NewWindow(sides[i], columns[i], nil, plan.WindowCall{Name: "row_number", Call: plan.Call{Result: number}})
		columns[i] = append(columns[i][:len(columns[i]):len(columns[i])], number)
	}
	j := &plan.Join{Kind: plan.Anti, Left: sides[0], Right: sides[1], Condition: areSame(columns[0], columns[1])}
	if inBoth {
		j.Kind = plan.Semi
	}
	return j
}

// areSame holds where each column equals its counterpart, or both are null.
func areSame(columns, others []plan.Column) *expr.Expr {
	tests := make([]*expr.Expr, len(columns))
	for i, c := range columns {
		tests[i] = expr.Build("? <=> ?", c.Expr(), others[i].Expr())
	}
	return expr.And(tests...)
}

func (a *analyzer) values(written *parse.Values, outer *scope) (r relation, err error) {
	rows, readsColumns := make([][]typed, len(written.Rows)), false
	for i, row := range written.Rows {
		if rows[i], err = a.resolver("VALUES", &scope{outer: outer}).resolveAll(row); err != nil {
			return r, err
		}
		for _, value := range rows[i] {
			readsColumns = readsColumns || len(plan.Uses(value.Expr)) > 0
		}
	}
	if readsColumns {
		r.node, err = a.computedValues(rows)
	} else {
		r.node, err = constantValues(rows)
	}
	if err != nil {
		return r, err
	}
	for i, c := range r.node.Output() {
		c.Name = fmt.Sprintf("col%d", i+1)
	}
	r.columns = namesOf("", r.node.Output())
	return r, nil
}

func constantValues(rows [][]typed) (plan.Node, error) {
	types, err := commonTypes("VALUES", rows)
	if err != nil {
		return nil, err
	}
	v := &plan.Values{Rows: make([][]*expr.Expr, len(rows))}
	for i, t := range types {
		v.Columns = append(v.Columns, plan.NewColumn("", t))
		for number, row := range rows {
			v.Rows[number] = append(v.Rows[number], row[i].as(t))
		}
	}
	return v, nil
}

// computedValues takes rows with subqueries, or with columns of a query around them.
func (a *analyzer) computedValues(rows [][]typed) (plan.Node, error) {
	inputs := make([]plan.Node, len(rows))
	for i, row := range rows {
		b := builder{analyzer: a, node: plan.OneRow()}
		for _, value := range row {
			if _, err := b.prepare(value.Expr); err != nil {
				return nil, err
			}
		}
		inputs[i] = b.node
	}
	return unite("VALUES", inputs, rows)
}
