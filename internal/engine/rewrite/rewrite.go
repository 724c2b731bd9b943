// Package rewrite moves rows from old data files to new ones, and keeps their
// row ids and commit versions where the table tracks those.
package rewrite

import (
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
	options.Table, options.Columns = stage.Table, slices.Concat(options.Columns, hidden)
	options.Positions = options.Positions || len(hidden) > 0
	return scan.New(stage.Read, options)
}

// Stable fills the gaps in the Hidden columns of a batch from its file's defaults.
func Stable(table *meta.Table, batch scan.Batch) []arrow.Array {
	if len(Hidden(table)) == 0 {
		return batch.Columns
	}
	columns, last := batch.Columns, len(batch.Columns)-1
	columns[last-1] = filled(columns[last-1], batch.File.BaseRowID, func(row int) int64 { return batch.Positions[row] })
	columns[last] = filled(columns[last], batch.File.DefaultRowCommitVersion, func(int) int64 { return 0 })
	return columns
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

// Copy writes the rows of some files, in order, to new files of a stage.
func Copy(ctx context.Context, stage *commit.Stage, files []scan.File, options write.Options) (adds []*actions.Add, rows int64, err error) {
	return copyAs(ctx, stage, files, options, stage.Table.Schema, nil)
}

// copyAs is Copy for files that are read as other columns, which convert turns into the table's. It may be nil.
func copyAs(ctx context.Context, stage *commit.Stage, files []scan.File, options write.Options, stored schema.Schema, convert func([]arrow.Array) error,
) (adds []*actions.Add, rows int64, err error) {
	for _, file := range files {
		if err := stage.CopyFrom(ctx, file.Add); err != nil {
			return nil, 0, err
		}
	}
	source, err := NewScan(stage, scan.Options{Columns: stored})
	if err != nil {
		return nil, 0, err
	}
	options.Hidden = Hidden(stage.Table)
	writer := stage.NewWriter(ctx, options)
	defer writer.Abort()
	for batch, err := range source.Read(ctx, parallel.Slice(files)) {
		if err == nil && convert != nil {
			err = convert(batch.Columns)
		}
		if err == nil {
			err = writer.From(batch.File.Add)
		}
		if err == nil {
			err = writer.Write(Stable(stage.Table, batch), batch.Rows)
		}
		if err != nil {
			return nil, 0, err
		}
		rows += int64(batch.Rows)
	}
	adds, err = writer.Close()
	return adds, rows, err
}
