package simulation_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/delta/delta/deltalog"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

// newRows returns rows whose ids no other batch has.
func newRows(owner, batch int) rows {
	first := int64(owner*1000 + batch*10)
	return rows{first: 1, first + 1: 2}
}

func inserting(added rows) effect {
	return func(table rows, _ []rows) error {
		for id := range added {
			if _, doubled := table[id]; doubled {
				return fmt.Errorf("row %d is there twice", id)
			}
		}
		maps.Copy(table, added)
		return nil
	}
}

func (c *client) append(added rows, opts *deltalog.WriteOptions) bool {
	return c.record("append", inserting(added), func(ctx context.Context, table *deltalog.Table) (deltalog.Commit, error) {
		return table.Append(ctx, tt.Rows(c.t, columns, added.text()...), opts)
	})
}

func (c *client) pause() { time.Sleep(time.Duration(c.random.Int64N(int64(time.Second)))) }

// appender sends each batch once, whatever comes of it.
func appender(c *client) {
	for batch := range 3 {
		c.append(newRows(c.number, batch), nil)
	}
}

const (
	producerID      = 99
	producerBatches = 3
)

// producer sends each numbered batch until it is acknowledged. All producers are
// copies of one application.
func producer(c *client) {
	for batch := range producerBatches {
		for !c.append(newRows(producerID, batch), &deltalog.WriteOptions{Once: deltalog.Batch("producer", int64(batch))}) {
			if c.pause(); c.failed() {
				return
			}
		}
	}
}

// failed ends a role that would otherwise retry for ever.
func (w *world) failed() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.violations) > 0
}

// checkProducer wants each of the producers' batches in exactly one version.
func checkProducer(w *world) {
	for batch := range producerBatches {
		arrivals, present := 0, false
		for _, version := range w.versions {
			_, has := version[int64(producerID*1000+batch*10)]
			if has && !present {
				arrivals++
			}
			present = has
		}
		if arrivals != 1 {
			w.violate("batch %d of the producer landed %d times", batch, arrivals)
		}
	}
}

func overwriter(c *client) {
	c.pause()
	added := newRows(c.number, 0)
	replace := func(table rows, earlier []rows) error {
		clear(table)
		return inserting(added)(table, earlier)
	}
	c.record("overwrite", replace, func(ctx context.Context, table *deltalog.Table) (deltalog.Commit, error) {
		return table.Overwrite(ctx, tt.Rows(c.t, columns, added.text()...), nil)
	})
}

func reader(c *client) {
	for range 3 {
		c.pause()
		if latest := c.read(); latest > 0 {
			c.travel(c.random.Int64N(latest))
		}
	}
}

// read returns the version that it saw, or -1.
func (c *client) read() int64 {
	ctx, table := c.open()
	r := read{called: c.clock.Add(1), latest: true, version: -1}
	snapshot, err := table.Latest(ctx)
	if r.ended = c.clock.Add(1); err == nil {
		r.version = snapshot.Version()
		r.rows, err = scanAll(ctx, snapshot)
	}
	c.noteRead(r, err)
	return r.version
}

func (c *client) travel(version int64) {
	ctx, table := c.open()
	r := read{version: version}
	snapshot, err := table.AtVersion(ctx, version)
	if err == nil {
		r.rows, err = scanAll(ctx, snapshot)
	}
	if !errors.Is(c.excuseExpired(version, err), errLetGo) {
		c.noteRead(r, err)
	}
}

func (c *client) noteRead(r read, err error) {
	if err != nil && !errors.Is(err, deltalog.ErrNoTable) {
		c.expectFault(fmt.Sprintf("a read of version %d", r.version), err)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reads = append(c.reads, r)
}

func checkpointer(c *client) {
	for range 2 {
		c.pause()
		ctx, table := c.open()
		_, err := table.Checkpoint(ctx)
		c.expectFault("a checkpoint", err)
	}
}
