package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/stats"
)

// verdict is what is wrong with a live file, if anything.
type verdict struct {
	file    *actions.Add
	problem error
	lost    bool
}

func (e *exam) checkFiles(ctx context.Context, latest *state.Snapshot) error {
	for _, from := range []int64{0, 64 << 10, 1 << 20, 8 << 20, 32 << 20, 96 << 20, 1 << 30} {
		e.Sizes = append(e.Sizes, Bucket{From: from})
	}
	totals, err := latest.Totals(ctx)
	if err != nil {
		return err
	}
	workers := storeio.Workers(e.log.Store)
	if e.Deep {
		workers = 2
	}
	for v, err := range parallel.Map(ctx, workers, latest.Files(ctx, state.Query{Passing: true}), func(ctx context.Context, file *actions.Add) (verdict, error) {
		return e.checkFile(ctx, latest, file)
	}) {
		if err != nil {
			return err
		}
		if e.count(v.file); e.Progress != nil {
			e.Progress(e.Bytes, totals.Bytes)
		}
		finding := Finding{Damage: true, Advice: fromBackup}
		if v.lost {
			e.lost = append(e.lost, v.file)
			finding.Command, finding.Repaired = []string{"doctor", "--repair", "--remove-lost-files"}, e.RemoveLost
			finding.Advice += "; removing its entry gives up its rows"
		}
		if v.problem != nil {
			finding.Problem = v.problem.Error()
			e.Findings = append(e.Findings, finding)
		}
	}
	if len(e.lost) == 0 || !e.RemoveLost {
		return nil
	}
	tx, err := (*engine.Table)(e.table).Committer().Begin(latest)
	if err != nil {
		return err
	}
	for _, file := range e.lost {
		tx.Remove(file, true)
	}
	tx.Operation, tx.Metrics["numRemovedFiles"] = "FSCK", int64(len(e.lost))
	_, err = tx.Commit(ctx)
	return err
}

func (e *exam) count(file *actions.Add) {
	e.Files, e.Bytes = e.Files+1, e.Bytes+file.Size
	bucket := len(e.Sizes) - 1
	for bucket > 0 && file.Size < e.Sizes[bucket].From {
		bucket--
	}
	e.Sizes[bucket].Files++
	rows, _ := scan.LiveRows(file)
	if e.Rows += rows; file.DeletionVector != nil {
		e.DeletedRows += file.DeletionVector.Cardinality
	}
}

func (e *exam) checkFile(ctx context.Context, latest *state.Snapshot, file *actions.Add) (verdict, error) {
	v, path := verdict{file: file}, redact.URL(file.Path)
	store, name, err := e.log.Locate(ctx, file.Path)
	if err != nil {
		return v, err
	}
	object, err := store.Stat(ctx, name)
	switch unplaced := generatedPartitionLacking(latest, file); {
	case errors.Is(err, fs.ErrNotExist):
		v.problem, v.lost = fmt.Errorf("the data file %s does not exist", path), true
	case err != nil:
		return v, err
	case object.Size != file.Size:
		v.problem = fmt.Errorf("the data file %s has %d bytes where %d are recorded", path, object.Size, file.Size)
	case unplaced != "":
		v.problem = fmt.Errorf("the data file %s has no value for the partition column %s, as after another engine's restore across a change of partitioning: "+
			"deltactl restore to the same version puts it back", path, unplaced)
	default:
		if _, err := scan.ReadVector(ctx, e.log, file.DeletionVector); err != nil {
			v.problem = fmt.Errorf("the data file %s has a bad %w", path, err)
		} else if e.Deep {
			v.problem = checkContent(ctx, latest, file)
		}
	}
	if storeio.IsOutage(v.problem) {
		return v, v.problem
	}
	return v, ctx.Err()
}

// generatedPartitionLacking names a generated partition column that a file's entry does not mention, not even as null.
func generatedPartitionLacking(latest *state.Snapshot, file *actions.Add) string {
	for _, position := range latest.Partitions {
		column := latest.Schema[position]
		if _, isGiven := file.PartitionValues[latest.PhysicalName(column)]; !isGiven && meta.IsComputed(column) && len(file.PartitionValues) > 0 {
			return column.Name
		}
	}
	return ""
}

// checkContent reads a whole file, and holds its rows to its statistics.
func checkContent(ctx context.Context, latest *state.Snapshot, file *actions.Add) error {
	var recorded stats.File
	var paths [][]schema.Field
	for path := range meta.Paths(latest.Schema) {
		if leaf := path[len(path)-1].Type; leaf.Kind.IsScalar() && !latest.IsPartition(path[0].Name) {
			paths, recorded.Columns = append(paths, path), append(recorded.Columns, stats.Column{Path: latest.PhysicalPath(path), Type: leaf})
		}
	}
	recorded.Decode(file.Stats)
	rows, err := scan.New(latest, scan.Options{Columns: latest.Schema})
	if err != nil {
		return err
	}
	for batch, err := range rows.Read(ctx, parallel.Slice([]scan.File{{Add: file}})) {
		if err != nil {
			return err
		}
		for i, path := range paths {
			for row := range batch.Rows {
				if value := valueAt(latest.Schema, batch.Columns, path, row); !allows(&recorded.Columns[i], recorded.NumRecords, value) {
					return fmt.Errorf("the data file %s holds %.100s in column %s, which its statistics rule out, so filters may miss rows",
						redact.URL(file.Path), values.AppendJSON(nil, recorded.Columns[i].Type, value), meta.PathName(schema.Schema(path).Names()))
				}
			}
		}
	}
	return nil
}

func valueAt(fields schema.Schema, columns []arrow.Array, path []schema.Field, row int) any {
	column := columns[fields.Index(path[0].Name)]
	for i := 1; i < len(path) && column.IsValid(row); i++ {
		column = column.(*array.Struct).Field(path[i-1].Type.Fields.Index(path[i].Name))
	}
	return values.At(column, row)
}

func allows(column *stats.Column, rows int64, value any) bool {
	if value == nil {
		return column.NullCount != 0
	}
	if number, isFloat := value.(float64); isFloat && math.IsNaN(number) {
		return true
	}
	return (column.NullCount < 0 || column.NullCount != rows) &&
		values.Compare(value, column.Min) >= 0 && (column.Max == nil || values.Compare(value, column.Max) <= 0)
}
