package rewrite

import (
	"context"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/table/meta"
)

// Unmap copies a file of the snapshot that a stage has read into the stage, whose
// definition has the same columns under other physical names.
func Unmap(ctx context.Context, stage *commit.Stage, file *actions.Add) ([]*actions.Add, error) {
	adds, err := copyAs(ctx, stage, scan.File{Add: file}, scan.Options{Table: stage.Read.Table, Columns: stage.Read.Schema}, nil)
	for _, add := range adds {
		add.DataChange = false
	}
	return adds, err
}

// partitionedAs returns a file with its partition values under the physical names of another definition.
func partitionedAs(file *actions.Add, from, to *meta.Table) *actions.Add {
	if from == nil {
		return file
	}
	renamed := *file
	renamed.PartitionValues = actions.PartitionValues{}
	for _, position := range from.Partitions {
		renamed.PartitionValues[to.PhysicalName(to.Schema[position])] = from.PartitionText(from.Schema[position], file.PartitionValues)
	}
	return &renamed
}
