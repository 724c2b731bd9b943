package engine

import (
	"context"
	"time"

	"github.com/delta/delta/internal/data/keyindex"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/compact"
	"github.com/delta/delta/internal/engine/view"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/property"
)

// Background turns post-commit hooks off. It converts from deltalog.Background.
type Background struct {
	NoCheckpoints, NoLogCleanup, NoChecksums, NoAutoCompaction, NoViews, NoIndexing bool
}

// postCommitHooks returns groups that run side by side, so that a long compaction
// holds up neither a checkpoint nor a view.
func (t *Table) postCommitHooks(off Background, entry *ListedStore) [][]commit.Hook {
	groups := [][]commit.Hook{logHooks(off)}
	if !off.NoAutoCompaction {
		run := func(ctx context.Context, _ *state.Snapshot) error { return compact.Auto(ctx, t.committer) }
		groups = append(groups, []commit.Hook{{Name: "auto compaction", Due: compact.AutoDue, Run: run}})
	}
	for _, v := range view.All() {
		var group []commit.Hook
		if !off.NoViews {
			group = append(group, commit.Hook{Name: v.Name(), Due: func(s *state.Snapshot) bool { return v.Wanted(s.Table) }, Run: v.Update})
		}
		// An Iceberg catalog's entry needs that view, and beside it would write it a second time.
		if v.Dir() == view.IcebergDir {
			group = append(group, entry.hooks()...)
		}
		groups = append(groups, group)
	}
	if !off.NoIndexing {
		groups = append(groups, []commit.Hook{{Name: "indexing", Due: keyindex.Due, Run: keyindex.CatchUp}})
	}
	return groups
}

// logHooks run in turn, as clean-up and checksums build on the checkpoint.
func logHooks(off Background) (hooks []commit.Hook) {
	writeChecksum := func(ctx context.Context, s *state.Snapshot) error {
		if off.NoChecksums {
			return nil
		}
		return s.WriteChecksum(ctx)
	}
	if !off.NoCheckpoints {
		hooks = append(hooks, commit.Hook{Name: "checkpoint", Due: checkpointDue, Run: func(ctx context.Context, s *state.Snapshot) error {
			if err := writeCheckpoint(ctx, s); err != nil {
				return err
			}
			return writeChecksum(ctx, s) // the checkpoint has counted the files
		}})
	}
	if !off.NoLogCleanup {
		run := func(ctx context.Context, s *state.Snapshot) error { return s.CleanLog(ctx) }
		hooks = append(hooks, commit.Hook{Name: "log clean-up", Due: cleanupDue(), Run: run, Harmless: true})
	}
	// This is due even without checksums: the audit before it is how a writer that
	// always wins learns that its table has been deleted.
	checksum := commit.Hook{Name: "checksum", Due: func(*state.Snapshot) bool { return true }, Run: writeChecksum, Harmless: true}
	return append(hooks, checksum, commit.SweepClaims())
}

func checkpointDue(s *state.Snapshot) bool {
	return s.Version > 0 && s.Version%s.Properties.Int(property.CheckpointInterval) == 0
}

func writeCheckpoint(ctx context.Context, s *state.Snapshot) error {
	if err := s.CheckWritable(); err != nil {
		return err
	}
	return s.WriteCheckpoint(ctx)
}

// cleanupDue spares a busy writer a look at every checkpoint, as the cut-off moves only once a day.
func cleanupDue() func(*state.Snapshot) bool {
	var last time.Time
	return func(s *state.Snapshot) bool {
		now := s.Log.Env.Now()
		due := checkpointDue(s) && now.Sub(last) >= time.Hour
		if due {
			last = now
		}
		return due
	}
}
