package commit_test

import (
	"context"
	"errors"
	"testing"

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/engine/commit"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

func TestAnOperationIsRedoneOnlyAfterAConflict(t *testing.T) {
	lost, final := &conflict.Error{Kind: conflict.ConcurrentAppend}, &conflict.Error{Kind: conflict.ConcurrentTransaction}
	unknown := &conflict.UnknownOutcomeError{Err: errNetwork}
	for _, outcomes := range [][]error{{nil}, {lost, commit.ErrRedo, nil}, {lost, lost, lost}, {final}, {lost, unknown}, {errNetwork}} {
		run(t, commit.Config{}, func(f *fixture) {
			attempts := 0
			last, err := commit.Operation[int]{
				MaxAttempts: 3,
				// Each attempt would wait for ever if the one before had kept the turn.
				Begin: func(ctx context.Context, _ commit.Attempts) (*commit.Txn, error) { return f.BeginLatest(ctx, true) },
				Attempt: func(_ context.Context, tx *commit.Txn) (int, error) {
					f.write(tx.Stage, "uncommitted.data")
					attempts++
					return attempts, outcomes[attempts-1]
				},
				Redo: func(past commit.Attempts) bool { return past.Conflict != final },
			}.Run(f.Context())
			if last != len(outcomes) || !errors.Is(err, outcomes[last-1]) {
				f.Errorf("%v ended at attempt %d with %v", outcomes, last, err)
			}
			f.wantFiles()
		})
	}
}

func TestValidationComesBeforeEachAttempt(t *testing.T) {
	run(t, commit.Config{}, func(f *fixture) {
		attempts := 0
		operation := commit.Operation[int]{
			MaxAttempts: 9, Begin: f.OnLatest, Validate: commit.SameTableAs(f.begin().Read),
			Attempt: func(ctx context.Context, _ *commit.Txn) (int, error) {
				tt.OK(f.T, f.files.Delete(ctx, tt.Names(f.T, f.files, "")...))
				tt.OK(f.T, tt.Create(f.T, f.files, "id BIGINT").Close())
				attempts++
				return 0, commit.ErrRedo
			},
		}
		if _, err := operation.Run(f.Context()); !errors.Is(err, deltalog.ErrReplaced) || attempts != 1 {
			f.Errorf("after %d attempts: %v", attempts, err)
		}
		f.Close()
		if _, err := operation.Run(f.Context()); !errors.Is(err, deltalog.ErrClosed) {
			f.Errorf("got %v", err)
		}
	})
}
