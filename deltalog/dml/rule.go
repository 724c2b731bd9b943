package dml

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/absent"
)

// scope is the columns that a clause sees: the table's, the source's, or the one
// followed by the other. The source's are followed by its marks.
type scope struct {
	relations     []expr.Relation
	source        schema.Schema
	firstOfSource int
	// ignored names the source's columns that * leaves out.
	ignored []string
}

func (s scope) ignores(column string) bool {
	return slices.ContainsFunc(s.ignored, func(name string) bool { return strings.EqualFold(name, column) })
}

// sourceColumns returns the positions in the source of those among some columns that are the source's.
func (s scope) sourceColumns(columns []int) (positions []int) {
	for _, column := range columns {
		if position := column - s.firstOfSource; position >= 0 && position < len(s.source) {
			positions = append(positions, position)
		}
	}
	return positions
}

// rule is a clause, bound to its scope.
type rule struct {
	scope
	table     *meta.Table
	now       time.Time
	action    action
	condition *expr.Bound
	// values holds what each column of the table gets, or nil.
	values []value
	// uses lists the columns that it reads, and keeps those that an update leaves as they are.
	uses, keeps []int

	// An update recomputes generated columns and checks; an insert conforms.
	checker   *write.Checker
	generated []*expr.Bound
	conformer *write.Conformer
	// refusal is why no row can be inserted, which does not matter until one is.
	refusal error
}

func newRule(tx *commit.Txn, clause Clause, sees scope) (*rule, error) {
	r := &rule{scope: sees, table: tx.Table, now: tx.Now, action: clause.action, values: make([]value, len(tx.Table.Schema))}
	condition, err := engine.Expr(clause.condition).At(r.now)
	if err == nil && condition != nil {
		if r.condition, err = expr.BindPredicate(condition, r.relations...); err == nil {
			r.uses = r.condition.Columns()
		}
	}
	if err == nil && clause.action != inserts {
		err = expr.CheckSelective(condition, r.relations...)
	} else if err == nil {
		err = cmp.Or(condition.CheckRepeatable("a condition for changing rows"), expr.CheckSidesDiffer(condition, r.relations...))
	}
	switch {
	case err != nil || clause.action == deletes:
		return r, err
	case clause.all:
		err = r.takeAll()
	default:
		err = r.assign(tx, clause.set)
	}
	if err != nil {
		return nil, err
	}
	if clause.action == inserts {
		return r, r.prepareInsert(tx)
	}
	return r, r.prepareUpdate()
}

func (r *rule) prepareInsert(tx *commit.Txn) (err error) {
	var given schema.Schema
	for i, field := range r.table.Schema {
		if r.values[i] != nil {
			given = append(given, field)
		}
	}
	if len(given) == 0 {
		return errs.Mark(errs.ErrSchemaMismatch, errors.New("the source has none of the table's columns"))
	}
	if r.conformer, err = tx.NewConformer(given); errors.Is(err, errs.ErrConstraint) {
		r.refusal, err = err, nil
	}
	return err
}

func (r *rule) prepareUpdate() (err error) {
	r.generated = make([]*expr.Bound, len(r.table.Schema))
	for i, field := range r.table.Schema {
		if r.values[i] != nil && field.Metadata[meta.IdentityKey] != nil {
			return fmt.Errorf("the identity column %s cannot be updated", schema.QuoteName(field.Name))
		}
		if field.Metadata[meta.GenerationKey] != nil {
			if r.generated[i], err = write.Fill(r.table, field, r.now); err != nil {
				return err
			}
		} else if r.values[i] == nil {
			r.keeps = append(r.keeps, i)
		} else if needsOldValue(r.values[i]) {
			r.uses = append(r.uses, i)
		}
	}
	if r.checker, err = write.NewChecker(r.table); err != nil {
		return err
	}
	r.checker.TrustUnchanged(r.mayChange)
	return nil
}

func (r *rule) mayChange(position int) bool {
	return r.values[position] != nil || r.generated[position] != nil
}

// reads lists the columns that it needs. A row that stays in its place needs those that it keeps only to be checked.
func (r *rule) reads(inPlace bool) []int {
	switch {
	case r.action != updates:
		return r.uses
	case !inPlace:
		return slices.Concat(r.uses, r.keeps)
	case slices.ContainsFunc(r.table.Partitions, r.mayChange):
		return slices.Concat(r.uses, r.keeps, r.table.Partitions)
	}
	// The rule of a generated column reads all that its value does.
	return slices.Concat(r.uses, r.checker.Reads())
}

// needsOldValue reports whether a value needs the old one even if the source's rows lack nothing.
func needsOldValue(v value) bool {
	if c, isCopy := v.(copied); isCopy {
		return c.byName && !c.bound.Type().Equal(c.to) && c.to.Kind == schema.Struct
	}
	_, isAssembled := v.(assembled)
	return isAssembled
}

// expectGaps makes an update read the columns that the source's rows may not give.
func (r *rule) expectGaps() {
	for i, v := range r.values {
		if _, isCopy := v.(copied); isCopy && r.action == updates {
			r.uses = append(r.uses, i)
		}
	}
}

func (r *rule) inColumn(column int, err error) error {
	return fmt.Errorf("column %s: %w", schema.QuoteName(r.table.Schema[column].Name), err)
}

// insertedRows returns the table's columns for the rows that the rule makes of the source's.
func (r *rule) insertedRows(rows rowSet) ([]arrow.Array, error) {
	if r.refusal != nil {
		return nil, errs.AtRow(0, r.refusal)
	}
	var given []arrow.Array
	var columns []int
	for i, v := range r.values {
		if v == nil {
			continue
		}
		made, err := v.eval(rows, nil)
		if err != nil {
			return nil, r.inColumn(i, err)
		}
		given, columns = append(given, made), append(columns, i)
	}
	return r.conformer.ApplyPartly(given, rows.len(), func(position int) []int32 { return r.values[columns[position]].lacking(rows) })
}

// updatedRows returns the table's columns as the rule leaves them. One that it keeps is nil if it was not read.
func (r *rule) updatedRows(rows rowSet) (made []arrow.Array, err error) {
	made = slices.Clone(rows.columns[:len(r.values)])
	for i, v := range r.values {
		if v == nil {
			continue
		}
		if made[i], err = v.eval(rows, rows.columns[i]); err != nil {
			return nil, r.inColumn(i, err)
		}
	}
	for i, generated := range r.generated {
		if generated == nil {
			continue
		}
		if made[i], err = r.regenerate(i, made, rows); err != nil {
			return nil, r.inColumn(i, err)
		}
	}
	return made, r.checker.Check(made, rows.len())
}

// regenerate computes a generated column in the rows that are not given a value for it.
func (r *rule) regenerate(column int, made []arrow.Array, rows rowSet) (arrow.Array, error) {
	if r.values[column] == nil {
		return r.generated[column].Eval(made, rows.len())
	}
	gaps := r.values[column].lacking(rows)
	if len(gaps) == 0 {
		return made[column], nil
	}
	filling, err := r.generated[column].Eval(values.TakeAll(made, gaps), len(gaps))
	if err != nil {
		return nil, err
	}
	return absent.Fill(made[column], gaps, filling), nil
}
