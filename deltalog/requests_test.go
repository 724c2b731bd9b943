package deltalog_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/testkit/s3test"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// openStill opens a table whose clock stands still and whose background work
// waits for the end of the test.
func openStill(t *testing.T, store logstore.Store) *deltalog.Table {
	surroundings, now := env.Real(), time.Now()
	surroundings.Now, surroundings.Go = func() time.Time { return now }, t.Cleanup
	return (*deltalog.Table)(tt.Must(engine.Open(t.Context(), "", engine.Options{Store: store, Env: surroundings}))(t))
}

func TestAWarmAppendIsTwoPuts(t *testing.T) {
	server := s3test.Start(t)
	table := openStill(t, counting(t, server.Store(t, "table"), 8))
	tt.Must(appendIDs(t, table, nil, "9"))(t)
	for version := int64(10); version < 13; version++ {
		server.Reset()
		tt.Must(appendIDs(t, table, &deltalog.WriteOptions{Once: deltalog.Batch("a", version)}, "0"))(t)
		requests := server.Requests()
		if len(requests) != 2 || requests[0].Method != "PUT" || !strings.HasSuffix(requests[0].Key, ".parquet") ||
			requests[1].Method != "PUT" || requests[1].Key != "table/"+logfile.CommitName(version) {
			t.Fatalf("requests: %+v", requests)
		}
	}
}

func TestAColdAppendCostsTheSameOnALongLog(t *testing.T) {
	cost := func(oldCommits int64) int {
		server := s3test.Start(t)
		store := server.Store(t, "table")
		source := counting(t, logstore.Memory(), 0)
		tt.Put(t, store, logfile.CommitName(0), string(tt.Must(logstore.ReadAll(t.Context(), source, logfile.CommitName(0)))(t)))
		for version := range oldCommits {
			tt.Put(t, store, logfile.CommitName(version+1), `{"commitInfo":{}}`)
		}
		tt.Must(tt.Open(t, store).Checkpoint(t.Context()))(t)
		server.Reset()
		tt.Must(appendIDs(t, openStill(t, store), nil, "1"))(t)
		return len(server.Requests())
	}
	// The long log takes three pages to list.
	if short, long := cost(10), cost(2100); short != long {
		t.Fatalf("%d requests on a short log, and %d on a long one", short, long)
	}
}

// What is never fetched cannot be decoded: the file entries are nearly all of
// this checkpoint's bytes.
func TestAColdAppendReadsNoFileEntries(t *testing.T) {
	inner, random := logstore.Memory(), rand.New(rand.NewPCG(1, 2))
	table := tt.Create(t, inner, ids)
	tx := tt.Must(table.Begin(t.Context()))(t)
	for range 60_000 {
		tx.Add(&actions.Add{Path: fmt.Sprintf("%x%x%x%x", random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64()), Size: 1})
	}
	tt.Must(tx.Commit(t.Context(), nil))(t)
	name := logfile.CheckpointName(tt.Must(table.Checkpoint(t.Context()))(t))
	tt.OK(t, table.Close())
	size := tt.Must(inner.Stat(t.Context(), name))(t).Size

	for _, limit := range []int64{0, size / 20} {
		var fetched atomic.Int64
		store := &tt.Hooked{Store: inner, OnGet: func(ctx context.Context, read string, offset, length int64) (io.ReadCloser, error) {
			if read == name && length < 0 {
				fetched.Add(size - offset)
			} else if read == name {
				fetched.Add(length)
			}
			return inner.Get(ctx, read, offset, length)
		}}
		cold := tt.Open(t, store)
		tt.Must(appendIDs(t, cold, nil, "1"))(t)
		tt.OK(t, cold.Close())
		if fetched.Load() > limit {
			t.Fatalf("fetched %d of the checkpoint's %d bytes, want at most %d", fetched.Load(), size, limit)
		}
		// The second round has to do without checksums.
		tt.OK(t, inner.Delete(t.Context(), tt.Names(t, inner, ".crc")...))
	}
}
