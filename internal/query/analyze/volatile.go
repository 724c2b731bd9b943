package analyze

import (
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
)

// Two calls of rand are written alike and yet differ. So a key that names a volatile
// item gets the column which that item will be computed into, and not its expression.

func newItem(name string, value typed) item {
	it := item{typed: value, name: name}
	if value.IsVolatile() {
		it.drawn = plan.NewColumn(name, value.typ)
	}
	return it
}

// asKey returns what the item's alias or position stands for.
func (it item) asKey() typed {
	if it.drawn == nil {
		return it.typed
	}
	return typed{Expr: it.drawn.Expr(), typ: it.typ}
}

// drawForGroups computes the volatile items that some keys name, before the rows are grouped.
func (s *selection) drawForGroups(keys []*expr.Expr) error {
	used := plan.SetOf(plan.Uses(expr.Call("", keys...)))
	var values []*expr.Expr
	for _, it := range s.items {
		if !used[it.drawn] {
			continue
		}
		if err := s.checkGroupKey(it.name, it.Expr); err != nil {
			return err
		}
		values = append(values, it.Expr)
	}
	values, err := s.prepare(values...)
	if err != nil || len(values) == 0 {
		return err
	}
	project := plan.Extend(s.node)
	for i, it := range s.items {
		if used[it.drawn] {
			project.Define(it.drawn, values[0])
			s.items[i], values = item{typed: it.asKey(), name: it.name}, values[1:]
		}
	}
	s.node = project
	return nil
}
