package alter

import (
	"context"
	"fmt"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine/rewrite"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

// checkRows holds the existing rows to the new rules. The files are read under
// the new definition, as a rule may name a column that this commit adds or renames.
func (a *alteration) checkRows(ctx context.Context) error {
	if len(a.newConstraints)+len(a.newNotNull) == 0 {
		return nil
	}
	rules, err := a.newRules()
	if err != nil {
		return err
	}
	checker, err := write.NewChecker(rules)
	if err != nil {
		return err
	}
	rows, err := scan.New(a.tx.Read, scan.Options{Table: a.tx.Table, Columns: rules.Schema})
	if err != nil {
		return err
	}
	a.tx.ReadsRows = true
	for batch, err := range rows.Read(ctx, scan.Files(a.tx.Files(ctx, &prune.Filter{}))) {
		if err != nil {
			return err
		}
		if err := checker.Check(batch.Columns, batch.Rows); err != nil {
			return fmt.Errorf("the table's rows do not allow this: %w", err)
		}
	}
	return nil
}

// newRules returns a definition with only the new rules and the columns that they read.
func (a *alteration) newRules() (*meta.Table, error) {
	table, rules := a.tx.Table, &meta.Table{Properties: property.Map{}}
	var read []int
	for name, text := range table.Properties.Constraints() {
		if !slices.Contains(a.newConstraints, name) {
			continue
		}
		var bound *expr.Bound
		parsed, err := expr.Parse(text)
		if err == nil {
			err = parsed.CheckRepeatable("a constraint")
		}
		if err == nil {
			bound, err = expr.BindPredicate(parsed, expr.Relation{Schema: table.Schema})
		}
		if err != nil {
			return nil, fmt.Errorf("cannot enforce CHECK constraint %s (%s): %w", name, text, err)
		}
		rules.Properties[property.ConstraintPrefix+name], read = text, append(read, bound.Columns()...)
	}
	for i, field := range table.Schema {
		if slices.Contains(read, i) || slices.Contains(a.newNotNull, table.PhysicalName(field)) {
			rules.Schema = append(rules.Schema, field)
		}
	}
	rules.Schema = meta.MapFields(rules.Schema, func(field schema.Field) schema.Field {
		return field.With(meta.GenerationKey, nil).With(meta.InvariantKey, nil)
	})
	return rules, nil
}

func (a *alteration) settleFiles(ctx context.Context) error { return rewrite.Settle(ctx, a.tx) }

// backfillRowIDs adds the files that lack row ids again when row tracking is
// switched on. The commit gives them their ids, for which it needs their row counts.
func (a *alteration) backfillRowIDs(ctx context.Context) (err error) {
	tracks := func(t *meta.Table) bool { return t.Properties.Bool(property.RowTracking) && t.AssignsRowIDs() }
	if !tracks(a.tx.Table) || tracks(a.tx.Read.Table) {
		return nil
	}
	lacking, err := a.files(ctx, func(add *actions.Add) bool {
		return add.BaseRowID == nil || add.DefaultRowCommitVersion == nil
	})
	if err != nil {
		return err
	}
	a.tx.Adds, a.tx.Unverified = append(a.tx.Adds, lacking...), len(lacking) > 0
	for _, add := range lacking {
		add.DataChange = false
	}
	return countRows(ctx, a.tx.Read.Log, lacking)
}

// files returns some of the live files that no step has rewritten, and makes the commit depend on all of them.
func (a *alteration) files(ctx context.Context, wanted func(*actions.Add) bool) (files []*actions.Add, _ error) {
	a.tx.ReadsRows = false
	rewritten := map[string]bool{}
	for _, remove := range a.tx.Removes {
		rewritten[remove.Path] = true
	}
	for add, err := range a.tx.Files(ctx, &prune.Filter{}) {
		if err != nil {
			return nil, err
		}
		if !rewritten[add.Path] && wanted(add) {
			files = append(files, add)
		}
	}
	return files, nil
}
