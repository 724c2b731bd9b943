package simulation_test

import (
	"context"
	"io"
	"iter"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delta/delta/deltalog/ingest"
	"github.com/delta/delta/internal/base/parallel"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// distantStore answers after a round trip on the fake clock, and acts halfway through it.
type distantStore struct {
	logstore.Store
	roundTrip time.Duration

	mu     sync.Mutex
	random *rand.Rand
}

func newDistantStore(roundTrip time.Duration, seed uint64) *distantStore {
	return &distantStore{Store: logstore.Memory(), roundTrip: roundTrip, random: rand.New(rand.NewPCG(seed, 0))}
}

func (d *distantStore) Capabilities() logstore.Capabilities {
	return logstore.Capabilities{DurableOnceVisible: true}
}

// travel takes half a round trip, give or take a fifth.
func (d *distantStore) travel() {
	d.mu.Lock()
	share := 0.4 + d.random.Float64()/5
	d.mu.Unlock()
	time.Sleep(time.Duration(share * float64(d.roundTrip)))
}

func (d *distantStore) request() (reply func()) {
	d.travel()
	return d.travel
}

func (d *distantStore) Get(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	defer d.request()()
	return d.Store.Get(ctx, name, offset, length)
}

func (d *distantStore) Stat(ctx context.Context, name string) (logstore.Object, error) {
	defer d.request()()
	return d.Store.Stat(ctx, name)
}

func (d *distantStore) Create(ctx context.Context, name string, data []byte) error {
	defer d.request()()
	return d.Store.Create(ctx, name, data)
}

func (d *distantStore) Put(ctx context.Context, name string, r io.Reader) error {
	defer d.request()()
	return d.Store.Put(ctx, name, r)
}

func (d *distantStore) Delete(ctx context.Context, names ...string) error {
	defer d.request()()
	return d.Store.Delete(ctx, names...)
}

func (d *distantStore) List(ctx context.Context, opts logstore.ListOptions) iter.Seq2[logstore.Object, error] {
	defer d.request()()
	objects, _ := parallel.Collect(d.Store.List(ctx, opts))
	return parallel.Slice(objects)
}

// ingestFor has each of some processes append from several goroutines without a pause,
// and returns how long the calls took, in order of length.
func ingestFor(t *testing.T, store logstore.Store, processes int, duration time.Duration) (latencies []time.Duration) {
	const callers = 4
	tt.OK(t, tt.Create(t, store, "id BIGINT", "delta.checkpointInterval=100").Close())
	rows := tt.Rows(t, "id BIGINT", "1")
	rows.Next()
	var mu sync.Mutex
	var running sync.WaitGroup
	for range processes {
		appender := ingest.New(tt.Open(t, store), nil)
		defer func() { tt.OK(t, appender.Close(t.Context())) }()
		for range callers {
			running.Go(func() {
				for start := time.Now(); time.Since(start) < duration; {
					called := time.Now()
					if _, err := appender.Append(t.Context(), rows.RecordBatch(), nil); err != nil {
						t.Error(err)
						return
					}
					mu.Lock()
					latencies = append(latencies, time.Since(called))
					mu.Unlock()
				}
			})
		}
	}
	running.Wait()
	slices.Sort(latencies)
	return latencies
}

func TestFourIngestingProcessesTakeTurns(t *testing.T) {
	for seed := range uint64(3) {
		synctest.Test(t, func(t *testing.T) {
			latencies := ingestFor(t, newDistantStore(50*time.Millisecond, seed), 4, time.Minute)
			p50, p99 := latencies[len(latencies)/2], latencies[len(latencies)*99/100]
			if t.Logf("%d calls, p50 %s, p99 %s", len(latencies), p50, p99); p99 >= time.Second {
				t.Error("the 99th percentile is not under a second of the fake clock")
			}
		})
	}
}
