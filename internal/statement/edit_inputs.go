package statement

import (
	"context"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/source"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/statement/catalog"
	"github.com/delta/delta/internal/table/meta"
)

// typeInputs has the files that the edit reads take the table's types. To find what becomes of
// their columns, it plans the condition and each clause as a query, which is never run.
func (e *edit) typeInputs(ctx context.Context, hasSubqueries bool) error {
	if e.Catalog.OpenInput == nil || !hasSubqueries && len(e.catalog.Inputs()) == 0 {
		return nil
	}
	var uses inputUses
	table := &source.Stream{Columns: e.target.columns}
	target := aliased(e.catalog.Bind(table), e.target.alias)
	rows := map[parse.When]parse.Relation{parse.Matched: target, parse.NotMatchedBySource: target}
	if e.Source != nil {
		rows[parse.NotMatched] = aliased(e.Source, e.source.alias)
		rows[parse.Matched] = &parse.Join{Left: target, Right: rows[parse.NotMatched]}
	}
	for _, clause := range slices.Concat([]parse.Clause{{Condition: e.Condition}}, e.Clauses) {
		values, fields := e.valuesOf(clause)
		if clause.Condition != nil {
			values = append(values, clause.Condition)
		}
		if len(values) == 0 {
			continue
		}
		q, err := e.analyze(ctx, selecting(e.With, rows[clause.When], values...))
		if err != nil {
			return err
		}
		l := lineageOf(q)
		for i, field := range fields {
			uses.store(l, q.Columns[i], field, clause.When == parse.Matched && !hasExtension(values[i]))
		}
		uses.compare(l, table)
	}
	if len(e.catalog.Inputs()) == 0 {
		return nil
	}
	if err := e.readInputsFor(ctx, &uses); err != nil {
		return err
	}
	if hasSubqueries || e.sourceFile() == nil {
		if err := checkAreGiven(ctx, uses.needed); err != nil {
			return err
		}
	}
	return e.findSides(ctx)
}

// valuesOf returns what a clause gives to the fields that the table has.
func (e *edit) valuesOf(clause parse.Clause) (values []*expr.Expr, fields schema.Schema) {
	columns := e.table.Snapshot.OpenSchema()
	if clause.All {
		for i, position := range meta.Positions(e.source.columns, columns) {
			if position >= 0 {
				values, fields = append(values, expr.Column(e.source.alias, e.source.columns[i].Name)), append(fields, columns[position])
			}
		}
	}
	for _, a := range clause.Set {
		if path, err := meta.Resolve(columns, e.target.assigned(a.Path)); err == nil && a.Value != nil {
			values, fields = append(values, a.Value), append(fields, path[len(path)-1])
		}
	}
	return values, fields
}

// sourceFile returns nil unless the source is just an input file. Only then can a merge tell what a record leaves out.
func (e *edit) sourceFile() *catalog.Input {
	relation := e.Source
	if named, hasAlias := relation.(*parse.Aliased); hasAlias && named.Columns == nil {
		relation = named.Relation
	}
	written, isTable := relation.(*parse.Table)
	if !isTable || len(written.Name) == 1 && slices.ContainsFunc(e.With, func(q parse.NamedQuery) bool { return strings.EqualFold(q.Name, written.Name[0]) }) {
		return nil
	}
	return e.catalog.InputAt(written)
}
