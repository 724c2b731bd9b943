package compact

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/curve"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/rewrite"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
)

// Resources is what one task may use.
type Resources struct {
	// MemoryBytes bounds a sort. The default is 2 GiB.
	MemoryBytes int64
	TempDir     string
	// Advance is told of input bytes as they are dealt with. It may be nil.
	Advance func(bytes float64)
}

// Execute writes a task's new files into a stage.
func Execute(ctx context.Context, stage *commit.Stage, task Task, resources Resources) ([]*actions.Add, error) {
	if err := stage.CopyFrom(ctx, task.Files...); err != nil {
		return nil, err
	}
	e := &execution{stage: stage, task: task, Resources: resources}
	e.MemoryBytes = cmp.Or(max(e.MemoryBytes, 0), 2<<30)
	options := write.Options{
		TargetSize: task.TargetSize, Hidden: rewrite.Hidden(stage.Table), RowGroupBytes: min(e.MemoryBytes/16, 64<<20),
		Codec: "zstd", // these files are kept for long, so their size matters more
	}
	if task.Order != Arrival {
		options.TargetSize += task.TargetSize / 2 // files should end with a cell of the curve
	}
	writer := stage.NewWriter(ctx, options)
	defer writer.Abort()
	var err error
	if len(task.Files) > 0 {
		if err = writer.From(task.Files[0]); err != nil {
			return nil, err
		}
	}
	if task.Order == Arrival {
		err = e.read(ctx, stage.Table.Schema, 1, func(batch scan.Batch) error {
			defer batch.Lease.End()
			return writer.Write(batch.Columns, batch.Rows)
		})
	} else {
		err = e.sort(ctx, writer)
	}
	if err != nil {
		return nil, err
	}
	adds, err := writer.Close()
	if err != nil {
		return nil, err
	}
	if err := task.CheckRows(adds); err != nil {
		return nil, fmt.Errorf("internal error: %w", err)
	}
	e.label(adds)
	return adds, nil
}

// Alone returns the task that writes one file anew, with its rows in their order.
func Alone(file *actions.Add) Task {
	const leastTarget = 1 << 20
	return Task{Files: []*actions.Add{file}, Order: Arrival, TargetSize: max(2*file.Size, leastTarget)}
}

// CheckRows refuses new files with another number of rows than the task's. The
// commit will say that no row changed, so a fault here would go unnoticed.
func (t *Task) CheckRows(adds []*actions.Add) error {
	before, known := liveRows(t.Files)
	if after, _ := liveRows(adds); known && after != before {
		return fmt.Errorf("files of %d rows were rewritten into %d", before, after)
	}
	return nil
}

func liveRows(files []*actions.Add) (total int64, known bool) {
	for _, file := range files {
		rows, known := scan.LiveRows(file)
		if !known {
			return 0, false
		}
		total += rows
	}
	return total, true
}

type execution struct {
	Resources
	stage *commit.Stage
	task  Task
}

func (e *execution) advance(bytes float64) {
	if e.Advance != nil {
		e.Advance(bytes)
	}
}

// read passes the task's rows to use, and counts that as a share of its work.
func (e *execution) read(ctx context.Context, columns schema.Schema, share float64, use func(scan.Batch) error) error {
	source, err := rewrite.NewScan(e.stage, scan.Options{Columns: columns, AheadBytes: min(e.MemoryBytes/16, 64<<20), Leased: e.task.Order == Arrival})
	if err != nil {
		return err
	}
	for batch, err := range source.Read(ctx, scan.Files(parallel.Slice(e.task.Files))) {
		if err == nil {
			batch.Columns = rewrite.Stable(e.stage.Table, batch)
			err = use(batch)
		}
		if err != nil {
			return err
		}
		e.advance(share * float64(batch.File.Size) * float64(batch.Rows) / float64(batch.FileRows))
	}
	return nil
}

// axes returns the logical paths of the curve's columns.
func (e *execution) axes() (paths [][]string, err error) {
	table := e.stage.Table
	for _, physical := range e.task.Columns {
		for path := range meta.Paths(table.Schema) {
			if slices.Equal(table.PhysicalPath(path), physical) {
				paths = append(paths, schema.Schema(path).Names())
			}
		}
	}
	if len(paths) != len(e.task.Columns) || len(paths) == 0 || len(paths) > curve.MaxColumns {
		return nil, fmt.Errorf("the table does not have the columns %s to order by", e.task.columnsText())
	}
	return paths, nil
}

// picker returns a function that takes the values at some paths out of columns.
func picker(columns schema.Schema, paths [][]string) (func(scan.Batch) ([]arrow.Array, error), error) {
	bound := make([]*expr.Bound, len(paths))
	for i, path := range paths {
		parsed, err := expr.Parse("t." + meta.PathName(path))
		if err == nil {
			bound[i], err = expr.Bind(parsed, expr.Relation{Aliases: []string{"t"}, Schema: columns})
		}
		if err != nil {
			return nil, err
		}
	}
	return func(batch scan.Batch) (picked []arrow.Array, err error) {
		picked = make([]arrow.Array, len(bound))
		for i := 0; i < len(bound) && err == nil; i++ {
			picked[i], err = bound[i].Eval(batch.Columns[:len(columns)], batch.Rows)
		}
		return picked, err
	}, nil
}

func (e *execution) sample(ctx context.Context, paths [][]string) (path *curve.Curve, rows int64, err error) {
	columns, sampler := meta.Project(e.stage.Table.Schema, paths), curve.NewSampler(len(paths))
	pick, err := picker(columns, paths)
	if err != nil {
		return nil, 0, err
	}
	err = e.read(ctx, columns, 0.1, func(batch scan.Batch) error {
		axes, err := pick(batch)
		if rows += int64(batch.Rows); err == nil {
			sampler.Add(axes, batch.Rows)
		}
		return err
	})
	return sampler.Curve(e.task.Order == Hilbert), rows, err
}

func (e *execution) sort(ctx context.Context, writer *write.Writer) error {
	table := e.stage.Table
	paths, err := e.axes()
	if err != nil {
		return err
	}
	path, total, err := e.sample(ctx, paths)
	if err != nil {
		return err
	}
	pick, err := picker(table.Schema, paths)
	if err != nil {
		return err
	}
	// By default the garbage collector lets the heap grow to twice what is held.
	sorter := curve.NewSorter(slices.Concat(table.Schema, rewrite.Hidden(table)), e.MemoryBytes*3/8, e.TempDir)
	defer sorter.Close()

	type placed struct {
		columns []arrow.Array
		keys    []uint32
	}
	batches := parallel.Generate(func(emit func(scan.Batch) bool) error {
		return e.read(ctx, table.Schema, 0.3, func(batch scan.Batch) error {
			if !emit(batch) {
				return context.Canceled
			}
			return nil
		})
	})
	for rows, err := range parallel.Map(ctx, runtime.GOMAXPROCS(0), batches, func(_ context.Context, batch scan.Batch) (placed, error) {
		axes, err := pick(batch)
		if err != nil {
			return placed{}, err
		}
		columns, keys := curve.Presort(batch.Columns, path.Keys(axes, batch.Rows))
		return placed{columns, keys}, nil
	}) {
		if err == nil {
			err = sorter.Add(ctx, rows.columns, rows.keys)
		}
		if err != nil {
			return err
		}
	}
	bytesPerRow := float64(e.task.Bytes()) / float64(total)
	// A file that straddles a jump of the curve has wide bounds, so files end where cells do.
	var cell uint64
	for rows, err := range sorter.Sorted(ctx, path.CellBits(float64(e.task.Bytes())/float64(e.task.TargetSize))) {
		if err == nil && rows.Number != cell {
			cell, err = rows.Number, writer.Roll(e.task.TargetSize/2)
		}
		if err == nil {
			err = writer.Write(rows.Columns, rows.Len)
		}
		if err != nil {
			return err
		}
		e.advance(0.6 * bytesPerRow * float64(rows.Len))
	}
	return nil
}

// label records what the next plan needs to know of new files.
func (e *execution) label(adds []*actions.Add) {
	if len(adds) == 0 {
		return
	}
	arrival, _ := arrivalOf(e.task.Files[0])
	cube := e.stage.Read.Log.Env.UUID().String()
	for i, add := range adds {
		add.DataChange = false
		add.Tags = map[string]string{
			targetTag: strconv.FormatInt(e.task.TargetSize, 10), arrivalTag: strconv.FormatInt(arrival+int64(i), 10),
		}
		if e.task.Order != Arrival {
			add.Tags[cubeTag], add.Tags[columnsTag], add.Tags[curveTag] = cube, e.task.columnsText(), string(e.task.Order)
		}
		if e.task.Order == Hilbert {
			add.ClusteringProvider = provider
		}
		if source := e.task.Files[0]; e.task.Order == Arrival && len(e.task.Files) == 1 && source.Tags[cubeTag] != "" {
			// The rows are in the order that they had.
			add.Tags, add.ClusteringProvider = maps.Clone(source.Tags), source.ClusteringProvider
		}
	}
}
