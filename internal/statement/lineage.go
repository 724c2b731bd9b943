package statement

import (
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/query/source"
	"github.com/delta/delta/internal/sql/expr"
)

// lineage tells which scanned columns the values of a query are, where it has not changed them.
type lineage struct {
	scanned map[plan.Column]source.Source
	// made has the values that a column takes, and picked those of which an aggregate or a window function chooses.
	made, picked map[plan.Column][]*expr.Expr
	// equated is the sides of every test of equality, and ranked the columns whose order decides which rows or values result.
	equated [][2]*expr.Expr
	ranked  []plan.Column
}

// pickingFunctions give one of the values of their first argument.
var pickingFunctions = strings.Fields("first first_value last last_value any_value min max min_by max_by mode lag lead nth_value")

// lineageOf takes a query that has not been rewritten.
func lineageOf(q *plan.Query) *lineage {
	l := &lineage{scanned: map[plan.Column]source.Source{}, made: map[plan.Column][]*expr.Expr{}, picked: map[plan.Column][]*expr.Expr{}}
	for _, s := range q.Scalars {
		l.addCopies([]plan.Column{s.Fixed}, []plan.Column{s.Value})
	}
	for _, root := range q.Roots() {
		plan.Walk(*root, l.add)
	}
	return l
}

func (l *lineage) add(n plan.Node) {
	for _, e := range n.Expressions() {
		l.equated = append(l.equated, (*e).EqualityTests()...)
	}
	switch n := n.(type) {
	case *plan.Scan:
		for _, c := range n.Columns {
			l.scanned[c] = n.Source
		}
	case *plan.Project:
		l.addRows(n.Columns, n.Values)
	case *plan.Values:
		l.addRows(n.Columns, n.Rows...)
	case *plan.Expand:
		l.addRows(n.Columns, n.Forms...)
	case *plan.SharedRows:
		l.addCopies(n.Columns, n.From)
	case *plan.Union:
		l.addCopies(n.Columns, n.From...)
	case *plan.Aggregate:
		for _, call := range n.Calls {
			l.addCall(call.Function.Name, call)
		}
	case *plan.Window:
		l.ranked = append(l.ranked, plan.ColumnsOf(n.OrderBy)...)
		for _, call := range n.Calls {
			l.addCall(call.Name, call.Call)
		}
	case *plan.Limit:
		if sorted, isSorted := n.Input.(*plan.Sort); isSorted {
			l.ranked = append(l.ranked, sorted.Reads()...)
		}
	}
}

func (l *lineage) addRows(columns []plan.Column, rows ...[]*expr.Expr) {
	for _, row := range rows {
		for i, value := range row {
			l.made[columns[i]] = append(l.made[columns[i]], value)
		}
	}
}

func (l *lineage) addCopies(columns []plan.Column, lists ...[]plan.Column) {
	for _, from := range lists {
		for i, c := range from {
			l.made[columns[i]] = append(l.made[columns[i]], c.Expr())
		}
	}
}

func (l *lineage) addCall(name string, call plan.Call) {
	if slices.Contains(pickingFunctions, name) {
		l.picked[call.Result] = append(l.picked[call.Result], call.Args[0].Expr())
	}
	if strings.HasPrefix(name, "min") || strings.HasPrefix(name, "max") {
		l.ranked = append(l.ranked, call.Args[len(call.Args)-1])
	}
}

// origin is a column of a source, or a member within one.
type origin struct {
	source source.Source
	path   []string
	// to is the type of the place that its values go to.
	to schema.Type
	// isChosen says that a function such as coalesce stands between.
	isChosen bool
}

// origins returns those of a value that goes to a place of some type.
func (l *lineage) origins(value *expr.Expr, to schema.Type) []origin {
	t := tracer{lineage: l, seen: map[string]bool{}}
	t.trace(value, origin{to: to})
	return t.found
}

type tracer struct {
	*lineage
	// seen ends the search at a column that is passed on, or that several ways lead to.
	seen  map[string]bool
	found []origin
}

// trace takes what is known of the origin so far, whose path lies within the value.
func (t *tracer) trace(value *expr.Expr, o origin) {
	value = value.AsWritten()
	if c, fields := value.Reference(); c != nil {
		o.path = slices.Concat(fields, o.path)
		t.traceColumn(c, o)
		return
	}
	switch args := value.Args(); {
	case len(o.path) == 0 && value.Function() == "array" && o.to.Kind == schema.Array:
		o.to = *o.to.Elem
		t.traceAll(args, o)
	case len(o.path) == 0 && value.Function() == "named_struct" && len(args) == 2*len(o.to.Fields):
		members := o.to.Fields
		for i := range members {
			if o.to = members[i].Type; members.Index(args[2*i].Label()) >= 0 {
				o.to = members[members.Index(args[2*i].Label())].Type
			}
			t.trace(args[2*i+1], o)
		}
	default:
		o.isChosen = true
		t.traceAll(value.Outcomes(), o)
	}
}

func (t *tracer) traceAll(values []*expr.Expr, o origin) {
	for _, value := range values {
		t.trace(value, o)
	}
}

func (t *tracer) traceColumn(c plan.Column, o origin) {
	key := fmt.Sprintf("%p %q %s %t", c, o.path, o.to, o.isChosen)
	if t.seen[key] {
		return
	}
	t.seen[key] = true
	if from := t.scanned[c]; from != nil {
		t.found = append(t.found, origin{from, slices.Concat([]string{c.Name}, o.path), o.to, o.isChosen})
	}
	t.traceAll(t.made[c], o)
	o.isChosen = true
	t.traceAll(t.picked[c], o)
}
