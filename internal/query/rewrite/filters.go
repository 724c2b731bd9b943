package rewrite

import (
	"slices"

	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/values/collation"
)

// take removes the conditions that pass a test from a list, and returns them.
func take(conditions *[]*expr.Expr, test func(*expr.Expr) bool) (taken []*expr.Expr) {
	var left []*expr.Expr
	for _, condition := range *conditions {
		if !condition.IsVolatile() && test(condition) {
			taken = append(taken, condition)
		} else {
			left = append(left, condition)
		}
	}
	*conditions = left
	return taken
}

func anyCondition(*expr.Expr) bool { return true }

// pushFilters returns the rows of n for which some conditions hold, with each tested as early as it can be.
func pushFilters(n plan.Node, conditions []*expr.Expr) plan.Node {
	var passing []*expr.Expr
	switch n := n.(type) {
	case *plan.Filter:
		return pushFilters(n.Input, slices.Concat(conjuncts(n.Condition), conditions))
	case *plan.Scan:
		n.Filter = expr.And(take(&conditions, anyCondition)...)
	case *plan.Join:
		pushIntoJoin(n, &conditions)
		return plan.NewFilter(n, conditions...)
	case *plan.Union:
		passing = take(&conditions, anyCondition)
		for i, branch := range n.Branches {
			n.Branches[i] = pushFilters(branch, substituted(passing, plan.Renaming(n.Columns, n.From[i])))
		}
		return plan.NewFilter(n, conditions...)
	case *plan.Project:
		passing = throughProject(n, &conditions)
	case *plan.Sort:
		passing = take(&conditions, anyCondition)
	case *plan.Explode:
		passing = take(&conditions, plan.SetOf(n.Passed).Covers)
	case *plan.Window:
		passing = take(&conditions, sameInGroup(n.PartitionBy).Covers)
	case *plan.Aggregate:
		if len(n.Keys) > 0 {
			passing = take(&conditions, sameInGroup(n.Keys).Covers)
		}
	}
	for _, input := range n.Inputs() {
		*input = pushFilters(*input, passing)
	}
	return plan.NewFilter(n, conditions...)
}

// sameInGroup leaves out the keys whose values a collation makes equal though they differ.
func sameInGroup(keys []plan.Column) plan.Set {
	return plan.SetOf(slices.DeleteFunc(slices.Clone(keys), func(c plan.Column) bool { return collation.In(c.Type) != "" }))
}

func substituted(conditions []*expr.Expr, replacement func(plan.Column) *expr.Expr) (all []*expr.Expr) {
	for _, condition := range conditions {
		all = append(all, conjuncts(condition.Substitute(replacement))...)
	}
	return all
}

func throughProject(p *plan.Project, conditions *[]*expr.Expr) []*expr.Expr {
	// Each projection could otherwise double a condition.
	const mostGrowth = 100
	values := map[plan.Column]*expr.Expr{}
	for i, c := range p.Columns {
		values[c] = p.Values[i]
	}
	valueOf := func(c plan.Column) *expr.Expr { return values[c] }
	return substituted(take(conditions, func(condition *expr.Expr) bool {
		below := condition.Substitute(valueOf)
		return !below.IsVolatile() && below.Size() <= condition.Size()+mostGrowth
	}), valueOf)
}

func pushIntoJoin(j *plan.Join, above *[]*expr.Expr) {
	narrowKind(j, *above)
	left, right := plan.SetOf(j.Left.Output()), plan.SetOf(j.Right.Output())
	on := conjuncts(j.Condition)
	var toLeft, toRight []*expr.Expr
	if j.Kind == plan.Inner {
		on = append(on, take(above, anyCondition)...)
	}
	if j.Kind == plan.Inner || j.Kind == plan.Semi {
		toLeft = take(&on, left.Covers)
		toLeft = append(toLeft, implied(on, left)...)
	}
	if j.Kind != plan.Full {
		toLeft = append(toLeft, take(above, left.Covers)...)
		toRight = take(&on, right.Covers)
		toRight = append(toRight, implied(on, right)...)
	}
	j.Left, j.Right, j.Condition = pushFilters(j.Left, toLeft), pushFilters(j.Right, toRight), expr.And(on...)
}

// narrowKind leaves out the rows of an outer join that have nulls for a side, if a condition above it drops those.
func narrowKind(j *plan.Join, above []*expr.Expr) {
	if j.Kind == plan.Full && rejectsNulls(above, j.Right) {
		j.Kind, j.Left, j.Right = plan.Left, j.Right, j.Left
	} else if j.Kind == plan.Full && rejectsNulls(above, j.Left) {
		j.Kind = plan.Left
	}
	if j.Kind == plan.Left && rejectsNulls(above, j.Right) {
		j.Kind = plan.Inner
	}
}

func rejectsNulls(conditions []*expr.Expr, side plan.Node) bool {
	columns := plan.SetOf(side.Output())
	return slices.ContainsFunc(conditions, func(condition *expr.Expr) bool {
		bound, err := expr.BindAttributes(condition)
		inputs := condition.Attributes()
		return err == nil && bound.RejectsNulls(func(i int) bool { return columns[inputs[i]] })
	})
}

// conjuncts also takes out of an OR what all its sides have in common, which may be a join's key.
func conjuncts(condition *expr.Expr) (all []*expr.Expr) {
	for _, conjunct := range condition.Conjuncts() {
		sides := conjunct.Disjuncts()
		if len(sides) == 1 || conjunct.IsVolatile() || canFail(conjunct) {
			all = append(all, conjunct)
			continue
		}
		common := sides[0].Conjuncts()
		for _, side := range sides[1:] {
			common = slices.DeleteFunc(common, func(part *expr.Expr) bool { return !slices.ContainsFunc(side.Conjuncts(), part.Equal) })
		}
		for i, side := range sides {
			sides[i] = expr.And(slices.DeleteFunc(side.Conjuncts(), func(part *expr.Expr) bool { return slices.ContainsFunc(common, part.Equal) })...)
		}
		if all = append(all, common...); !slices.Contains(sides, nil) {
			all = append(all, expr.Or(sides...))
		}
	}
	return all
}

func canFail(e *expr.Expr) bool {
	bound, err := expr.BindAttributes(e)
	return err != nil || bound.CanFail()
}

// implied returns what some ORs say of a few columns alone: (a AND x) OR (b AND y) holds only where a OR b does.
func implied(conditions []*expr.Expr, columns plan.Set) (weaker []*expr.Expr) {
	for _, condition := range conditions {
		sides := condition.Disjuncts()
		if len(sides) == 1 || columns.Covers(condition) {
			continue
		}
		for i, side := range sides {
			parts := side.Conjuncts()
			sides[i] = expr.And(take(&parts, func(part *expr.Expr) bool { return columns.Covers(part) && !canFail(part) })...)
		}
		if !slices.Contains(sides, nil) {
			weaker = append(weaker, expr.Or(sides...))
		}
	}
	return weaker
}
