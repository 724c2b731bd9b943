// Package rewrite moves rows from old data files to new ones, and keeps their
// row ids and commit versions where the table tracks those.
package rewrite

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

// Hidden returns the columns in which a data file keeps the ids and commit
// versions of rows that came from other files: those two, or none.
func Hidden(table *meta.Table) schema.Schema {
	id, version := table.Properties[property.RowIDColumn], table.Properties[property.RowVersionColumn]
	if !table.Properties.Bool(property.RowTracking) || id == "" || version == "" {
		return nil
	}
	long := schema.Type{Kind: schema.Long}
	return schema.Schema{{Name: id, Type: long, Nullable: true}, {Name: version, Type: long, Nullable: true}}
}

// NewScan reads some columns, then the Hidden ones, which Stable completes.
func NewScan(stage *commit.Stage, options scan.Options) (*scan.Scan, error) {
	hidden := Hidden(stage.Table)
	options.Table, options.Columns = cmp.Or(options.Table, stage.Table), slices.Concat(options.Columns, hidden)
	options.Positions = options.Positions || len(hidden) > 0
	return scan.New(stage.Read, options)
}

// Stable fills the gaps in the Hidden columns of a batch from its file's defaults.
func Stable(table *meta.Table, batch scan.Batch) []arrow.Array {
	if len(Hidden(table)) == 0 {
		return batch.Columns
	}
	columns, last := batch.Columns, len(batch.Columns)-1
	for hidden, column := range columns[last-1:] {
		columns[last-1+hidden] = stable(batch.File.Add, hidden, column, func(row int) int64 { return batch.Positions[row] })
	}
	return columns
}

// stable is Stable for one of the Hidden columns, given the position in the file of each row.
func stable(file *actions.Add, hidden int, stored arrow.Array, position func(row int) int64) arrow.Array {
	if hidden == 0 {
		return filled(stored, file.BaseRowID, position)
	}
	return filled(stored, file.DefaultRowCommitVersion, func(int) int64 { return 0 })
}

func filled(stored arrow.Array, base *int64, offset func(row int) int64) arrow.Array {
	if base == nil || stored.NullN() == 0 {
		return stored
	}
	builder := array.NewInt64Builder(memory.DefaultAllocator)
	builder.Reserve(stored.Len())
	for row := range stored.Len() {
		if stored.IsValid(row) {
			builder.UnsafeAppend(stored.(*array.Int64).Value(row))
		} else {
			builder.UnsafeAppend(*base + offset(row))
		}
	}
	return builder.NewArray()
}

// copyAs writes the rows of a file, in order, to new files of a stage. Convert, which
// may be nil, turns the columns that are read into the table's.
func copyAs(ctx context.Context, stage *commit.Stage, file scan.File, read scan.Options, convert func(scan.Batch) error) ([]*actions.Add, error) {
	if err := stage.CopyFrom(ctx, file.Add); err != nil {
		return nil, err
	}
	read.Leased = true
	source, err := NewScan(stage, read)
	if err != nil {
		return nil, err
	}
	writer := stage.NewWriter(ctx, write.Options{Hidden: Hidden(stage.Table)})
	defer writer.Abort()
	if err := writer.From(partitionedAs(file.Add, read.Table, stage.Table)); err != nil {
		return nil, err
	}
	for batch, err := range source.Read(ctx, parallel.Slice([]scan.File{file})) {
		if err != nil {
			return nil, err
		}
		if batch.Columns = Stable(stage.Table, batch); convert != nil {
			err = convert(batch)
		}
		if err == nil {
			err = writer.Write(batch.Columns, batch.Rows)
		}
		if batch.Lease.End(); err != nil {
			return nil, err
		}
	}
	return writer.Close()
}
