package analyze

import (
	"slices"
	"strings"

	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
)

var joinKinds = map[parse.JoinKind]plan.JoinKind{
	parse.Inner: plan.Inner, parse.Left: plan.Left, parse.Right: plan.Left, parse.Full: plan.Full, parse.Semi: plan.Semi, parse.Anti: plan.Anti,
}

func (a *analyzer) join(written *parse.Join, outer *scope) (relation, error) {
	left, err := a.relation(written.Left, outer)
	if err != nil {
		return left, err
	}
	lateral, isLateral := written.Right.(*parse.Lateral)
	rightOuter := outer
	if isLateral {
		if written.Kind != parse.Inner && written.Kind != parse.Left {
			return left, invalid("LATERAL can only follow an inner or a left join")
		}
		if r, isGenerator, err := a.lateralGenerator(left, written, lateral.Relation, outer); isGenerator {
			return r, err
		}
		rightOuter = &scope{left.columns, outer}
	}
	right, err := a.relation(written.Right, rightOuter)
	if err != nil {
		return right, err
	}
	pairs, condition, err := a.joinCondition(written, left, right, outer)
	if err != nil {
		return left, err
	}
	j := &plan.Join{Kind: joinKinds[written.Kind], Left: left.node, Right: right.node}
	if written.Kind == parse.Right {
		j.Left, j.Right = j.Right, j.Left
	}
	if isLateral {
		if err := a.decorrelate(j); err != nil {
			return left, err
		}
	}
	node, err := a.joinOn(j, condition)
	if err != nil {
		return left, err
	}
	if !j.Kind.GivesPairs() {
		right.columns = nil
	}
	return mergeKeys(relation{node, slices.Concat(left.columns, right.columns)}, pairs, written.Kind)
}

// lateralGenerator explodes the left rows directly, where no condition could leave one without a match.
func (a *analyzer) lateralGenerator(left relation, written *parse.Join, right parse.Relation, outer *scope) (_ relation, isGenerator bool, err error) {
	var alias parse.Alias
	if aliased, hasAlias := right.(*parse.Aliased); hasAlias {
		right, alias = aliased.Relation, aliased.Alias
	}
	call, isCall := right.(*parse.TableFunction)
	if !isCall || generators[call.Name] == nil || written.Using != nil || written.Natural || written.On != nil && written.On.String() != "TRUE" {
		return left, false, nil
	}
	g, err := a.resolver("FROM", &scope{left.columns, outer}).generator(call.Name, call.Args)
	if err != nil {
		return left, true, err
	}
	g.Outer = g.Outer || written.Kind == parse.Left
	made, err := relation{columns: namesOf("", g.Made())}.as(alias)
	b := builder{analyzer: a, node: left.node}
	if err == nil {
		err = b.explode(g)
	}
	return relation{b.node, slices.Concat(left.columns, made.columns)}, true, err
}

// keyPair is a column of each side that USING names.
type keyPair struct{ left, right named }

func (a *analyzer) joinCondition(written *parse.Join, left, right relation, outer *scope) (pairs []keyPair, condition *expr.Expr, err error) {
	names := slices.Clone(written.Using)
	for _, n := range visible(left.columns) {
		if written.Natural && slices.ContainsFunc(visible(right.columns), n.isNamesake) {
			names = append(names, n.name)
		}
	}
	for _, name := range names {
		var sides [2]named
		for i, side := range []relation{left, right} {
			e, err := a.resolver("USING", &scope{columns: side.columns}).column([]string{name})
			if err != nil {
				return nil, nil, err
			}
			sides[i] = named{name: e.Label(), column: e.Attribute()}
		}
		pairs = append(pairs, keyPair{sides[0], sides[1]})
		condition = expr.And(condition, expr.Build("? = ?", sides[0].expr(), sides[1].expr()))
	}
	condition, err = a.resolver("ON", &scope{slices.Concat(left.columns, right.columns), outer}).condition(expr.And(condition, written.On))
	return pairs, condition, err
}

func (n named) isNamesake(other named) bool { return strings.EqualFold(n.name, other.name) }

// joinOn adds a condition. A subquery in that of an outer join is joined to the one side that it reads.
func (a *analyzer) joinOn(j *plan.Join, condition *expr.Expr) (plan.Node, error) {
	b := builder{analyzer: a, node: j}
	if j.Kind == plan.Inner {
		err := b.filter(condition)
		return b.node, err
	}
	for _, c := range condition.Attributes() {
		if a.subqueries[c] == nil {
			continue
		}
		side, reads := &j.Right, a.readBy(c)
		if len(plan.SetOf(j.Left.Output()).Of(reads)) > 0 {
			if side = &j.Left; len(plan.SetOf(j.Right.Output()).Of(reads)) > 0 {
				return nil, invalid("a subquery in the ON of an outer join can read the columns of only one side")
			}
		}
		b.node = *side
		if err := b.joinSubquery(c); err != nil {
			return nil, err
		}
		*side = b.node
	}
	j.Condition = expr.And(j.Condition, condition)
	return j, nil
}

// mergeKeys puts one column for each pair of keys first, and hides the pair.
func mergeKeys(r relation, pairs []keyPair, kind parse.JoinKind) (_ relation, err error) {
	if len(pairs) == 0 {
		return r, nil
	}
	project, merged := plan.Extend(r.node), make([]named, len(pairs))
	for i, pair := range pairs {
		switch merged[i] = pair.left; kind {
		case parse.Right:
			merged[i] = pair.right
		case parse.Full:
			if merged[i].column, err = project.Compute(pair.left.name, expr.Call("coalesce", pair.left.expr(), pair.right.expr())); err != nil {
				return r, err
			}
		}
		for position, n := range r.columns {
			if n.isNamesake(pair.left) {
				r.columns[position].hidden = true
			}
		}
	}
	return relation{project, append(merged, r.columns...)}, nil
}
