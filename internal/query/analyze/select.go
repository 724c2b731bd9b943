package analyze

import (
	"slices"

	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
)

const orderBy, groupBy = "ORDER BY", "GROUP BY"

// item is a column of a SELECT's result.
type item struct {
	typed
	name string
	// drawn is the column that a volatile item is computed into.
	drawn plan.Column
}

type sortKey struct {
	typed
	parse.Direction
}

// selection is a SELECT that is being planned. All its clauses are resolved before the steps that they need are added.
type selection struct {
	builder
	written *parse.Select
	scope   *scope
	calls   calls

	items           []item
	generators      []*generator
	groups          *groups
	having, qualify *expr.Expr
	order           []sortKey
}

func (a *analyzer) selection(written *parse.Select, order []parse.SortKey, outer *scope) (r relation, err error) {
	if a.queries++; a.queries > maxQueries {
		return r, invalid("the statement has more than %d SELECTs, counting each use of a WITH query", maxQueries)
	}
	if err := a.ctx.Err(); err != nil {
		return r, err
	}
	isListing := a.listing == written
	if r.node = plan.OneRow(); written.From != nil {
		if r, err = a.relation(written.From, outer); err == nil && isListing {
			err = checkListsOwnColumns(written, &scope{r.columns, outer})
		}
		if err != nil {
			return r, err
		}
	}
	return a.selectFrom(r, written, order, outer)
}

func (a *analyzer) selectFrom(from relation, written *parse.Select, order []parse.SortKey, outer *scope) (relation, error) {
	s := &selection{builder: builder{analyzer: a, node: from.node}, written: written, scope: &scope{from.columns, outer}}
	s.calls = newCalls(written.Windows)
	steps := []func() error{
		s.where, s.resolveItems, s.resolveGroups, s.resolveConditions, func() error { return s.resolveOrder(order) },
		s.aggregate, func() error { return s.filter(s.having) },
		s.addWindows, func() error { return s.filter(s.qualify) }, s.generate,
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return relation{}, err
		}
	}
	return s.project()
}

func (s *selection) where() error {
	condition, err := s.resolver("WHERE", s.scope).condition(s.written.Where)
	if err != nil {
		return err
	}
	return s.filter(condition)
}

// afterGrouping returns the resolver for a clause that may have aggregates.
func (s *selection) afterGrouping(place string) resolver {
	r := s.resolver(place, s.scope)
	r.calls, r.takesWindows, r.aliases = &s.calls, true, s.items
	return r
}

func (s *selection) resolveItems() error {
	for _, written := range s.written.Items {
		r := s.afterGrouping("SELECT")
		if generators[written.Value.Function()] != nil {
			if err := s.resolveGenerator(r, written); err != nil {
				return err
			}
			continue
		}
		if len(written.Aliases) > 1 || len(written.Aliases) == 1 && isStar(written.Value) {
			return invalid("%s cannot take the aliases given", written.Value)
		}
		expanded, err := r.withoutStars([]*expr.Expr{written.Value})
		if err != nil {
			return err
		}
		for _, e := range expanded {
			value, err := r.resolve(e)
			if err != nil {
				return err
			}
			name := e.Label()
			if len(written.Aliases) == 1 {
				name = written.Aliases[0]
			}
			if s.items = append(s.items, newItem(name, value)); len(s.items) > maxColumns {
				return invalid("a SELECT has more than %d columns", maxColumns)
			}
		}
	}
	if len(s.items) == 0 {
		return invalid("the SELECT has no columns")
	}
	return nil
}

func (s *selection) resolveConditions() (err error) {
	r := s.afterGrouping("HAVING")
	r.takesWindows = false
	r.aliasWins = func(column *expr.Expr) bool { return s.groups.indexOf(column) < 0 }
	if s.having, err = r.condition(s.written.Having); err != nil {
		return err
	}
	if s.calls.hasWindow(s.having) {
		return invalid("HAVING cannot use a window function: use QUALIFY")
	}
	s.qualify, err = s.afterGrouping("QUALIFY").condition(s.written.Qualify)
	return err
}

// byPosition returns nil unless a key is a number, which stands for that item.
func (s *selection) byPosition(place string, key *expr.Expr) (*typed, error) {
	position, isNumber := key.Integer()
	switch {
	case !isNumber:
		return nil, nil
	case position < 1 || position > int64(len(s.items)):
		return nil, invalid("%s %d: the SELECT has %d columns", place, position, len(s.items))
	}
	return new(s.items[position-1].asKey()), nil
}

func (s *selection) resolveKey(r resolver, key *expr.Expr) (value typed, _ error) {
	numbered, err := s.byPosition(r.place, key)
	if numbered != nil {
		value = *numbered
	} else if err == nil {
		value, err = r.resolve(key)
	}
	if err != nil {
		return value, err
	}
	return value, checkOrdered(r.place, value)
}

func checkOrdered(place string, all ...typed) error {
	for _, value := range all {
		if !expr.IsOrdered(value.typ) {
			return invalid("%s cannot compare %.100s, which is %s", place, value.String(), value.typ)
		}
	}
	return nil
}

func (s *selection) resolveOrder(written []parse.SortKey) error {
	r := s.afterGrouping(orderBy)
	r.aliasWins = func(*expr.Expr) bool { return true }
	if len(written) == 1 && written[0].Value.Equal(expr.Column("all")) {
		if _, err := r.resolve(written[0].Value); err != nil {
			for _, it := range s.items {
				s.order = append(s.order, sortKey{it.asKey(), written[0].Direction})
			}
			return s.checkItemsOrdered(orderBy)
		}
	}
	for _, key := range written {
		value, err := s.resolveKey(r, key.Value)
		if err != nil {
			return err
		}
		s.order = append(s.order, sortKey{value, key.Direction})
	}
	return nil
}

func (s *selection) checkItemsOrdered(place string) error {
	for _, it := range s.items {
		if err := checkOrdered(place, it.typed); err != nil {
			return err
		}
	}
	return nil
}

// project computes the items, and then the sort keys from those, so that each is evaluated once.
func (s *selection) project() (r relation, err error) {
	values := make([]*expr.Expr, 0, len(s.items)+len(s.order))
	for _, it := range s.items {
		values = append(values, it.Expr)
	}
	for _, key := range s.order {
		values = append(values, key.Expr)
	}
	if values, err = s.prepare(values...); err != nil {
		return r, err
	}
	input, items := plan.SetOf(s.node.Output()), plan.NewProject(s.node)
	for i, it := range s.items {
		c := it.drawn
		if c != nil {
			items.Define(c, values[i])
		} else if c, err = items.Compute(it.name, values[i]); err != nil {
			return r, err
		}
		r.columns = append(r.columns, named{name: it.name, column: c})
	}
	if r.node = items; s.written.Distinct {
		if err := s.checkItemsOrdered("DISTINCT"); err != nil {
			return r, err
		}
		r.node = plan.NewAggregate(items, items.Columns)
	}
	if len(s.order) == 0 {
		return r, nil
	}
	keyValues := values[len(s.items):]
	for i, key := range keyValues {
		keyValues[i] = overItems(key, values[:len(s.items)], r.columns)
		hidden := slices.DeleteFunc(input.Of(plan.Uses(keyValues[i])), plan.SetOf(items.Columns).Has)
		if len(hidden) > 0 && s.written.Distinct {
			return r, invalid("with DISTINCT, ORDER BY can use only what is selected, and %s is not", hidden[0].Name)
		}
		items.Pass(hidden...)
	}
	withKeys, keys := plan.Extend(r.node), make([]plan.SortKey, len(s.order))
	for i, key := range s.order {
		keys[i].Direction = key.Direction
		if keys[i].Column, err = withKeys.Compute(key.String(), keyValues[i]); err != nil {
			return r, err
		}
	}
	r.node = plan.NewSort(withKeys, keys)
	return r, nil
}

// overItems puts the columns of a result in the place of the values that they have.
func overItems(e *expr.Expr, values []*expr.Expr, columns []named) *expr.Expr {
	return e.Replace(func(part *expr.Expr) *expr.Expr {
		if i := slices.IndexFunc(values, part.Equal); i >= 0 && (part == e || len(part.Attributes()) > 0) && !part.IsVolatile() {
			return columns[i].expr()
		}
		return nil
	})
}
