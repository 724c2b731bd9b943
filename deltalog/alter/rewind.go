package alter

import (
	"context"
	"fmt"
	"strconv"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
)

// RewindOptions adjusts Rewind. Nil means the defaults.
type RewindOptions struct {
	// UserMetadata is kept in the commit's history entry.
	UserMetadata string
}

// Rewind moves an application back to an earlier batch, so that every later one is
// written when it is sent again. It changes no row: a later batch whose rows are
// still in the table is then written twice. It never moves a position forward, and
// fails with a *conflict.Error if the application writes meanwhile.
func Rewind(ctx context.Context, table *deltalog.Table, to deltalog.Position, opts *RewindOptions) (_ Result, err error) {
	defer errs.Recover(&err)
	return commit.Operation[Result]{
		MaxAttempts: maxAttempts,
		Begin:       (*engine.Table)(table).Committer().OnLatest,
		Attempt: func(ctx context.Context, tx *commit.Txn) (Result, error) {
			if opts != nil {
				tx.UserMetadata = opts.UserMetadata
			}
			return rewind(ctx, tx, to)
		},
		Redo: func(past commit.Attempts) bool { return past.Conflict.Kind != conflict.ConcurrentTransaction },
	}.Run(ctx)
}

func rewind(ctx context.Context, tx *commit.Txn, to deltalog.Position) (Result, error) {
	position, hasWritten := tx.AppVersion(to.AppID)
	switch {
	case !hasWritten, !engine.IsUsersApp(to.AppID):
		return Result{}, fmt.Errorf("the table has no batch of the application %q", to.AppID)
	case to.Batch > position:
		return Result{}, fmt.Errorf("the application %q is at batch %d, and moving it on to %d would skip the batches between", to.AppID, position, to.Batch)
	case to.Batch == position:
		return Result{Version: tx.Read.Version}, nil
	}
	tx.Operation, tx.Txns = "REWIND", []*actions.Txn{{AppID: to.AppID, Version: to.Batch}}
	tx.Parameters = map[string]string{"appId": to.AppID, "fromBatch": strconv.FormatInt(position, 10), "toBatch": strconv.FormatInt(to.Batch, 10)}
	done, err := tx.Commit(ctx)
	if err != nil {
		return Result{}, err
	}
	return Result{Version: done.Snapshot.Version, Committed: true}, nil
}
