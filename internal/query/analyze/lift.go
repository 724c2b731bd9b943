package analyze

import (
	"slices"

	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
)

// decorrelate takes a join whose right side may read the columns of its left, and makes it one whose right side does not.
func (a *analyzer) decorrelate(j *plan.Join) error {
	outer := lifter(plan.SetOf(j.Left.Output()))
	if right, conditions, ok := outer.lift(j.Right); ok {
		j.Right, j.Condition = right, expr.And(expr.And(conditions...), j.Condition)
		return nil
	}
	// The left rows cannot be kept while they depend on a query further out, so that comes first.
	if j.Dependent = len(freeColumns(j.Left)) > 0; j.Dependent {
		return nil
	}
	return a.joinByDomain(j)
}

// finish decorrelates the joins that have had to wait, in a plan that reads nothing from around it.
func (a *analyzer) finish(n plan.Node) error {
	j, isJoin := n.(*plan.Join)
	if isJoin && j.Dependent {
		j.Dependent = false
		if err := a.joinByDomain(j); err != nil {
			return err
		}
	}
	for _, input := range n.Inputs() {
		if err := a.finish(*input); err != nil {
			return err
		}
	}
	return nil
}

// lifter is the columns of an outer query. It lifts the conditions that read those out of a subquery, to where they can join the two.
type lifter plan.Set

func (outer lifter) areReadBy(n plan.Node) bool {
	return slices.ContainsFunc(plan.UsedBy(n), plan.Set(outer).Has)
}

func (outer lifter) areReadWithin(n plan.Node) bool {
	return outer.areReadBy(n) || slices.ContainsFunc(n.Inputs(), func(input *plan.Node) bool { return outer.areReadWithin(*input) })
}

// lift returns a plan whose rows are those of n where the conditions hold. It leaves n as it is.
func (outer lifter) lift(n plan.Node) (_ plan.Node, conditions []*expr.Expr, ok bool) {
	if !outer.areReadWithin(n) {
		return n, nil, true
	}
	switch n := n.(type) {
	case *plan.Filter:
		input, conditions, ok := outer.lift(n.Input)
		own, lifted := outer.split(n.Condition)
		return plan.NewFilter(input, own), append(conditions, lifted...), ok && !n.Condition.IsVolatile()
	case *plan.Project:
		return outer.liftOverProject(n)
	case *plan.Join:
		return outer.liftOverJoin(n)
	case *plan.Aggregate:
		if len(n.Keys) > 0 {
			return outer.liftOverGroups(n)
		}
	}
	return n, nil, false
}

func (outer lifter) split(condition *expr.Expr) (_ *expr.Expr, lifted []*expr.Expr) {
	var own []*expr.Expr
	for _, conjunct := range condition.Conjuncts() {
		if plan.Set(outer).Touches(conjunct) {
			lifted = append(lifted, conjunct)
		} else {
			own = append(own, conjunct)
		}
	}
	return expr.And(own...), lifted
}

func (outer lifter) liftOverProject(n *plan.Project) (plan.Node, []*expr.Expr, bool) {
	input, conditions, ok := outer.lift(n.Input)
	if !ok || outer.areReadBy(n) {
		return n, nil, false
	}
	project := plan.NewProject(input)
	for i, c := range n.Columns {
		project.Define(c, n.Values[i])
		// It would now be evaluated for rows that the conditions guarded it against.
		if value, _ := typeOf(n.Values[i]); value.canFail && !onlyEqualities(conditions) {
			return n, nil, false
		}
	}
	project.Pass(plan.SetOf(input.Output()).Of(plan.Uses(expr.And(conditions...)))...)
	return project, conditions, true
}

func onlyEqualities(conditions []*expr.Expr) bool {
	return !slices.ContainsFunc(conditions, func(e *expr.Expr) bool {
		_, _, _, isEquality := e.Equality()
		return !isEquality
	})
}

func (outer lifter) liftOverJoin(n *plan.Join) (plan.Node, []*expr.Expr, bool) {
	if n.Kind == plan.Full || (n.Kind != plan.Inner || n.Dependent) && (outer.areReadBy(n) || outer.areReadWithin(n.Right)) {
		return n, nil, false
	}
	left, ofLeft, leftOK := outer.lift(n.Left)
	right, ofRight, rightOK := outer.lift(n.Right)
	own, lifted := outer.split(n.Condition)
	return &plan.Join{Kind: n.Kind, Left: left, Right: right, Condition: own, Marker: n.Marker, Dependent: n.Dependent}, slices.Concat(ofLeft, ofRight, lifted), leftOK && rightOK
}

// liftOverGroups groups also by what the conditions equate with the outer columns. No other condition can pass.
func (outer lifter) liftOverGroups(n *plan.Aggregate) (_ plan.Node, lifted []*expr.Expr, ok bool) {
	input, conditions, ok := outer.lift(n.Input)
	if !ok || len(conditions) == 0 {
		return n, nil, false
	}
	inner, project, keys := plan.SetOf(input.Output()), plan.Extend(input), slices.Clone(n.Keys)
	for _, condition := range conditions {
		if !inner.Touches(condition) {
			lifted = append(lifted, condition)
			continue
		}
		own, other, nullSafe, isEquality := condition.Comparands()
		if isEquality && !inner.Covers(own) {
			own, other = other, own
		}
		if !isEquality || !inner.Covers(own) || inner.Touches(other) {
			return n, nil, false
		}
		key, err := project.Compute(own.String(), own)
		if err != nil {
			return n, nil, false
		}
		template := "? = ?"
		if nullSafe {
			template = "? <=> ?"
		}
		keys, lifted = append(keys, key), append(lifted, expr.Build(template, other, key.Expr()))
	}
	return plan.NewAggregate(project, keys, n.Calls...), lifted, true
}
