package coordinator_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"testing"

	"github.com/delta/delta/internal/log/coordinator"
	"github.com/delta/delta/internal/log/coordinator/coordinatortest"
	"github.com/delta/delta/internal/log/logfile"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestPutIfAbsent(t *testing.T) {
	coordinatortest.Run(t, func(*testing.T) coordinatortest.Open { return coordinator.Of })
}

// failingSync makes each file, and then fails.
type failingSync struct{ logstore.Store }

func (s failingSync) URL() string            { return "custom://table" }
func (s failingSync) Unwrap() logstore.Store { return s.Store }

func (s failingSync) Create(ctx context.Context, name string, data []byte) error {
	return cmp.Or(s.Store.Create(ctx, name, data), io.ErrShortWrite)
}

func TestACommitThatADiskMayNotHaveSyncedIsNotWon(t *testing.T) {
	disk, err := logstore.Local(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	outcome, err := coordinator.Of(failingSync{disk}).Commit(t.Context(), 0, []byte("ours"))
	if outcome != coordinator.Unknown || !errors.Is(err, coordinator.ErrMayNotLast) || !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("outcome %d: %v", outcome, err)
	}
}

func TestALossIsCertainThoughLaterCommitsCannotBeRead(t *testing.T) {
	files := logstore.Memory()
	tt.Put(t, files, logfile.CommitName(0), "theirs")
	bucket := &tt.Hooked{Store: files, OnGet: func(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
		if name == logfile.CommitName(2) {
			return nil, io.ErrUnexpectedEOF
		}
		return files.Get(ctx, name, offset, length)
	}}
	outcome, err := coordinator.Of(bucket).Commit(t.Context(), 0, []byte("ours"))
	if lost, _ := errors.AsType[*coordinator.LostError](err); outcome != coordinator.Lost || len(lost.Commits) != 1 || lost.ReachEnd {
		t.Errorf("outcome %d: %+v", outcome, lost)
	}
}
