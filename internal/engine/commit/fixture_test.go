package commit_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/conflict"
	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/coordinator"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/state"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// reply is what a scripted coordinator does with one call of Commit.
type reply func(ctx context.Context, land func() (coordinator.Outcome, error)) (coordinator.Outcome, error)

func answer(outcome coordinator.Outcome, err error) reply {
	return func(context.Context, func() (coordinator.Outcome, error)) (coordinator.Outcome, error) {
		return outcome, err
	}
}

// after lets something happen between a commit's request and its landing.
func after(event func()) reply {
	return func(_ context.Context, land func() (coordinator.Outcome, error)) (coordinator.Outcome, error) {
		event()
		return land()
	}
}

// scripted plays its replies, and is a real coordinator once they have run out.
type scripted struct {
	coordinator.Coordinator
	replies  []reply
	versions []int64
}

func (s *scripted) Commit(ctx context.Context, version int64, data []byte) (coordinator.Outcome, error) {
	land := func() (coordinator.Outcome, error) { return s.Coordinator.Commit(ctx, version, data) }
	if s.versions = append(s.versions, version); len(s.replies) == 0 {
		return land()
	}
	next := s.replies[0]
	s.replies = s.replies[1:]
	return next(ctx, land)
}

// fixture is a committer on an empty table at version 0, in a bucket.
type fixture struct {
	*testing.T
	*commit.Committer
	files  logstore.Store
	bucket *tt.Hooked
	script *scripted
}

// run gives a test a fake clock.
func run(t *testing.T, config commit.Config, test func(f *fixture), settings ...string) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t, files: logstore.Memory()}
		tt.OK(t, tt.Create(t, f.files, "id BIGINT", settings...).Close())
		f.bucket = &tt.Hooked{Store: f.files}
		log := state.NewLog(f.bucket, state.Access{}, env.Seeded(1), slog.New(slog.DiscardHandler))
		f.script = &scripted{Coordinator: log.Coordinator}
		log.Coordinator, f.Committer = f.script, commit.New(log, config)
		defer f.Close()
		test(f)
	})
}

func (f *fixture) begin() *commit.Txn { return tt.Must(f.BeginLatest(f.Context(), false))(f.T) }

func (f *fixture) write(stage *commit.Stage, name string) *actions.Add {
	stage.Track(name)
	tt.Put(f.T, stage.Store(), name, "rows")
	return &actions.Add{Path: name, Size: 4, DataChange: true}
}

// appending returns a transaction that adds the file ours.data.
func (f *fixture) appending() *commit.Txn {
	tx := f.begin()
	tx.Adds = append(tx.Adds, f.write(tx.Stage, "ours.data"))
	return tx
}

func (f *fixture) commit(tx *commit.Txn) (commit.Result, error) {
	defer tx.Discard(f.Context())
	return tx.Commit(f.Context())
}

// otherWriterCommits returns the event in which one does.
func (f *fixture) otherWriterCommits(version int64, lines ...string) func() {
	return func() { tt.Put(f.T, f.files, logfile.CommitName(version), lines...) }
}

const theirAppend = `{"add":{"path":"theirs","size":1,"dataChange":true}}`

func (f *fixture) wantFiles(names ...string) {
	f.Helper()
	tt.Same(f.T, tt.Names(f.T, f.files, ".data"), names...)
}

func (f *fixture) wantTried(versions ...int64) {
	f.Helper()
	if !slices.Equal(f.script.versions, versions) {
		f.Errorf("tried for the versions %v, want %v", f.script.versions, versions)
	}
}

// wantFailure wants a failure that says that nothing was committed, and so no file left.
func (f *fixture) wantFailure(tx *commit.Txn, words string) error {
	f.Helper()
	_, err := f.commit(tx)
	if tt.Fails(f.T, err, words); errors.As(err, new(*conflict.UnknownOutcomeError)) {
		f.Errorf("the outcome is unknown: %v", err)
	}
	f.wantFiles()
	return err
}

// wantUnknown wants an unknown outcome, and so the file kept.
func (f *fixture) wantUnknown(tx *commit.Txn, words string) {
	f.Helper()
	_, err := f.commit(tx)
	if tt.Fails(f.T, err, words); !errors.As(err, new(*conflict.UnknownOutcomeError)) {
		f.Errorf("the outcome is taken for known: %v", err)
	}
	f.wantFiles("ours.data")
}
