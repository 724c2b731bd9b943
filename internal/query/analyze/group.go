package analyze

import (
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
)

var longType = schema.Type{Kind: schema.Long}

// groups is a resolved GROUP BY.
type groups struct {
	keys []*expr.Expr
	// sets has positions in keys, and is nil unless there are grouping sets.
	sets [][]int

	// columns has each key's, and absent a bit for each key that a row's set lacks.
	columns []plan.Column
	absent  plan.Column
}

func (g *groups) indexOf(key *expr.Expr) int { return slices.IndexFunc(g.keys, key.Equal) }

func (g *groups) add(key *expr.Expr) int {
	if g.indexOf(key) < 0 {
		g.keys = append(g.keys, key)
	}
	return g.indexOf(key)
}

func (s *selection) resolveGroups() error {
	s.groups = &groups{}
	written := s.written.GroupBy
	if written == nil {
		return nil
	}
	for _, it := range s.items {
		if written.All && !s.calls.hasAggregate(it.Expr) && !s.calls.hasWindow(it.Expr) && (len(plan.Uses(it.Expr)) > 0 || it.IsVolatile()) {
			if err := checkOrdered(groupBy, it.typed); err != nil {
				return err
			}
			s.groups.add(it.asKey().Expr)
		}
	}
	r, positions := s.resolver(groupBy, s.scope), map[*expr.Expr]int{}
	r.aliases = s.items
	for _, key := range written.Keys {
		value, err := s.resolveKey(r, key)
		if err != nil {
			return err
		}
		if err := s.checkGroupKey(key.String(), value.Expr); err != nil {
			return err
		}
		positions[key] = s.groups.add(value.Expr)
	}
	if written.Analytic && len(s.groups.keys) > 63 {
		return invalid("grouping sets can have at most 63 keys")
	}
	for i := 0; written.Analytic && i < len(written.Sets); i++ {
		set := []int{}
		for _, key := range written.Sets[i] {
			set = append(set, positions[key])
		}
		s.groups.sets = append(s.groups.sets, set)
	}
	return s.drawForGroups(s.groups.keys)
}

func (s *selection) checkGroupKey(written string, key *expr.Expr) error {
	if s.calls.hasAggregate(key) || s.calls.hasWindow(key) {
		return invalid("GROUP BY %.100s: that is an aggregate or a window function", written)
	}
	return nil
}

func (s *selection) aggregate() error {
	g := s.groups
	if len(s.calls.groupings) > 0 && g.sets == nil {
		return invalid("grouping and grouping_id need ROLLUP, CUBE or GROUPING SETS")
	}
	if s.written.GroupBy == nil && s.having == nil && len(s.calls.aggregates) == 0 {
		return nil
	}
	slots := slotsFor(&g.columns, g.keys)
	for _, call := range s.calls.aggregates {
		slots = append(slots, call.slots()...)
	}
	if err := s.fill(slots); err != nil {
		return err
	}
	ungrouped, keys := plan.SetOf(s.node.Output()), g.columns
	if g.sets != nil {
		s.node, keys = g.expand(s.node)
	}
	s.node = aggregateWithDistinct(s.node, keys, s.calls.aggregates)
	for _, key := range keys {
		delete(ungrouped, key)
	}
	s.grouped = func(e *expr.Expr) (*expr.Expr, error) { return s.regroup(e, ungrouped) }
	return nil
}

// expand gives each row once for each set, with null for the keys that the set lacks. It returns what to group by.
func (g *groups) expand(input plan.Node) (plan.Node, []plan.Column) {
	expand, given := plan.NewExpand(input), g.columns
	g.columns, g.absent = nil, plan.NewColumn("grouping_id", longType)
	for _, c := range given {
		g.columns = append(g.columns, plan.Copy(c))
	}
	// The number keeps a set that is listed twice apart from itself.
	keys := append(slices.Clone(g.columns), g.absent, plan.NewColumn("grouping set", longType))
	expand.Columns = slices.Concat(input.Output(), keys)
	for number, set := range g.sets {
		var form []*expr.Expr
		var absent int64
		for _, c := range input.Output() {
			form = append(form, c.Expr())
		}
		for i, c := range given {
			if absent <<= 1; slices.Contains(set, i) {
				form = append(form, c.Expr())
			} else {
				form, absent = append(form, expr.Value(c.Type, nil)), absent|1
			}
		}
		expand.Forms = append(expand.Forms, append(form, expr.Value(longType, absent), expr.Value(longType, int64(number))))
	}
	return expand, keys
}

// regroup puts the columns of the groups in the place of their keys. No other column of the rows may be left.
func (s *selection) regroup(e *expr.Expr, ungrouped plan.Set) (_ *expr.Expr, failure error) {
	g := s.groups
	e = e.Replace(func(part *expr.Expr) *expr.Expr {
		if i := g.indexOf(part); i >= 0 && (len(part.Attributes()) > 0 || part.IsVolatile() || g.sets != nil && part == e) {
			return g.columns[i].Expr()
		}
		c, fields := part.Reference()
		// A field of a key is known too.
		for kept := len(fields) - 1; kept >= 0; kept-- {
			if i := g.indexOf(c.Expr(fields[:kept]...)); i >= 0 {
				return g.columns[i].Expr(fields[kept:]...)
			}
		}
		if i := slices.IndexFunc(s.calls.groupings, func(call groupingCall) bool { return call.result == c }); i >= 0 {
			value, err := g.bitsOf(s.calls.groupings[i])
			if err == nil {
				return value
			}
			failure = err
		}
		if ungrouped[c] {
			failure = invalid("%s must be in GROUP BY, or within an aggregate such as any_value(%[1]s)", part)
		}
		return nil
	})
	return e, failure
}

// bitsOf has a bit for each of the call's keys, which is set where the row's grouping set lacks that key.
func (g *groups) bitsOf(call groupingCall) (*expr.Expr, error) {
	if len(call.keys) == 0 {
		return g.absent.Expr(), nil
	}
	bits := expr.Value(longType, int64(0))
	for _, key := range call.keys {
		i := g.indexOf(key.Expr)
		if i < 0 {
			return nil, invalid("in %s: %s is not a key of the GROUP BY", call.result.Name, key)
		}
		bits = expr.Build("? * 2 + ? DIV ? % 2", bits, g.absent.Expr(), int64(1)<<(len(g.keys)-1-i))
	}
	return bits.As(longType, call.result.Type), nil
}
