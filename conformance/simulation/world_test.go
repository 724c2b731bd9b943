// Package simulation_test runs clients against one table over a store that fails
// in every way that a real one can. One seed fixes the schedule and the faults.
//
// A role is one kind of client. It records what it asked for and what it was told.
// Afterwards, the recorded effects are applied to a plain map in the order of
// their versions, and every version of the table must equal that map.
package simulation_test

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/managed"
	"github.com/delta/delta/internal/log/managed/managedtest"
	"github.com/delta/delta/internal/testkit/dynamotest"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/dynamo"
)

// mechanism is what decides who wins a version.
type mechanism string

const (
	conditionalPut mechanism = "If-None-Match"
	dynamoDB       mechanism = "DynamoDB"
	catalogManaged mechanism = "catalog"
	// nothing is a store that ignores put-if-absent, used as if it did not.
	nothing mechanism = "nothing"
)

// columns is the table's schema. The part of a row is its id modulo parts.
const (
	columns = "id BIGINT, part INT, value BIGINT"
	parts   = 2
)

// scenario is a kind of run.
type scenario struct {
	name string
	// define adjusts the table's definition.
	define func(*deltalog.Definition, *rand.Rand)
	roles  []role
	// calm lowers the rate of faults, so that operations of many requests get to their end.
	calm bool
	// fewFaults lowers it further, for a scenario in which long operations must meet each other.
	fewFaults bool
	// byPathOnly marks one with branches, which a catalog-managed table refuses.
	byPathOnly bool
	// excuses accepts errors that no fault of the store explains. It may be nil.
	excuses func(error) bool
	// check looks at the finished run, beyond what is checked of every one.
	check func(*world)
}

// role is what one client does, from start to end.
type role func(*client)

// world is one run.
type world struct {
	t         *testing.T
	mechanism mechanism
	excuses   func(error) bool
	scheduler *scheduler
	bucket    *bucket
	items     *dynamotest.Table
	// catalog is nil unless it is the mechanism.
	catalog    *managedtest.Table
	definition deltalog.Definition
	began      time.Time
	// planned wakes a role that waits for a vacuum to have its plan.
	planned chan struct{}
	// clock orders calls and returns.
	clock atomic.Int64

	mu         sync.Mutex
	writes     []*write
	reads      []read
	violations []string
	// cloned holds the versions that have a shallow clone.
	cloned []int64
	// kept holds the tags and branches that must still be readable.
	kept []keptRef
	// versions holds the model's rows at each version, once the run is over.
	versions []rows
}

func (w *world) violate(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.violations = append(w.violations, fmt.Sprintf(format, args...))
}

func simulate(t *testing.T, s scenario, m mechanism, seed uint64) (w *world) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(seed, 0))
		w = &world{t: t, mechanism: m, excuses: s.excuses, planned: make(chan struct{}), began: time.Now(), items: dynamotest.NewTable(), definition: randomDefinition(t, random)}
		w.scheduler = &scheduler{random: random, faultRate: random.Float64() * 0.3, arrived: make(chan struct{}, 1)}
		if s.calm {
			w.scheduler.faultRate /= 2
		} else if s.fewFaults {
			w.scheduler.faultRate /= 8
		}
		w.bucket = &bucket{live: logstore.Memory(), archive: logstore.Memory(), violate: w.violate, deleted: map[string]time.Time{}}
		w.bucket.excludes = m == conditionalPut || m == dynamoDB && random.IntN(3) == 0
		// Items live for a day, far longer than any request: here, for a minute.
		w.scheduler.afterEach = func() { w.items.Expire(time.Now().Add(24*time.Hour - time.Minute)) }
		if s.define != nil {
			s.define(&w.definition, random)
		}
		if m == catalogManaged {
			w.startCatalog(random)
		}

		var clients sync.WaitGroup
		for i, play := range s.roles {
			c := &client{world: w, number: i, random: rand.New(rand.NewPCG(seed, uint64(i+1)))}
			clients.Go(func() {
				defer c.stop()
				play(c)
			})
		}
		done := make(chan struct{})
		go func() {
			clients.Wait()
			close(done)
		}()
		w.scheduler.run(done)

		w.settle()
		if w.checkHistory(); s.check != nil && len(w.violations) == 0 {
			s.check(w)
		}
	})
	return w
}

func randomDefinition(t *testing.T, random *rand.Rand) deltalog.Definition {
	definition := deltalog.Definition{Schema: tt.Schema(t, columns), Properties: map[string]string{
		"delta.checkpointInterval":       fmt.Sprint(2 + random.IntN(6)),
		"delta.enableInCommitTimestamps": fmt.Sprint(random.IntN(3) == 0),
	}}
	if random.IntN(3) == 0 {
		definition.PartitionBy = []string{"part"}
	}
	return definition
}

// settle has a last reader, which meets no fault, finish what dead writers left.
func (w *world) settle() {
	w.scheduler.faultRate = 0
	last, done := &client{world: w, number: -1, random: rand.New(rand.NewPCG(0, 0))}, make(chan struct{})
	go func() {
		defer close(done)
		defer last.stop()
		last.read()
	}()
	w.scheduler.run(done)
}

// client is a program that is started again whenever it is killed.
type client struct {
	*world
	number int
	random *rand.Rand

	// sawTable says that it has had proof that the table exists.
	sawTable bool

	lives   int
	process *process
	table   *deltalog.Table
}

// open returns the client's handle on the table, in a new process if the last has died.
func (c *client) open() (context.Context, *deltalog.Table) {
	if c.process != nil && c.process.ctx.Err() == nil {
		return c.process.ctx, c.table
	}
	c.stop()
	c.lives++
	p := &process{name: fmt.Sprintf("client %d.%d", c.number, c.lives)}
	p.ctx, p.kill = context.WithCancel(context.Background())

	var store logstore.Store = connection{c.scheduler, c.bucket, p, tableRoot}
	call := func(ctx context.Context, what string, writes bool, do func() error) error {
		return c.scheduler.call(ctx, p, what, writes, do)
	}
	switch c.mechanism {
	case dynamoDB:
		store = tt.Must(dynamo.Wrap(store, c.items.Client(call), "delta_log", nil))(c.t)
	case catalogManaged:
		store = managed.New(store, c.catalog.Client(call))
	}
	options := engine.Options{
		Store: store, CreateOnWrite: (*engine.Definition)(&c.definition), Logger: slog.New(slog.DiscardHandler), Env: env.Seeded(c.random.Uint64()),
	}
	c.process, c.table = p, (*deltalog.Table)(tt.Must(engine.Open(p.ctx, "", options))(c.t))
	return p.ctx, c.table
}

func (c *client) stop() {
	if c.process != nil {
		tt.OK(c.t, c.table.Close())
		c.process.kill()
	}
}
