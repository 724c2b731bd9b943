package retention_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/retention"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestARemovalIsKeptFromTheCutoffOn(t *testing.T) {
	policy := retention.NewPolicy(time.UnixMilli(10_000).Add(time.Microsecond), time.Second, 2*time.Second)
	for removedAt, want := range map[int64]retention.Standing{9000: retention.Expired, 9001: retention.Retained} {
		if got := policy.StandingOf(&actions.Remove{DeletionTimestamp: &removedAt}); got != want {
			t.Errorf("removed at %d: standing %d, want %d", removedAt, got, want)
		}
	}
	if policy.StandingOf(nil) != retention.Retained || policy.StandingOf(&actions.Remove{}) != retention.Expired {
		t.Error("a live file is retained, and a tombstone without a time has expired")
	}
}

func TestOnlyAFileWithoutATombstoneGoesByItsOwnTime(t *testing.T) {
	policy := retention.NewPolicy(time.UnixMilli(10_000), time.Second, 2*time.Second)
	for standing, keptFrom := range map[retention.Standing]int64{
		retention.Retained: 0, retention.Unlogged: 8000, retention.Forgotten: 9001, retention.Expired: math.MaxInt64,
	} {
		for _, written := range []int64{0, 7999, 8000, 9000, 9001, 20_000} {
			if got := policy.MayDelete(standing, time.UnixMilli(written)); got != (written < keptFrom) {
				t.Errorf("standing %d, written at %d: may delete is %t", standing, written, got)
			}
		}
	}
}

func TestACommitPredictsExactlyWhatARunningVacuumDeletes(t *testing.T) {
	store := logstore.Memory()
	tt.OK(t, tt.Create(t, store, "id BIGINT").Close())
	fates := map[string]bool{"live": false, "recent": false, "old": true, "new": false}
	for name := range fates {
		tt.Put(t, store, name, "x")
	}
	removed := func(path string, at int) string {
		return fmt.Sprintf(`{"remove":{"path":%q,"deletionTimestamp":%d,"dataChange":true}}`, path, at)
	}
	tt.Put(t, store, logfile.CommitName(1), `{"add":{"path":"live","size":1,"dataChange":true}}`, removed("recent", 9001), removed("old", 9000))
	tt.Put(t, store, logfile.CommitName(2), `{"commitInfo":{"operation":"VACUUM START","operationParameters":{"cutoffTimestamp":"9001"}}}`)
	latest := (*engine.Snapshot)(tt.Latest(t, tt.Open(t, store))).State()
	files := retention.NewFiles(latest, retention.NewPolicy(time.UnixMilli(10_000), time.Second, time.Second))
	tt.OK(t, files.ReadSnapshot(t.Context()))
	for name, doomed := range fates {
		err := retention.CheckNotVacuumed(t.Context(), latest, retention.Needed{Paths: []string{name}, After: -1, Origin: retention.Adopted})
		if deleted := files.MayDelete(tt.Must(store.Stat(t.Context(), name))(t)); deleted != doomed || (err != nil) != doomed {
			t.Errorf("%s: the vacuum deletes it: %t; the commit is told: %v", name, deleted, err)
		}
	}
}
