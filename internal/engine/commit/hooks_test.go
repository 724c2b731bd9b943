package commit_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/state"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

func hook(name string, run func(ctx context.Context, version int64) error) []commit.Hook {
	return []commit.Hook{{
		Name: name, Due: func(*state.Snapshot) bool { return true },
		Run: func(ctx context.Context, s *state.Snapshot) error { return run(ctx, s.Version) },
	}}
}

func (f *fixture) commitEachSecond(commits int) {
	for range commits {
		tt.Must(f.commit(f.begin()))(f.T)
		time.Sleep(time.Second)
	}
}

func TestASlowHookSkipsAheadAndHoldsUpNoOtherGroup(t *testing.T) {
	var slow, quick []int64
	hooks := [][]commit.Hook{
		hook("slow", func(ctx context.Context, version int64) error {
			slow = append(slow, version)
			return env.Sleep(ctx, time.Minute)
		}),
		hook("quick", func(_ context.Context, version int64) error {
			quick = append(quick, version)
			return nil
		}),
	}
	run(t, commit.Config{Hooks: hooks}, func(f *fixture) {
		f.commitEachSecond(4)
		tt.OK(f.T, f.Shutdown(f.Context()))
		if !slices.Equal(slow, []int64{1, 4}) || !slices.Equal(quick, []int64{1, 2, 3, 4}) {
			f.Errorf("the slow hook saw %v, and the quick one %v", slow, quick)
		}
	})
}

func TestShutdownReportsTheHooksThatAreLeftFailed(t *testing.T) {
	hooks := [][]commit.Hook{
		hook("recovered", func(_ context.Context, version int64) error { return map[int64]error{1: errNetwork}[version] }),
		hook("panicking", func(context.Context, int64) error { panic("a fault") }),
		hook("endless", func(ctx context.Context, _ int64) error { return env.Sleep(ctx, time.Hour) }),
	}
	run(t, commit.Config{Hooks: hooks}, func(f *fixture) {
		f.commitEachSecond(2)
		ctx, cancel := context.WithTimeout(f.Context(), time.Second)
		defer cancel()
		err := f.Shutdown(ctx)
		tt.Fails(f.T, err, "panicking after version 2", "internal error: a fault", "hooks_test.go", "endless after version 2")
		if errors.Is(err, errNetwork) || !errors.Is(err, context.DeadlineExceeded) {
			f.Errorf("got %v", err)
		}
	})
}

func TestNoHookRunsOnATableThatHasBeenDeleted(t *testing.T) {
	hooks := [][]commit.Hook{hook("harmful", func(context.Context, int64) error { return errors.New("it ran") })}
	run(t, commit.Config{Hooks: hooks}, func(f *fixture) {
		f.script.replies = []reply{after(func() { tt.OK(f.T, f.files.Delete(f.Context(), logfile.CommitName(0))) })}
		f.commitEachSecond(1)
		tt.OK(f.T, f.Shutdown(f.Context()))
	})
}
