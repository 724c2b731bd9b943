package analyze

import (
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/values/collation"
)

// domain is the distinct values of the outer columns that a subquery reads. Joined to the subquery's
// tables, and carried through its steps, it computes the subquery for all of them at once.
type domain struct {
	outer  []plan.Column
	reads  lifter
	values *plan.Shared
	// from has the shared column for each outer one.
	from []plan.Column
}

// joinByDomain decorrelates any subquery, at the cost of keeping the outer rows.
func (a *analyzer) joinByDomain(j *plan.Join) error {
	columns := j.Left.Output()
	d := &domain{outer: plan.SetOf(columns).Of(freeColumns(j.Right))}
	d.reads = lifter(plan.SetOf(d.outer))
	for _, c := range d.outer {
		if !expr.IsOrdered(c.Type) || collation.In(c.Type) != "" {
			return invalid("a subquery can read %s, which is %s, from the query around it only in a plain WHERE: write it as a join", c.Name, c.Type)
		}
	}
	// The columns keep their identity above the join, so the shared rows get others.
	copies := plan.NewProject(j.Left)
	for _, c := range columns {
		copies.Define(plan.Copy(c), c.Expr())
	}
	rows, err := a.share("outer rows", copies)
	if err != nil {
		return err
	}
	var read []plan.Column
	for _, c := range d.outer {
		read = append(read, copies.Columns[slices.Index(columns, c)])
	}
	distinct := rows.Read(read)
	d.from = distinct.Columns
	if d.values, err = a.share("outer values", plan.NewAggregate(distinct, d.from)); err != nil {
		return err
	}
	right, carried := d.carry(j.Right)
	j.Left, j.Right = &plan.SharedRows{Shared: rows, Columns: columns, From: copies.Columns}, right
	j.Condition = expr.And(areSame(d.outer, carried), j.Condition)
	return nil
}

// carry returns a plan that gives the rows of n for each value of the domain, and the columns that have that value.
func (d *domain) carry(n plan.Node) (_ plan.Node, carried []plan.Column) {
	if !d.reads.areReadWithin(n) {
		values := d.values.Read(d.from)
		return &plan.Join{Left: values, Right: n}, values.Columns
	}
	switch n := n.(type) {
	case *plan.Join:
		return d.carryThroughJoin(n)
	case *plan.Union:
		for i, branch := range n.Branches {
			n.Branches[i], carried = d.carry(branch)
			n.From[i] = slices.Concat(n.From[i], carried)
		}
		carried = copiesOf(carried)
		n.Columns = slices.Concat(n.Columns, carried)
		return n, carried
	}
	input := n.Inputs()[0]
	*input, carried = d.carry(*input)
	substituteInNode(n, plan.Renaming(d.outer, carried))
	switch n := n.(type) {
	case *plan.Project:
		n.Pass(carried...)
	case *plan.Expand:
		for _, c := range carried {
			forms{n}.pass(c)
		}
	case *plan.Explode:
		n.Passed = slices.Concat(n.Passed, carried)
	case *plan.Window:
		n.PartitionBy = slices.Concat(carried, n.PartitionBy)
	case *plan.Limit:
		return limitEach(n, carried), carried
	case *plan.Aggregate:
		if n.Keys = slices.Concat(n.Keys, carried); len(n.Keys) == len(carried) {
			return d.withEmptyTotals(n)
		}
	}
	return n, carried
}

func copiesOf(columns []plan.Column) (copies []plan.Column) {
	for _, c := range columns {
		copies = append(copies, plan.Copy(c))
	}
	return copies
}

func (d *domain) carryThroughJoin(j *plan.Join) (_ plan.Node, carried []plan.Column) {
	if j.Dependent {
		j.Left, carried = d.carry(j.Left)
		substituteIn(j, plan.Renaming(d.outer, carried))
		return j, carried
	}
	var ofRight []plan.Column
	if j.Kind == plan.Full || d.reads.areReadWithin(j.Right) {
		j.Right, ofRight = d.carry(j.Right)
	}
	if j.Kind == plan.Inner && ofRight != nil && !d.reads.areReadWithin(j.Left) {
		carried, ofRight = ofRight, nil
	} else {
		j.Left, carried = d.carry(j.Left)
	}
	j.Condition = expr.And(j.Condition.Substitute(plan.Renaming(d.outer, carried)), areSame(ofRight, carried))
	if j.Kind != plan.Full {
		return j, carried
	}
	project, merged := plan.Extend(j), copiesOf(carried)
	for i, c := range merged {
		project.Define(c, expr.Call("coalesce", carried[i].Expr(), ofRight[i].Expr()))
	}
	return project, merged
}

// withEmptyTotals gives a row also to a value without rows, as an aggregate without GROUP BY does.
func (d *domain) withEmptyTotals(totals *plan.Aggregate) (plan.Node, []plan.Column) {
	values, calls := d.values.Read(d.from), slices.Clone(totals.Calls)
	for i, call := range calls {
		totals.Calls[i].Result = plan.Copy(call.Result)
	}
	project := plan.NewProject(&plan.Join{Kind: plan.Left, Left: values, Right: totals, Condition: areSame(values.Columns, totals.Keys)}, values.Columns...)
	for i, call := range calls {
		project.Define(call.Result, orEmptyResult(call.Function, totals.Calls[i].Result))
	}
	return project, values.Columns
}

// limitEach numbers the rows of each partition, to limit each apart.
func limitEach(limit *plan.Limit, partitionBy []plan.Column) plan.Node {
	number := plan.NewColumn("row_number", schema.Type{Kind: schema.Integer})
	numbered := plan.NewWindow(limit.Input, partitionBy, orderOf(limit.Input), plan.WindowCall{Name: "row_number", Call: plan.Call{Result: number}})
	wanted := expr.Build("? > ?", number.Expr(), limit.Offset)
	if limit.Count != plan.NoLimit {
		wanted = expr.And(wanted, expr.Build("? - ? <= ?", number.Expr(), limit.Offset, limit.Count))
	}
	return plan.NewFilter(numbered, wanted)
}

// orderOf returns the keys that a plan's rows are sorted by, and makes it put those out.
func orderOf(n plan.Node) []plan.SortKey {
	switch n := n.(type) {
	case *plan.Sort:
		return n.Keys
	case *plan.Window:
		return n.OrderBy
	case *plan.Filter:
		return orderOf(n.Input)
	case *plan.Project:
		keys := orderOf(n.Input)
		n.Pass(plan.ColumnsOf(keys)...)
		return keys
	}
	return nil
}
