package deltalog_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/testkit/s3test"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/logstore"
)

// counting fills a store with a table whose version N adds the row N. Each
// append has its own handle, so no checkpoint gives way to a later one.
func counting(t *testing.T, store logstore.Store, versions int, settings ...string) logstore.Store {
	tt.OK(t, tt.Create(t, store, ids, settings...).Close())
	for _, row := range tt.Numbers(1, versions+1) {
		table := tt.Open(t, store)
		tt.Must(appendIDs(t, table, nil, row))(t)
		tt.OK(t, table.Close())
	}
	return store
}

func readAll(t *testing.T, store logstore.Store) ([]string, error) {
	latest, err := tt.Open(t, store).Latest(t.Context())
	if err != nil {
		return nil, err
	}
	return tt.Drain(tt.Must(latest.Scan(t.Context(), nil))(t))
}

func eachStore(t *testing.T, test func(*testing.T, logstore.Store)) {
	t.Run("disk", func(t *testing.T) { test(t, tt.Must(logstore.Local(t.TempDir()))(t)) })
	t.Run("s3", func(t *testing.T) { test(t, s3test.Start(t).Store(t, "table")) })
}

func TestEveryVersionReadsBack(t *testing.T) {
	eachStore(t, func(t *testing.T, store logstore.Store) {
		counting(t, store, 25)
		tt.Same(t, tt.Names(t, store, ".checkpoint."), logfile.CheckpointName(10), logfile.CheckpointName(20))
		if sums := tt.Names(t, store, ".crc"); len(sums) != 26 {
			t.Fatalf("checksums: %v", sums)
		}
		table := tt.Open(t, store)
		for version := range 26 {
			snapshot := tt.Must(table.AtVersion(t.Context(), int64(version)))(t)
			tt.Same(t, tt.Read(t, snapshot, ""), tt.Numbers(1, version+1)...)
			if totals := tt.Must(snapshot.Totals(t.Context()))(t); totals.Files != int64(version) {
				t.Fatalf("version %d has %+v", version, totals)
			}
		}
		cleanLogBefore(t, store, 20)
		tt.Same(t, tt.Must(readAll(t, store))(t), tt.Numbers(1, 26)...)
		for _, version := range []int64{-1, 19, 26} {
			if _, err := table.AtVersion(t.Context(), version); !errors.Is(err, deltalog.ErrNoVersion) {
				t.Fatalf("version %d: %v", version, err)
			}
		}
	})
}

func TestHarmlessDamageIsBypassed(t *testing.T) {
	put := func(name string, lines ...string) func(logstore.Store) {
		return func(store logstore.Store) { tt.Put(t, store, name, lines...) }
	}
	damages := map[string]func(logstore.Store){
		"no pointer":                 func(s logstore.Store) { tt.OK(t, s.Delete(t.Context(), logfile.Pointer)) },
		"stale pointer":              put(logfile.Pointer, `{"version":3,"size":5}`),
		"pointer to nothing":         put(logfile.Pointer, `{"version":7,"size":5}`),
		"pointer beyond the log":     put(logfile.Pointer, `{"version":70,"size":5}`),
		"torn pointer":               put(logfile.Pointer, `{"vers`),
		"truncated checkpoint":       put(logfile.CheckpointName(6), "PAR1 and no more"),
		"part of a checkpoint":       put(logfile.Prefix(7)+".checkpoint.0000000001.0000000003.parquet", "unread"),
		"torn checksum":              put(logfile.ChecksumName(7), `{"numFi`),
		"torn compaction":            put(logfile.Prefix(7)+"."+fmt.Sprintf("%020d", 7)+".compacted.json", `{"add`),
		"temporary and staged files": put(logfile.Dir+"/_staged_commits/"+fmt.Sprintf("%020d.json", 8), `{"add`),
	}
	for name, damage := range damages {
		for _, withChecksums := range []bool{true, false} {
			store := counting(t, logstore.Memory(), 7, "delta.checkpointInterval=3")
			if !withChecksums {
				tt.OK(t, store.Delete(t.Context(), tt.Names(t, store, ".crc")...))
			}
			damage(store)
			if rows, err := readAll(t, store); err != nil || !slices.Equal(rows, tt.Numbers(1, 8)) {
				t.Errorf("%s: %v, %v", name, rows, err)
			}
		}
	}
}

func TestOtherDamageIsAnErrorThatNamesTheFile(t *testing.T) {
	damages := map[string]func(store logstore.Store, name string){
		logfile.CommitName(6):   func(s logstore.Store, name string) { tt.OK(t, s.Delete(t.Context(), name)) },
		logfile.CommitName(7):   func(s logstore.Store, name string) { tt.Put(t, s, name, `{"add":{"path":"a","partitionValues":{}`) },
		logfile.CommitName(8):   func(s logstore.Store, name string) { tt.Put(t, s, name, "") },
		logfile.ChecksumName(8): func(s logstore.Store, _ string) { tt.Put(t, s, logfile.CommitName(7), `{"commitInfo":{}}`) },
		logfile.CheckpointName(5): func(s logstore.Store, name string) {
			var file bytes.Buffer
			onlyProtocol := tt.Schema(t, "protocol STRUCT<minReaderVersion: INT, minWriterVersion: INT>")
			writer := tt.Must(parquetio.NewWriter(&file, onlyProtocol, parquetio.WriterOptions{}))(t)
			tt.OK(t, writer.Write([]arrow.Array{values.Array(onlyProtocol[0].Type, []any{int64(1), int64(2)})}, 1))
			tt.OK(t, writer.Close())
			tt.Put(t, s, name, file.String())
		},
	}
	for name, damage := range damages {
		store := counting(t, logstore.Memory(), 8, "delta.checkpointInterval=5")
		damage(store, name)
		_, err := readAll(t, store)
		if tt.Fails(t, err, name); !errors.Is(err, deltalog.ErrCorrupt) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestACheckpointKeepsWhatTheProtocolAsks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := logstore.Memory()
		table := tt.Create(t, store, ids, "delta.feature.domainMetadata=supported")
		tt.Must(appendIDs(t, table, &deltalog.WriteOptions{Once: deltalog.Batch("a", 1)}, "1"))(t)
		tt.Must(table.Overwrite(t.Context(), tt.Rows(t, ids, "2"), nil))(t)
		time.Sleep(8 * 24 * time.Hour)
		tt.Must(table.Overwrite(t.Context(), tt.Rows(t, ids, "3"), nil))(t)
		tx := tt.Must(table.Begin(t.Context()))(t)
		tx.SetDomain("kept", "x")
		tx.RemoveDomain("gone")
		tt.Must(tx.Commit(t.Context(), nil))(t)
		version := tt.Must(table.Checkpoint(t.Context()))(t)

		reader := tt.Must(checkpointio.Open(t.Context(), store, []logstore.Object{tt.Must(store.Stat(t.Context(), logfile.CheckpointName(version)))(t)}))(t)
		summary := reader.Summary()
		if len(summary) != 4 || summary[2].Txn.AppID != "a" || summary[3].DomainMetadata.Domain != "kept" {
			t.Fatalf("summary: %s", tt.Must(actions.Encode(summary))(t))
		}
		tombstones := tt.Must(parallel.Collect(reader.Tombstones(t.Context())))(t)
		if len(tombstones) != 1 || tombstones[0].Path != tt.Actions(t, store, 3)[1].Remove.Path {
			t.Fatalf("tombstones: %+v", tombstones)
		}
	})
}

func TestAChecksumWithoutTransactionsDoesNotMeanThereAreNone(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, ids)
	tt.Must(appendIDs(t, table, &deltalog.WriteOptions{Once: deltalog.Batch("a", 4)}, "1"))(t)
	tt.OK(t, table.Close())
	sum := string(tt.Must(logstore.ReadAll(t.Context(), store, logfile.ChecksumName(1)))(t))
	tt.Put(t, store, logfile.ChecksumName(1), strings.Replace(sum, "setTransactions", "other", 1))
	if last, _ := tt.Latest(t, tt.Open(t, store)).LastBatch("a"); last != 4 {
		t.Fatalf("last batch %d", last)
	}
}

func TestUnknownActionsAreIgnoredAndUnknownFeaturesRefused(t *testing.T) {
	store := counting(t, logstore.Memory(), 1)
	tt.Put(t, store, logfile.CommitName(2), `{"commitInfo":[1,2]}`, `{"future":{"x":1}}`, ``,
		`{"protocol":{"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":["levitation"],"more":1}}`)
	table := tt.Open(t, store)
	tt.Holds(t, table, "1")
	if history := tt.Must(parallel.Collect(table.History(t.Context())))(t); len(history) != 3 || history[1].Operation != "WRITE" {
		t.Fatalf("history: %+v", history)
	}
	_, err := appendIDs(t, table, nil, "2")
	tt.Fails(t, err, "levitation")
	_, err = table.Checkpoint(t.Context())
	tt.Fails(t, err, "levitation")

	tt.Put(t, store, logfile.CommitName(3),
		`{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["telepathy"],"writerFeatures":["telepathy"]}}`)
	_, err = table.Latest(t.Context())
	if tt.Fails(t, err, "telepathy"); !errors.Is(err, deltalog.ErrUnsupported) {
		t.Fatal(err)
	}
	tt.Same(t, tt.Read(t, tt.Must(table.AtVersion(t.Context(), 1))(t), ""), "1")
}

func TestTravelByTimestamp(t *testing.T) {
	for _, inCommit := range []string{"false", "true"} {
		eachStore(t, func(t *testing.T, store logstore.Store) {
			table := tt.Open(t, counting(t, store, 6, "delta.enableInCommitTimestamps="+inCommit))
			at := func(when time.Time) int64 { return tt.Must(table.AtTime(t.Context(), when))(t).Version() }
			history := tt.Must(parallel.Collect(table.History(t.Context())))(t)
			for _, entry := range history[:6] {
				if at(entry.Timestamp) != entry.Version || at(entry.Timestamp.Add(-time.Microsecond)) != entry.Version-1 {
					t.Fatalf("version %d is not at %s", entry.Version, entry.Timestamp)
				}
			}
			_, err := table.AtTime(t.Context(), history[6].Timestamp.Add(-time.Millisecond))
			if !errors.Is(err, deltalog.ErrNoVersion) || at(time.Now().Add(time.Hour)) != 6 {
				t.Fatalf("before the first commit: %v", err)
			}
		})
	}
}

func TestFileTimesAreMadeToRiseUnlessCommitsCarryTheirOwn(t *testing.T) {
	for inCommit, want := range map[string]time.Duration{"false": time.Hour + 3*time.Millisecond, "true": 3 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			store := counting(t, logstore.Memory(), 3, "delta.enableInCommitTimestamps="+inCommit)
			time.Sleep(time.Hour)
			tt.Put(t, store, logfile.CommitName(0), string(tt.Must(logstore.ReadAll(t.Context(), store, logfile.CommitName(0)))(t)))
			if history := tt.Must(parallel.Collect(tt.Open(t, store).History(t.Context())))(t); history[0].Timestamp.Sub(start) != want {
				t.Fatalf("version 3 is %s after the start", history[0].Timestamp.Sub(start))
			}
		})
	}
}

// The files that one handle holds in memory and moves on must equal both a model
// and what a new handle streams from the log.
func TestTheHeldFileListFollowsTheLog(t *testing.T) {
	random, store := rand.New(rand.NewPCG(1, 2)), logstore.Memory()
	table, follower := tt.Create(t, store, ids, "delta.checkpointInterval=7"), tt.Open(t, store)
	paths := func(table *deltalog.Table) (paths []string) {
		for _, file := range tt.Must(parallel.Collect(tt.Latest(t, table).Files(t.Context(), deltalog.SQL("id >= 0"))))(t) {
			paths = append(paths, file.Path+file.Stats)
		}
		return paths
	}
	live := map[string]*actions.Add{}
	for step := range 120 {
		tx := tt.Must(table.Begin(t.Context()))(t)
		for _, n := range random.Perm(300)[:1+random.IntN(40)] {
			path := fmt.Sprintf("file%%20%d", n)
			if old := live[path]; old != nil && random.IntN(2) == 0 {
				tx.Remove(old)
				delete(live, path)
			} else {
				live[path] = &actions.Add{Path: path, Size: 1, Stats: fmt.Sprintf(`{"numRecords":%d}`, step+1)}
				tx.Add(live[path])
			}
		}
		tt.Must(tx.Commit(t.Context(), nil))(t)
		var want []string
		for path, add := range live {
			want = append(want, path+add.Stats)
		}
		tt.Same(t, paths(table), want...)
		if random.IntN(5) == 0 {
			tt.Same(t, paths(follower), want...)
			tt.Same(t, paths(tt.Open(t, store)), want...)
			if totals := tt.Must(tt.Latest(t, tt.Open(t, store)).Totals(t.Context()))(t); totals.Files != int64(len(live)) {
				t.Fatalf("%+v, want %d files", totals, len(live))
			}
		}
	}
}

func TestAnOutageIsNotTakenForDamage(t *testing.T) {
	inner := counting(t, logstore.Memory(), 2, "delta.checkpointInterval=2")
	_, err := readAll(t, &tt.Hooked{Store: inner, OnGet: func(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
		if name == logfile.CheckpointName(2) {
			return nil, errTimeout
		}
		return inner.Get(ctx, name, offset, length)
	}})
	if !errors.Is(err, errTimeout) || errors.Is(err, deltalog.ErrCorrupt) {
		t.Fatalf("got %v", err)
	}
}

func TestStatisticsSurviveACheckpointThatStoresThemParsed(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id BIGINT, day DATE, s STRUCT<ts: TIMESTAMP, tags: ARRAY<INT>>", "day", "delta.columnMapping.mode=name",
		"delta.checkpoint.writeStatsAsStruct=true", "delta.checkpoint.writeStatsAsJson=false")
	for i := range 3 {
		tt.Append(t, table, fmt.Sprintf(`%d,"2025-01-0%d",{"ts":"202%d-01-01T00:00:00.0005Z","tags":[1]}`, i, i+1, i))
		tt.Must(table.Checkpoint(t.Context()))(t)
	}
	file := tt.Must(storeio.OpenParquet(t.Context(), store, logfile.CheckpointName(3), 0, parquetio.NoMapping, nil))(t)
	if add := tt.Must(file.Schema())(t)[0].Type.Fields; add.Index("stats") >= 0 || add.Index("stats_parsed") < 0 || add.Index("partitionValues_parsed") < 0 {
		t.Fatalf("the add column has %v", add.Names())
	}
	for _, where := range []string{"id = 1", "s.ts = '2021-01-01 00:00:00.0005'"} {
		files := tt.Must(parallel.Collect(tt.Latest(t, tt.Open(t, store)).Files(t.Context(), deltalog.SQL(where))))(t)
		if len(files) != 1 || files[0].Path != tt.Actions(t, store, 2)[1].Add.Path {
			t.Fatalf("%s: %+v", where, files)
		}
	}
}

func TestAFilterIsNotTriedOnRemovedFiles(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id INT, p STRING", "p")
	tt.Append(t, table, `1,"x"`)
	tt.Must(table.Checkpoint(t.Context()))(t)
	tt.Must(table.Overwrite(t.Context(), tt.Rows(t, "id INT, p INT", "2,1"), &deltalog.OverwriteOptions{OverwriteSchema: true}))(t)
	if count := tt.Must(tt.Latest(t, tt.Open(t, store)).Count(t.Context(), deltalog.SQL("p = 1")))(t); count != 1 {
		t.Fatalf("counted %d", count)
	}
}

func TestADataFileThatWasSwappedIsAnError(t *testing.T) {
	store := counting(t, logstore.Memory(), 1)
	tt.Append(t, tt.Open(t, store), "2", "3")
	short, long := tt.Actions(t, store, 1)[1].Add.Path, tt.Actions(t, store, 2)[1].Add.Path
	tt.Put(t, store, long, string(tt.Must(logstore.ReadAll(t.Context(), store, short))(t)))
	_, err := readAll(t, store)
	tt.Fails(t, err, long, "1 rows where 2 are recorded")
}

func TestHistoryEndsAtAGap(t *testing.T) {
	store := counting(t, logstore.Memory(), 4, "delta.checkpointInterval=3")
	tt.OK(t, store.Delete(t.Context(), logfile.CommitName(2)))
	if history := tt.Must(parallel.Collect(tt.Open(t, store).History(t.Context())))(t); len(history) != 2 {
		t.Fatalf("%+v", history)
	}
}

func TestAVersionThatIsCleanedUpWhileItLoadsIsNotDamage(t *testing.T) {
	inner := counting(t, logstore.Memory(), 4, "delta.checkpointInterval=3")
	table := tt.Open(t, &tt.Hooked{Store: inner, OnGet: func(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
		if name == logfile.CommitName(1) {
			cleanLogBefore(t, inner, 3)
		}
		return inner.Get(ctx, name, offset, length)
	}})
	if _, err := table.AtVersion(t.Context(), 1); !errors.Is(err, deltalog.ErrNoVersion) {
		t.Fatal(err)
	}
}
