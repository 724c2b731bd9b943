package commit_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"testing"
	"time"

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/coordinator"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/table/meta"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

var errNetwork = errors.New("the network is down")

func TestALostVersionIsFollowedByTheNext(t *testing.T) {
	run(t, commit.Config{}, func(f *fixture) {
		f.script.replies = []reply{after(f.otherWriterCommits(1, theirAppend))}
		tt.Must(f.commit(f.appending()))(f.T)
		f.wantTried(1, 2)
		f.wantFiles("ours.data")
		// Under contention, the next commit looks before it tries.
		f.otherWriterCommits(3, theirAppend)()
		tt.Must(f.commit(tt.Must(f.Begin(f.Log.Cached().Snapshot))(f.T)))(f.T)
		f.wantTried(1, 2, 4)
	})
}

func TestAWriterInACrowdKeepsTrying(t *testing.T) {
	run(t, commit.Config{}, func(f *fixture) {
		for version := range int64(20) {
			f.script.replies = append(f.script.replies, after(f.otherWriterCommits(version+1, theirAppend)))
		}
		if won := tt.Must(f.commit(f.appending()))(f.T).Snapshot.Version; won != 21 || len(f.script.versions) != 21 {
			f.Errorf("it won version %d, having tried %v", won, f.script.versions)
		}
	})
}

func TestAnUnknownOutcomeIsSentToTheSameVersionAgain(t *testing.T) {
	run(t, commit.Config{}, func(f *fixture) {
		loseReply := func(_ context.Context, land func() (coordinator.Outcome, error)) (coordinator.Outcome, error) {
			tt.Must(land())(f.T)
			return coordinator.Unknown, errNetwork
		}
		f.script.replies = []reply{answer(coordinator.Unknown, errNetwork), loseReply}
		tt.Must(f.commit(f.appending()))(f.T)
		f.wantTried(1, 1, 1)
	})
}

func TestASlowRequestThatFindsItsVersionErasedMayHaveLanded(t *testing.T) {
	run(t, commit.Config{}, func(f *fixture) {
		f.script.replies = []reply{after(func() {
			time.Sleep(time.Minute)
			f.otherWriterCommits(1, `{"commitInfo":{"operation":"ERASED","engineInfo":"delta-go","operationParameters":{},"timestamp":1}}`)()
		})}
		f.wantUnknown(f.appending(), "erased")
		f.wantTried(1)
	})
}

func TestADryRunSendsNothing(t *testing.T) {
	run(t, commit.Config{}, func(f *fixture) {
		tx := f.begin()
		tx.DryRun = true
		if tx.Adds = append(tx.Adds, f.write(tx.Stage, "ours.data")); tt.Must(f.commit(tx))(f.T).Snapshot.Version != 0 {
			f.Error("the table has moved on")
		}
		f.wantTried()
		f.wantFiles()
	})
}

func TestFilesStayWhileACommitMayLand(t *testing.T) {
	unknown, refused := answer(coordinator.Unknown, errNetwork), answer(coordinator.Refused, fs.ErrPermission)
	for words, replies := range map[string][]reply{
		"network is down": slices.Repeat([]reply{unknown}, 10),
		"permission":      append([]reply{unknown}, slices.Repeat([]reply{refused}, 9)...),
		"not be durable":  {answer(coordinator.Unknown, coordinator.ErrMayNotLast)},
		"loop_test.go":    {after(func() { panic("in the store") })}, // the error has the stack
	} {
		run(t, commit.Config{}, func(f *fixture) {
			f.script.replies = replies
			f.wantUnknown(f.appending(), words)
			f.wantTried(slices.Repeat([]int64{1}, len(replies))...)
		})
	}
}

func TestCancellingNeverHidesACommitThatMayLand(t *testing.T) {
	run(t, commit.Config{}, func(f *fixture) {
		ctx, cancel := context.WithCancel(f.Context())
		f.script.replies = []reply{func(context.Context, func() (coordinator.Outcome, error)) (coordinator.Outcome, error) {
			cancel()
			return coordinator.Unknown, errNetwork
		}}
		if _, err := f.appending().Commit(ctx); !errors.As(err, new(*conflict.UnknownOutcomeError)) || !errors.Is(err, context.Canceled) {
			f.Errorf("got %v", err)
		}
	})
}

func TestARefusedCommitLeavesNoFile(t *testing.T) {
	run(t, commit.Config{}, func(f *fixture) {
		f.script.replies = []reply{answer(coordinator.Refused, fs.ErrPermission)}
		_ = f.wantFailure(f.appending(), "commit version 1: permission denied")
	})
}

func TestAWinOnAStaleHeadCountsOnlyIfTheLogIsStillThere(t *testing.T) {
	slow := func(f *fixture, meanwhile func()) {
		f.script.replies = []reply{after(func() {
			time.Sleep(f.script.Freshness() + 1)
			meanwhile()
		})}
	}
	run(t, commit.Config{}, func(f *fixture) {
		slow(f, func() {})
		tt.Must(f.commit(f.appending()))(f.T)
	})
	run(t, commit.Config{}, func(f *fixture) {
		slow(f, func() { tt.OK(f.T, f.files.Delete(f.Context(), logfile.CommitName(0))) })
		f.wantUnknown(f.appending(), "cleaned up or replaced")
		if f.Log.Cached().Snapshot != nil {
			f.Error("the head is still trusted")
		}
	})
	run(t, commit.Config{}, func(f *fixture) {
		slow(f, func() {
			f.bucket.OnGet = func(context.Context, string, int64, int64) (io.ReadCloser, error) { return nil, errNetwork }
		})
		f.wantUnknown(f.appending(), "network is down")
	})
}

func TestWhatAWinningCommitRulesOutIsNotTried(t *testing.T) {
	for words, winner := range map[string]string{
		"conflict":          `{"remove":{"path":"read","dataChange":true}}`,
		"within this batch": `{"txn":{"appId":"app","version":5}}`,
		"futureFeature":     `{"protocol":{"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":["futureFeature"]}}`,
		"may delete":        `{"commitInfo":{"operation":"VACUUM START","operationParameters":{"cutoffTimestamp":"9999999999999"}}}`,
		"version 1":         `{"torn`,
	} {
		run(t, commit.Config{}, func(f *fixture) {
			f.script.replies = []reply{after(f.otherWriterCommits(1, winner))}
			tx := f.appending()
			tx.Once = &commit.Batch{AppID: "app", Number: 9, After: new(int64(0))}
			tx.Observe(&prune.Filter{Table: tx.Table})
			_ = f.wantFailure(tx, words)
			f.wantTried(1)
		})
	}
}

func TestIdentityValuesThatAWinnerTookAreAConflict(t *testing.T) {
	run(t, commit.Config{}, func(f *fixture) {
		columns := tt.Schema(f.T, "id BIGINT GENERATED ALWAYS AS IDENTITY")
		tt.OK(f.T, f.files.Delete(f.Context(), tt.Names(f.T, f.files, "")...))
		tt.OK(f.T, tt.Must(deltalog.Create(f.Context(), "", deltalog.Definition{Schema: columns}, &deltalog.Options{Store: f.files}))(f.T).Close())
		first, second := f.begin(), f.appending()
		identity, _ := meta.IdentityOf(first.Table.Schema[0])
		tt.Must(first.Identities.Next(identity, 1))(f.T)
		tt.Must(second.Identities.Next(identity, 1))(f.T)
		tt.Must(f.commit(first))(f.T)
		_ = f.wantFailure(second, "conflict")
	})
}

func TestABatchThatAWinnerHoldsIsSkipped(t *testing.T) {
	run(t, commit.Config{}, func(f *fixture) {
		f.script.replies = []reply{after(f.otherWriterCommits(1, `{"txn":{"appId":"app","version":5}}`))}
		for range 2 {
			tx := f.appending()
			tx.Once = &commit.Batch{AppID: "app", Number: 5}
			if result := tt.Must(f.commit(tx))(f.T); !result.Skipped || result.Snapshot.Version != 1 {
				f.Errorf("got %+v", result)
			}
			f.wantFiles()
		}
		f.wantTried(1)
	})
}

func TestAReplacedTableIsToldApart(t *testing.T) {
	run(t, commit.Config{}, func(f *fixture) {
		tx := f.begin()
		tt.OK(f.T, f.files.Delete(f.Context(), tt.Names(f.T, f.files, "")...))
		tt.OK(f.T, tt.Create(f.T, f.files, "id BIGINT").Close())
		time.Sleep(time.Minute)
		if err := f.wantFailure(tx, "conflict"); !errors.Is(err, deltalog.ErrReplaced) || !errors.As(err, new(*conflict.Error)) {
			f.Errorf("got %v", err)
		}
	})
}

func TestNothingIsSentForACommitThatCannotStart(t *testing.T) {
	run(t, commit.Config{}, func(f *fixture) {
		tx := f.appending()
		tx.Adds = append(tx.Adds, tx.Adds[0])
		_ = f.wantFailure(tx, "twice")
		_ = f.wantFailure(f.appending(), "needs numRecords")

		waiting, holder := f.begin(), tt.Must(f.BeginLatest(f.Context(), true))(f.T)
		ctx, cancel := context.WithTimeout(f.Context(), time.Second)
		defer cancel()
		_, err := waiting.Commit(ctx)
		tt.Fails(f.T, err, "deadline")
		holder.ReleaseTurn()

		f.Close()
		_ = f.wantFailure(waiting, "closed")
		f.wantTried()
	}, "delta.enableRowTracking=true")
}

func TestACommitCanBeCancelledWhileItWaitsForOthers(t *testing.T) {
	run(t, commit.Config{}, func(f *fixture) {
		f.script.replies = []reply{after(func() { time.Sleep(time.Second) }), after(f.otherWriterCommits(2, theirAppend))}
		tt.Must(f.commit(f.begin()))(f.T)
		tt.Must(f.commit(f.begin()))(f.T)
		ctx, cancel := context.WithTimeout(f.Context(), time.Millisecond)
		defer cancel()
		_, err := f.begin().Commit(ctx)
		tt.Fails(f.T, err, "deadline")
		f.wantTried(1, 2, 3)
	})
}

func TestAnIncludedStageSharesTheCommitsFate(t *testing.T) {
	run(t, commit.Config{}, func(f *fixture) {
		for _, outcome := range []coordinator.Outcome{coordinator.Refused, coordinator.Won} {
			tx := f.begin()
			included, other := tx.NewStage(), tx.NewStage()
			tx.Adds = append(tx.Adds, f.write(included, fmt.Sprint(outcome == coordinator.Won, ".data")))
			f.write(other, "left-out.data")
			if tx.Include(included); outcome == coordinator.Refused {
				f.script.replies = []reply{answer(outcome, fs.ErrPermission)}
			}
			_, _ = f.commit(tx)
			included.Discard(f.Context())
			other.Discard(f.Context())
		}
		f.wantFiles("true.data")
	})
}
