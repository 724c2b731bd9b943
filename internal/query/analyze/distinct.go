package analyze

import (
	"slices"

	"github.com/delta/delta/internal/query/aggregate"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
)

// aggregateWithDistinct groups twice if a call has DISTINCT: first by its arguments too, which makes those distinct.
func aggregateWithDistinct(input plan.Node, keys []plan.Column, calls []*aggregateCall) plan.Node {
	var regular []plan.Call
	// alike has the distinct calls, by their arguments.
	var alike [][]plan.Call
	for _, call := range calls {
		i := slices.IndexFunc(alike, func(others []plan.Call) bool {
			return slices.Equal(others[0].Args, call.Args) && others[0].Filter == call.Filter
		})
		switch {
		case !call.distinct, call.Function.Name == "min", call.Function.Name == "max":
			regular = append(regular, call.Call)
		case i < 0:
			alike = append(alike, []plan.Call{call.Call})
		default:
			alike[i] = append(alike[i], call.Call)
		}
	}
	switch {
	case len(alike) == 0:
		return plan.NewAggregate(input, keys, regular...)
	case len(alike) == 1 && len(regular) == 0:
		return plan.NewAggregate(plan.NewAggregate(input, slices.Concat(keys, alike[0][0].Reads())), keys, alike[0]...)
	}
	return aggregateInForms(input, keys, regular, alike)
}

// forms gives each row once for each list of distinct arguments, and once for the other calls.
type forms struct {
	*plan.Expand
}

func (f forms) pass(c plan.Column) {
	f.Columns = append(f.Columns, c)
	for i := range f.Forms {
		f.Forms[i] = append(f.Forms[i], c.Expr())
	}
}

// only adds a column that is null but in one form. Without a column to copy, it is true there.
func (f forms) only(form int, copied plan.Column) plan.Column {
	c, value := plan.NewColumn("form", booleanType), expr.Value(booleanType, true)
	if copied != nil {
		c, value = plan.Copy(copied), copied.Expr()
	}
	f.Columns = append(f.Columns, c)
	for i := range f.Forms {
		f.Forms[i] = append(f.Forms[i], expr.Value(c.Type, nil))
	}
	f.Forms[form][len(f.Columns)-1] = value
	return c
}

// confine returns a call that sees only one form of the rows.
func (f forms) confine(form int, call plan.Call) plan.Call {
	call.Args = slices.Clone(call.Args)
	for i, arg := range call.Args {
		call.Args[i] = f.only(form, arg)
	}
	call.Filter = f.only(form, call.Filter)
	return call
}

func aggregateInForms(input plan.Node, keys []plan.Column, regular []plan.Call, alike [][]plan.Call) plan.Node {
	f := forms{plan.NewExpand(input)}
	f.Forms = make([][]*expr.Expr, len(alike)+min(len(regular), 1))
	first, second := plan.NewAggregate(f.Expand, keys), plan.NewAggregate(nil, keys)
	second.Input = first
	for _, key := range first.Keys {
		f.pass(key)
	}
	for form, calls := range alike {
		confined := f.confine(form, calls[0])
		first.Keys = append(first.Keys, confined.Reads()...)
		for _, call := range calls {
			call.Args, call.Filter = confined.Args, confined.Filter
			second.Calls = append(second.Calls, call)
		}
	}
	results := plan.Extend(second)
	if len(regular) == 0 {
		return results
	}
	isRegular := f.only(len(alike), nil)
	first.Keys = append(first.Keys, isRegular)
	for _, call := range regular {
		confined, carried := f.confine(len(alike), call), plan.Copy(call.Result)
		confined.Result = plan.Copy(call.Result)
		first.Calls = append(first.Calls, confined)
		second.Calls = append(second.Calls, plan.Call{
			Function: aggregate.Of("first", carried.Type), Args: []plan.Column{confined.Result}, Filter: isRegular, Result: carried,
		})
		results.Define(call.Result, orEmptyResult(call.Function, carried))
	}
	return results
}
