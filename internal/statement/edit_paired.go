package statement

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/sql/syntax"
)

// applyPaired is for an edit with subqueries. For each kind of clause, a query finds the addresses of its rows,
// and computes its subqueries for them. The operation then reads just those rows, and applies the clauses.
func (e *edit) applyPaired(ctx context.Context) (_ dml.Result, err error) {
	if err := e.checkIntent(ctx); err != nil {
		return dml.Result{}, err
	}
	paired := &engine.Paired{Source: e.source.columns, Operation: e.Verb, Addresses: &engine.Addresses{}}
	if paired.RecordReader, err = array.NewRecordReader(paired.Source.Arrow(), nil); err != nil {
		return dml.Result{}, err
	}
	p := &pairing{edit: e, targetRows: aliased(e.catalog.Bind(e.table.Addressed(paired.Addresses)), e.target.alias)}
	defer p.close()
	if e.Source != nil {
		if paired.SourceRows, err = p.fixSource(ctx); err != nil {
			return dml.Result{}, err
		}
	}
	for when, pairs := range []**engine.Pairs{
		parse.Matched: &paired.Matched, parse.NotMatched: &paired.NotMatched, parse.NotMatchedBySource: &paired.NotMatchedBySource,
	} {
		if e.translators[parse.When(when)] == nil {
			continue
		}
		if *pairs, err = p.pairs(ctx, parse.When(when)); err != nil {
			return dml.Result{}, err
		}
		defer (*pairs).Rows.Release()
	}
	options := e.mergeOptions()
	options.IgnoreColumns = e.columnsThatOnlyQueriesUse()
	return dml.Merge(ctx, e.table.Given(), paired, public(e.Condition.At(e.now)), e.clauses, options)
}

// columnsThatOnlyQueriesUse returns the source's columns that the table lacks, and that the
// condition or a subquery mentions. The merge does not see those, and would take the columns for unused.
func (e *edit) columnsThatOnlyQueriesUse() (names []string) {
	if e.EvolvesSchema {
		return nil
	}
	text := e.Condition.String()
	for _, t := range e.translators {
		for _, subquery := range t.subqueries {
			text += " " + subquery.Value.String()
		}
	}
	for t := syntax.Next(text, 0); t.Kind != syntax.End; t = syntax.Next(text, t.End) {
		if isName := t.Kind == syntax.Word || t.Kind == syntax.QuotedName; isName && e.source.columns.Index(t.Text) >= 0 && e.target.columns.Index(t.Text) < 0 {
			names = append(names, t.Text)
		}
	}
	return names
}

// checkIntent refuses valid SQL that would reach every row or none, and hardly ever means to.
func (e *edit) checkIntent(ctx context.Context) error {
	var relations []expr.Relation
	for _, s := range e.joining.sides {
		relations = append(relations, expr.Relation{Aliases: []string{s.known}, Schema: s.columns})
	}
	if err := expr.CheckSelective(e.condition, relations...); err != nil {
		return err
	}
	conditions := []*expr.Expr{e.Condition}
	for _, clause := range e.Clauses {
		if clause.When != parse.NotMatched {
			conditions = append(conditions, clause.Condition)
		}
	}
	for _, condition := range slices.DeleteFunc(conditions, func(c *expr.Expr) bool { return !hasExtension(c) }) {
		if _, err := e.analyze(ctx, selecting(e.With, nil, condition)); err == nil && !slices.ContainsFunc(condition.Conjuncts(), expr.Build("true").Equal) {
			return invalid("%.200s names no column of the table, so it holds for every row or for none: "+
				"put the table's alias before its column, or if that is meant, add AND true", condition.String())
		}
	}
	return nil
}
