package rewrite

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/values"
)

// A column is read in batches of at most batchRows, each sized by the one before.
const firstBatchRows, batchRows, batchBytes = 64, 1 << 14, 1 << 20

var errChanged = errors.New("a value changes")

// revise makes one of the new file's columns.
func (g *groupRevision) revise(ctx context.Context, group *parquetio.ColumnGroup, column int) error {
	position := g.stored[column]
	if g.mayCopy(column) {
		copied, err := false, g.compare(ctx, position)
		if err == nil {
			copied, err = group.Copy(ctx, column)
		}
		if copied || err != nil && !errors.Is(err, errChanged) {
			return err
		}
	}
	patch, helpers := g.patch.of(position), 1
	if g.original.StoredBytes(g.number, column) > g.File.Size/int64(2*len(g.groups)) {
		helpers = runtime.GOMAXPROCS(0) // the other columns cannot keep the cores busy
	}
	everyRow := func(at, _ int64) int64 { return at }
	err := g.read(ctx, position, everyRow, func(start int64, batch arrow.Array) error {
		end := start + int64(batch.Len())
		err := patch.each(start, end, func(positions []int64, given arrow.Array) {
			batch = values.Overlay(batch, rowsAfter(start, positions), given)
		})
		if err != nil {
			return err
		}
		if kept := g.kept(start, end); kept != nil {
			batch = values.Take(batch, kept)
		}
		return group.Write(column, batch, helpers)
	})
	if err != nil {
		return err
	}
	return group.Finish(column)
}

// compare returns errChanged unless the patch gives a column only the values that it has.
func (g *groupRevision) compare(ctx context.Context, position int) error {
	patch := g.patch.of(position)
	return g.read(ctx, position, patch.next, func(start int64, batch arrow.Array) error {
		same := true
		err := patch.each(start, start+int64(batch.Len()), func(positions []int64, given arrow.Array) {
			same = same && values.Identical(batch, rowsAfter(start, positions), given)
		})
		if err == nil && !same {
			return errChanged
		}
		return err
	})
}

// kept returns the rows among positions start..end that are not dropped, or nil for all.
func (g *groupRevision) kept(start, end int64) []int32 {
	if g.dropped == 0 {
		return nil
	}
	dropped := g.Dropped.Iterator()
	if dropped.AdvanceIfNeeded(uint64(start)); !dropped.HasNext() || dropped.PeekNext() >= uint64(end) {
		return nil
	}
	rows := make([]int32, 0, end-start)
	for at := start; at < end; at++ {
		stop := end
		if dropped.HasNext() {
			stop = min(int64(dropped.Next()), end)
		}
		for ; at < stop; at++ {
			rows = append(rows, int32(at-start))
		}
	}
	return rows
}

// read passes batches of a column to use, which must not keep them. Each starts where next says, if that is before limit.
func (g *groupRevision) read(ctx context.Context, position int, next func(at, limit int64) int64, use func(start int64, batch arrow.Array) error) error {
	at, end := g.start, g.start+g.rows
	if next(at, end) == end {
		return nil
	}
	column, err := g.openColumn(position)
	if err != nil {
		return err
	}
	defer column.close()
	for size := int64(firstBatchRows); ; {
		start := next(at, end)
		if start == end {
			return nil
		}
		var lease parquetio.Lease
		// Batches that end where pages do need not be held.
		batch, err := column.read(ctx, start-at, start, int(min(size, end-start, batchRows-(start-g.start)%batchRows)), &lease)
		if err != nil {
			return err
		}
		at, size = start+int64(batch.Len()), batchBytes*int64(batch.Len())/(values.Bytes(batch)+1)+1
		err = use(start, batch)
		if lease.End(); err != nil {
			return err
		}
	}
}

// oldColumn gives the values that one column has before the revision.
type oldColumn struct {
	*groupRevision
	position int
	// reader is nil for a partition column, which has value in every row.
	reader *parquetio.Reader
	value  any
}

func (g *groupRevision) openColumn(position int) (c *oldColumn, err error) {
	c = &oldColumn{groupRevision: g, position: position}
	if table := g.stage.Table; slices.Contains(table.Partitions, position) {
		c.value, err = table.PartitionValue(table.Schema[position], g.File.PartitionValues)
	} else {
		c.reader, err = g.file.Reader(g.number, g.columns[position:position+1])
	}
	return c, err
}

func (c *oldColumn) read(ctx context.Context, skip, start int64, rows int, lease *parquetio.Lease) (arrow.Array, error) {
	if c.reader == nil {
		return values.Repeat(c.columns[c.position].Type, c.value, rows), nil
	}
	c.reader.Skip(skip)
	arrays, err := c.reader.ReadLeased(ctx, rows, lease)
	if err != nil {
		return nil, err
	}
	if hidden := c.position - len(c.stage.Table.Schema); hidden >= 0 {
		return stable(c.File, hidden, arrays[0], func(row int) int64 { return start + int64(row) }), nil
	}
	return arrays[0], nil
}

func (c *oldColumn) close() {
	if c.reader != nil {
		c.reader.Close()
	}
}
