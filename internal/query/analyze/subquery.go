package analyze

import (
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/internal/query/aggregate"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
)

// subquery is one that must be joined to the rows that it is evaluated for.
type subquery struct {
	kind parse.SubqueryKind
	relation
	// operands are what IN looks for, one for each column.
	operands []*expr.Expr
}

func (r resolver) subquery(written *parse.Subquery, args []*expr.Expr) (*expr.Expr, error) {
	defer func(before *parse.Select) { r.listing = before }(r.listing)
	if written.Kind == parse.In && r.changes {
		r.listing, _ = written.Query.Body.(*parse.Select)
	}
	inner, err := r.query(written.Query, r.scope)
	if err != nil {
		return nil, err
	}
	s, t := &subquery{kind: written.Kind, relation: inner}, booleanType
	switch isCorrelated := len(freeColumns(inner.node)) > 0; {
	case s.kind == parse.In:
		if s.operands, err = r.operandsOfIn(args[0], inner.columns); err != nil {
			return nil, err
		}
	case s.kind == parse.Exists && !isCorrelated:
		return expr.Build("? > 0", r.countOf(plan.NewLimit(inner.node, 0, 1))), nil
	case s.kind == parse.Exists:
	case len(inner.columns) != 1:
		return nil, invalid("a subquery that is used as a value must have one column, but %.100s has %d", written.Spell(nil), len(inner.columns))
	case !isCorrelated:
		return r.fixed(inner.node, inner.columns[0].column), nil
	default:
		t = inner.columns[0].column.Type
	}
	c := plan.NewColumn(fmt.Sprintf("subquery%d", r.queries), t)
	r.subqueries[c] = s
	return c.Expr(), nil
}

// checkListsOwnColumns refuses id IN (SELECT id FROM other) where other has no id, so that each row finds its own.
func checkListsOwnColumns(written *parse.Select, own *scope) error {
	for _, item := range written.Items {
		name := item.Value.Name()
		for s := own; s != nil && len(name) == 1; s = s.outer {
			found, err := s.find(name)
			if err != nil || found != nil && s == own {
				break
			} else if found == nil {
				continue
			}
			var names []string
			for _, column := range own.columns {
				names = append(names, column.name)
			}
			return invalid("the subquery of IN has no column %s of its own, only %s, and so lists that of the row itself: "+
				"if that is meant, put the table's alias before it", item.Value, strings.Join(names, ", "))
		}
	}
	return nil
}

func (r resolver) operandsOfIn(written *expr.Expr, columns []named) (operands []*expr.Expr, _ error) {
	parts := []*expr.Expr{written}
	if len(columns) > 1 && written.Function() == "struct" {
		parts = written.Args()
	}
	resolved, err := r.resolveAll(parts)
	if err != nil {
		return nil, err
	}
	if len(resolved) != len(columns) {
		return nil, invalid("IN looks for %d values, but its subquery has %d columns", len(resolved), len(columns))
	}
	for i, value := range resolved {
		test, err := typeOf(expr.Build("? = ?", value.Expr, columns[i].expr()))
		if err != nil {
			return nil, err
		}
		operands = append(operands, test.Args()[0])
	}
	return operands, nil
}

// fixed stands for the value of a column in the only row of a plan.
func (a *analyzer) fixed(n plan.Node, value plan.Column) *expr.Expr {
	c := plan.NewColumn(fmt.Sprintf("value%d", len(a.scalars)+1), value.Type)
	c.Fixed = true
	a.scalars = append(a.scalars, &plan.Scalar{Root: n, Value: value, Fixed: c})
	return c.Expr()
}

func (a *analyzer) countOf(n plan.Node) *expr.Expr {
	count := plan.Call{Function: aggregate.Of("count"), Result: plan.NewColumn("count(*)", longType)}
	return a.fixed(plan.NewAggregate(n, nil, count), count.Result)
}

// readBy returns the columns that the subquery which a column stands for needs of the rows around it.
func (a *analyzer) readBy(c plan.Column) []plan.Column {
	s := a.subqueries[c]
	if s == nil {
		return []plan.Column{c}
	}
	columns := freeColumns(s.node)
	for _, used := range plan.Uses(expr.Call("", s.operands...)) {
		columns = append(columns, a.readBy(used)...)
	}
	return columns
}

// take removes a subquery from those that wait, and makes it fit the plan's rows.
func (b *builder) take(c plan.Column) (s *subquery, err error) {
	if b.joined++; b.joined > maxSteps {
		return nil, invalid("a SELECT has more than %d subqueries that are correlated or follow IN: compute several values in one, and join it", maxSteps)
	}
	s = b.subqueries[c]
	delete(b.subqueries, c)
	for _, free := range freeColumns(s.node) {
		grouped, err := b.overGroups(free.Expr())
		if err != nil {
			return nil, err
		}
		substituteIn(s.node, plan.Renaming([]plan.Column{free}, []plan.Column{grouped.Attribute()}))
	}
	if len(s.operands) > 0 {
		columns, err := b.compute(s.operands...)
		if err != nil {
			return nil, err
		}
		for i, column := range columns {
			s.operands[i] = column.Expr()
		}
	}
	return s, nil
}

func substituteIn(n plan.Node, replacement func(plan.Column) *expr.Expr) {
	plan.Walk(n, func(n plan.Node) { substituteInNode(n, replacement) })
}

func substituteInNode(n plan.Node, replacement func(plan.Column) *expr.Expr) {
	for _, e := range n.Expressions() {
		*e = (*e).Substitute(replacement)
	}
}

// equality holds where the subquery's row has the operands. It is nil for EXISTS.
func (s *subquery) equality() (test *expr.Expr) {
	for i, operand := range s.operands {
		test = expr.And(test, expr.Build("? = ?", operand, s.columns[i].expr()))
	}
	return test
}

// nullTests hold where the subquery's row has a null, and where the operands have one.
func (s *subquery) nullTests() (tests [2]*expr.Expr) {
	for i, operand := range s.operands {
		tests[0], tests[1] = expr.Or(tests[0], expr.Build("? IS NULL", s.columns[i].expr())), expr.Or(tests[1], expr.Build("? IS NULL", operand))
	}
	return tests
}

// correlate joins a subquery to the plan.
func (b *builder) correlate(kind plan.JoinKind, s *subquery) (*plan.Join, error) {
	j := &plan.Join{Kind: kind, Left: b.node, Right: s.node}
	if s.kind == parse.Exists {
		j.Right = onlyRowsOf(j.Right)
	}
	b.node = j
	return j, b.decorrelate(j)
}

// onlyRowsOf drops the steps that do not decide whether there is a row.
func onlyRowsOf(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Project, *plan.Sort:
		return onlyRowsOf(*n.Inputs()[0])
	case *plan.Limit:
		if n.Offset == 0 && n.Count != 0 {
			return onlyRowsOf(n.Input)
		}
	}
	return n
}

// filterBySubquery takes a conjunct that is just EXISTS, NOT EXISTS or IN.
func (b *builder) filterBySubquery(conjunct *expr.Expr) (done bool, err error) {
	kind := plan.Semi
	if negated := conjunct.Negated(); negated != nil {
		kind, conjunct = plan.Anti, negated
	}
	s := b.subqueries[conjunct.Attribute()]
	if s == nil || s.kind == parse.Scalar || s.kind == parse.In && kind == plan.Anti {
		return false, nil
	}
	if s, err = b.take(conjunct.Attribute()); err != nil {
		return true, err
	}
	j, err := b.correlate(kind, s)
	j.Condition = expr.And(j.Condition, s.equality())
	// An alias may lead to the same subquery again.
	known := plan.Extend(j)
	known.Define(conjunct.Attribute(), expr.Value(booleanType, kind == plan.Semi))
	b.node = known
	return true, err
}

// joinSubquery adds the column that stands for a subquery to the plan.
func (b *builder) joinSubquery(c plan.Column) error {
	s, err := b.take(c)
	if err != nil {
		return err
	}
	// Rows that depend on a query further out cannot be shared, as a join for IN needs them to be.
	if s.kind == parse.In && len(freeColumns(&plan.Join{Left: b.node, Right: s.node})) > 0 {
		s = s.asScalar()
	}
	if s.kind == parse.Scalar {
		return b.joinScalar(c, s)
	}
	j, err := b.correlate(plan.Mark, s)
	if j.Marker = c; err != nil || s.kind == parse.Exists {
		return err
	}
	return b.markIn(c, j, s)
}

// asScalar computes an IN as an aggregate, which compares the operands with every row.
func (s *subquery) asScalar() *subquery {
	const inDoubt, found = 1, 2
	verdicts, verdict := plan.NewProject(s.node), plan.NewColumn("verdict", longType)
	verdicts.Define(verdict, expr.Build("CASE WHEN ? THEN ? WHEN ? IS NULL THEN ? END", s.equality(), int64(found), s.equality(), int64(inDoubt)))
	best := plan.Call{Function: aggregate.Of("max", longType), Args: []plan.Column{verdict}, Result: plan.Copy(verdict)}
	results, result := plan.NewProject(plan.NewAggregate(verdicts, nil, best)), plan.NewColumn("in", booleanType)
	results.Define(result, expr.Build("CASE ? WHEN ? THEN true WHEN ? THEN NULL ELSE false END", best.Result.Expr(), found, inDoubt))
	return &subquery{kind: parse.Scalar, relation: relation{results, namesOf("", results.Columns)}}
}

// markIn completes the join for an IN, which is null where it finds no row but a null leaves that in doubt.
func (b *builder) markIn(c plan.Column, j *plan.Join, s *subquery) error {
	columns := j.Right.Output()
	shared, err := b.share("IN", j.Right)
	if err != nil {
		return err
	}
	correlation := j.Condition
	read := func(e *expr.Expr) (plan.Node, *expr.Expr) {
		rows := shared.Read(columns)
		return rows, e.Substitute(plan.Renaming(columns, rows.Columns))
	}
	j.Marker = plan.NewColumn("found", booleanType)
	j.Right, j.Condition = read(expr.And(correlation, s.equality()))
	var inDoubt *expr.Expr
	if value := s.columns[0]; correlation == nil && len(s.columns) == 1 && value.column.Type.Kind.IsScalar() {
		all, _ := read(nil)
		rows, isNull := read(expr.Build("? IS NULL", value.expr()))
		inDoubt = expr.Build("? > 0 OR ? IS NULL AND ? > 0", b.countOf(plan.NewFilter(rows, isNull)), s.operands[0], b.countOf(all))
	} else {
		// Only a null leaves a pair in doubt. So the pairs are those of the few rows that have one, on either side.
		for _, nulls := range s.nullTests() {
			doubt := &plan.Join{Kind: plan.Mark, Left: b.node, Marker: plan.NewColumn("in doubt", booleanType)}
			rows, condition := read(expr.And(correlation, expr.Build("? IS NULL", s.equality())))
			// As a key, a test of the operands picks their rows before any pairs are formed.
			always, withAlways := plan.NewColumn("true", booleanType), plan.Extend(rows)
			withAlways.Define(always, expr.Value(booleanType, true))
			nulls = nulls.Substitute(plan.Renaming(columns, rows.Output()))
			doubt.Right, doubt.Condition = withAlways, expr.And(expr.Build("? = ?", nulls, always.Expr()), condition)
			b.node, inDoubt = doubt, expr.Or(inDoubt, doubt.Marker.Expr())
		}
	}
	result := plan.Extend(b.node)
	result.Define(c, expr.Build("CASE WHEN ? THEN true WHEN ? THEN NULL ELSE false END", j.Marker.Expr(), inDoubt))
	b.node = result
	return nil
}

func (b *builder) joinScalar(c plan.Column, s *subquery) error {
	if !b.joinTotals(s.node) {
		if _, err := b.correlate(plan.Single, s); err != nil {
			return err
		}
	}
	result := plan.Extend(b.node)
	result.Define(c, s.columns[0].expr())
	b.node = result
	return nil
}

// joinTotals takes the usual scalar subquery, which computes its value from aggregates over the rows with some key.
// Those are computed for all keys at once. A key without rows gets what the aggregates give for none.
func (b *builder) joinTotals(n plan.Node) (done bool) {
	var above []*plan.Project
	for project, is := n.(*plan.Project); is; project, is = n.(*plan.Project) {
		above, n = append(above, project), project.Input
	}
	totals, isAggregate := n.(*plan.Aggregate)
	if !isAggregate || len(totals.Keys) > 0 {
		return false
	}
	renamed := plan.NewAggregate(totals.Input, nil, slices.Clone(totals.Calls)...)
	for i, call := range renamed.Calls {
		renamed.Calls[i].Result = plan.Copy(call.Result)
	}
	grouped, conditions, ok := lifter(plan.SetOf(b.node.Output())).liftOverGroups(renamed)
	if !ok {
		return false
	}
	results := plan.Extend(&plan.Join{Kind: plan.Left, Left: b.node, Right: grouped, Condition: expr.And(conditions...)})
	for i, call := range totals.Calls {
		results.Define(call.Result, orEmptyResult(call.Function, renamed.Calls[i].Result))
	}
	b.node = results
	for _, project := range slices.Backward(above) {
		extended := plan.Extend(b.node)
		for i, c := range project.Columns {
			if project.Values[i].Attribute() != c {
				extended.Define(c, project.Values[i])
			}
		}
		b.node = extended
	}
	return true
}
