package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

// Define commits a definition and its rows: as a new table, or in the place of all that the table has.
// The handle must have a premise, which says which of those it is. Rows may be nil.
func (t *Table) Define(ctx context.Context, definition Definition, rows array.RecordReader, operation string, options WriteOptions) (Commit, error) {
	tx, err := t.BeginEdit(ctx, false)
	if err != nil {
		return Commit{}, err
	}
	defer tx.Discard(ctx)
	tx.DryRun = options.DryRun
	if err := definition.applyTo(tx); err != nil {
		return Commit{}, err
	}
	if err := tx.CheckDefinition(); err != nil {
		return Commit{}, err
	}
	if !tx.Read.Exists() {
		err = tx.RequireVacant(ctx)
	} else if err = tx.CheckMayRemove(); err == nil {
		err = removeAll(ctx, tx)
	}
	if err != nil {
		return Commit{}, err
	}
	tx.Operation, tx.Parameters = operation, definition.parameters(tx.Table)
	if rows == nil {
		return Finish(ctx, tx)
	}
	rows, input, err := write.Input(rows, FitterFor(definition.Schema))
	if err != nil {
		return Commit{}, err
	}
	return writeRows(ctx, tx, rows, input, options)
}

// lastingProperties outlive a definition, as the stored files, the history or other readers depend on them.
var lastingProperties = []string{
	property.ColumnMapping, property.RowTracking, property.InCommitTimestamps,
	property.IcebergCompatV1, property.IcebergCompatV2, property.UniversalFormats, property.SymlinkManifests,
	property.LogRetention, property.TombstoneRetention, property.CheckpointRetention, property.LogCleanup, property.FormerPartitions,
}

// successorOf starts a definition that keeps a table's identity, protocol and lasting properties.
func successorOf(table *meta.Table, columns schema.Schema) *meta.Draft {
	draft := table.Draft()
	maps.DeleteFunc(draft.Properties, func(key, _ string) bool {
		return !property.IsMaintained(key) && !slices.Contains(lastingProperties, key)
	})
	draft.ReplaceSchema(columns)
	draft.MayRaise = true
	return draft
}
