package deltalog_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/log/logfile"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

const ids = "id BIGINT"

var errTimeout = errors.New("timed out")

func appendIDs(t *testing.T, table *deltalog.Table, opts *deltalog.WriteOptions, rows ...string) (deltalog.Commit, error) {
	return table.Append(t.Context(), tt.Rows(t, ids, rows...), opts)
}

// onCommit runs hook in place of the first attempt at a version.
func onCommit(inner logstore.Store, version int64, hook func(create func() error) error) *tt.Hooked {
	done := false
	return &tt.Hooked{Store: inner, OnCreate: func(ctx context.Context, name string, data []byte) error {
		create := func() error { return inner.Create(context.WithoutCancel(ctx), name, data) }
		if name != logfile.CommitName(version) || done {
			return create()
		}
		done = true
		return hook(create)
	}}
}

func wantConflict(t *testing.T, err error, kind conflict.Kind) {
	t.Helper()
	if lost, ok := errors.AsType[*conflict.Error](err); !ok || lost.Kind != kind {
		t.Fatalf("got %v, want a conflict of kind %s", err, kind)
	}
}

func TestAnAmbiguousReplyCommitsOnceAtTheSameVersion(t *testing.T) {
	replies := map[string]func(create func() error) error{
		"landed, then timed out":        func(create func() error) error { return errors.Join(create(), errTimeout) },
		"landed, then the retry lost":   func(create func() error) error { return errors.Join(create(), fs.ErrExist) },
		"timed out before it was there": func(func() error) error { return errTimeout },
	}
	for name, reply := range replies {
		t.Run(name, func(t *testing.T) {
			table := tt.Create(t, onCommit(logstore.Memory(), 1, reply), ids)
			if commit := tt.Must(appendIDs(t, table, nil, "1"))(t); commit.Version != 1 || tt.Latest(t, table).Version() != 1 {
				t.Fatalf("committed as %+v", commit)
			}
			tt.Holds(t, table, "1")
		})
	}
}

func TestARequestThatLandsLateIsRecognised(t *testing.T) {
	inner := logstore.Memory()
	var late func() error
	store := onCommit(inner, 1, func(create func() error) error { late = create; return errTimeout })
	store.OnGet = func(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
		body, err := inner.Get(ctx, name, offset, length)
		if name == logfile.CommitName(1) && err != nil {
			tt.OK(t, late())
		}
		return body, err
	}
	table := tt.Create(t, store, ids)
	if commit := tt.Must(appendIDs(t, table, nil, "1"))(t); commit.Version != 1 {
		t.Fatalf("committed as %+v", commit)
	}
	tt.Holds(t, table, "1")
}

func TestAnUnknownOutcomeKeepsTheDataFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner := logstore.Memory()
		tt.OK(t, tt.Create(t, inner, ids).Close())
		var landLater func() error
		down := &tt.Hooked{Store: inner, OnCreate: func(ctx context.Context, name string, data []byte) error {
			landLater = func() error { return inner.Create(ctx, name, data) }
			return errTimeout
		}}
		_, err := appendIDs(t, tt.Open(t, down), nil, "1")
		if unknown, ok := errors.AsType[*deltalog.UnknownOutcomeError](err); !ok || unknown.Version != 1 || !errors.Is(err, errTimeout) {
			t.Fatalf("got %v", err)
		}
		tt.OK(t, landLater())
		tt.Holds(t, tt.Open(t, inner), "1")
	})
}

func TestCancellingAfterSendingIsAnUnknownOutcome(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	table := tt.Create(t, onCommit(logstore.Memory(), 1, func(create func() error) error {
		cancel()
		return errors.Join(create(), context.Canceled)
	}), ids)
	_, err := table.Append(ctx, tt.Rows(t, ids, "1"), nil)
	if _, ok := errors.AsType[*deltalog.UnknownOutcomeError](err); !ok {
		t.Fatalf("got %v", err)
	}
	tt.Holds(t, table, "1")
}

func TestARejectedCommitLeavesNothing(t *testing.T) {
	store := onCommit(logstore.Memory(), 1, func(func() error) error { return logstore.ErrRejected })
	table := tt.Create(t, store, ids)
	_, err := appendIDs(t, table, nil, "1")
	if _, unknown := errors.AsType[*deltalog.UnknownOutcomeError](err); unknown || !errors.Is(err, logstore.ErrRejected) {
		t.Fatalf("got %v", err)
	}
	tt.Same(t, tt.Names(t, store, "part-"))
}

func cleanLogBefore(t *testing.T, store logstore.Store, version int64) {
	for _, name := range tt.Names(t, store, logfile.Dir) {
		if parsed := logfile.Parse(name); parsed.Kind != logfile.Other && parsed.Version < version {
			tt.OK(t, store.Delete(t.Context(), name))
		}
	}
}

func advanceAndClean(t *testing.T, store logstore.Store) {
	other := tt.Open(t, store)
	for _, row := range tt.Numbers(1, 6) {
		tt.Append(t, other, row)
	}
	tt.Must(other.Checkpoint(t.Context()))(t)
	tt.OK(t, other.Close())
	cleanLogBefore(t, store, 5)
}

func TestAStaleWriterDoesNotReuseACleanedVersion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &tt.Hooked{Store: logstore.Memory()}
		stale := tt.Create(t, store, ids)
		synctest.Wait()
		advanceAndClean(t, store)
		time.Sleep(time.Hour)
		if commit := tt.Must(appendIDs(t, stale, nil, "6"))(t); commit.Version != 6 {
			t.Fatalf("committed as %+v", commit)
		}
		tt.Holds(t, tt.Open(t, store), tt.Numbers(1, 7)...)
	})
}

func TestASlowRequestIntoACleanedLogIsNotAcknowledged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner := logstore.Memory()
		slow := tt.Create(t, onCommit(inner, 1, func(create func() error) error {
			time.Sleep(time.Hour)
			advanceAndClean(t, inner)
			return create()
		}), ids)
		_, err := appendIDs(t, slow, nil, "6")
		if _, ok := errors.AsType[*deltalog.UnknownOutcomeError](err); !ok {
			t.Fatalf("got %v", err)
		}
	})
}

func TestRacingWritersAllLandOnce(t *testing.T) {
	const writers, each = 10, 200
	store := logstore.Memory()
	tt.Create(t, store, ids, "delta.checkpointInterval=100")
	var group sync.WaitGroup
	for writer := range writers {
		table := tt.Open(t, store)
		group.Go(func() {
			for _, row := range tt.Numbers(writer*each, (writer+1)*each) {
				if _, err := appendIDs(t, table, nil, row); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	table := tt.Open(t, store)
	tt.Holds(t, table, tt.Numbers(0, writers*each)...)
	if version := tt.Latest(t, table).Version(); version != writers*each {
		t.Fatalf("the table is at version %d", version)
	}
}

func TestABatchLandsOnce(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, ids)
	send := func(table *deltalog.Table, number int64, row string) bool {
		return !tt.Must(appendIDs(t, table, &deltalog.WriteOptions{Once: deltalog.Batch("a", number)}, row))(t).Skipped
	}
	if !send(table, 7, "1") || send(table, 7, "2") || send(table, 6, "3") {
		t.Fatal("only the first of 7, 7 and 6 may land")
	}
	tt.Must(table.Checkpoint(t.Context()))(t)
	tt.OK(t, table.Close())
	cleanLogBefore(t, store, 1)
	tt.OK(t, store.Delete(t.Context(), logfile.ChecksumName(1)))
	if cold := tt.Open(t, store); send(cold, 7, "4") || !send(cold, 8, "5") {
		t.Fatal("the checkpoint does not remember the batch")
	}
	tt.Holds(t, table, "1", "5")
}

func TestOfTwoRacingCopiesOfABatchOneLands(t *testing.T) {
	inner, once := logstore.Memory(), &deltalog.WriteOptions{Once: deltalog.Batch("a", 7)}
	table := tt.Create(t, onCommit(inner, 1, func(create func() error) error {
		tt.Must(appendIDs(t, tt.Open(t, inner), once, "1"))(t)
		return create()
	}), ids)
	if commit := tt.Must(appendIDs(t, table, once, "2"))(t); !commit.Skipped || len(tt.Names(t, inner, "part-")) != 1 {
		t.Fatalf("got %+v with files %v", commit, tt.Names(t, inner, "part-"))
	}
	tt.Holds(t, table, "1")
}

func TestRacingCreators(t *testing.T) {
	definition := deltalog.Definition{Schema: tt.Schema(t, ids)}
	race := func(winner string) *deltalog.Options {
		inner := logstore.Memory()
		return &deltalog.Options{CreateOnWrite: &definition, Store: onCommit(inner, 0, func(create func() error) error {
			tt.Create(t, inner, winner)
			return create()
		})}
	}
	if _, err := deltalog.Create(t.Context(), "", definition, race(ids)); !errors.Is(err, deltalog.ErrTableExists) {
		t.Fatalf("got %v", err)
	}

	alike := tt.Must(deltalog.Open(t.Context(), "", race(ids)))(t)
	if commit := tt.Must(appendIDs(t, alike, nil, "1"))(t); commit.Version != 1 || commit.Created {
		t.Fatalf("committed as %+v", commit)
	}
	tt.Holds(t, alike, "1")

	_, err := appendIDs(t, tt.Must(deltalog.Open(t.Context(), "", race("name STRING")))(t), nil, "1")
	wantConflict(t, err, conflict.MetadataChanged)
}

func TestFailingWorkBehindACommitDoesNotFailIt(t *testing.T) {
	inner := logstore.Memory()
	store := &tt.Hooked{Store: inner, OnPut: func(ctx context.Context, name string, r io.Reader) error {
		if strings.HasPrefix(name, logfile.Dir) {
			panic("the store is broken")
		}
		return inner.Put(ctx, name, r)
	}}
	table := tt.Create(t, store, ids, "delta.checkpointInterval=1")
	tt.Append(t, table, "1")
	tt.OK(t, table.Close())
	tt.Holds(t, table, "1")
	if _, err := appendIDs(t, table, nil, "2"); !errors.Is(err, deltalog.ErrClosed) {
		t.Fatalf("got %v", err)
	}
	table = tt.Create(t, logstore.Memory(), ids)
	tt.Append(t, table, "1")
	tt.OK(t, table.Close())
	if version := tt.Must(table.Checkpoint(t.Context()))(t); version != 1 {
		t.Errorf("a closed table checkpointed version %d", version)
	}
}

func TestASchemaChangeFailsAnAppendUnderWay(t *testing.T) {
	inner := logstore.Memory()
	table := tt.Create(t, onCommit(inner, 1, func(create func() error) error {
		tt.Must(tt.Open(t, inner).Append(t.Context(), tt.Rows(t, "id BIGINT, name STRING"), &deltalog.WriteOptions{MergeSchema: true}))(t)
		return create()
	}), ids)
	_, err := appendIDs(t, table, nil, "1")
	wantConflict(t, err, conflict.MetadataChanged)
	tt.Same(t, tt.Names(t, inner, "part-"))
}

func replaceTable(t *testing.T, store logstore.Store, rows int) {
	tt.OK(t, store.Delete(t.Context(), tt.Names(t, store, "")...))
	replacement := tt.Create(t, store, "name STRING")
	for i := range rows {
		tt.Append(t, replacement, fmt.Sprintf(`"new %d"`, i))
	}
	tt.OK(t, replacement.Close())
}

func TestARecreatedTableIsNotMixedWithTheOldOne(t *testing.T) {
	for _, rows := range []int{0, 1, 3} {
		synctest.Test(t, func(t *testing.T) {
			store := logstore.Memory()
			old := tt.Create(t, store, ids)
			tt.Append(t, old, "1")
			tt.Holds(t, old, "1")
			tt.Holds(t, old, "1")
			synctest.Wait()
			replaceTable(t, store, rows)
			_, err := appendIDs(t, old, nil, "2")
			tt.Fails(t, err, "no column id")
			tt.Holds(t, old, []string{`"new 0"`, `"new 1"`, `"new 2"`}[:rows]...)
		})
	}
}

func TestAWriterThatNeverPausesNoticesThatItsTableIsGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &tt.Hooked{Store: logstore.Memory()}
		table := tt.Create(t, store, ids, "delta.checkpointInterval=1000")
		synctest.Wait()
		tt.OK(t, store.Delete(t.Context(), tt.Names(t, store, "")...))
		for range 10 {
			if _, err := appendIDs(t, table, nil, "1"); err != nil {
				return
			}
			time.Sleep(time.Second)
		}
		t.Fatal("it went on committing")
	})
}

func TestTransactionsConflictOnlyOverWhatTheyRead(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id BIGINT, day INT", "day")
	tt.Append(t, table, "1,1", "2,2")
	dropDay := func(day int) *deltalog.Txn {
		tx := tt.Must(table.Begin(t.Context()))(t)
		for file, err := range tx.Files(t.Context(), deltalog.SQL("day = ?", day)) {
			tt.OK(t, err)
			tx.Remove(file)
		}
		return tx
	}
	first, again, second := dropDay(1), dropDay(1), dropDay(2)
	tt.Append(t, table, "3,2")
	tt.Must(first.Commit(t.Context(), nil))(t)
	_, err := again.Commit(t.Context(), nil)
	wantConflict(t, err, conflict.ConcurrentDeleteRead)
	_, err = second.Commit(t.Context(), nil)
	wantConflict(t, err, conflict.ConcurrentAppend)
	tt.Holds(t, table, "2,2", "3,2")
}

func TestARebaseRecomputesTimesAndRowIDs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner := logstore.Memory()
		table := tt.Create(t, onCommit(inner, 1, func(create func() error) error {
			tt.Append(t, tt.Open(t, inner), "1", "2", "3")
			return create()
		}), ids, "delta.enableInCommitTimestamps=true", "delta.enableRowTracking=true")
		tt.Append(t, table, "4")
		var times [3]int64
		for version := range times {
			tt.Actions(t, inner, int64(version))[0].CommitInfo.Lookup("inCommitTimestamp", &times[version])
		}
		add := tt.Actions(t, inner, 2)[1].Add
		if times[0] >= times[1] || times[1] >= times[2] || *add.BaseRowID != 3 || *add.DefaultRowCommitVersion != 2 {
			t.Fatalf("times %v, base row id %d, version %d", times, *add.BaseRowID, *add.DefaultRowCommitVersion)
		}
	})
}

func TestAWriteIntoAReplacedTableIsNeverBuiltOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &tt.Hooked{Store: logstore.Memory()}
		old := tt.Create(t, store, ids, "delta.checkpointInterval=2")
		tt.Must(appendIDs(t, old, nil, "1"))(t)
		synctest.Wait()
		replaceTable(t, store, 0)
		// A warm append reads nothing, so it cannot know.
		tt.Must(appendIDs(t, old, nil, "2"))(t)
		time.Sleep(time.Minute)
		_, err := appendIDs(t, old, nil, "3")
		tt.Fails(t, err, "version 1, is missing")
		tt.Same(t, tt.Names(t, store, ".checkpoint."))
	})
}

func TestABatchIsNotSkippedOnTheWordOfACache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, once := &tt.Hooked{Store: logstore.Memory()}, &deltalog.WriteOptions{Once: deltalog.Batch("a", 1)}
		table := tt.Create(t, store, ids)
		tt.Must(appendIDs(t, table, once, "1"))(t)
		synctest.Wait()
		tt.OK(t, store.Delete(t.Context(), tt.Names(t, store, "")...))
		if commit, err := appendIDs(t, table, once, "1"); !errors.Is(err, deltalog.ErrNoTable) {
			t.Fatalf("got %+v, %v", commit, err)
		}
	})
}

func TestASnapshotNeverReadsTheTableThatReplacedItsOwn(t *testing.T) {
	store := counting(t, logstore.Memory(), 2)
	old := tt.Latest(t, tt.Open(t, store))
	replaceTable(t, store, 2)
	if rows, err := tt.Drain(tt.Must(old.Scan(t.Context(), nil))(t)); !errors.Is(err, deltalog.ErrNoVersion) {
		t.Fatalf("got %v, %v", rows, err)
	}
}

func TestALocalAppendSeesAChangeThatCameBeforeIt(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, ids)
	tt.Must(tt.Open(t, store).Append(t.Context(), tt.Rows(t, "name STRING"), &deltalog.WriteOptions{MergeSchema: true}))(t)
	tt.Must(appendIDs(t, table, nil, "1"))(t)
	tt.Holds(t, table, "1,null")
}

func TestACommitThatADiskMayNotHaveSyncedIsNotAcknowledged(t *testing.T) {
	table := tt.Create(t, local{onCommit(logstore.Memory(), 1, func(create func() error) error {
		return errors.Join(create(), errors.New("sync failed"))
	})}, ids)
	_, err := appendIDs(t, table, nil, "1")
	if _, ok := errors.AsType[*deltalog.UnknownOutcomeError](err); !ok {
		t.Fatalf("got %v", err)
	}
}

type local struct{ logstore.Store }

func (local) URL() string { return "file:///table" }

func TestASlowCreatorIsNotAcknowledgedIntoACleanedLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner := logstore.Memory()
		slow := onCommit(inner, 0, func(create func() error) error {
			time.Sleep(time.Hour)
			tt.OK(t, tt.Create(t, inner, ids).Close())
			advanceAndClean(t, inner)
			return create()
		})
		_, err := deltalog.Create(t.Context(), "", deltalog.Definition{Schema: tt.Schema(t, ids)}, &deltalog.Options{Store: slow})
		if _, ok := errors.AsType[*deltalog.UnknownOutcomeError](err); !ok {
			t.Fatalf("got %v", err)
		}
	})
}

func TestAnApplicationIDThatTheLogWouldChangeIsRefused(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT")
	_, err := table.Append(t.Context(), tt.Rows(t, "id INT", "1"), &deltalog.WriteOptions{Once: deltalog.Batch("caf\xe9", 1)})
	if err == nil || !strings.Contains(err.Error(), "UTF-8") {
		t.Errorf("got %v", err)
	}
	tt.Holds(t, table)
}
