// Package write turns rows into a table's data files. It is the one place that
// applies constraints, partitioning, column mapping and statistics on the way in.
package write

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/budget"
	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/logstore"
)

const (
	// partitionBytes of rows earn a partition an open file of its own.
	partitionBytes = 16 << 20
	maxOpenFiles   = 8
	// arrayOverhead is about what an Arrow array costs besides its values.
	arrayOverhead = 400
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
	open    []*partition
	waiting int64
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

// partitionValue is a column's position, and a value of it as we spell it.
type partitionValue struct {
	column int
	text   string
}

// From names the file that the next rows come from. A partition value that they
// still have keeps its text, which may mean another time to a reader in another zone.
func (w *Writer) From(file *actions.Add) error {
	table, spellings := w.layout.table, map[partitionValue]string{}
	for _, position := range table.Partitions {
		field := table.Schema[position]
		theirs := table.PartitionText(field, file.PartitionValues)
		value, err := meta.ParsePartition(field, theirs)
		if err != nil {
			return err
		}
		if ours, err := values.FormatPartition(field.Type, value); err == nil && ours != theirs {
			spellings[partitionValue{position, ours}] = theirs
		}
	}
	if !maps.Equal(spellings, w.spellings) {
		w.spellings = spellings
		clear(w.partitions)
	}
	return nil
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
	if len(w.layout.table.Partitions) == 0 {
		p, err := w.partitionOf("", columns, 0)
		if err != nil {
			return err
		}
		w.touch(p)
		if err := p.write(stored, rows); err != nil {
			return err
		}
		return w.relieve()
	}
	groups, err := w.split(columns, rows)
	if err != nil {
		return err
	}
	for _, p := range groups {
		taken := piece{values.TakeAll(stored, p.rows), len(p.rows)}
		if p.rows = nil; p.file != nil {
			w.touch(p)
			err = p.write(taken.columns, taken.rows)
		} else if w.waiting += p.hold(taken); p.waitingBytes >= partitionBytes {
			err = w.startFile(p)
		}
		if err != nil {
			return err
		}
	}
	return w.relieve()
}

// split returns the partitions that the rows belong to, each with its rows.
func (w *Writer) split(columns []arrow.Array, rows int) ([]*partition, error) {
	var groups []*partition
	var key, previous []byte
	var p *partition
	for row := range rows {
		key = key[:0]
		for _, position := range w.layout.table.Partitions {
			key = appendPartitionKey(key, columns[position], row)
		}
		if p == nil || string(key) != string(previous) {
			if p = w.partitions[string(key)]; p == nil {
				var err error
				if p, err = w.partitionOf(string(key), columns, row); err != nil {
					return nil, err
				}
			}
			if len(p.rows) == 0 {
				groups = append(groups, p)
			}
			key, previous = previous, key
		}
		p.rows = append(p.rows, int32(row))
	}
	return groups, nil
}

func (w *Writer) partitionOf(key string, columns []arrow.Array, row int) (*partition, error) {
	if p := w.partitions[key]; p != nil {
		return p, nil
	}
	table, spelt := w.layout.table, actions.PartitionValues{}
	var texts []byte
	for _, position := range table.Partitions {
		field := table.Schema[position]
		text, err := values.FormatPartition(field.Type, values.At(columns[position], row))
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", schema.QuoteName(field.Name), err)
		}
		text = cmp.Or(w.spellings[partitionValue{position, text}], text)
		// No valid UTF-8 holds this byte.
		spelt[table.PhysicalName(field)], texts = text, append(append(texts, text...), 0xff)
	}
	p := w.byText[string(texts)]
	if p == nil {
		p = &partition{writer: w, id: w.env.UUID(), values: spelt}
		w.byText[string(texts)], w.ordered = p, append(w.ordered, p)
	}
	w.partitions[key] = p
	return p, nil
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
	w.waiting -= p.waitingBytes
	return p.writeWaiting()
}

func (w *Writer) finish(partitions []*partition) error {
	// Syncing a small file is mostly waiting, on a disk as on a network.
	workers := max(storeio.Workers(w.store), maxOpenFiles)
	return parallel.Each(w.ctx, workers, len(partitions), func(_ context.Context, i int) error {
		if err := partitions[i].writeWaiting(); err != nil {
			return err
		}
		return partitions[i].finishFile()
	})
}

// Roll finishes the open files that have reached a size.
func (w *Writer) Roll(size int64) error {
	for _, p := range w.ordered {
		if w.waiting -= p.waitingBytes; len(p.waiting) > 0 {
			if err := p.writeWaiting(); err != nil {
				return err
			}
		}
		if p.file != nil && p.file.parquet.Size() >= size {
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
			p.file.upload.Abort()
			p.file = nil
		}
	}
}
