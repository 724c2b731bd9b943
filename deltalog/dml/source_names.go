package dml

import (
	"slices"
	"strings"

	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/sql/expr"
)

// sourceNames returns the names that the request may mean as columns of its source.
func (r *mergeRequest) sourceNames() []string {
	parts := []*expr.Expr{r.on}
	add := func(e engine.Expr) {
		parsed, _ := e.At(r.now) // binding reports the error
		parts = append(parts, parsed)
	}
	for _, clause := range r.clauses {
		add(engine.Expr(clause.condition))
		for _, value := range clause.set {
			add(engine.Expr(value))
		}
	}
	return append(columnsNamedIn(parts...), r.options.IgnoreColumns...)
}

func (r *captureRequest) sourceNames() []string {
	return slices.Concat(columnsNamedIn(r.deleteWhen, r.snapshotWhen), r.keyNames, r.sequenceNames, r.IgnoreColumns)
}

func columnsNamedIn(parts ...*expr.Expr) (names []string) {
	for _, part := range parts {
		for _, path := range part.Names() {
			if len(path) > 1 && slices.Contains(sourceAliases, strings.ToLower(path[0])) {
				path = path[1:]
			}
			names = append(names, path[0])
		}
	}
	return names
}
