package parquetio

import (
	"context"
	"runtime"

	"github.com/delta/delta/internal/base/parallel"
)

// Batch by batch, a Reader holds a page and a dictionary for each column, which with
// a thousand columns may be more than the rows themselves. Then it works column by
// column instead: it makes many batches at once, and lets each column's page go.
const (
	// leastColumnMajor of pages no longer fit in a cache, and more than mostHeld are never held.
	leastColumnMajor, mostHeld = 32 << 20, 192 << 20
	// Such a round makes up to roundBytes of batches, and keeps up to keptPageBytes for the next.
	roundBytes, keptPageBytes = 128 << 20, 48 << 20
)

func (r *Reader) chooseOrder() {
	held, decoded := r.pageBytes(), int64(r.statedRowBytes*float64(r.rows))
	// Reading a remote page again would cost a request.
	r.columnMajor = len(r.fields) > 8 && (held > mostHeld && !r.file.source.Remote || held > leastColumnMajor && decoded < min(held*5/4, roundBytes))
}

// readByColumn makes all batches of a round.
func (r *Reader) readByColumn(ctx context.Context, round []RowSet, leased bool) ([]Batch, error) {
	lanes := r.lanes(runtime.GOMAXPROCS(0) * 4)
	parts := make([][]Batch, len(round))
	for i, set := range round {
		for _, fields := range lanes {
			parts[i] = append(parts[i], newBatch(set, len(fields), leased))
		}
	}
	err := parallel.Each(ctx, runtime.GOMAXPROCS(0), len(lanes), func(ctx context.Context, lane int) (err error) {
		kept := keptPageBytes / len(lanes)
		for at, field := range lanes[lane] {
			for i, set := range round {
				part := &parts[i][lane]
				if part.Columns[at], err = r.readField(ctx, field, set, part.Lease); err != nil {
					return err
				}
			}
			for _, c := range r.leaves[field] {
				if held := c.heldBytes(); held <= kept {
					kept -= held
				} else if !r.file.source.Remote {
					c.forgetPage(r.file)
				}
			}
			if err := context.Cause(ctx); err != nil {
				return err
			}
		}
		return nil
	})
	batches := make([]Batch, len(round))
	for i := range batches {
		batches[i] = r.joinLanes(lanes, parts[i], leased)
	}
	return batches, err
}

func (c *columnReader) heldBytes() int {
	if c.page.stored == nil {
		return len(c.dictionary.data)
	}
	return len(c.dictionary.data) + len(c.page.stored.content)
}

// forgetPage lets go of the open page and the dictionary, which are read again when they are wanted.
// A list's page may start in the middle of a row, so it is kept.
func (c *columnReader) forgetPage(f *File) {
	page := c.page.stored
	if c.leaf.rep > 0 || page == nil || len(c.pages.queued) > 0 {
		return
	}
	if c.page.left > 0 {
		c.row -= int64(page.values - c.page.left)
		c.pages.unopened += int64(page.values)
		c.pages.stream.close()
		c.pages.stream = f.stream(page.offset, c.pages.stream.end)
	}
	c.page.release()
	if d := c.dictionary; d.end > 0 {
		c.pages.storedDictionary = new(f.stream(d.start, d.end))
		c.dictionary.release()
	}
}
