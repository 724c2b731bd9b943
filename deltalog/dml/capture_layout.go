package dml

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

// The columns of a table that keeps history.
const validFrom, validTo = "_valid_from", "_valid_to"

func keepsHistory(table schema.Schema) bool {
	return table.Index(validFrom) >= 0 && table.Index(validTo) >= 0
}

// captureLayout says what the columns of the table and of the source are to a change.
type captureLayout struct {
	table *meta.Table
	// join equates the keys of two rows that both have the table's columns.
	join       *joinCondition
	keyColumns []int
	sequence   *sequenceLayout
	// validity has the positions of validFrom and validTo, if history is kept.
	validity []int
	// carried lists the columns that changes set, and sources has the position in the source of each column, or -1.
	carried, sources []int
	fields           *fieldLayout

	isDelete, isSnapshot *marker
	// inserter takes the carried columns and those of validity. Updater takes those of identities too.
	identities        []int
	inserter, updater *write.Conformer
}

func (r *captureRequest) ignores(column string) bool {
	return scope{ignored: r.IgnoreColumns}.ignores(column)
}

func (r *captureRequest) isKeyOrSequence(column string) bool {
	return slices.ContainsFunc(slices.Concat(r.keyNames, r.sequenceNames), func(name string) bool { return strings.EqualFold(meta.UnquoteName(name), column) })
}

// checkKeysAndHistory makes the checks that need no change.
func (r *captureRequest) checkKeysAndHistory(table schema.Schema) error {
	for _, name := range r.keyNames {
		if path, err := meta.ResolveText(table, name); err != nil {
			return err
		} else if len(path) > 1 {
			return fmt.Errorf("the key of a change must be whole columns, and %s is a member of one", name)
		}
	}
	seen := map[string]bool{}
	for _, name := range slices.Concat(r.keyNames, r.sequenceNames) {
		column := meta.UnquoteName(name)
		switch {
		case seen[strings.ToLower(column)]:
			return fmt.Errorf("the key and the sequence name the column %s twice", name)
		case r.ignores(column):
			return fmt.Errorf("the column %s cannot be ignored, as it is part of the key or of the sequence", name)
		}
		seen[strings.ToLower(column)] = true
	}
	if !r.KeepHistory && keepsHistory(table) {
		return fmt.Errorf("the table keeps history, in %s and %s: give --keep-history (KeepHistory in Go)", validFrom, validTo)
	}
	return nil
}

// checkColumns refuses a source with a column that would be lost, or without one that every change needs.
func (r *captureRequest) checkColumns(table schema.Schema) error {
	for _, name := range slices.Concat(r.keyNames, r.sequenceNames) {
		if r.source.columns.Index(meta.UnquoteName(name)) < 0 {
			return errs.InRecord(0, errs.Mark(errs.ErrSchemaMismatch, fmt.Errorf("the changes have no column %s, only %.300s; each must give its key and its sequence, as whole columns",
				name, strings.Join(r.source.columns.Names(), ", "))))
		}
	}
	for _, field := range r.source.columns {
		if table.Index(field.Name) < 0 && !r.MergeSchema && !r.ignores(field.Name) && !r.isMarkerColumn(field.Name) && !r.isKeyOrSequence(field.Name) {
			return cmp.Or(r.checkMarkers(table), unusedColumn(field.Name, table))
		}
	}
	// A name that the predicate has too is no slip of the pen.
	ignored := slices.DeleteFunc(slices.Clone(r.IgnoreColumns), r.isMarkerColumn)
	return cmp.Or(r.checkMarkers(table), checkIgnorable(ignored, meta.Merge(table, r.source.columns)))
}

// define gives the transaction the columns that the changes and their history need.
func (r *captureRequest) define(ctx context.Context, tx *commit.Txn) (_ *sequenceLayout, err error) {
	table := tx.Table.Schema
	if err := r.checkColumns(table); err != nil {
		return nil, err
	}
	stored := slices.DeleteFunc(slices.Clone(r.source.columns), func(field schema.Field) bool {
		return r.ignores(field.Name) || table.Index(field.Name) < 0 && r.isMarkerColumn(field.Name) && !r.isKeyOrSequence(field.Name)
	})
	if err := evolve(ctx, tx, stored, r.MergeSchema, func() error { return nil }); err != nil {
		return nil, err
	}
	if err := r.noteSourceTable(tx); err != nil {
		return nil, err
	}
	sequence, err := r.newSequenceLayout(tx.Table.Schema)
	if err != nil || !r.KeepHistory {
		return sequence, err
	}
	validity := schema.Schema{{Name: validFrom, Type: sequence.validityType(), Nullable: true}, {Name: validTo, Type: sequence.validityType(), Nullable: true}}
	for _, column := range validity {
		if i := tx.Table.Schema.Index(column.Name); i < 0 {
			tx.Table, err = tx.Table.Evolved(schema.Schema{column}, true, tx.Read.Log.Env)
		} else if has := tx.Table.Schema[i].Type; !sequence.fits(has) {
			err = errs.Mark(errs.ErrSchemaMismatch, fmt.Errorf("the column %s is %s, and the sequence is %s", column.Name, has, column.Type))
		}
		if err != nil {
			return nil, err
		}
	}
	return sequence, nil
}

// noteSourceTable has the table remember where its first changes came from, and refuses those from elsewhere.
func (r *captureRequest) noteSourceTable(tx *commit.Txn) (err error) {
	switch known := tx.Table.Properties[property.CaptureSource]; {
	case r.SourceTable == "", r.SourceTable == known:
		return nil
	case known != "":
		return errs.InRecord(0, fmt.Errorf("it is of the source table %q, and this table follows %q: to merge shards give --mix-source-tables "+
			"(MixSourceTables in Go), and after a rename unset the table property %s", r.SourceTable, known, property.CaptureSource))
	}
	draft := tx.Table.Draft()
	draft.Properties[property.CaptureSource] = r.SourceTable
	tx.Table, err = draft.Finish(tx.Read.Log.Env)
	return err
}

func (r *captureRequest) layOut(ctx context.Context, tx *commit.Txn, notes *ledger.Ledger) (l *captureLayout, err error) {
	l = &captureLayout{}
	if l.sequence, err = r.define(ctx, tx); err != nil {
		return nil, err
	}
	l.table = tx.Table
	columns := l.table.Schema
	if r.KeepHistory {
		l.validity = []int{columns.Index(validFrom), columns.Index(validTo)}
	}
	if err := cmp.Or(r.bindKeys(l), r.assignRoles(l), l.bindWriters(tx)); err != nil {
		return nil, err
	}
	if l.isDelete, err = r.newMarker(r.deleteWhen); err != nil {
		return nil, err
	}
	if l.isSnapshot, err = r.newMarker(r.snapshotWhen); err != nil {
		return nil, err
	}
	var keys, parts []string
	for _, column := range l.keyColumns {
		keys = append(keys, ledgerName(l.table, columns[column]))
	}
	for _, part := range l.sequence.parts {
		parts = append(parts, ledgerName(l.table, part))
	}
	if err := notes.Adopt(keys, parts); err != nil {
		return nil, err
	}
	if widths := notes.TextWidths(); len(widths) == len(parts) {
		l.sequence.widths = widths
	}
	l.fields = r.newFieldLayout(l, tx.Read.Table, notes)
	return l, nil
}

// encodingOf is the same for the types whose equal values have equal keys.
func encodingOf(t schema.Type) string {
	switch {
	case t.Kind >= schema.Byte && t.Kind <= schema.Long:
		return "integer"
	case t.Kind == schema.Float || t.Kind == schema.Double:
		return "float"
	case t.Kind == schema.Decimal:
		return fmt.Sprintf("decimal of scale %d", t.Scale)
	}
	return strings.ToLower(t.String())
}

func (r *captureRequest) bindKeys(l *captureLayout) error {
	columns := l.table.Schema
	for _, name := range r.keyNames {
		l.keyColumns = append(l.keyColumns, columns.Index(meta.UnquoteName(name)))
	}
	// The order in which they are named must not change their hashes.
	slices.SortFunc(l.keyColumns, func(a, b int) int {
		return cmp.Compare(l.table.PhysicalName(columns[a]), l.table.PhysicalName(columns[b]))
	})
	names := make([]string, len(l.keyColumns))
	for i, column := range l.keyColumns {
		names[i] = expr.Quote(columns[column].Name)
	}
	on, err := equalKeys(columns, names)
	if err == nil {
		l.join, err = newJoinCondition(l.table, on, expr.Relation{Aliases: targetAliases, Schema: columns}, expr.Relation{Aliases: sourceAliases, Schema: columns})
	}
	if err != nil {
		return err
	}
	if !l.join.byKeys {
		return fmt.Errorf("rows cannot be found by the key %s", strings.Join(r.keyNames, ", "))
	}
	for i := range l.join.keys {
		l.join.keys[i].nullSafe = false
	}
	return nil
}

func (r *captureRequest) assignRoles(l *captureLayout) error {
	l.sources = meta.Positions(l.table.Schema, r.source.columns)
	for i, field := range l.table.Schema {
		if r.ignores(field.Name) {
			l.sources[i] = -1
		}
		source, isNeeded := l.sources[i], r.isKeyOrSequence(field.Name)
		isIdentity, isValidity := field.Metadata[meta.IdentityKey] != nil && !isNeeded, slices.Contains(l.validity, i)
		switch {
		case source >= 0 && (isIdentity || isValidity):
			return errs.Mark(errs.ErrSchemaMismatch, fmt.Errorf("the changes have the column %s, which only the table sets: leave it out", schema.QuoteName(field.Name)))
		case isIdentity:
			l.identities = append(l.identities, i)
		case isValidity, meta.IsComputed(field) && !isNeeded:
		case source >= 0 && !expr.Convertible(r.source.columns[source].Type, field.Type):
			return errs.Mark(errs.ErrSchemaMismatch,
				fmt.Errorf("column %s is %s in the source, and %s in the table", schema.QuoteName(field.Name), r.source.columns[source].Type, field.Type))
		default:
			l.carried = append(l.carried, i)
		}
	}
	return nil
}

func (l *captureLayout) bindWriters(tx *commit.Txn) (err error) {
	var input schema.Schema
	for _, column := range slices.Concat(l.carried, l.validity, l.identities) {
		input = append(input, l.table.Schema[column])
	}
	if l.inserter, err = tx.NewConformer(input[:len(input)-len(l.identities)]); err != nil {
		return err
	}
	// To an update, an identity is a value like any other, which stays.
	plain := *l.table
	plain.Schema = slices.Clone(plain.Schema)
	for _, column := range l.identities {
		plain.Schema[column].Metadata = nil
	}
	l.updater, err = write.NewConformer(&plain, input, nil, tx.Now)
	return err
}
