package rewrite

import (
	"maps"
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
)

// pruner has the columns that the readers of shared rows need.
type pruner map[*plan.Shared]plan.Set

// pruneColumns drops each column as soon as nothing above needs it.
func pruneColumns(q *plan.Query) {
	p := pruner{}
	for _, s := range q.Shared {
		p[s] = plan.Set{}
	}
	q.Root = p.prune(q.Root, plan.SetOf(q.Columns))
	for _, s := range q.Scalars {
		s.Root = p.prune(s.Root, plan.Set{s.Value: true})
	}
	for _, s := range slices.Backward(q.Shared) {
		s.Root = only(p.prune(s.Root, p[s]), p[s])
	}
}

// kept returns the items whose counterparts in a list of columns are needed.
func kept[T any](items []T, columns []plan.Column, needed plan.Set) (left []T) {
	for i, c := range columns {
		if needed[c] {
			left = append(left, items[i])
		}
	}
	return left
}

// only drops the other columns, before a step that would keep or copy them.
func only(n plan.Node, needed plan.Set) plan.Node {
	if columns := needed.Of(n.Output()); len(columns) < len(n.Output()) {
		return plan.NewProject(n, columns...)
	}
	return n
}

func (p pruner) prune(n plan.Node, needed plan.Set) plan.Node {
	if !p.narrow(n, needed) {
		return p.prune(*n.Inputs()[0], needed)
	}
	below := maps.Clone(needed)
	below.Add(plan.UsedBy(n))
	if _, isProject := n.(*plan.Project); isProject {
		below = plan.SetOf(plan.UsedBy(n))
	}
	for _, input := range n.Inputs() {
		*input = p.prune(*input, below)
		switch n.(type) {
		case *plan.Join, *plan.Sort, *plan.Window:
			*input = only(*input, below)
		}
	}
	return n
}

// narrow drops what a node itself computes or puts out in vain. It reports whether the node is still of use.
func (p pruner) narrow(n plan.Node, needed plan.Set) bool {
	switch n := n.(type) {
	case *plan.Scan:
		n.Columns = needed.Of(n.Columns)
	case *plan.SharedRows:
		n.From, n.Columns = kept(n.From, n.Columns, needed), needed.Of(n.Columns)
		p[n.Shared].Add(n.From)
	case *plan.Values:
		n.Rows, n.Columns = keptInEach(n.Rows, n.Columns, needed), needed.Of(n.Columns)
	case *plan.Expand:
		n.Forms, n.Columns = keptInEach(n.Forms, n.Columns, needed), needed.Of(n.Columns)
	case *plan.Union:
		n.From, n.Columns = keptInEach(n.From, n.Columns, needed), needed.Of(n.Columns)
	case *plan.Project:
		n.Values, n.Columns = kept(n.Values, n.Columns, needed), needed.Of(n.Columns)
		return !n.OnlyPasses()
	case *plan.Filter:
		n.Columns, n.Narrowed = needed.Of(n.Output()), true
	case *plan.Join:
		n.Columns, n.Narrowed = needed.Of(n.Output()), true
	case *plan.Explode:
		n.Passed = needed.Of(n.Passed)
	case *plan.Aggregate:
		n.Calls = slices.DeleteFunc(n.Calls, func(call plan.Call) bool { return !needed[call.Result] })
	case *plan.Window:
		n.Calls = slices.DeleteFunc(n.Calls, func(call plan.WindowCall) bool { return !needed[call.Result] })
		return len(n.Calls) > 0
	}
	return true
}

func keptInEach[T any](lists [][]T, columns []plan.Column, needed plan.Set) [][]T {
	narrowed := make([][]T, len(lists))
	for i, items := range lists {
		narrowed[i] = kept(items, columns, needed)
	}
	return narrowed
}

// pruneFields cuts a struct that is scanned down to the fields that are used. Expressions find those by name.
func pruneFields(q *plan.Query) {
	paths := map[plan.Column][][]string{}
	useWhole := func(columns ...plan.Column) {
		for _, c := range columns {
			paths[c] = append(paths[c], []string{c.Name})
		}
	}
	useWhole(q.Columns...)
	for _, s := range q.Scalars {
		useWhole(s.Value)
	}
	var scanned []plan.Column
	for _, root := range q.Roots() {
		plan.Walk(*root, func(n plan.Node) {
			useWhole(n.Reads()...)
			switch n := n.(type) {
			case *plan.Scan:
				scanned = append(scanned, n.Columns...)
			case *plan.SharedRows:
				useWhole(n.From...)
			default:
				noteFields(n, paths)
			}
		})
	}
	for _, c := range scanned {
		if c.Type.Kind == schema.Struct && len(paths[c]) > 0 {
			c.Type = meta.Project(schema.Schema{c.Field}, paths[c])[0].Type
		}
	}
}

func noteFields(n plan.Node, paths map[plan.Column][][]string) {
	project, _ := n.(*plan.Project)
	for i, e := range n.Expressions() {
		if project != nil && (*e).Attribute() == project.Columns[i] {
			continue
		}
		(*e).Replace(func(part *expr.Expr) *expr.Expr {
			if c, fields := part.Reference(); c != nil {
				path := []string{c.Name}
				for t := c.Type; len(fields) > 0 && t.Kind == schema.Struct && t.UserDefined == nil; fields = fields[1:] {
					path, t = append(path, fields[0]), t.Fields[t.Fields.Index(fields[0])].Type
				}
				paths[c] = append(paths[c], path)
			}
			return nil
		})
	}
}
