package statement

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/sql/syntax"
	"github.com/delta/delta/internal/statement/catalog"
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
	var source parse.Relation
	if e.Source != nil {
		// Each kind of clause must see the same source, whatever it has of rand() or LIMIT.
		rows := e.start(ctx, e.sourcePlan)
		defer rows.Release()
		spooled, remove, err := catalog.Spool(e.TempDir, e.source.columns, rows)
		if err != nil {
			return dml.Result{}, err
		}
		defer remove()
		source, paired.SourceRows = aliased(e.catalog.Bind(spooled), e.source.alias), int64(spooled.RowsGuess)
	}
	target := aliased(e.catalog.Bind(e.table.Addressed(paired.Addresses)), e.target.alias)
	for when, pairs := range []**engine.Pairs{
		parse.Matched: &paired.Matched, parse.NotMatched: &paired.NotMatched, parse.NotMatchedBySource: &paired.NotMatchedBySource,
	} {
		if e.translators[parse.When(when)] == nil {
			continue
		}
		if *pairs, err = e.pairs(ctx, parse.When(when), target, source); err != nil {
			return dml.Result{}, err
		}
		defer (*pairs).Rows.Release()
	}
	options := e.mergeOptions()
	options.IgnoreColumns = e.columnsThatOnlyQueriesUse()
	return dml.Merge(ctx, e.table.Given(), paired, public(e.Condition.At(e.now)), e.clauses, options)
}

func aliased(relation parse.Relation, name string) parse.Relation {
	return &parse.Aliased{Relation: relation, Alias: parse.Alias{Name: name}}
}

func (e *edit) pairs(ctx context.Context, when parse.When, target, source parse.Relation) (*engine.Pairs, error) {
	rows := &parse.Select{From: &parse.Join{Left: target, Right: source, On: e.Condition}}
	switch {
	case source == nil:
		rows.From, rows.Where = target, e.Condition
	case when == parse.NotMatched:
		rows.From = &parse.Join{Kind: parse.Anti, Left: source, Right: target, On: e.Condition}
	case when == parse.NotMatchedBySource:
		rows.From = &parse.Join{Kind: parse.Anti, Left: target, Right: source, On: e.Condition}
	}
	first, subqueries := 0, e.translators[when].subqueries
	if source != nil && when != parse.NotMatchedBySource {
		rows.Items, first = []parse.Item{{Value: star(e.source.alias)}}, len(e.source.columns)
	}
	rows.Items = append(rows.Items, subqueries...)
	query := &parse.Query{With: e.With, Body: rows}
	if address := expr.Column(e.target.alias, catalog.AddressColumn); when != parse.NotMatched {
		rows.Items, query.OrderBy = append(rows.Items, parse.Item{Value: address}), []parse.SortKey{{Value: address}}
	}
	q, err := e.plan(ctx, query)
	if err != nil {
		return nil, err
	}
	return &engine.Pairs{Rows: (*engine.Scanner)(e.start(ctx, q)), Computed: q.Schema[first : first+len(subqueries)]}, nil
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
		for _, part := range extensionsIn(condition) {
			if err := e.checkListsOwnColumn(ctx, part.Extension().(*parse.Subquery)); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkListsOwnColumn refuses id IN (SELECT id FROM other) where other has no id, so that each row finds its own.
func (e *edit) checkListsOwnColumn(ctx context.Context, subquery *parse.Subquery) error {
	s, isSelect := subquery.Query.Body.(*parse.Select)
	if subquery.Kind != parse.In || !isSelect || s.From == nil {
		return nil
	}
	own, ok := e.columnsOf(ctx, &parse.Query{With: e.With, Body: selecting(subquery.Query.With, s.From, star())})
	for _, item := range s.Items {
		name := item.Value.Name()
		if ok && len(name) == 1 && e.target.columns.Index(name[0]) >= 0 && !slices.ContainsFunc(own, func(n string) bool { return strings.EqualFold(n, name[0]) }) {
			return invalid("the subquery of IN has no column %s of its own, only %s, and so lists that of the row itself: "+
				"if that is meant, put the table's alias before it", item.Value, strings.Join(own, ", "))
		}
	}
	return nil
}

// columnsOf reports false for a query that cannot stand alone.
func (e *edit) columnsOf(ctx context.Context, written *parse.Query) (names []string, ok bool) {
	q, err := e.analyze(ctx, written)
	if err != nil {
		return nil, false
	}
	return q.Schema.Names(), true
}
