package ingest_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/ingest"
	"github.com/delta/delta/internal/log/logfile"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

const ids = "id BIGINT"

// fixture is a table and an appender on a fake clock, so that batches which are
// submitted together are always grouped.
type fixture struct {
	*testing.T
	inner    logstore.Store
	store    *tt.Hooked
	table    *deltalog.Table
	appender *ingest.Appender
}

func run(t *testing.T, opts *ingest.Options, settings []string, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t, inner: logstore.Memory()}
		f.store = &tt.Hooked{Store: f.inner}
		f.table = tt.Create(t, f.store, ids, settings...)
		synctest.Wait()
		f.appender = ingest.New(f.table, opts)
		defer func() { tt.OK(t, f.appender.Close(t.Context())) }()
		test(f)
	})
}

func (f *fixture) batch(ddl string, rows ...string) arrow.RecordBatch {
	reader := tt.Rows(f, ddl, rows...)
	reader.Next()
	return reader.RecordBatch()
}

func (f *fixture) submit(id deltalog.BatchID, rows ...string) *ingest.Receipt {
	return tt.Must(f.appender.Submit(f.Context(), f.batch(ids, rows...), &ingest.BatchOptions{Once: id}))(f)
}

// outcomes spells each receipt's as its version, "skipped" or "failed".
func (f *fixture) outcomes(want string, receipts ...*ingest.Receipt) {
	f.Helper()
	var got []string
	for _, receipt := range receipts {
		switch commit, err := receipt.Wait(f.Context()); {
		case errors.Is(err, ingest.ErrStreamBroken):
			got = append(got, "broken")
		case err != nil:
			f.Log(err)
			got = append(got, "failed")
		case commit.Skipped:
			got = append(got, "skipped")
		default:
			got = append(got, fmt.Sprint(commit.Version))
		}
	}
	if strings.Join(got, " ") != want {
		f.Fatalf("got %q, want %q", got, want)
	}
}

// beforeCommit runs rival, past the hooks, just before our first attempt at a version.
func (f *fixture) beforeCommit(version int64, rival func(*deltalog.Table)) {
	var once sync.Once
	f.store.OnCreate = func(ctx context.Context, name string, data []byte) error {
		if name == logfile.CommitName(version) {
			once.Do(func() { rival(tt.Open(f, f.inner)) })
		}
		return f.inner.Create(ctx, name, data)
	}
}

func (f *fixture) wantFiles(want int) {
	f.Helper()
	if files := tt.Names(f, f.inner, "part-"); len(files) != want {
		f.Fatalf("want %d data files, got %v", want, files)
	}
}

var none deltalog.BatchID

func a(number int64) deltalog.BatchID { return deltalog.Batch("a", number) }
func b(number int64) deltalog.BatchID { return deltalog.Batch("b", number) }

func TestConcurrentBatchesShareAFileAndACommit(t *testing.T) {
	run(t, nil, nil, func(f *fixture) {
		var callers sync.WaitGroup
		for _, row := range tt.Numbers(0, 500) {
			callers.Go(func() {
				if commit, err := f.appender.Append(f.Context(), f.batch(ids, row), nil); err != nil || commit.Version != 1 || commit.Rows != 1 {
					f.Errorf("%+v, %v", commit, err)
				}
			})
		}
		callers.Wait()
		f.wantFiles(1)
		tt.Holds(f, f.table, tt.Numbers(0, 500)...)
	})
}

func TestACommitHoldsAtMostMaxRows(t *testing.T) {
	run(t, &ingest.Options{MaxRows: 3, MaxWait: time.Hour}, nil, func(f *fixture) {
		start := time.Now()
		f.outcomes("1 1 2 3", f.submit(none, "1", "2"), f.submit(none, "3"), f.submit(none, "4"), f.submit(none, "5", "6", "7", "8"))
		if time.Since(start) >= time.Hour {
			f.Fatal("a full group waited")
		}
	})
}

func TestABadBatchFailsAloneAndBreaksOnlyItsStream(t *testing.T) {
	run(t, nil, []string{"delta.constraints.positive=id > 0"}, func(f *fixture) {
		wrongSchema := tt.Must(f.appender.Submit(f.Context(), f.batch("name STRING", `"x"`), nil))(f)
		f.outcomes("failed 1 failed broken 1 failed 1",
			wrongSchema, f.submit(a(1), "1"), f.submit(a(2), "-2"), f.submit(a(3), "3"), f.submit(b(1), "11"), f.submit(none, "-1"), f.submit(none, "21"))
		f.outcomes("broken 2 2", f.submit(a(4), "4"), f.submit(a(2), "2"), f.submit(a(3), "3"))
		tt.Holds(f, f.table, "1", "2", "3", "11", "21")
		f.wantFiles(2)
	})
}

func TestReplayedBatchesAreSkipped(t *testing.T) {
	run(t, nil, nil, func(f *fixture) {
		f.outcomes("1 1 skipped 1", f.submit(a(1), "1"), f.submit(a(2), "2"), f.submit(a(2), "2"), f.submit(b(7), "7"))
		txns := 0
		for _, action := range tt.Actions(f, f.inner, 1) {
			if action.Txn != nil {
				txns++
			}
		}
		if last, found, err := f.appender.LastBatch(f.Context(), "a"); txns != 2 || last != 2 || !found || err != nil {
			f.Fatalf("%d txn actions; a is at %d, %v, %v", txns, last, found, err)
		}
		f.outcomes("skipped skipped", f.submit(a(1), "1"), f.submit(b(7), "7"))
		f.outcomes("2", f.submit(a(3)))
		tt.Holds(f, f.table, "1", "2", "7")
	})
}

func TestASharedFileIsWrittenAgainWithoutTheBatchThatARivalLanded(t *testing.T) {
	run(t, nil, nil, func(f *fixture) {
		f.beforeCommit(1, func(rival *deltalog.Table) {
			tt.Must(rival.Append(f.Context(), tt.Rows(f, ids, "1"), &deltalog.WriteOptions{Once: a(1)}))(f)
		})
		f.outcomes("skipped 2 2", f.submit(a(1), "1"), f.submit(a(2), "2"), f.submit(none, "3"))
		tt.Holds(f, f.table, "1", "2", "3")
		f.wantFiles(2)
	})
}

func TestABatchThatARivalLandedPartOfFails(t *testing.T) {
	run(t, nil, nil, func(f *fixture) {
		f.beforeCommit(1, func(rival *deltalog.Table) {
			tt.Must(rival.Append(f.Context(), tt.Rows(f, ids, "1"), &deltalog.WriteOptions{Once: a(1).After(0)}))(f)
		})
		f.outcomes("failed 2", f.submit(a(2).After(0), "1", "2"), f.submit(none, "3"))
		_, err := f.table.Append(f.Context(), tt.Rows(f, ids, "1", "2"), &deltalog.WriteOptions{Once: a(2).After(0)})
		if _, isConflict := errors.AsType[*conflict.Error](err); !isConflict {
			f.Fatal(err)
		}
		f.outcomes("3", f.submit(a(2).After(1), "2"))
		tt.Holds(f, f.table, "1", "2", "3")
	})
}

func TestAnExpiredBatchIDIsForgotten(t *testing.T) {
	run(t, nil, []string{"delta.setTransactionRetentionDuration=interval 1 day"}, func(f *fixture) {
		f.outcomes("1", f.submit(a(1), "1"))
		time.Sleep(23 * time.Hour)
		f.outcomes("skipped", f.submit(a(1), "1"))
		time.Sleep(2 * time.Hour)
		f.outcomes("2", f.submit(a(1), "1"))
	})
}

func TestAnotherWritersSchemaChangeLosesNoBatch(t *testing.T) {
	run(t, nil, nil, func(f *fixture) {
		f.beforeCommit(1, func(rival *deltalog.Table) {
			tt.Must(rival.Append(f.Context(), tt.Rows(f, "name STRING"), &deltalog.WriteOptions{MergeSchema: true}))(f)
		})
		f.outcomes("2", f.submit(a(1), "1"))
		tt.Holds(f, f.table, "1,null")
		f.wantFiles(1)
	})
}

func TestSchemasAreMergedIfAsked(t *testing.T) {
	run(t, &ingest.Options{MergeSchema: true}, []string{"delta.columnMapping.mode=name"}, func(f *fixture) {
		submit := func(ddl, row string) *ingest.Receipt {
			return tt.Must(f.appender.Submit(f.Context(), f.batch(ddl, row), nil))(f)
		}
		f.outcomes("1 failed 1", submit("id BIGINT, name STRING", `1,"x"`), submit("at TIMESTAMP_NTZ", "null"), submit("n INT", "2"))
		tt.Holds(f, f.table, `1,"x",null`, "null,null,2")
		f.wantFiles(1)
	})
}

func TestTheFirstBatchCanCreateTheTable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t}
		f.table = tt.Must(deltalog.Open(t.Context(), "", &deltalog.Options{Store: logstore.Memory(), CreateOnWrite: &deltalog.Definition{}}))(t)
		f.appender = ingest.New(f.table, &ingest.Options{MaxRows: 1})
		f.outcomes("0 1 2", f.submit(none, "1"), f.submit(none, "2"), f.submit(none, "3"))
		tt.OK(t, errors.Join(f.appender.Close(t.Context()), f.table.Close()))
		tt.Holds(t, f.table, "1", "2", "3")
	})
}

func TestPendingBatchesAreBoundedAndCanBeWithdrawn(t *testing.T) {
	run(t, &ingest.Options{MaxPendingBytes: 2500}, nil, func(f *fixture) {
		release := make(chan struct{})
		f.store.OnPut = func(ctx context.Context, name string, r io.Reader) error {
			<-release
			return f.inner.Put(ctx, name, r)
		}
		first := f.submit(none, "1")
		impatient := func(id deltalog.BatchID, row string) {
			ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
			defer cancel()
			if _, err := f.appender.Append(ctx, f.batch(ids, row), &ingest.BatchOptions{Once: id}); err != context.DeadlineExceeded { //nolint:errorlint // An unknown outcome would wrap it.
				f.Fatal(err)
			}
		}
		impatient(a(1), "2") // withdrawn from its group
		impatient(b(1), "3") // never had room
		close(release)
		f.outcomes("1", first)
		f.outcomes("broken broken", f.submit(a(2), "4"), f.submit(b(2), "5"))
		tt.Holds(f, f.table, "1")
	})
}

func TestCloseDrains(t *testing.T) {
	run(t, &ingest.Options{MaxWait: time.Hour}, nil, func(f *fixture) {
		f.submit(none, "1")
		tt.OK(f, f.appender.Close(f.Context()))
		tt.Holds(f, f.table, "1")
		if _, err := f.appender.Append(f.Context(), f.batch(ids, "2"), nil); !errors.Is(err, deltalog.ErrClosed) {
			f.Fatal(err)
		}
	})
}

func TestAStreamStaysBrokenUntilEveryFailedBatchHasLanded(t *testing.T) {
	run(t, nil, []string{"delta.constraints.positive=id > 0"}, func(f *fixture) {
		f.outcomes("failed broken", f.submit(a(1), "-1"), f.submit(a(2), "2"))
		f.outcomes("1 broken", f.submit(a(1), "1"), f.submit(a(3), "3"))
		f.outcomes("2", f.submit(a(4).After(1), "2", "3", "4"))
		tt.Holds(f, f.table, "1", "2", "3", "4")
	})
}

func TestAFailedBatchAddsNoColumn(t *testing.T) {
	run(t, &ingest.Options{MergeSchema: true}, []string{"delta.constraints.positive=id > 0"}, func(f *fixture) {
		submit := func(ddl, row string) *ingest.Receipt {
			return tt.Must(f.appender.Submit(f.Context(), f.batch(ddl, row), nil))(f)
		}
		f.outcomes("failed failed 1", submit("id STRING, x BOOLEAN", `"a",true`), submit("id BIGINT, y INT", "-1,1"), submit("id BIGINT, x INT", "1,2"))
		tt.Holds(f, f.table, "1,2")
	})
}

func TestAPartitionValueThatTheLogCannotHoldFailsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const ddl = "id BIGINT, k BINARY"
		f := &fixture{T: t, table: tt.Create(t, logstore.Memory(), ddl, "k")}
		f.appender = ingest.New(f.table, nil)
		bad, good := tt.Must(f.appender.Submit(t.Context(), f.batch(ddl, `1,"/w=="`), nil))(t), f.submit(none, "2")
		f.outcomes("failed 1", bad, good)
		tt.OK(t, f.appender.Close(t.Context()))
	})
}

func TestABatchThatWouldLeaveAGapFails(t *testing.T) {
	run(t, nil, nil, func(f *fixture) {
		f.outcomes("1 failed 1", f.submit(a(10).After(0), "1"), f.submit(a(30).After(20), "3"), f.submit(a(20).After(10), "2"))
		tt.Holds(f, f.table, "1", "2")
	})
}
