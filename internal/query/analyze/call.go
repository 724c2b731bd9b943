package analyze

import (
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/aggregate"
	"github.com/delta/delta/internal/query/keys"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
)

// calls are those of one SELECT that take several rows.
type calls struct {
	aggregates    []*aggregateCall
	groupings     []groupingCall
	windows       []*windowCall
	windowsByName map[string]*parse.Window

	met repeats[*aggregateCall]
	// ofGroups has the results of the aggregates and groupings, and ofWindows those of the windows.
	ofGroups, ofWindows plan.Set
}

type aggregateCall struct {
	plan.Call
	invocation aggregate.Invocation
	distinct   bool
	// args have the types of the function's parameters.
	args   []*expr.Expr
	filter *expr.Expr
}

// groupingCall is grouping or grouping_id.
type groupingCall struct {
	keys   []typed
	result plan.Column
}

func newCalls(windows map[string]*parse.Window) calls {
	return calls{windowsByName: windows, met: repeats[*aggregateCall]{}, ofGroups: plan.Set{}, ofWindows: plan.Set{}}
}

func (c *calls) hasAggregate(e *expr.Expr) bool { return c.ofGroups.Touches(e) }
func (c *calls) hasWindow(e *expr.Expr) bool    { return c.ofWindows.Touches(e) }

func (r resolver) aggregateCall(written *parse.Call, e *expr.Expr) (*expr.Expr, error) {
	if r.calls == nil {
		return nil, invalid("the aggregate %.100s cannot be used in %s", e.String(), r.place)
	}
	within := r.resolver("an aggregate's arguments", r.scope)
	within.aliases = r.aliases
	call, err := within.bindAggregate(written, e)
	if err != nil {
		return nil, err
	}
	inputs := expr.Call("", call.args...)
	if r.calls.hasAggregate(inputs) || r.calls.hasWindow(inputs) {
		return nil, invalid("in %.100s: an aggregate cannot take another, or a window function", e.String())
	}
	if used := plan.Uses(inputs); len(used) > 0 && !slices.ContainsFunc(used, func(c plan.Column) bool { return !r.isOuter(c) }) {
		return nil, invalid("the aggregate %.100s reads only columns of the query around it: compute it there", e.String())
	}
	if earlier := r.calls.met.first(call, slices.Concat(call.args, call.filter.Conjuncts()), call.equal); earlier != call {
		return earlier.Result.Expr(), nil
	}
	r.calls.aggregates, r.calls.ofGroups[call.Result] = append(r.calls.aggregates, call), true
	return call.Result.Expr(), nil
}

func (c *aggregateCall) equal(other *aggregateCall) bool {
	x, y := c.invocation, other.invocation
	sameConstant := func(a, b aggregate.Argument) bool {
		return a.IsConstant == b.IsConstant && expr.Literal(a.Type, a.Value) == expr.Literal(b.Type, b.Value)
	}
	sameDirection := func(a, b keys.Order) bool { return a.Descending == b.Descending && a.NullsLast == b.NullsLast }
	return x.Name == y.Name && x.IgnoreNulls == y.IgnoreNulls && c.distinct == other.distinct && c.filter.Equal(other.filter) &&
		slices.EqualFunc(c.args, other.args, (*expr.Expr).Equal) &&
		slices.EqualFunc(x.Args, y.Args, sameConstant) && slices.EqualFunc(x.WithinGroup, y.WithinGroup, sameDirection)
}

func (r resolver) bindAggregate(written *parse.Call, e *expr.Expr) (_ *aggregateCall, err error) {
	call := &aggregateCall{distinct: written.Distinct || written.Name == "approx_count_distinct"}
	args, err := r.aggregateArgs(written, e.Args())
	if err != nil {
		return nil, err
	}
	if call.filter, err = r.condition(written.Filter); err != nil {
		return nil, err
	}
	call.invocation = aggregate.Invocation{Name: written.Name, IgnoreNulls: written.IgnoreNulls}
	for _, arg := range args {
		described := aggregate.Argument{Type: arg.typ}
		if arg.isConstant() && !arg.canFail {
			_, described.Value, err = expr.Evaluate(arg.Expr)
			described.IsConstant = err == nil
		}
		call.invocation.Args = append(call.invocation.Args, described)
	}
	order, err := r.sortKeys(written.WithinGroup)
	if err != nil {
		return nil, err
	}
	for _, key := range order {
		call.invocation.WithinGroup = append(call.invocation.WithinGroup, keys.Order{Type: key.typ, Descending: key.Descending, NullsLast: key.NullsLast})
	}
	if call.Function, err = aggregate.Bind(call.invocation); err != nil {
		return nil, invalid("in %.100s: %w", e.String(), err)
	}
	args = args[:len(call.Function.Params)-len(order)]
	for _, key := range order {
		if call.distinct && !slices.ContainsFunc(args, func(arg typed) bool { return arg.Equal(key.Expr) }) {
			return nil, invalid("in %.100s: with DISTINCT, only the argument can give the order", e.String())
		}
		args = append(args, key.typed)
	}
	if call.distinct {
		if err := checkOrdered("DISTINCT", args...); err != nil {
			return nil, err
		}
	}
	call.Result = plan.NewColumn(e.String(), call.Function.Result)
	return call, call.setArgs(args)
}

func (r resolver) aggregateArgs(written *parse.Call, args []*expr.Expr) ([]typed, error) {
	switch {
	case written.Name == "count" && len(args) == 0:
		return nil, invalid("count needs an argument, such as *")
	case written.Name == "count" && !written.Distinct && len(args) == 1 && isStar(args[0]) && args[0].String() == "*":
		return nil, nil
	}
	all, err := r.resolveAll(args)
	if err == nil && written.Name == "count" && !written.Distinct && len(all) == 1 && all[0].isConstant() {
		// Count(1) is count(*), which the log can answer.
		if _, value, _ := expr.Evaluate(all[0].Expr); value != nil {
			return nil, nil
		}
	}
	return all, err
}

func (c *aggregateCall) setArgs(args []typed) error {
	// The volatile parts of the filter would let other rows pass here than they do for the call.
	guard := expr.And(slices.DeleteFunc(c.filter.Conjuncts(), (*expr.Expr).IsVolatile)...)
	for i, arg := range args {
		converted, err := typeOf(arg.as(c.Function.Params[i]))
		if err != nil {
			return err
		}
		value := converted.Expr
		if guard != nil && converted.canFail {
			value = expr.Build("CASE WHEN ? THEN ? END", guard, value)
		}
		c.args = append(c.args, value)
	}
	return nil
}

func (c *aggregateCall) slots() []slot {
	return append(slotsFor(&c.Args, c.args), slot{&c.Filter, c.filter})
}

func (r resolver) sortKeys(written []parse.SortKey) (order []sortKey, _ error) {
	for _, key := range written {
		value, err := r.resolve(key.Value)
		if err == nil {
			err = checkOrdered(orderBy, value)
		}
		if err != nil {
			return nil, err
		}
		order = append(order, sortKey{value, key.Direction})
	}
	return order, nil
}

func (r resolver) groupingCall(e *expr.Expr) (*expr.Expr, error) {
	t := schema.Type{Kind: schema.Long}
	if e.Function() == "grouping" {
		if t.Kind = schema.Byte; len(e.Args()) != 1 {
			return nil, invalid("grouping takes one key of the GROUP BY")
		}
	}
	if r.calls == nil {
		return nil, invalid("%s cannot be used in %s", e.Function(), r.place)
	}
	r.aliasWins = nil
	args, err := r.resolveAll(e.Args())
	call := groupingCall{args, plan.NewColumn(e.String(), t)}
	r.calls.groupings, r.calls.ofGroups[call.result] = append(r.calls.groupings, call), true
	return call.result.Expr(), err
}

// orEmptyResult gives a call's result where there is one, and otherwise what its function gives for no rows.
func orEmptyResult(f *aggregate.Function, result plan.Column) *expr.Expr {
	if empty := f.OfNoRows(); empty != nil {
		return expr.Call("coalesce", result.Expr(), expr.Value(f.Result, empty))
	}
	return result.Expr()
}
