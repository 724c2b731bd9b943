package simulation_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/ingest"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

// ingester is a copy of the producer that sends all its batches without waiting,
// among batches that have no id, and starts again from the first that failed.
func ingester(c *client) {
	for next, round := 0, 0; next < producerBatches && !c.failed(); round++ {
		ctx, table := c.open()
		appender := ingest.New(table, &ingest.Options{MaxRows: 2 + 2*c.random.Int64N(3)})
		var settled sync.WaitGroup
		submit := func(added rows, id deltalog.BatchID) *write {
			w := &write{what: "a batch by " + c.process.name, effect: inserting(added), called: c.clock.Add(1)}
			batch := tt.Rows(c.t, columns, added.text()...)
			batch.Next()
			receipt, err := appender.Submit(ctx, batch.RecordBatch(), &ingest.BatchOptions{Once: id})
			settled.Go(func() {
				if w.err = err; err == nil {
					w.commit, w.err = receipt.Wait(context.Background())
				}
				c.finish(w, errors.Is(w.err, ingest.ErrStreamBroken))
			})
			time.Sleep(time.Duration(c.random.Int64N(int64(60 * time.Millisecond))))
			return w
		}
		var stream []*write
		for batch := next; batch < producerBatches; batch++ {
			stream = append(stream, submit(newRows(producerID, batch), deltalog.Batch("producer", int64(batch))))
			if round == 0 {
				submit(newRows(c.number, batch), deltalog.BatchID{})
			}
		}
		tt.OK(c.t, appender.Close(context.Background()))
		settled.Wait()
		for ; len(stream) > 0 && stream[0].err == nil; stream = stream[1:] {
			next++
		}
		c.pause()
	}
}

func TestIngestersSurviveFaults(t *testing.T) {
	explore(t, scenario{name: "ingest", roles: []role{ingester, ingester, appender, reader}, check: checkProducer}, 40)
}
