package dml_test

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/ingest"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// distant is a store whose requests take as long as a bucket's.
func distant() logstore.Store {
	const latency = 20 * time.Millisecond
	store := logstore.Memory()
	return &tt.Hooked{
		Store: store,
		OnCreate: func(ctx context.Context, name string, data []byte) error {
			time.Sleep(latency)
			return store.Create(ctx, name, data)
		},
		OnPut: func(ctx context.Context, name string, r io.Reader) error {
			time.Sleep(latency)
			return store.Put(ctx, name, r)
		},
		OnGet: func(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
			time.Sleep(latency)
			return store.Get(ctx, name, offset, length)
		},
	}
}

// syncingDisk takes time on a fake clock, as a disk does on a real one.
type syncingDisk struct{ logstore.Store }

func (d syncingDisk) Create(ctx context.Context, name string, data []byte) error {
	defer time.Sleep(time.Millisecond)
	return d.Store.Create(ctx, name, data)
}

func (d syncingDisk) Put(ctx context.Context, name string, r io.Reader) error {
	defer time.Sleep(time.Millisecond)
	return d.Store.Put(ctx, name, r)
}

type traffic struct {
	level                      string
	shared, matching, ingested bool
}

func (c traffic) run(t *testing.T, store logstore.Store) {
	// This ends the test if an operation is starved.
	const mostAppends = 1500
	table := tt.Create(t, store, pairs, "delta.isolationLevel="+c.level)
	tt.Append(t, table, "1,0", "2,0", "3,0")
	other, rows := table, []string{"100,0"}
	if !c.shared {
		other = tt.Open(t, store)
	}
	if c.matching {
		rows = append(rows, "1,0", "2,0")
	}
	ctx, starved := context.WithCancel(t.Context())
	defer starved()
	appender, started, appends := ingest.New(other, nil), make(chan struct{}), 0
	var stop atomic.Bool
	var running sync.WaitGroup
	running.Go(func() {
		defer starved()
		for ; !stop.Load() && appends < mostAppends; appends++ {
			var err error
			if batch := tt.Rows(t, pairs, rows...); c.ingested && batch.Next() {
				_, err = appender.Append(t.Context(), batch.RecordBatch(), nil)
			} else {
				_, err = other.Append(t.Context(), batch, nil)
			}
			if err != nil {
				t.Error(err)
			}
			if appends == 2 {
				close(started)
			}
		}
	})
	<-started
	start := time.Now()
	deleted, deleteErr := dml.Delete(ctx, table, sql("id = 1"), nil)
	deleteTook := time.Since(start)
	merged, mergeErr := dml.Upsert(ctx, table, tt.Rows(t, pairs, "2,7"), []string{"id"}, nil)
	mergeTook := time.Since(start) - deleteTook
	stop.Store(true)
	running.Wait()
	tt.OK(t, appender.Close(t.Context()))
	if deleteErr != nil || mergeErr != nil {
		t.Fatalf("after %d appends, delete: %v; merge: %v", appends, deleteErr, mergeErr)
	}
	count := func(version int64, where string) int64 {
		return tt.Must(tt.Must(table.AtVersion(t.Context(), version))(t).Count(t.Context(), sql(where)))(t)
	}
	latest := tt.Latest(t, table).Version()
	if count(latest, "true") != int64(3+appends*len(rows))-deleted.RowsDeleted || count(latest, "v = 7") != merged.RowsUpdated || deleted.RowsDeleted*merged.RowsUpdated == 0 {
		t.Fatalf("rows are off after %d appends, %+v and %+v", appends, deleted, merged)
	}
	if c.level == "Serializable" && count(deleted.Version, "id = 1")+count(merged.Version, "id = 2 AND v = 0") != 0 {
		t.Fatal("an earlier append escaped")
	}
	if max(deleteTook, mergeTook) >= time.Second {
		t.Errorf("on the fake clock, the delete took %s and the merge %s, beside %d appends", deleteTook, mergeTook, appends)
	}
}

func TestADeleteAndAMergeCompleteBesideAnAppenderThatNeverPauses(t *testing.T) {
	for bits := range 16 {
		c := traffic{isolationLevels[bits&1], bits&2 != 0, bits&4 != 0, bits&8 != 0}
		t.Run(fmt.Sprintf("disk/%+v", c), func(t *testing.T) {
			// On a fake clock, what fits into a pause does not depend on the machine's load.
			synctest.Test(t, func(t *testing.T) { c.run(t, syncingDisk{tt.Must(logstore.Local(t.TempDir()))(t)}) })
		})
		t.Run(fmt.Sprintf("remote/%+v", c), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { c.run(t, distant()) })
		})
	}
}
