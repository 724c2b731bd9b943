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

// add adds a column that is null in every form, and returns its position.
func (f forms) add(c plan.Column) int {
	f.Columns = append(f.Columns, c)
	null := expr.Value(c.Type, nil)
	for i := range f.Forms {
		f.Forms[i] = append(f.Forms[i], null)
	}
	return len(f.Columns) - 1
}

// only adds a column that is null but in one form.
func (f forms) only(form int, copied plan.Column) plan.Column {
	position := f.add(plan.Copy(copied))
	f.Forms[form][position] = copied.Expr()
	return f.Columns[position]
}

// share puts a form's arguments in columns that other forms use too, so that the rows do not widen with each. Those start at some position.
func (f forms) share(form, first int, args []plan.Column) (shared []plan.Column) {
	for _, arg := range args {
		position := first + slices.IndexFunc(f.Columns[first:], func(c plan.Column) bool {
			return c.Type.Kind.IsScalar() && c.Type.Equal(arg.Type) && !slices.Contains(shared, c)
		})
		if position < first {
			position = f.add(plan.NewColumn(arg.Name, arg.Type))
		}
		f.Forms[form][position], shared = arg.Expr(), append(shared, f.Columns[position])
	}
	return shared
}

func aggregateInForms(input plan.Node, keys []plan.Column, regular []plan.Call, alike [][]plan.Call) plan.Node {
	f := forms{plan.NewExpand(input)}
	f.Forms = make([][]*expr.Expr, len(alike)+min(len(regular), 1))
	first := plan.NewAggregate(f.Expand, keys)
	marks := plan.NewProject(first)
	second := plan.NewAggregate(marks, keys)
	for _, key := range first.Keys {
		f.pass(key)
	}
	number := plan.NewColumn("form", longType)
	numberAt := f.add(number)
	// mark returns a column that is true for the groups of a form's rows that pass a filter, which may be nil.
	mark := func(form int, filter plan.Column) plan.Column {
		c, value := plan.NewColumn("in form", booleanType), expr.Value(longType, int64(form))
		marks.Define(c, expr.Build("? = ?", number.Expr(), value))
		if f.Forms[form][numberAt] = value; filter != nil {
			f.Forms[form][numberAt] = expr.Build("CASE WHEN ? THEN ? END", filter.Expr(), value)
		}
		return c
	}
	for form, calls := range alike {
		args, filter := f.share(form, numberAt+1, calls[0].Args), mark(form, calls[0].Filter)
		for _, call := range calls {
			call.Args, call.Filter = args, filter
			second.Calls = append(second.Calls, call)
		}
	}
	first.Keys = slices.Clone(f.Columns)
	results := plan.Extend(second)
	if len(regular) > 0 {
		form := len(alike)
		isRegular, counted := mark(form, nil), f.add(plan.NewColumn("counted", booleanType))
		f.Forms[form][counted] = expr.Value(booleanType, true)
		for _, call := range regular {
			confined, carried := f.confine(form, call, f.Columns[counted]), plan.Copy(call.Result)
			first.Calls = append(first.Calls, confined)
			second.Calls = append(second.Calls, plan.Call{
				Function: aggregate.Of("first", carried.Type), Args: []plan.Column{confined.Result}, Filter: isRegular, Result: carried,
			})
			results.Define(call.Result, orEmptyResult(call.Function, carried))
		}
	}
	marks.Pass(first.Output()...)
	return results
}

// confine returns a call that sees only one form of the rows, for which a column is true.
func (f forms) confine(form int, call plan.Call, inForm plan.Column) plan.Call {
	confined := plan.Call{Function: call.Function, Filter: inForm, Result: plan.Copy(call.Result)}
	for _, arg := range call.Args {
		confined.Args = append(confined.Args, f.only(form, arg))
	}
	if call.Filter != nil {
		confined.Filter = f.only(form, call.Filter)
	}
	return confined
}
