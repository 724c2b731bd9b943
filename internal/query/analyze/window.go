package analyze

import (
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
)

type windowCall struct {
	plan.WindowCall
	partitionBy []*expr.Expr
	orderBy     []sortKey
	args        []*expr.Expr
	// These may be nil. Start and end are the values at which a range does so.
	filter, start, end *expr.Expr
}

func (c *windowCall) sharesWindow(other *windowCall) bool {
	isSame := func(a, b *expr.Expr) bool { return a.Equal(b) && !a.IsVolatile() }
	return c == other || slices.EqualFunc(c.partitionBy, other.partitionBy, isSame) &&
		slices.EqualFunc(c.orderBy, other.orderBy, func(a, b sortKey) bool { return isSame(a.Expr, b.Expr) && a.Direction == b.Direction })
}

func (r resolver) windowCall(written *parse.Call, e *expr.Expr) (*expr.Expr, error) {
	if !r.takesWindows {
		return nil, invalid("the window function %.100s cannot be used in %s", e.String(), r.place)
	}
	over, err := r.calls.window(written.Over)
	if err != nil {
		return nil, err
	}
	r.takesWindows, r.place = false, "a window function"
	call := &windowCall{WindowCall: plan.WindowCall{Name: written.Name, IgnoreNulls: written.IgnoreNulls}}
	if err := r.resolveWindow(call, over); err != nil {
		return nil, err
	}
	if slices.Contains(parse.WindowFunctions, written.Name) {
		err = r.bindWindowFunction(call, written, e)
	} else {
		err = r.bindWindowAggregate(call, written, e)
	}
	if err != nil {
		return nil, err
	}
	inputs := slices.Concat(call.args, call.partitionBy)
	for _, key := range call.orderBy {
		inputs = append(inputs, key.Expr)
	}
	if r.calls.hasWindow(expr.Call("", inputs...)) {
		return nil, invalid("in %.100s: a window function cannot take another; use a subquery", e.String())
	}
	r.calls.windows, r.calls.ofWindows[call.Result] = append(r.calls.windows, call), true
	return call.Result.Expr(), nil
}

// window follows names to a definition.
func (c *calls) window(w *parse.Window) (*parse.Window, error) {
	for range len(c.windowsByName) + 1 {
		name := w.Name
		if name == "" {
			return w, nil
		}
		if w = c.windowsByName[name]; w == nil {
			return nil, invalid("no WINDOW clause defines %s", name)
		}
	}
	return nil, invalid("the window %s is defined by itself", w.Name)
}

func (r resolver) resolveWindow(call *windowCall, over *parse.Window) error {
	partitionBy, err := r.resolveAll(over.PartitionBy)
	if err == nil {
		err = checkOrdered("PARTITION BY", partitionBy...)
	}
	if err != nil {
		return err
	}
	for _, key := range partitionBy {
		call.partitionBy = append(call.partitionBy, key.Expr)
	}
	if call.orderBy, err = r.sortKeys(over.OrderBy); err != nil {
		return err
	}
	frame := over.Frame
	if frame == nil {
		call.Frame = plan.Frame{ByRange: true, Start: plan.Bound{Unbounded: true}, End: plan.Bound{Unbounded: len(call.orderBy) == 0}}
		return nil
	}
	call.Frame.ByRange = frame.ByRange
	if call.Frame.Start, call.start, err = r.bound(frame.Start, frame.ByRange, call.orderBy); err != nil {
		return err
	}
	call.Frame.End, call.end, err = r.bound(frame.End, frame.ByRange, call.orderBy)
	return err
}

func (r resolver) bound(written parse.Bound, byRange bool, order []sortKey) (b plan.Bound, value *expr.Expr, err error) {
	const mostRows = 1 << 60 // keeps the sum with a row's position within range
	switch b.Unbounded = written.Unbounded; {
	case written.Offset == nil:
		return b, nil, nil
	case !byRange:
		b.Rows, err = r.integer("a frame of ROWS", written.Offset)
		if b.Rows = min(max(b.Rows, -mostRows), mostRows); written.Preceding {
			b.Rows = -b.Rows
		}
		return b, nil, err
	case len(order) != 1:
		return b, nil, invalid("a RANGE with an offset needs just one key in ORDER BY")
	case order[0].IsVolatile():
		return b, nil, invalid("%.100s would have another value in the bounds of a RANGE: select it in a subquery", order[0].String())
	}
	value, err = r.rangeBound(order[0], written.Offset, written.Preceding != order[0].Descending)
	return b, value, err
}

// rangeBound returns the value that lies an offset from a key's, in a form that sorts as the key does.
func (r resolver) rangeBound(key sortKey, written *expr.Expr, below bool) (*expr.Expr, error) {
	offset, from, t := written.At(r.now), key.Expr, key.typ
	refusal := invalid("%s is no offset for a RANGE over %s, which is %s", written, key, t)
	if len(offset.Names()) > 0 || offset.IsVolatile() {
		return nil, refusal
	}
	if t.Kind >= schema.Byte && t.Kind <= schema.Decimal {
		if t.Kind < schema.Long {
			from, t = key.as(longType), longType
		}
		converted := offset.As(schema.Type{}, t)
		if _, same, _ := expr.Evaluate(expr.Build("? = ?", converted, offset)); same != true && t.Kind != schema.Float {
			return nil, refusal
		}
		offset = converted
	}
	template := "? + ?"
	if below {
		template = "? - ?"
	}
	value, err := typeOf(expr.Build(template, from, offset))
	if err != nil || value.typ.Kind != t.Kind || value.typ.Scale != t.Scale {
		return nil, refusal
	}
	return value.Expr, nil
}

func (r resolver) bindWindowAggregate(call *windowCall, written *parse.Call, e *expr.Expr) error {
	bound, err := r.bindAggregate(written, e)
	switch {
	case err != nil:
		return err
	case bound.distinct:
		return invalid("in %.100s: a window function cannot take DISTINCT", e.String())
	}
	call.Call, call.args, call.filter = bound.Call, bound.args, bound.filter
	return nil
}

var windowArities = map[string][2]int{"ntile": {1, 1}, "lag": {1, 3}, "lead": {1, 3}, "nth_value": {2, 2}}

func (r resolver) bindWindowFunction(call *windowCall, written *parse.Call, e *expr.Expr) (err error) {
	name, args, arity := written.Name, e.Args(), windowArities[written.Name]
	switch {
	case len(args) < arity[0] || len(args) > arity[1]:
		return invalid("%s cannot take %d arguments", name, len(args))
	case len(call.orderBy) == 0:
		return invalid("%s needs a window with ORDER BY", name)
	case written.Distinct || written.Filter != nil || written.WithinGroup != nil || written.IgnoreNulls && arity[1] < 2:
		return invalid("%s is no aggregate, so %.100s is not valid", name, e.String())
	}
	t := schema.Type{Kind: schema.Integer}
	switch name {
	case "percent_rank", "cume_dist":
		t.Kind = schema.Double
	case "ntile":
		call.Count, err = r.integer(name, args[0])
	case "lag", "lead", "nth_value":
		t, err = r.bindOtherRow(call, args)
	}
	if err == nil && call.Count < 1 && (name == "ntile" || name == "nth_value") {
		err = invalid("%s takes a number from 1 on", name)
	}
	call.Result = plan.NewColumn(e.String(), t)
	return err
}

// bindOtherRow binds a function that gives a value from another row. Its second argument is that for a row which is not there.
func (r resolver) bindOtherRow(call *windowCall, args []*expr.Expr) (schema.Type, error) {
	value, err := r.resolve(args[0])
	if call.Count = 1; err == nil && len(args) > 1 {
		call.Count, err = r.integer(call.Name, args[1])
	}
	if call.Count = min(max(call.Count, -1<<60), 1<<60); call.Name == "lag" {
		call.Count = -call.Count
	}
	fallback := typed{Expr: expr.Value(value.typ, nil), typ: value.typ}
	if err == nil && len(args) > 2 {
		fallback, err = r.resolve(args[2])
	}
	if err != nil {
		return value.typ, err
	}
	t, ok := expr.CommonType(value.typ, fallback.typ)
	if !ok {
		return t, invalid("%s of %s cannot have a default of %s", call.Name, value.typ, fallback.typ)
	}
	call.args = []*expr.Expr{value.as(t), fallback.as(t)}
	return t, nil
}

// addWindows adds a step for each distinct window.
func (s *selection) addWindows() error {
	for steps, left := 0, slices.Clone(s.calls.windows); len(left) > 0; steps++ {
		if steps == maxSteps {
			return invalid("a SELECT has more than %d windows that differ in PARTITION BY or ORDER BY", maxSteps)
		}
		first := left[0]
		w := plan.NewWindow(nil, nil, make([]plan.SortKey, len(first.orderBy)))
		slots := slotsFor(&w.PartitionBy, first.partitionBy)
		for i, key := range first.orderBy {
			w.OrderBy[i].Direction = key.Direction
			slots = append(slots, slot{&w.OrderBy[i].Column, key.Expr})
		}
		for _, call := range left {
			if call.sharesWindow(first) {
				slots = append(slots, slotsFor(&call.Args, call.args)...)
				slots = append(slots, slot{&call.Filter, call.filter}, slot{&call.Frame.Start.Value, call.start}, slot{&call.Frame.End.Value, call.end})
			}
		}
		if err := s.fill(slots); err != nil {
			return err
		}
		for _, call := range left {
			if call.sharesWindow(first) {
				w.Calls = append(w.Calls, call.WindowCall)
			}
		}
		w.Input, s.node, left = s.node, w, slices.DeleteFunc(left, first.sharesWindow)
	}
	return nil
}
