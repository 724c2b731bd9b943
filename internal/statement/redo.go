package statement

import (
	"context"
	"errors"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/statement/catalog"
)

// maxAttempts bounds the work that a statement throws away.
const maxAttempts = 20

// untilCommitted starts a statement again, on the latest versions, if it has read its own target and lost to another writer.
// One that has not read it fares as its operation does: an overwrite must not wipe out, unseen, the rows that won.
func (r *run) untilCommitted(ctx context.Context, table *catalog.Table, attempt func() (*Result, error)) (*Result, error) {
	return commit.Operation[*Result]{
		MaxAttempts: maxAttempts,
		Begin: func(ctx context.Context, past commit.Attempts) (*commit.Txn, error) {
			if before := table.Snapshot; past.Count > 0 {
				if err := r.catalog.Restart(ctx); err != nil {
					return nil, err
				} else if !table.Snapshot.Exists() || !table.Snapshot.Continues(before) {
					return nil, commit.Replaced(table.Snapshot)
				}
			}
			return (*engine.Table)(table.Handle).Committer().Begin(table.Snapshot)
		},
		Attempt: func(context.Context, *commit.Txn) (*Result, error) { return attempt() },
		Redo:    func(past commit.Attempts) bool { return table.IsRead && !errors.Is(past.Err, errs.ErrReplaced) },
	}.Run(ctx)
}
