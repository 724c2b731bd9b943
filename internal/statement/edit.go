package statement

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/statement/catalog"
)

// edit is an UPDATE, DELETE or MERGE, in the terms of package dml.
type edit struct {
	*run
	*parse.Edit
	table          *catalog.Table
	target, source side
	// sourcePlan is nil outside a merge.
	sourcePlan *plan.Query

	// joining translates the condition, and translators each kind of clause that there is.
	joining     *translator
	translators map[parse.When]*translator
	condition   *expr.Expr
	clauses     []dml.Clause
	// set is that of an UPDATE.
	set dml.Assignments
}

func (r *run) edit(ctx context.Context, s *parse.Edit, table *catalog.Table) (*Result, error) {
	e := &edit{run: r, Edit: s, table: table, translators: map[parse.When]*translator{}}
	if err := e.findSides(ctx); err != nil {
		return nil, err
	}
	hasSubqueries, err := e.translate()
	if err != nil {
		return nil, err
	}
	if err := e.typeInputs(ctx, hasSubqueries); err != nil {
		return nil, err
	}
	apply := e.applyPlainly
	if hasSubqueries {
		apply = e.applyPaired
	}
	done, err := apply(ctx)
	if errors.Is(err, dml.ErrUnusedColumn) {
		err = fmt.Errorf("%w\nRename it or leave it out in a subquery, as with SELECT * EXCEPT (name), or add it with MERGE WITH SCHEMA EVOLUTION", err)
	}
	if err != nil {
		return nil, err
	}
	return reportRows(ctx, done.RowsInserted+done.RowsUpdated+done.RowsDeleted, done), nil
}

// nameOf returns what a relation is called in the statement, or "".
func nameOf(relation parse.Relation) string {
	switch relation := relation.(type) {
	case *parse.Aliased:
		return relation.Name
	case *parse.Table:
		if len(relation.Name) > 0 {
			return relation.Name[len(relation.Name)-1]
		}
	}
	return ""
}

func (e *edit) findSides(ctx context.Context) (err error) {
	e.target = side{alias: cmp.Or(e.Alias, nameOf(e.Target()), "the table"), columns: e.table.Snapshot.Schema}
	if e.Source == nil {
		return nil
	}
	if e.sourcePlan, err = e.plan(ctx, selecting(e.With, e.Source, star())); err != nil {
		return err
	}
	e.target.known, e.source = "t", side{alias: cmp.Or(nameOf(e.Source), "the source"), known: "s", columns: e.sourcePlan.Schema}
	if strings.EqualFold(e.target.alias, e.source.alias) {
		return invalid("the table and the source are both called %s: give them aliases that differ", e.source.alias)
	}
	if err := e.source.columns.Validate(); err != nil {
		return invalid("the source's columns: %w", err)
	}
	if slices.ContainsFunc(e.Clauses, func(c parse.Clause) bool { return c.When == parse.NotMatchedBySource }) {
		return e.checkInputsAreMeant(e.table)
	}
	return nil
}

func (e *edit) newTranslator(when parse.When) *translator {
	t := &translator{now: e.now}
	if when != parse.NotMatched {
		t.sides = append(t.sides, e.target)
	}
	if when != parse.NotMatchedBySource && e.Source != nil {
		t.sides = append(t.sides, e.source)
	}
	return t
}

func (e *edit) translate() (hasSubqueries bool, _ error) {
	e.joining = e.newTranslator(parse.Matched)
	e.condition = e.joining.translate(e.Condition)
	hasSubqueries, err := len(e.joining.subqueries) > 0, e.joining.err
	for _, written := range e.Clauses {
		if e.translators[written.When] == nil {
			e.translators[written.When] = e.newTranslator(written.When)
		}
		t := e.translators[written.When]
		e.set = t.assignments(written.Set, e.target, written.When == parse.NotMatched)
		clause := clauseFor(written, e.set)
		if written.Condition != nil {
			clause = clause.If(public(t.translate(written.Condition)))
		}
		e.clauses, hasSubqueries, err = append(e.clauses, clause), hasSubqueries || len(t.subqueries) > 0, cmp.Or(err, t.err)
	}
	return hasSubqueries, err
}

func clauseFor(written parse.Clause, set dml.Assignments) dml.Clause {
	switch {
	case written.When == parse.NotMatched && written.All:
		return dml.NotMatchedInsertAll()
	case written.When == parse.NotMatched:
		return dml.NotMatchedInsert(set)
	case written.When == parse.NotMatchedBySource && written.Deletes:
		return dml.NotMatchedBySourceDelete()
	case written.When == parse.NotMatchedBySource:
		return dml.NotMatchedBySourceUpdate(set)
	case written.Deletes:
		return dml.MatchedDelete()
	case written.All:
		return dml.MatchedUpdateAll()
	}
	return dml.MatchedUpdate(set)
}

func (e *edit) mergeOptions() *dml.MergeOptions {
	// The query that gives the source needs room beside it.
	return &dml.MergeOptions{Options: dml.Options{DryRun: e.DryRun}, MergeSchema: e.EvolvesSchema, MemoryBytes: e.memoryBytes() / 4, TempDir: e.TempDir}
}

func (e *edit) applyPlainly(ctx context.Context) (done dml.Result, err error) {
	options := e.mergeOptions()
	switch e.Verb {
	case "DELETE":
		return dml.Delete(ctx, e.table.Handle, public(e.condition), &options.Options)
	case "UPDATE":
		return dml.Update(ctx, e.table.Handle, e.set, public(e.condition), &options.Options)
	}
	merge := func(source array.RecordReader) (err error) {
		done, err = dml.Merge(ctx, handleFor(e.table), source, public(e.condition), e.clauses, options)
		return err
	}
	if file := e.sourceFile(); file != nil {
		err = file.ReadMarked(ctx, merge)
		return done, err
	}
	source := e.start(ctx, e.sourcePlan)
	defer source.Release()
	err = merge(source)
	return done, err
}
