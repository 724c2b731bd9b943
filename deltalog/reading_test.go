package deltalog_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/logfile"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

const wide = "id BIGINT, s STRING, d DOUBLE, b BOOLEAN, l ARRAY<STRING>, p INT"

func wideRows(n int) (rows []string) {
	for i := range n {
		row := fmt.Sprintf(`%d,"s%d",%d.5,%t,["a%d"],1`, i, i*7919%5000, i, i%3 == 0, i)
		if i%11 == 0 {
			row = fmt.Sprintf(`%d,null,null,null,null,1`, i)
		}
		rows = append(rows, row)
	}
	return rows
}

// On one core the columns are decoded side by side, and on eight they are not.
func TestEveryWayOfScanningGivesTheSameRows(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	table, rows := tt.Create(t, logstore.Memory(), wide, "delta.enableDeletionVectors=true"), wideRows(70_000)
	tt.Append(t, table, rows...)
	tt.Must(dml.Delete(t.Context(), table, deltalog.SQL("id BETWEEN 16000 AND 33000"), nil))(t)
	live := slices.Concat(rows[:16000], rows[33001:])
	for _, cores := range []int{1, 8} {
		runtime.GOMAXPROCS(cores)
		for _, reuse := range []bool{false, true} {
			for where, want := range map[string][]string{"": live, "id % 69999 < 69998 OR id > 0": live, "id % 20000 = 1": {rows[1], rows[40001], rows[60001]}} {
				scanner := tt.Must(tt.Latest(t, table).Scan(t.Context(), &deltalog.ScanOptions{Where: deltalog.SQL(where), ReuseMemory: reuse}))(t)
				if got := tt.Must(tt.Drain(scanner))(t); !slices.Equal(got, want) {
					t.Errorf("%d cores, reuse %t, where %q: got %d rows, want %d others", cores, reuse, where, len(got), len(want))
				}
			}
		}
	}
}

func TestBatchesOutliveTheScanUnlessMemoryIsReused(t *testing.T) {
	table, rows := tt.Create(t, logstore.Memory(), wide), wideRows(70_000)
	tt.Append(t, table, rows...)
	for where, want := range map[string][]string{
		"": rows, "id % 70000 < 20000": rows[:20000], "id % 20000 = 1 AND s <> ''": {rows[1], rows[20001], rows[40001], rows[60001]},
	} {
		scanner := tt.Must(tt.Latest(t, table).Scan(t.Context(), &deltalog.ScanOptions{Where: deltalog.SQL(where)}))(t)
		var kept []arrow.RecordBatch
		for scanner.Next() {
			scanner.RecordBatch().Retain()
			kept = append(kept, scanner.RecordBatch())
		}
		tt.OK(t, scanner.Err())
		scanner.Release()
		tt.Must(tt.Drain(tt.Must(tt.Latest(t, table).Scan(t.Context(), &deltalog.ScanOptions{ReuseMemory: true}))(t)))(t)
		var got []string
		for _, batch := range kept {
			got = append(got, tt.Spell(scanner.Columns(), batch)...)
		}
		if !slices.Equal(got, want) {
			t.Errorf("where %q: the batches that were kept have changed", where)
		}
	}
}

// The clock is synctest's, and each request takes one second of it.
func TestAColdOpenTakesAtMostFourRoundTripsBeforeTheCheckpointsData(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner, random := logstore.Memory(), rand.New(rand.NewPCG(1, 2))
		table := tt.Create(t, inner, ids)
		tx := tt.Must(table.Begin(t.Context()))(t)
		for range 60_000 {
			tx.Add(&actions.Add{Path: fmt.Sprintf("%x%x%x", random.Uint64(), random.Uint64(), random.Uint64()), Size: 1})
		}
		tt.Must(tx.Commit(t.Context(), nil))(t)
		name := logfile.CheckpointName(tt.Must(table.Checkpoint(t.Context()))(t))
		for range 5 {
			tt.Append(t, table, "1")
		}
		tt.OK(t, table.Close())
		size := tt.Must(inner.Stat(t.Context(), name))(t).Size

		for _, checksums := range []string{"with", "without"} {
			start, before := time.Now(), time.Duration(0)
			var first sync.Once
			store := &tt.Hooked{Store: inner, OnList: func() { time.Sleep(time.Second) }}
			store.OnGet = func(ctx context.Context, read string, offset, length int64) (io.ReadCloser, error) {
				if read == name && offset+length < size {
					first.Do(func() { before = time.Since(start) })
				}
				time.Sleep(time.Second)
				return inner.Get(ctx, read, offset, length)
			}
			tt.Must(parallel.Collect(tt.Latest(t, tt.Open(t, store)).Files(t.Context(), deltalog.Expr{})))(t)
			if before == 0 || before > 4*time.Second {
				t.Errorf("%s checksums: the data was first asked for after %v", checksums, before)
			}
			tt.OK(t, inner.Delete(t.Context(), tt.Names(t, inner, ".crc")...))
		}
	})
}

func TestALookupFetchesOtherColumnsOnlyWhereARowMatches(t *testing.T) {
	inner, random := logstore.Memory(), rand.New(rand.NewPCG(3, 4))
	table := tt.Create(t, inner, "payload STRING, user INT")
	for file := range 4 {
		var rows []string
		for i := range 30_000 {
			// Every file's bounds admit every user but the first few.
			rows = append(rows, fmt.Sprintf(`"%x%x%x",%d`, random.Uint64(), random.Uint64(), random.Uint64(), 4*i+file))
		}
		tt.Append(t, table, rows...)
	}
	files := tt.Must(parallel.Collect(tt.Latest(t, table).Files(t.Context(), deltalog.Expr{})))(t)
	var mu sync.Mutex
	fetched := map[string]int64{}
	store := &tt.Hooked{Store: inner, OnGet: func(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
		mu.Lock()
		defer mu.Unlock()
		fetched[name] += length
		return inner.Get(ctx, name, offset, length)
	}}
	if rows := tt.Read(t, tt.Latest(t, tt.Open(t, store)), "user = 402"); len(rows) != 1 {
		t.Fatal(rows)
	}
	for i, file := range files {
		// A page of the payload is about a sixth of a file.
		if got := fetched[file.Path]; got == 0 || (got > file.Size/6) != (i == 2) || got > file.Size/3 {
			t.Errorf("fetched %d of the %d bytes of file %d", got, file.Size, i)
		}
	}
}
