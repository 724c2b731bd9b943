package parquetio

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/values"
)

// ColumnGroup is a row group that is made a top-level column at a time, after one of
// another file. Each column is either copied, or written and finished. Different columns
// may be worked on at once. One goroutine then flushes them in order, and ends the group.
// Close must follow, whatever has happened.
type ColumnGroup struct {
	writer *Writer
	source *Original
	group  int
	rows   int64
}

// NewColumnGroup starts a row group of so many rows, in a file that has no open one.
func (w *Writer) NewColumnGroup(source *Original, group int, rows int64) *ColumnGroup {
	return &ColumnGroup{writer: w, source: source, group: group, rows: rows}
}

func (g *ColumnGroup) leavesOf(column int) []columnWriter {
	first := g.writer.plan.firstLeaf
	return g.writer.columns[first[column]:first[column+1]]
}

// Write adds values to a column, on up to parallel goroutines. It keeps no reference to them.
func (g *ColumnGroup) Write(column int, a arrow.Array, parallel int) error {
	return eachColumn(g.leavesOf(column), values.Bytes(a), parallel, func(c *columnWriter, scratch *workspace) error {
		return c.write(scratch, a, 0, a.Len(), g.rows)
	})
}

// Finish follows the last values of a column.
func (g *ColumnGroup) Finish(column int) error {
	return eachColumn(g.leavesOf(column), 0, 1, func(c *columnWriter, scratch *workspace) error {
		if err := c.finishChunk(scratch); err != nil || c.rows == g.rows {
			return err
		}
		return inColumn(c.path(), fmt.Errorf("it has %d rows in a row group of %d", c.rows, g.rows))
	})
}

// Flush writes a column to the file.
func (g *ColumnGroup) Flush(ctx context.Context, column int) error {
	w, leaves := g.writer, g.leavesOf(column)
	for i := 0; i < len(leaves) && w.err == nil; i++ {
		if c := &leaves[i]; c.copied != nil {
			w.err = w.emitCopy(ctx, c)
			c.dropCopy()
		} else {
			w.emitPages(c)
			w.err = w.out.flush(false)
		}
	}
	return w.err
}

// End follows the last Flush.
func (g *ColumnGroup) End() { g.writer.endGroup(g.rows) }

// Close stops the reading of columns that were copied and not flushed.
func (g *ColumnGroup) Close() {
	for i := range g.writer.columns {
		g.writer.columns[i].dropCopy()
	}
}

func (c *columnWriter) dropCopy() {
	if c.copied != nil {
		c.copied.close()
		c.copied = nil
	}
}
