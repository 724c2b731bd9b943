package erase

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/property"
)

// expireTombstones removes each removed file again, at a time long past. A tombstone has
// its file's path and partition values. Leaving it out of our checkpoint would not do:
// another writer makes the next from what it has read before. An expired one, all drop.
func (e *erasure) expireTombstones(ctx context.Context) error {
	_, err := commit.Operation[struct{}]{
		MaxAttempts: maxRounds, Begin: e.committer.OnLatest, Validate: commit.SameTableAs(e.planned),
		Attempt: func(ctx context.Context, tx *commit.Txn) (none struct{}, _ error) {
			rounds, err := expiredTombstones(ctx, tx.Read)
			if err != nil {
				return none, err
			}
			return none, e.commitRounds(ctx, tx.Read, rounds)
		},
	}.Run(ctx)
	return err
}

// expiredTombstones returns them in rounds, as a commit may remove a path only once, whatever its vector.
func expiredTombstones(ctx context.Context, table *state.Snapshot) (rounds [][]*actions.Remove, _ error) {
	const margin = 24 * time.Hour
	log := table.Log
	retention, _ := table.Properties.Duration(property.TombstoneRetention)
	longPast := min(0, log.Env.Now().Add(-retention).Add(-margin).UnixMilli())
	live := map[string]bool{}
	for add, err := range table.Files(ctx, state.Query{Passing: true}) {
		if err != nil {
			return nil, err
		}
		live[log.Paths.Identity(add.Path)] = true
	}
	seen := map[string]int{}
	for remove, err := range table.Tombstones(ctx) {
		if err != nil {
			return nil, err
		}
		id := log.Paths.Identity(remove.Path)
		if live[id] || remove.DeletionTimestamp != nil && *remove.DeletionTimestamp <= longPast {
			continue
		}
		if seen[id] == len(rounds) {
			rounds = append(rounds, nil)
		}
		expired := *remove
		expired.DeletionTimestamp, expired.DataChange, expired.Stats = &longPast, false, ""
		rounds[seen[id]] = append(rounds[seen[id]], &expired)
		seen[id]++
	}
	return rounds, nil
}

// commitRounds starts each commit from the one before, so that it sees every other writer's.
func (e *erasure) commitRounds(ctx context.Context, read *state.Snapshot, rounds [][]*actions.Remove) error {
	removed := map[state.FileID]bool{}
	for _, remove := range slices.Concat(rounds...) {
		removed[e.log.FileID(remove.Path, remove.DeletionVector)] = true
	}
	// Removing a file that a restore has brought back would lose its rows.
	refuseRevival := func(winner state.Commit) error {
		for _, action := range winner.Actions {
			if add := action.Add; add != nil && removed[e.log.FileID(add.Path, add.DeletionVector)] {
				return fmt.Errorf("version %d has brought removed files back", winner.Version)
			}
		}
		return nil
	}
	for _, round := range rounds {
		tx, err := e.committer.Begin(read)
		if err != nil {
			return err
		}
		tx.Operation, tx.Removes, tx.Unverified, tx.CheckWinner = "EXPIRE TOMBSTONES", round, true, refuseRevival
		done, err := tx.Commit(ctx)
		if err != nil {
			return err
		}
		read = done.Snapshot
	}
	return nil
}
