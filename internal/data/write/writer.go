// Package write turns rows into a table's data files. It is the one place that
// applies constraints, partitioning, column mapping and statistics on the way in.
package write

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/budget"
	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/logstore"
)

const (
	// partitionBytes of rows earn a partition an open file of its own.
	partitionBytes = 16 << 20
	maxOpenFiles   = 8
)

// Options adjusts a Writer. The zero value writes ordinary data files.
type Options struct {
	// TargetSize overrides the table's target file size.
	TargetSize int64
	// RowGroupBytes, if set, bounds what a file holds in memory.
	RowGroupBytes int64
	// Codec stands in for the default of a table that names none.
	Codec string
	// Hidden are columns that follow the table's in each Write, and in the files.
	Hidden schema.Schema
	// Omitted lists columns that are null in every row, which the files may leave out.
	Omitted []int
	// Dir is a directory for the files, with a final slash.
	Dir string
	// Clustering columns get statistics whatever the table's settings say.
	Clustering [][]schema.Field
	// Staging is told each file's name before the file can exist. It may be
	// called concurrently.
	Staging func(name string)
}

// Writer writes rows into files by partition, in bounded memory. It is for one
// goroutine, and Close or Abort must follow.
type Writer struct {
	ctx     context.Context
	store   logstore.Store
	env     *env.Env
	layout  *layout
	staging func(string)

	// partitions finds them by their values, under the present spellings, and byText by their texts.
	partitions, byText map[string]*partition
	ordered            []*partition
	// spellings holds how the file that the rows come from spells its partition values, where we would not.
	spellings map[partitionValue]string
	// open holds the partitions that have an open file, the most recently used last.
	open []*partition
	// counts has a zero for each partition, except while a batch is split.
	counts []int32
	// waiting is the memory of the rows that wait. Held also counts written ones that share their batches.
	waiting, held int64
	// memory stands for the waiting rows and the open files' row groups.
	memory     *budget.Share
	leastBytes int64
}

// NewWriter writes nothing until it is given rows.
func NewWriter(ctx context.Context, store logstore.Store, surroundings *env.Env, table *meta.Table, options Options) *Writer {
	return &Writer{
		ctx: ctx, store: store, env: surroundings, layout: newLayout(table, options), staging: options.Staging,
		partitions: map[string]*partition{}, byText: map[string]*partition{},
		memory: budget.Memory.NewShare(), leastBytes: leastBytes,
	}
}

// Write takes the table's columns, which must have passed its Checker, then the
// hidden ones. It keeps no reference to them.
func (w *Writer) Write(columns []arrow.Array, rows int) error {
	if err := w.ctx.Err(); err != nil || rows == 0 {
		return err
	}
	if w.layout.unstorable != nil {
		return w.layout.unstorable
	}
	stored := make([]arrow.Array, len(w.layout.stored))
	for i, position := range w.layout.stored {
		stored[i] = columns[position]
	}
	var err error
	if len(w.layout.table.Partitions) == 0 {
		var p *partition
		if p, err = w.partitionOf("", nil); err == nil {
			w.touch(p)
			err = p.write(stored, rows)
		}
	} else {
		err = w.distribute(columns, stored, rows)
	}
	if err != nil {
		return err
	}
	return w.relieve()
}

// distribute writes the rows of partitions that have an open file, and holds the others.
func (w *Writer) distribute(columns, stored []arrow.Array, rows int) error {
	groups, sorted, err := w.split(columns, rows)
	if err != nil {
		return err
	}
	for ; len(groups) > 0 && groups[0].file != nil; groups = groups[1:] {
		p, own := groups[0], stored
		if int(p.batchRows) < rows {
			own = values.TakeAll(stored, sorted[:p.batchRows])
		}
		w.touch(p)
		if err := p.write(own, int(p.batchRows)); err != nil {
			return err
		}
		sorted = sorted[p.batchRows:]
	}
	if len(groups) > 0 {
		w.hold(stored, sorted, groups)
	}
	for i := 0; i < len(groups) && err == nil; i++ {
		if groups[i].waitingBytes >= partitionBytes {
			err = w.startFile(groups[i])
		}
	}
	return err
}

// Plan returns the layout of the files, and their columns as positions among those of Write.
func (w *Writer) Plan() (_ *parquetio.WriterPlan, stored []int, _ error) {
	return w.layout.plan, w.layout.stored, w.layout.unstorable
}

// OpenCopy stands in for all Writes. It starts a file in the partition of another, for the caller to fill.
func (w *Writer) OpenCopy(of *actions.Add) (_ *parquetio.Writer, err error) {
	table, partitionValues := w.layout.table, map[int]any{}
	for _, position := range table.Partitions {
		if partitionValues[position], err = table.PartitionValue(table.Schema[position], of.PartitionValues); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(w.layout.unstorable, w.From(of)); err != nil {
		return nil, err
	}
	p, err := w.partitionOf("", func(position int) any { return partitionValues[position] })
	if err != nil {
		return nil, err
	}
	p.openFile()
	return p.file.parquet, nil
}

func (w *Writer) touch(p *partition) {
	w.open = append(slices.DeleteFunc(w.open, func(other *partition) bool { return other == p || other.file == nil }), p)
}

func (w *Writer) startFile(p *partition) error {
	if w.touch(p); len(w.open) > maxOpenFiles {
		if err := w.open[0].finishFile(); err != nil {
			return err
		}
	}
	defer w.forget(p)
	return p.writeWaiting()
}

// Roll finishes the open files that have reached a size.
func (w *Writer) Roll(size int64) error {
	for _, p := range w.ordered {
		if len(p.waiting) > 0 {
			if err := w.startFile(p); err != nil {
				return err
			}
		}
		if p.file != nil && p.file.parquet.Reaches(size) {
			if err := p.finishFile(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close finishes the files, and returns their actions with dataChange set.
func (w *Writer) Close() ([]*actions.Add, error) {
	defer w.memory.Release()
	if err := w.finish(w.ordered); err != nil {
		w.Abort()
		return nil, err
	}
	var adds []*actions.Add
	for _, p := range w.ordered {
		adds = append(adds, p.done...)
	}
	return adds, nil
}

// Abort drops the files that are not finished. After Close it has no effect.
func (w *Writer) Abort() {
	defer w.memory.Release()
	for _, p := range w.ordered {
		if p.file != nil {
			p.file.parquet.Abandon()
			p.file.upload.Abort()
			p.file = nil
		}
	}
}
