package rewrite

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
)

// Repartitioning takes files from one definition to another, which has the same columns
// but for those of partition transforms. It is safe for concurrent use.
type Repartitioning struct {
	from, to *meta.Table
	// sources holds, for each column of to, its position in from or -1. Fills computes those that it lacks.
	sources []int
	fills   []*expr.Bound
	// arriving holds the positions in to of the partition columns that were none before.
	arriving []int
}

// NewRepartitioning leads to the definition of a stage.
func NewRepartitioning(from *meta.Table, stage *commit.Stage) (_ *Repartitioning, err error) {
	to := stage.Table
	r := &Repartitioning{from: from, to: to, sources: meta.Positions(to.Schema, from.Schema), fills: make([]*expr.Bound, len(to.Schema))}
	for _, position := range to.Partitions {
		field := to.Schema[position]
		if !from.IsPartition(field.Name) {
			r.arriving = append(r.arriving, position)
		}
		if r.sources[position] < 0 {
			if r.fills[position], err = write.Fill(to, field, stage.Now); err != nil {
				return nil, err
			}
		}
	}
	return r, nil
}

// Copy writes the rows of some files into a stage, in as few files as their new partitions allow.
func (r *Repartitioning) Copy(ctx context.Context, stage *commit.Stage, files []*actions.Add) ([]*actions.Add, error) {
	if err := stage.CopyFrom(ctx, files...); err != nil {
		return nil, err
	}
	source, err := NewScan(stage, scan.Options{Table: r.from, Columns: r.from.Schema, Leased: true})
	if err != nil {
		return nil, err
	}
	writer := stage.NewWriter(ctx, write.Options{Hidden: Hidden(r.to)})
	defer writer.Abort()
	for batch, err := range source.Read(ctx, scan.Files(parallel.Slice(files))) {
		if err != nil {
			return nil, err
		}
		read, columns := Stable(r.to, batch), make([]arrow.Array, len(r.sources))
		for i, position := range r.sources {
			if position >= 0 {
				columns[i] = read[position]
			}
		}
		if err = r.complete(columns, batch.Rows); err == nil {
			err = writer.From(batch.File.Add)
		}
		if err == nil {
			err = writer.Write(append(columns, read[len(r.from.Schema):]...), batch.Rows)
		}
		if batch.Lease.End(); err != nil {
			return nil, err
		}
	}
	return writer.Close()
}

// complete computes the new columns, and refuses a value that would not survive as a partition value.
func (r *Repartitioning) complete(columns []arrow.Array, rows int) (err error) {
	for _, position := range r.arriving {
		field := r.to.Schema[position]
		if fill := r.fills[position]; fill != nil {
			columns[position], err = fill.Eval(columns, rows)
		} else if kind := field.Type.Kind; (kind == schema.String || kind == schema.Binary) && hasEmpty(columns[position]) {
			err = fmt.Errorf("it has an empty %s, which as a partition value would read as null: update those rows first", field.Type)
		}
		if err != nil {
			return fmt.Errorf("cannot partition by %s: %w", schema.QuoteName(field.Name), err)
		}
	}
	return nil
}

func hasEmpty(column arrow.Array) bool {
	offsets := values.Offsets(column)
	for row := range column.Len() {
		if offsets[row] == offsets[row+1] && column.IsValid(row) {
			return true
		}
	}
	return false
}

// PartitionOf returns the new partition values of a file, or nil if its rows have several.
// Deleted rows count, as the values speak for the whole file.
func (r *Repartitioning) PartitionOf(ctx context.Context, stage *commit.Stage, file *actions.Add) (actions.PartitionValues, error) {
	partition := actions.PartitionValues{}
	for _, position := range r.to.Partitions {
		if field := r.to.Schema[position]; !slices.Contains(r.arriving, position) {
			partition[r.to.PhysicalName(field)] = r.from.PartitionText(field, file.PartitionValues)
		}
	}
	if len(r.arriving) == 0 {
		return partition, nil
	}
	positions, fields := r.deciding()
	source, err := scan.New(stage.Read, scan.Options{Table: r.from, Columns: fields})
	if err != nil {
		return nil, err
	}
	whole := *file
	whole.DeletionVector = nil
	for batch, err := range source.Read(ctx, parallel.Slice([]scan.File{{Add: &whole}})) {
		if err != nil {
			return nil, err
		}
		columns := make([]arrow.Array, len(r.sources))
		for i, position := range positions {
			columns[position] = batch.Columns[i]
		}
		// If the fault is that of a live row, Copy will meet it too.
		if fits := r.complete(columns, batch.Rows) == nil && r.agree(partition, columns, batch.Rows); !fits {
			return nil, nil
		}
	}
	if len(partition) < len(r.to.Partitions) {
		return nil, nil // it has no rows
	}
	return partition, nil
}

// deciding returns the columns from which the arriving ones follow.
func (r *Repartitioning) deciding() (positions []int, fields schema.Schema) {
	for _, position := range r.arriving {
		if fill := r.fills[position]; fill != nil {
			positions = append(positions, fill.Columns()...)
		} else {
			positions = append(positions, position)
		}
	}
	slices.Sort(positions)
	positions = slices.Compact(positions)
	for _, position := range positions {
		fields = append(fields, r.to.Schema[position])
	}
	return positions, fields
}

// agree reports whether all rows have the values in partition, to which it adds those that it lacks.
func (r *Repartitioning) agree(partition actions.PartitionValues, columns []arrow.Array, rows int) bool {
	for _, position := range r.arriving {
		field := r.to.Schema[position]
		// The two zeros count as one value, and are two partitions.
		if kind := field.Type.Kind; kind == schema.Float || kind == schema.Double {
			return false
		}
		_, firsts := values.NewRowIndex(columns[position:position+1], rows)
		text, err := values.FormatPartition(field.Type, values.At(columns[position], 0))
		name := r.to.PhysicalName(field)
		if earlier, seen := partition[name]; err != nil || slices.Max(firsts) > 0 || seen && earlier != text {
			return false
		}
		partition[name] = text
	}
	return true
}
